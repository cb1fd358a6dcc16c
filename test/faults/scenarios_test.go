//go:build live && linux

package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/testutil/gitrepo"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// scenario describes one kind of run in a workload.
type scenario struct {
	start func(ctx context.Context, client *starter.Client, text string, base run.Common) (run.Envelope, error)
	// reviewActions holds the decisions for the run's first reviews; later reviews are approved.
	reviewActions []run.Ruling
	// runAgent, if set, runs concurrently with the reviewers, and returns the id of the run that allowed its call.
	runAgent func(ctx context.Context, client *starter.Client, text string, attempt int) (string, error)
	// verify, if set, checks the closed run. It returns true if the run has failed as documented.
	verify func(t *testing.T, j *job) (isFailureExpected bool)
}

func newDeliberationScenario(strategy run.Kind, options ...string) scenario {
	return scenario{
		start: func(ctx context.Context, client *starter.Client, text string, base run.Common) (run.Envelope, error) {
			return client.Deliberate(ctx, run.Deliberation{Strategy: strategy, Question: text, Options: options, Common: base})
		},
	}
}

func newGovernanceScenario(suffix string, reviewActions ...run.Ruling) scenario {
	return scenario{
		reviewActions: reviewActions,
		start: func(ctx context.Context, client *starter.Client, text string, base run.Common) (run.Envelope, error) {
			return client.Govern(
				ctx,
				run.Govern{UserRequest: text + suffix, RequiresHumanApproval: len(reviewActions) > 0, Common: base},
			)
		},
	}
}

const childRunSuffix = " Ask a council."

func listScenarios(env *harness.TestEnv) []scenario {
	scenarios := []scenario{
		newDeliberationScenario(
			run.Council,
		),
		newGovernanceScenario("", run.Approve),
		newDeliberationScenario(run.Debate),
		newGovernanceScenario(childRunSuffix, run.Approve),
		newDeliberationScenario(
			run.Brainstorm,
		),
		newGovernanceScenario("", run.Reject),
		newDeliberationScenario(run.Evaluate, "now", "later"),
		newGovernanceScenario("", run.Revise),
		newDeliberationScenario(run.SpecReview),
		newGovernanceScenario(""),
		{start: startCheck},
		{start: startSequence, reviewActions: []run.Ruling{run.Approve}},
		newDeliberationScenario(run.Vote, "now", "later"),
		{start: startCalibration, verify: verifyCalibration},
		{start: startToolLoops, verify: verifyToolLoops},
		{start: holdToolCall, runAgent: claimApproval, verify: verifyApprovalUse,
			reviewActions: []run.Ruling{run.Approve}},
		{start: startControlSequence, verify: verifyControlSequence, reviewActions: []run.Ruling{run.Approve}},
		newProgramScenario(env),
	}
	// A code review always runs on the local engine.
	if env.Getenv("TEMPORAL_ADDRESS") == "" {
		scenarios = append(scenarios, scenario{start: startCodeReview, verify: verifyCodeReview})
	}
	return scenarios
}

func startCheck(ctx context.Context, client *starter.Client, _ string, base run.Common) (run.Envelope, error) {
	return client.Check(
		ctx,
		run.CheckRequest{Workflow: "pre-commit", Scope: run.Scope{Files: []string{"app.py"}}, Common: base},
	)
}

func startSequence(ctx context.Context, client *starter.Client, text string, base run.Common) (run.Envelope, error) {
	return client.Sequence(ctx, run.SequenceRequest{Common: base, Steps: []run.SequenceStep{
		{Name: "scan", MCP: "outside", Tool: "scan_file", Params: run.Params(`{"filePath":"app.py"}`), Idempotent: true},
		{
			Name:      "ask",
			Strategy:  run.Council,
			Params:    fmt.Appendf(nil, `{"question":%q,"fastMode":true}`, text),
			DependsOn: []string{"scan"},
		},
		{Name: "sign", Approval: "Go ahead?", DependsOn: []string{"ask"}},
		{
			Name:      "review",
			MCP:       "smart-reviewer",
			Tool:      "review_file",
			Params:    run.Params(`{"filePath":"app.py"}`),
			DependsOn: []string{"sign"},
		},
	}})
}

const labelledQuestionCount = 4

func startCalibration(ctx context.Context, client *starter.Client, text string, base run.Common) (run.Envelope, error) {
	request := run.CalibrationRequest{Common: base}
	for i := range labelledQuestionCount {
		request.Questions = append(request.Questions, run.LabelledQuestion{
			Question: fmt.Sprintf("%s Case %d.", text, i), Options: []string{"now", "later"}, Answer: "now"})
	}
	return client.Calibrate(ctx, request)
}

func verifyCalibration(t *testing.T, j *job) bool {
	report := harness.DecodeResult[run.CalibrationReport](t, j.finalEnvelope)
	assert.Len(t, report.Models, 2, j.id)
	for _, model := range report.Models {
		assert.Zero(t, model.AbstentionCount, "%s counted a fault of %s as an abstention", j.id, model.Model)
	}
	return false
}

func startToolLoops(ctx context.Context, client *starter.Client, text string, base run.Common) (run.Envelope, error) {
	return client.Deliberate(ctx, run.Deliberation{Question: text, FastMode: true, Repo: true, Common: base})
}

func verifyToolLoops(t *testing.T, j *job) bool {
	toolCallCount := 0
	for _, call := range j.finalEnvelope.Trace {
		toolCallCount += len(call.ToolCalls)
	}
	assert.Equal(t, 3*toolTurnCount, toolCallCount, "tool calls of the three seats of %s", j.id)
	return false
}

