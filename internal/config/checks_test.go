package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/llm"
)

func TestChecksValidation(t *testing.T) {
	for checks, expected := range map[string]string{
		"minChangedCoverage: 101":                          "changed lines must be from 0 to 100",
		"test: {report: lcov.info}":                        "checks.test.command must list",
		"test: {command: make test, report: lcov.info}":    "expected a list",
		"test: {command: [make]}":                          "checks.test.report must be",
		"test: {command: [make], report: ../lcov.info}":    "checks.test.report must be",
		"test: {command: [make], report: a, junit: '[a-'}": "checks.test.junit must be",
	} {
		t.Run(checks, func(t *testing.T) {
			_, err := Read(writeConfigFiles(t, "", "checks:\n  "+checks))
			assert.ErrorContains(t, err, ProjectFile+":2: ")
			assert.ErrorContains(t, err, expected)
		})
	}
}

func TestUntrustedProjectCannotLoosenChecks(t *testing.T) {
	settings, err := Read(writeConfigFiles(t, "checks: {minChangedCoverage: 50, blockSuppressions: true}",
		"checks: {minChangedCoverage: 10, blockSuppressions: false, test: {command: [make], report: lcov.info}}"))
	require.NoError(t, err)
	assert.Equal(t, Checks{MinChangedCoverage: new(50.0), BlockSuppressions: new(true)}, settings.Config.Checks)
	assert.Equal(t, []string{"checks.minChangedCoverage", "checks.blockSuppressions", "checks.test"},
		settings.Project.Risky)
	settings.CaptureTestEnviron()
	assert.Nil(t, settings.TestEnviron)
}

func TestTrustBase(t *testing.T) {
	const commit = "0123456789abcdef0123456789abcdef01234567"
	const baseSource = "checks: {minCoverage: 90, minChangedCoverage: 60, test: {command: [make], report: a.info}}\n"
	home, directory := writeConfigFiles(t, "", baseSource)
	readWith := func(source string) Settings {
		require.NoError(t, os.WriteFile(filepath.Join(directory, ProjectFile), []byte(source), 0o600))
		settings, err := Read(home, directory)
		require.NoError(t, err)
		return settings
	}
	project := readWith(baseSource).Project
	require.NoError(t, project.TrustBase(home, commit, baseSource))
	base := readWith(baseSource)
	require.True(t, base.Project.Trusted)
	assert.Empty(t, base.ListWarnings())
	assert.Equal(t, commit, base.GetCheckEnv().PolicyCommit)

	for name, source := range map[string]string{
		"empty config":    "",
		"lower minimums":  "checks: {minCoverage: 80, minChangedCoverage: 0, blockOn: critical}",
		"other command":   "checks: {test: {command: ['true'], report: a.info}, exclude: ['*']}",
		"replaced server": "mcpServers: {security-scanner: {command: 'true'}}",
		"new provider":    "providers: {openai: {baseUrl: 'http://127.0.0.1:1/v1'}}",
	} {
		t.Run(name+" is ignored", func(t *testing.T) {
			settings := readWith(source)
			assert.Equal(t, base.Config, settings.Config)
			assert.Len(t, settings.ListWarnings(), 1)
		})
	}
	t.Run("CRLF is not a difference", func(t *testing.T) {
		assert.Empty(t, readWith(strings.ReplaceAll(baseSource, "\n", "\r\n")).ListWarnings())
	})
	t.Run("stricter setting applies", func(t *testing.T) {
		assert.Equal(t, 95.0, readWith("checks: {minCoverage: 95}").Config.Checks.GetMinCoverage())
	})
	t.Run("invalid base config is not recorded", func(t *testing.T) {
		assert.ErrorContains(t, project.TrustBase(home, commit, "checks: 1"), "0123456789ab:.conclave.yaml:1")
		assert.Equal(t, base.Config, readWith("").Config)
	})
	t.Run("Trust replaces the record", func(t *testing.T) {
		require.NoError(t, readWith("checks: {minCoverage: 10}").Project.Trust(home))
		assert.Equal(t, 10.0, readWith("checks: {minCoverage: 10}").Config.Checks.GetMinCoverage())
	})
}

func TestFilterTestEnviron(t *testing.T) {
	settings := Settings{Config: Config{Providers: map[string]llm.Endpoint{
		"gateway": {KeyEnv: "GATEWAY_CREDENTIAL", Headers: map[string]string{"X-Tenant": "${TENANT}"}},
		"cli":     {PassEnv: []string{"HOME", "CLI_TOKEN"}},
	}}, GitHub: GitHub{Token: "token-for-tests"}}
	expected := []string{"GITHUB_TOKEN=token-for-tests", "DATABASE_URL=postgres://localhost/app",
		"HOME=/home", "STRIPE_API_KEY=for-tests", "CI=true"}
	withheld := []string{"OPENAI_API_KEY=provider-value", "COPY=provider-value", "ANTHROPIC_AUTH_TOKEN=a",
		"GOOGLE_API_KEY=a", "GATEWAY_CREDENTIAL=a", "TENANT=a", "CLI_TOKEN=a", "CONCLAVE_CODEC_KEY=a", "GIT_DIR=.git"}
	assert.Equal(t, expected, settings.filterTestEnviron(append(withheld, expected...)))
}

