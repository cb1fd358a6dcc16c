package web

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

// settingsResolver resolves settings for the web UI. The engine's environment has no
// API keys: they come from the shell that last ran `conclave ui`.
type settingsResolver struct {
	home  datadir.Home
	store *config.SettingsStore
}

func (k settingsResolver) getPublishedSettings() (config.Settings, error) {
	published, ok := k.store.Get("")
	if !ok {
		return published, run.Invalid(
			"the engine has restarted, and provider keys are never stored. Run `conclave ui` again where your keys are set",
		)
	}
	return published, nil
}

// loadSettings reloads the project's config and trust state, and copies from the published
// settings only the fields that depend on the shell's environment variables.
func (k settingsResolver) loadSettings(_ context.Context, project string) (config.Settings, error) {
	published, err := k.getPublishedSettings()
	if err != nil {
		return config.Settings{}, err
	}
	projectSettings, err := config.Read(k.home, project)
	if err != nil {
		return config.Settings{}, err
	}
	if !canShareCredentials(published.Project, projectSettings.Project) ||
		!maps.EqualFunc(projectSettings.Config.Providers, published.Config.Providers, isSameEndpoint) {
		location := "outside any project"
		if project != "" {
			location = "in " + projectSettings.Project.Root
		}
		// The providers are returned with the error, so that their keys are still masked in a reviewer's comment.
		return config.Settings{
			Providers: published.Providers,
		}, run.Invalid(
			"the web UI's provider keys were loaded for a config that differs from this run's. Run `conclave ui` again %s",
			location,
		)
	}
	projectSettings.Providers, projectSettings.Environ = published.Providers, published.Environ
	projectSettings.TestEnviron = published.TestEnviron
	projectSettings.Config.Governance.Webhook, projectSettings.Config.MCPServers = published.Config.Governance.Webhook, published.Config.MCPServers
	return projectSettings, nil
}

// loadUnsignedSettings is loadSettings without the user's signing key.
func (k settingsResolver) loadUnsignedSettings(ctx context.Context, project string) (config.Settings, error) {
	settings, err := k.loadSettings(ctx, project)
	settings.Config.SigningKey = ""
	return settings, err
}

// canShareCredentials reports whether two projects send data to the same endpoints. Only trusted
// settings can change an endpoint, so this holds for any two projects that have none.
func canShareCredentials(from, to config.Project) bool {
	hasNoTrustedOverrides := func(p config.Project) bool { return !p.Trusted || len(p.Risky) == 0 }
	sorted := func(p config.Project) []string { return slices.Sorted(slices.Values(p.Risky)) }
	return hasNoTrustedOverrides(from) && hasNoTrustedOverrides(to) ||
		from.Root == to.Root && from.Trusted == to.Trusted && slices.Equal(sorted(from),
			sorted(to))
}

// isSameEndpoint compares JSON encodings, because one of the values has been through a JSON round trip.
func isSameEndpoint(a, b llm.Endpoint) bool {
	first, _ := json.Marshal(a)
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}
