package plan

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/checks/checkenv"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/run"
)

func TestBuildCheckPlan(t *testing.T) {
	t.Run("pre-merge ends with the coverage step", func(t *testing.T) {
		plan, err := BuildCheckPlan(&run.CheckRequest{Workflow: config.PreMerge, MinCoverage: new(55.0)},
			config.Settings{})
		require.NoError(t, err)
		require.Len(t, plan.Steps, 4)
		assert.True(t, plan.Steps[0].ReadOnly && plan.Steps[0].IsRetryable)
		assert.Equal(t, "measure_coverage", plan.Steps[3].Spec.Tool)
		assert.Equal(t, 55.0, plan.Steps[3].MinCoverage)
	})
	t.Run("minimum coverage 0 omits the step with a localized warning", func(t *testing.T) {
		request := &run.CheckRequest{Workflow: config.PreMerge, MinCoverage: new(0.0), Language: "es"}
		plan, err := BuildCheckPlan(request, config.Settings{})
		require.NoError(t, err)
		assert.Len(t, plan.Steps, 3)
		assert.Equal(t, []string{"No se ejecutaron las pruebas: la cobertura mínima es 0."}, plan.Warnings)
	})
}

func TestConfiguredMinimumOfZero(t *testing.T) {
	for name, c := range map[string]struct {
		checks            config.Checks
		requestMinimum    *float64
		expectedStepCount int
	}{
		"alone":                     {expectedStepCount: 3},
		"with a test command":       {checks: config.Checks{Test: &checkenv.TestCommand{}}, expectedStepCount: 4},
		"with a changed minimum":    {checks: config.Checks{MinChangedCoverage: new(80.0)}, expectedStepCount: 4},
		"with 0 in the request too": {config.Checks{Test: &checkenv.TestCommand{}}, new(0.0), 3},
	} {
		t.Run(name, func(t *testing.T) {
			var settings config.Settings
			settings.Config.Checks = c.checks
			settings.Config.Checks.MinCoverage = new(0.0)
			plan, err := BuildCheckPlan(&run.CheckRequest{Workflow: config.PreMerge, MinCoverage: c.requestMinimum},
				settings)
			require.NoError(t, err)
			assert.Len(t, plan.Steps, c.expectedStepCount)
		})
	}
}

func TestBuildSequencePlanRejectsInvalidSteps(t *testing.T) {
	token := "ghp_" + "x7Kq9mVb2LpR4tWn8YcZ3hJd6FsA1eGu5NoB"
	for name, c := range map[string]struct{ server, tool, params, expected string }{
		"unknown server": {"absent", "scan_file", `{}`, "absent"},
		"unknown tool":   {"security-scanner", "absent", `{}`, "tool of security-scanner"},
		"secret":         {"security-scanner", "scan_file", `{"filePath":"` + token + `"}`, "contain a secret"},
		"missing file":   {"security-scanner", "scan_file", `{"filePath":"${{ files.0 }}"}`, "requires a file"},
	} {
		t.Run(name, func(t *testing.T) {
			step := run.SequenceStep{Name: "scan", MCP: c.server, Tool: c.tool, Params: run.Params(c.params)}
			_, err := BuildSequencePlan(&run.SequenceRequest{Steps: []run.SequenceStep{step}}, config.Settings{})
			assert.ErrorContains(t, err, `step "scan"`)
			assert.ErrorContains(t, err, c.expected)
		})
	}
}

func TestBuildCatalog(t *testing.T) {
	catalog := BuildCatalog(config.Settings{}, i18n.Spanish)
	require.Len(t, catalog.Workflows, 3)
	assert.Equal(t, "Antes del commit", catalog.Workflows[0].Name)
	assert.Contains(t, catalog.Servers["security-scanner"], "scan_file(filePath)")
}

func TestResolveScope(t *testing.T) {
	repo := git.Repo{Dir: t.TempDir()}
	require.NoError(t, os.WriteFile(filepath.Join(repo.Dir, "a.go"), nil, 0o600))
	scope := run.Scope{Files: []string{filepath.Join(repo.Dir, "a.go")}}
	require.NoError(t, ResolveScope(t.Context(), &scope, repo))
	assert.Equal(t, []string{"a.go"}, scope.Files)
	for file, expected := range map[string]string{"b.go": "not found", "../a.go": "outside the project"} {
		assert.ErrorContains(t, ResolveScope(t.Context(), &run.Scope{Files: []string{file}}, repo), expected)
	}
}
