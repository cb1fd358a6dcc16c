package config

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

// Settings is everything that one caller's runs need. It holds keys: it goes to
// the engine's memory over the private channel, and runs carry only its ID.
type Settings struct {
	Providers []llm.Provider
	Config    Config
	Project   Project
	// Environ is the caller's environment, scrubbed for child processes.
	Environ []string
	// TestEnviron is the caller's environment without the providers' keys, for a trusted project's own tests.
	TestEnviron []string `json:",omitempty"`
	GitHub      GitHub   `json:",omitzero"`
	// OllamaMissing is true when OLLAMA_HOST is set and the server does not respond.
	OllamaMissing bool
	// Policy is the gate policy of the check that uses these settings, or nil. Each activity sets it on its own copy.
	Policy *run.GatePolicy `json:"-"`
	// isTestCommandNew is true if checks.test is set, and Policy's config has none.
	isTestCommandNew bool
}

// Read loads the config that applies in dir, without looking for providers.
// An empty dir means the user's config alone.
func Read(h datadir.Home, dir string) (Settings, error) { return ReadWithEnv(h, dir, os.Getenv) }

// ReadWithEnv is Read for a caller whose environment is not this process's.
func ReadWithEnv(h datadir.Home, dir string, getenv func(string) string) (Settings, error) {
	settings, err := readFiles(h, dir)
	// An untrusted project's servers have already been removed, so they read no variables.
	resolveServers(settings.Config.MCPServers, getenv)
	return settings, err
}

func readFiles(h datadir.Home, dir string) (Settings, error) {
	var settings Settings
	source, err := readConfigFile(h.ConfigPath())
	if err != nil {
		return settings, err
	}
	if settings.Config, err = parseConfig(h.ConfigPath(), source, run.Roster{}); err != nil {
		return settings, err
	}
	settings.Config.CodecKeyFile = resolvePath(h, settings.Config.CodecKeyFile)
	settings.Config.SigningKey = resolvePath(h, settings.Config.SigningKey)
	if dir == "" {
		return settings, nil
	}
	if settings.Project, err = findProject(h, dir); err != nil {
		return settings, err
	}
	project := settings.Project
	projectConfig, err := parseProjectConfig(h, project.ConfigPath(), project.getEffectiveSource(), settings.Config)
	if err != nil {
		return settings, err
	}
	merge := overlay{trusted: settings.Project.Trusted}
	settings.Config.applyOverlay(projectConfig, &merge)
	settings.Project.Risky = merge.restrictedSettings
	err = settings.applyStricterChecks()
	return settings, err
}

// resolvePath resolves a path in the user's config relative to the data directory, or to ~.
func resolvePath(h datadir.Home, path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		userHome, _ := os.UserHomeDir() // Without one, the file is reported as missing.
		return filepath.Join(userHome, rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(h.Dir, path)
}

// Load is Read, with the providers that getenv and the config enable.
func Load(ctx context.Context, h datadir.Home, dir string, getenv func(string) string) (Settings, error) {
	settings, err := ReadWithEnv(h, dir, getenv)
	if err != nil {
		return settings, err
	}
	// An unset variable stays unexpanded, so that the notification fails instead of being skipped.
	settings.Config.Governance.Webhook = os.Expand(settings.Config.Governance.Webhook, func(name string) string {
		return cmp.Or(getenv(name), "$"+name)
	})
	settings.Environ, settings.GitHub = datadir.GetChildEnviron(), ReadGitHub(getenv)
	if settings.Providers, err = llm.DetectProviders(ctx, getenv, settings.Config.Providers, h.Dir); err != nil {
		return settings, run.Invalid("%v", err)
	}
	settings.CaptureTestEnviron()
	_, found := settings.FindProvider(string(llm.Ollama))
	settings.OllamaMissing = !found && getenv("OLLAMA_HOST") != "" && !strings.EqualFold(getenv("OLLAMA_HOST"), "off")
	return settings, nil
}

// ListWarnings returns a warning that lists the ignored settings of an untrusted project.
func (s Settings) ListWarnings() []string {
	if s.Project.Trusted || len(s.Project.Risky) == 0 {
		return s.Project.listBaseWarnings()
	}
	return []string{fmt.Sprintf("%s is not trusted, so these settings were ignored: %s. Read it, "+
		"then run `conclave trust`.",
		s.Project.ConfigPath(), strings.Join(s.Project.Risky, ", "))}
}

// FindProvider returns the enabled provider with the given name.
func (s Settings) FindProvider(name string) (llm.Provider, bool) {
	index := slices.IndexFunc(s.Providers, func(p llm.Provider) bool {
		return llm.NormalizeName(p.Name) == llm.NormalizeName(name)
	})
	if index < 0 {
		return llm.Provider{}, false
	}
	return s.Providers[index], true
}

// ListSecrets returns the provider secrets and the GitHub token, which must be masked in all output.
func (s Settings) ListSecrets() []string {
	var keys []string
	for _, provider := range s.Providers {
		keys = append(keys, provider.ListSecrets()...)
	}
	if s.GitHub.Token != "" {
		keys = append(keys, s.GitHub.Token)
	}
	return keys
}

// ID is a deterministic hash of the settings, so that a run can resume after a restart. Its three parts cover the
// providers, the project, and all the settings.
func (s Settings) ID() string {
	hashValue := func(value any) string {
		data, _ := json.Marshal(value) // The same data has just been read from YAML or JSON.
		return computeDigest(data)[:12]
	}
	return hashValue(s.Providers) + "-" + hashValue([]any{s.Project.Root, s.Project.Trusted}) + "." + hashValue(s)
}