func startCodeReview(ctx context.Context, client *starter.Client, text string, base run.Common) (run.Envelope, error) {
	return client.Deliberate(ctx, run.Deliberation{Strategy: run.CodeReview, Question: text, Common: base,
		CodeReviewOptions: run.CodeReviewOptions{Commit: "HEAD"}})
}

func verifyCodeReview(t *testing.T, j *job) bool {
	assert.Equal(t, "1 confirmed finding. Reviewed 1 of 1 file.",
		harness.DecodeResult[run.CodeReviewResult](t, j.finalEnvelope).Summary, j.id)
	return false
}

func newToolApprovalRequest(text string) run.ToolApprovalRequest {
	return run.ToolApprovalRequest{Call: run.HeldCall{Agent: "Test agent", Directory: "/project", Tool: "Announce",
		Input: text, Matches: []run.RuleMatch{{Rule: "announce", Severity: run.High, Reason: "It is public."}}}}
}

func holdToolCall(ctx context.Context, client *starter.Client, text string, _ run.Common) (run.Envelope, error) {
	approval, err := client.RequestToolApproval(ctx, newToolApprovalRequest(text), starter.ToolApprovalOptions{})
	return approval.Run, err
}

// claimApproval waits as a hook does. Its attempts share a ToolUseID, so one whose reply was lost keeps the approval.
func claimApproval(ctx context.Context, client *starter.Client, text string, attempt int) (string, error) {
	approval, err := client.RequestToolApproval(ctx, newToolApprovalRequest(text),
		starter.ToolApprovalOptions{Wait: runTimeout, ToolUseID: "use", Registration: fmt.Sprint(attempt)})
	if !approval.IsAllowed {
		return "", err
	}
	return approval.Run.RunID, err
}

func verifyApprovalUse(t *testing.T, j *job) bool {
	assert.Equal(t, j.runID, j.allowingRunID, "the run that allowed the call of %s", j.id)
	assert.Len(t, slices.DeleteFunc(slices.Clone(j.finalEnvelope.Audit),
		func(entry run.AuditEntry) bool { return entry.Event != run.EventApprovalUsed }), 1, "uses of %s", j.id)
	return false
}

func startControlSequence(
	ctx context.Context, client *starter.Client, text string, base run.Common,
) (run.Envelope, error) {
	return client.Sequence(ctx, run.SequenceRequest{Common: base, Steps: []run.SequenceStep{
		{Name: "votes", Strategy: run.Vote, ForEach: `["east","west"]`,
			Params: fmt.Appendf(nil, `{"question":%q,"options":["now","later"]}`, text+" In ${{ item }}.")},
		{Name: "never", If: "${{ len(steps.votes.data) != 2 }}", Approval: "Continue without the votes?"},
		{Name: "note", If: "${{ len(steps.votes.data) == 2 }}", Strategy: "govern",
			Params: fmt.Appendf(nil, `{"userRequest":%q,"requiresHumanApproval":true}`, text)},
	}})
}

func verifyControlSequence(t *testing.T, j *job) bool {
	var statuses []run.Status
	for _, step := range harness.DecodeResult[run.PipelineResult](t, j.finalEnvelope).Steps {
		statuses = append(statuses, step.Status)
	}
	assert.Equal(t, []run.Status{run.Completed, run.Skipped, run.Completed}, statuses, j.id)
	return false
}

// programSequenceConfig saves a sequence that appends one byte to its file. A cluster runs only a saved one's programs.
const programSequenceConfig = `sequences:
  append:
    steps: [{name: append, run: [sh, -c, 'echo >> "$1"; sleep 0.5', sh, "${{ files.0 }}"]}]
`

// newProgramScenario checks that a program starts at most once. A crash may fail its step.
func newProgramScenario(env *harness.TestEnv) scenario {
	getCounterPath := func(id string) string { return filepath.Join(env.Dir, id+".txt") }
	return scenario{
		start: func(ctx context.Context, client *starter.Client, _ string, base run.Common) (run.Envelope, error) {
			// A repeated start request must not truncate the file.
			file, err := os.OpenFile(getCounterPath(base.ID), os.O_CREATE, 0o644)
			if err != nil {
				return run.Envelope{}, err
			}
			defer file.Close()
			return client.Check(ctx,
				run.CheckRequest{Workflow: "append", Scope: run.Scope{Files: []string{file.Name()}}, Common: base})
		},
		verify: func(t *testing.T, j *job) bool {
			startCount := len(readFile(t, getCounterPath(j.id)))
			if strings.Contains(j.finalEnvelope.Error, "The program may have run") {
				assert.LessOrEqual(t, startCount, 1, "starts of the interrupted program of %s", j.id)
				return true
			}
			assert.Equal(t, 1, startCount, "starts of the program of %s", j.id)
			return false
		},
	}
}

// writeScenarioFixtures commits a source file, and writes a config with a stdio tool server and a saved sequence.
func writeScenarioFixtures(env *harness.TestEnv, config string) *harness.TestEnv {
	gitrepo.New(env.T, env.Dir).CommitFiles(map[string]string{"app.py": "def add(a, b):\n    return a + b\n"})
	env.WriteConfig(noHedges + config + programSequenceConfig +
		fmt.Sprintf("mcpServers: {outside: {command: %q, args: [tools, security-scanner]}}\n", env.Binary))
	return env
}
