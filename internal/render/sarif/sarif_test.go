package sarif

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

type decodedRun struct {
	Tool struct {
		Driver struct {
			Rules []struct {
				ID                                      string
				ShortDescription, FullDescription, Help struct{ Text string }
				Properties                              map[string]any
			}
		}
	}
	Invocations []struct {
		ExecutionSuccessful        bool
		ToolExecutionNotifications []struct{ Level string }
	}
	Results []struct {
		RuleID    string
		RuleIndex int
	}
}

func encodeRun(t *testing.T, status run.Status, result run.PipelineResult) decodedRun {
	encoded, err := json.Marshal(result)
	require.NoError(t, err)
	data, err := EncodeLog(run.Envelope{Kind: run.Check, Status: status, Result: encoded}, "", "v1.0.0")
	require.NoError(t, err)
	var log struct{ Runs []decodedRun }
	require.NoError(t, json.Unmarshal(data, &log))
	return log.Runs[0]
}

func TestRuleDescriptors(t *testing.T) {
	decoded := encodeRun(t, run.Rejected, run.PipelineResult{Findings: []run.Finding{
		{Rule: "secret/github-pat", Severity: run.Critical}, {Rule: "secret/github-pat", Severity: run.Medium},
		{Rule: "sql-injection", Severity: run.Medium}, {Rule: "debugger", Severity: run.Medium},
		{Rule: "custom", Severity: run.High},
	}})
	scores := map[string]any{}
	for _, result := range decoded.Results {
		rule := decoded.Tool.Driver.Rules[result.RuleIndex]
		assert.Equal(t, result.RuleID, rule.ID)
		assert.NotContains(t, []string{rule.ShortDescription.Text, rule.FullDescription.Text, rule.Help.Text}, "")
		scores[rule.ID] = rule.Properties["security-severity"]
	}
	assert.Equal(t, map[string]any{"secret/github-pat": "9.5", "sql-injection": "5.5", "debugger": nil, "custom": nil},
		scores)
}

func TestNotifications(t *testing.T) {
	for name, c := range map[string]struct {
		step     run.StepResult
		expected []string
	}{
		"blocking findings": {run.StepResult{Status: run.Rejected, Blocking: 1}, nil},
		"low coverage":      {run.StepResult{Status: run.Rejected}, []string{"warning"}},
		"failed step":       {run.StepResult{Status: run.Failed}, []string{"error"}},
	} {
		t.Run(name, func(t *testing.T) {
			result := run.PipelineResult{Steps: []run.StepResult{c.step}, Errors: []string{"step: reason"}}
			invocation := encodeRun(t, c.step.Status, result).Invocations[0]
			var levels []string
			for _, notification := range invocation.ToolExecutionNotifications {
				levels = append(levels, notification.Level)
			}
			assert.Equal(t, c.expected, levels)
			assert.Equal(t, c.step.Status != run.Failed, invocation.ExecutionSuccessful)
		})
	}
}

func TestResultLimit(t *testing.T) {
	findings := slices.Repeat([]run.Finding{{Rule: "debugger", Severity: run.Medium}}, maxResults+1)
	decoded := encodeRun(t, run.Completed, run.PipelineResult{Findings: findings})
	assert.Len(t, decoded.Results, maxResults)
	assert.Len(t, decoded.Invocations[0].ToolExecutionNotifications, 1)
}
