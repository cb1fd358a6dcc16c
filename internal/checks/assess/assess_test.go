package assess

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/checks/gate"
	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/i18n"
	"github.com/conclave/conclave/internal/mcppool"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

func TestEvaluateResult(t *testing.T) {
	scan := plan.Step{Spec: run.SequenceStep{Name: "scan", MCP: scannerServer, Tool: "scan_files"}, Headline: "issues"}
	advisoryScan := scan
	advisoryScan.Spec.Advisory = true
	newStep := func(server, tool string) plan.Step {
		return plan.Step{Spec: run.SequenceStep{MCP: server, Tool: tool}, MinCoverage: 70}
	}
	formatResult := func(severity string) string {
		return `{"findings": [{"file": "a.ts", "rule": "r", "fingerprint": "f", "severity": "` + severity + `"}]}`
	}
	for name, c := range map[string]struct {
		step             plan.Step
		result, baseline string
		rules            config.Checks
		expected         run.Status
	}{
		"no findings":      {step: scan, result: `{"findings": []}`, expected: run.Completed},
		"null findings":    {step: scan, result: `{"findings": null}`, expected: run.Failed},
		"text result":      {step: scan, result: `"no problems"`, expected: run.Failed},
		"success is false": {step: scan, result: `{"findings": [], "success": false}`, expected: run.Failed},
		"upper case":       {step: scan, result: formatResult("HIGH"), expected: run.Rejected},
		"unknown severity": {step: scan, result: formatResult("error"), expected: run.Rejected},
		"warning":          {step: scan, result: formatResult("warning"), expected: run.Completed},
		"lower blockOn": {step: scan, result: formatResult("warning"), rules: config.Checks{BlockOn: run.Medium},
			expected: run.Rejected},
		"excluded file": {step: scan, result: formatResult("high"), rules: config.Checks{Exclude: []string{"*.ts"}},
			expected: run.Completed},
		"baseline entry": {step: scan, result: formatResult("high"), baseline: "f r a.ts\n", expected: run.Completed},
		"advisory step":  {step: advisoryScan, result: formatResult("critical"), expected: run.Completed},
		"other server":   {step: newStep("linter", "lint"), result: formatResult("high"), expected: run.Completed},
		"low coverage": {step: newStep("test-generator", "measure_coverage"), result: `{"coverage": 1}`,
			expected: run.Rejected},
	} {
		t.Run(name, func(t *testing.T) {
			env := toolkit.Env{Project: t.TempDir()}
			require.NoError(t, os.WriteFile(filepath.Join(env.Project, gate.BaselineFile), []byte(c.baseline), 0o600))
			target := gate.Open(t.Context(), env, run.Scope{})
			defer target.Close()
			actual, err := EvaluateResult(t.Context(), c.step, json.RawMessage(c.result), target, c.rules, i18n.English)
			require.NoError(t, err)
			assert.Equal(t, c.expected, actual.Status, actual.Reason)
		})
	}
}

func TestResolveTool(t *testing.T) {
	tools := map[string]mcppool.ToolHints{"scan_file": {ReadOnly: true}, "delete": {UnavailableReason: "excluded"}}
	step := plan.Step{Spec: run.SequenceStep{Tool: "scan_files"}, Headline: "issues"}
	require.NoError(t, ResolveTool(&step, tools))
	assert.Equal(t, "scan_file", step.Spec.Tool)
	assert.True(t, step.CallsPerFile && step.IsRetryable)
	assert.ErrorContains(t, ResolveTool(&plan.Step{Spec: run.SequenceStep{Tool: "delete"}}, tools), "excluded")
	assert.ErrorContains(t, ResolveTool(&plan.Step{Spec: run.SequenceStep{Tool: "absent"}}, tools), "absent")
}

func TestReplacementServerReadsStagedContent(t *testing.T) {
	env, gitDirectory := toolkit.Env{Project: t.TempDir()}, t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(env.Project, "a.ts"), []byte("working copy"), 0o600))
	env.Staged = func(string) ([]byte, bool, error) { return []byte("staged"), true, nil }
	echoFile := func(arguments json.RawMessage) (json.RawMessage, error) {
		var params struct{ FilePath string }
		require.NoError(t, json.Unmarshal(arguments, &params))
		content, err := os.ReadFile(params.FilePath)
		require.NoError(t, err)
		findings := []run.Finding{{File: params.FilePath, Message: string(content)}}
		return json.Marshal(map[string]any{"findings": findings})
	}

	data, err := CallReplacementServer(plan.Step{CallsPerFile: true}, json.RawMessage(`{"filePaths": ["a.ts"]}`), env,
		gitDirectory, echoFile)

	require.NoError(t, err)
	var result struct{ Findings []run.Finding }
	require.NoError(t, json.Unmarshal(data, &result))
	assert.Equal(t, []run.Finding{{File: "a.ts", Message: "staged"}}, result.Findings)
	entries, err := os.ReadDir(gitDirectory)
	require.NoError(t, err)
	assert.Empty(t, entries, "the temporary copy is deleted")
}
