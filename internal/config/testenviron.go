package config

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/conclave/conclave/internal/checks/checkenv"
	"github.com/conclave/conclave/internal/llm"
)

// withheldVariables are never passed to a project's tests, besides the providers' keys.
var withheldVariables = []string{
	"CONCLAVE_CODEC_KEY",
	// A git hook sets these. They would redirect a test's own git commands to the repository being committed.
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_CONFIG_PARAMETERS", "GIT_QUARANTINE_PATH",
	// These describe the caller's working directory and command, not the test's.
	"PWD", "OLDPWD", "_",
}

// CaptureTestEnviron sets TestEnviron to this process's environment without the providers' keys. It does nothing in
// an untrusted project, whose tests never run.
func (s *Settings) CaptureTestEnviron() {
	if s.Project.Root == "" || s.Project.Trusted {
		s.TestEnviron = s.filterTestEnviron(os.Environ())
	}
}

func (s Settings) filterTestEnviron(environ []string) []string {
	keyVariables := llm.ListCredentialVariables(s.Config.Providers)
	isListed := func(names []string, name string) bool {
		return slices.ContainsFunc(names, func(listed string) bool { return strings.EqualFold(listed, name) })
	}
	keys := Settings{Providers: s.Providers}.ListSecrets() // GITHUB_TOKEN is not a provider key.
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); isListed(keyVariables, name) {
			keys = append(keys, value)
		}
	}
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		isCopyOfKey := len(value) >= minMaskedLength && slices.Contains(keys, value)
		return isCopyOfKey || isListed(keyVariables, name) || isListed(withheldVariables, name)
	})
}

// ListEnvironCredentials returns the values in environ whose variable's name suggests a credential, and the
// credentials in its URLs.
func ListEnvironCredentials(environ []string) (credentials []string) {
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); !isPublicValue(value) {
			for _, credential := range findCredentials(name, value) {
				credentials = append(credentials, listEncodings(credential)...)
			}
		}
	}
	return credentials
}

// GetCheckEnv returns the settings that the gate and the coverage tool need.
func (s Settings) GetCheckEnv() checkenv.Env {
	getRedactor := sync.OnceValue(func() environRedactor { return newEnvironRedactor(s.TestEnviron) })
	env := checkenv.Env{
		Root: s.Project.Root, Test: s.Config.Checks.Test, IsTestNew: s.isTestCommandNew,
		Exclude: s.Config.Checks.Exclude, CoverageExclude: s.Config.Checks.CoverageExclude,
		PolicyCommit: s.Project.BaseCommit, IsPolicyTrusted: s.Project.BaseCommit != "", TestEnviron: s.TestEnviron,
		Redact: func(output string) string { return getRedactor().redact(output) },
	}
	if s.Policy != nil {
		env.PolicyCommit, env.IsPolicyTrusted = s.Policy.Commit, env.IsPolicyTrusted || s.Policy.IsTrusted
	}
	return env
}

// environRedactor replaces each private value of an environment with ${NAME}.
type environRedactor struct {
	replacer *strings.Replacer
	// replacements holds the replacer's pairs of a value and a placeholder.
	replacements [][2]string
}

func newEnvironRedactor(environ []string) environRedactor {
	const minCredentialLength = 4
	variables := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	var replacements [][2]string
	for _, private := range (ToolServer{Env: variables}).ListPrivateValues(nil) {
		minLength := minMaskedLength
		if private.IsCredential() {
			minLength = minCredentialLength
		}
		// Test runners indent each line of a multi-line value, so the lines are also replaced separately.
		forms := slices.Concat(private.ListEncodings(), strings.Split(private.Value, "\n"),
			findCredentials(private.Name, private.Value))
		for _, form := range forms {
			if form = strings.TrimSpace(form); len(form) >= minLength {
				replacements = append(replacements, [2]string{form, "${" + private.Name + "}"})
			}
		}
	}
	// Longest first, because one value may be a prefix of another.
	slices.SortStableFunc(replacements, func(a, b [2]string) int { return cmp.Compare(len(b[0]), len(a[0])) })
	var pairs []string
	for _, replacement := range replacements {
		pairs = append(pairs, replacement[:]...)
	}
	return environRedactor{strings.NewReplacer(pairs...), replacements}
}

// redact also replaces the part of a value that precedes or follows an ellipsis, because pytest and vitest abbreviate
// a long string in an assertion's message.
func (r environRedactor) redact(output string) string {
	output = r.replacer.Replace(output)
	for _, ellipsis := range []string{"...", "…"} {
		parts := strings.Split(output, ellipsis)
		for i := 1; i < len(parts); i++ {
			parts[i-1], parts[i] = r.redactFragments(parts[i-1], parts[i])
		}
		output = strings.Join(parts, ellipsis)
	}
	return output
}

// redactFragments replaces the longest prefix of a value that ends before, and the longest suffix that starts after.
func (r environRedactor) redactFragments(before, after string) (string, string) {
	const maxFragmentLength = 320 // Half of pytest's longest abbreviation.
	if max(len(before), len(after)) < minMaskedLength {
		return before, after // Skips the rows of dots that runners print as progress.
	}
	var prefixLength, suffixLength int
	var prefixPlaceholder, suffixPlaceholder string
	for _, replacement := range r.replacements {
		value, placeholder := replacement[0], replacement[1]
		for length := minMaskedLength; length <= min(len(value), maxFragmentLength); length++ {
			if length > prefixLength && strings.HasSuffix(before, value[:length]) {
				prefixLength, prefixPlaceholder = length, placeholder
			}
			if length > suffixLength && strings.HasPrefix(after, value[len(value)-length:]) {
				suffixLength, suffixPlaceholder = length, placeholder
			}
		}
	}
	return before[:len(before)-prefixLength] + prefixPlaceholder, suffixPlaceholder + after[suffixLength:]
}
