package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

const lowChangedCoverageError = "below the minimum of 80%"

// commitLooserGate commits untested code, and a config that would accept it.
func (r repository) commitLooserGate() {
	r.commitFiles("src/new.rs", "untested();\n", ".conclave.yaml", strings.Replace(coverageConfig, "80", "0", 1))
}

func TestCheckRetryKeepsGate(t *testing.T) {
	t.Parallel()
	origin := newCoverageRepository(t)
	cloneOrigin := func(t *testing.T) repository {
		r := origin.withDirectory(t.TempDir())
		r.T = t
		r.runGit("clone", "-q", origin.Dir, ".")
		return r
	}
	// Each first attempt fails, because the project is not trusted or the command writes no report.
	t.Run("branch loosened before the first attempt", func(t *testing.T) {
		r := cloneOrigin(t)
		r.commitLooserGate()
		id := r.runCheck(3, "pre-merge", "--base", "main").RunID
		r.Run("trust").RequireSuccess()
		assert.Contains(t, r.RunJSON(1, "retry", id).Error, lowChangedCoverageError)
	})
	t.Run("branch loosened and base moved after the first attempt", func(t *testing.T) {
		r := cloneOrigin(t)
		id := r.runCheck(3, "pre-merge", "--base", "main").RunID
		r.commitLooserGate()
		r.runGit("branch", "main", "HEAD")
		r.Run("trust", "--base", "HEAD").RequireSuccess()
		assert.Contains(t, r.RunJSON(1, "retry", id).Error, lowChangedCoverageError)
	})
	t.Run("trusted baseline outlasts its trust record", func(t *testing.T) {
		r := cloneOrigin(t)
		r.commitFiles("cover.sh", "")
		r.Run("trust", "--base", "main").RequireSuccess()
		id := r.runCheck(3, "pre-merge", "--base", "main").RunID
		r.Run("trust").RequireSuccess()
		r.commitFiles("a.ts", buggyScript)
		r.Run("baseline").RequireSuccess()
		assert.Equal(t, []string{"a.ts:2 assignment-in-condition"},
			decodePipelineRun(t, r.RunJSON(1, "retry", id)).listBlockingFindings())
	})
	t.Run("replaced server is refused", func(t *testing.T) {
		r := cloneOrigin(t)
		id := r.runCheck(3, "pre-merge", "--base", "main").RunID
		r.commitFiles(".conclave.yaml", coverageConfig+"mcpServers: {security-scanner: {command: 'true'}}\n")
		r.Run("trust").RequireSuccess()
		assert.Contains(t, r.Run("retry", id).RequireExit(2).Stderr, "changes mcpServers.security-scanner")
	})
	t.Run("passed steps run again after the files change", func(t *testing.T) {
		r := cloneOrigin(t)
		id := r.runCheck(3, "pre-merge").RunID
		r.commitFiles("notes.txt", leakedToken)
		r.Run("trust").RequireSuccess()
		assert.Equal(t, []string{"notes.txt:1 secret"},
			decodePipelineRun(t, r.RunJSON(1, "retry", id)).listBlockingFindings())
	})
}

func TestCheckKeepsGateAfterEngineRestart(t *testing.T) {
	t.Parallel()
	r := newCoverageRepository(t)
	r.commitLooserGate()
	// The first call waits until the test removes the marker.
	const waitScript = "mkdir .git/started && touch .git/marker && while [ -e .git/marker ]; do sleep 0.1; done\n"
	r.commitFiles("cover.sh", waitScript+coverageScript)
	r.Run("trust").RequireSuccess()
	r.Run("check", "pre-merge", "--base", "main", "--id", "interrupted", "--detach").RequireSuccess()
	markerPath := filepath.Join(r.Dir, ".git", "marker")
	r.WaitUntil("the test command starts", func() bool { _, err := os.Stat(markerPath); return err == nil })

	r.KillEngine()
	require.NoError(t, os.Remove(markerPath))

	assert.Contains(t, r.RunJSON(1, "show", "interrupted", "--wait").Error, lowChangedCoverageError)
}

func TestClusterWorkerAppliesBaseGate(t *testing.T) {
	t.Parallel()
	cluster, r := harness.New(t), newCoverageRepository(t)
	r = repository{r.WithEnv(getClusterVariables(t, cluster)...)}
	r.WriteConfig("workersShareFiles: true\n")
	r.commitLooserGate()
	cluster.Run("trust", r.Dir).RequireSuccess()
	assert.Contains(t, r.runCheck(1, "pre-merge", "--base", "main").Error, lowChangedCoverageError)
}

func TestSequenceIgnoresCallerPolicy(t *testing.T) {
	t.Parallel()
	r := newCoverageRepository(t)
	r.Run("trust", "--base", "main").RequireSuccess()
	r.commitFiles("a.ts", buggyScript)
	r.Run("baseline").RequireSuccess()
	r.runGit("add", ".")
	r.runGit("commit", "-qm", "accept the finding")

	started, err := r.NewClient().Sequence(t.Context(), run.SequenceRequest{
		Scope: run.Scope{Policy: &run.GatePolicy{Commit: "HEAD", UsesLocalConfig: true}},
		Steps: []run.SequenceStep{{Name: "review", MCP: "smart-reviewer", Tool: "review_file",
			Params: run.Params(`{"filePath": "a.ts"}`)}},
	})

	require.NoError(t, err)
	assert.Equal(t, []string{"a.ts:2 assignment-in-condition"},
		decodePipelineRun(t, r.RunJSON(1, "show", started.RunID, "--wait")).listBlockingFindings())
}

func TestBranchCannotChangeTestScript(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.shareGoCache()
	r.commitFiles("go.mod", goModule, "calc.go", goCalc, "calc_test.go", buildGoTest("Abs(1) != Abs(-1)"),
		"package.json", `{"scripts": {"test": "exit 4"}}`)
	r.runGit("switch", "-qc", "feature")
	r.Run("trust").RequireSuccess()
	r.stageFiles("package.json", `{"scripts": {"test": "true"}}`)
	r.runCheck(0, "pre-merge", "--base", "main") // An uncommitted edit applies.

	r.runGit("commit", "-qm", "work")
	result := r.runCheck(1, "pre-merge", "--base", "main")
	assert.Contains(t, result.Error, "exited with code 4")
	assert.Contains(t, result.Warnings[0], "the base's scripts of package.json ran")
}

func TestConfiguredMinimumRequiresMeasurement(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.shareGoCache()
	r.commitFiles("go.mod", goModule, "calc.go", goCalc, "calc_test.go", buildGoTest("Abs(1) != Abs(-1)"),
		"web/package.json", `{"scripts": {"test": "uninstalled-runner"}}`)
	r.WriteFile("web/a.ts", validScript)
	checkWithConfig := func(exitCode int, checks string) pipelineRun {
		r.WriteFile(".conclave.yaml", "checks: {"+checks+"}\n")
		r.Run("trust").RequireSuccess()
		return r.runCheck(exitCode, "pre-merge", "--base", "main")
	}
	assert.Contains(t, checkWithConfig(0, "").Warnings[0], "web/package.json was not measured")
	for _, setting := range []string{"minCoverage", "minChangedCoverage"} {
		assert.Contains(t, checkWithConfig(3, setting+": 80").Error, setting+" needs the coverage of web/a.ts")
	}
	checkWithConfig(0, "minCoverage: 75") // The lower bound is 3 of 4 statements.
	checkWithConfig(0, "minCoverage: 80, minChangedCoverage: 80, coverageExclude: [web/]")
}