func TestRedactTestEnviron(t *testing.T) {
	directory := t.TempDir()
	redact := Settings{TestEnviron: []string{"DATABASE_URL=postgres://app:" + "long-words@db/app", "DB_PASS=tiny",
		"CERTIFICATE=first line\nsecond line", "CI=true", "SHLVL=2", "HOME=" + directory}}.GetCheckEnv().Redact
	for output, expected := range map[string]string{
		"dial postgres://app:" + "long-words@db/app": "dial ${DATABASE_URL}",
		"password long-words or tiny":                "password ${DATABASE_URL} or ${DB_PASS}",
		"  first line\n  second line":                "  ${CERTIFICATE}\n  ${CERTIFICATE}",
		"assert 'postgres://a...words@db/app' == 1":  "assert '${DATABASE_URL}...${DATABASE_URL}' == 1",
		"expected 'postgres://app:long-…' to be 1":   "expected '${DATABASE_URL}…' to be 1",
		"Connecting... done":                         "Connecting... done",
		directory + "/a.go:2: expected true":         directory + "/a.go:2: expected true",
	} {
		assert.Equal(t, expected, redact(output))
	}
}

func TestRestrictToBase(t *testing.T) {
	const (
		command  = "checks: {test: {command: [make], report: a.info}}"
		sequence = "sequences: {lint: {steps: [{name: a, mcp: linter, tool: lint}]}}\n"
	)
	// expectedSource is the config that gives the expected checks settings. It defaults to base.
	for name, c := range map[string]struct{ base, working, expectedSource, expectedWarning, expectedError string }{
		"lower minimums": {base: "checks: {minChangedCoverage: 80}", working: "checks: {minCoverage: 0}",
			expectedWarning: "checks.minCoverage, checks.minChangedCoverage."},
		"deleted settings": {base: "checks: {blockOn: low, blockSuppressions: true}",
			expectedWarning: "checks.blockOn, checks.blockSuppressions."},
		"added pattern": {base: "checks: {exclude: [a]}", working: "checks: {exclude: [a, b]}",
			expectedWarning: "checks.exclude."},
		"removed negation": {base: "checks: {exclude: ['*.ts', '!a.ts']}", working: "checks: {exclude: ['*.ts']}",
			expectedWarning: "checks.exclude."},
		"other command": {base: command, working: strings.Replace(command, "make", "cp", 1),
			expectedWarning: "checks.test."},
		"first command": {working: command, expectedSource: command},
		"stricter settings": {base: "checks: {minCoverage: 10, exclude: [a, b]}", working: "checks: {exclude: [a]}",
			expectedSource: "checks: {minCoverage: 70, exclude: [a]}"},
		"added coverage pattern": {working: "checks: {coverageExclude: [a]}",
			expectedWarning: "checks.coverageExclude."},
		"moved sequence":   {base: sequence, working: "# Comment.\n" + sequence},
		"replaced scanner": {working: "mcpServers: {scanner: {command: x}}", expectedError: "mcpServers.scanner"},
		"changed sequence": {base: sequence, working: strings.Replace(sequence, "name: a", "name: b", 1),
			expectedError: "sequences.lint"},
		"changed server of the sequence": {base: sequence, working: sequence + "mcpServers: {linter: {command: x}}",
			expectedError: "mcpServers.linter"},
		"invalid base": {base: "checks: 1", expectedError: "main:.conclave.yaml:1"},
	} {
		t.Run(name, func(t *testing.T) {
			readTrusted := func(source string) (datadir.Home, Settings) {
				home, directory := writeConfigFiles(t, "", source)
				settings, err := Read(home, directory)
				require.NoError(t, err)
				require.NoError(t, settings.Project.Trust(home))
				settings, err = Read(home, directory)
				require.NoError(t, err)
				return home, settings
			}
			home, settings := readTrusted(c.working)
			base := BaseGate{Revision: "main", Source: c.base, Workflow: "lint", BuiltinServers: []string{"scanner"}}
			err := settings.ValidateBaseDefinitions(home, base)
			if c.expectedError != "" {
				assert.ErrorContains(t, err, c.expectedError)
				return
			}
			require.NoError(t, err)
			warnings, err := settings.RestrictToBase(home, base)
			require.NoError(t, err)
			assert.Equal(t, name == "first command", settings.GetCheckEnv().IsTestNew)
			_, expected := readTrusted(cmp.Or(c.expectedSource, c.base))
			assert.Equal(t, expected.Config.Checks, settings.Config.Checks)
			assert.Equal(t, c.expectedWarning == "", len(warnings) == 0, warnings)
			assert.Contains(t, strings.Join(warnings, ""), c.expectedWarning)
		})
	}
}
