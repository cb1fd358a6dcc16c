package pipeline

import (
	"encoding/json"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/deliberation"
	"github.com/conclave/conclave/workflows/internal/workflowtest"
)

// toolRecorder mocks a configured server, and records its calls.
type toolRecorder struct {
	mu    sync.Mutex
	calls []payload.StepCall
	// errorTypes maps a step's name to the error type of each of its first attempts.
	errorTypes map[string][]string
}

func (r *toolRecorder) callTool(call payload.StepCall) (payload.ToolReply, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, call)
	if errorTypes := r.errorTypes[call.Step.Spec.Name]; call.Attempt <= len(errorTypes) {
		return payload.ToolReply{}, temporal.NewNonRetryableApplicationError("broken", errorTypes[call.Attempt-1], nil)
	}
	return payload.ToolReply{Assessment: plan.Assessment{Status: run.Completed},
		Output: run.Output{Data: json.RawMessage(`{"ok":true}`)}}, nil
}

func (r *toolRecorder) listStepNames() (names []string) {
	for _, call := range r.calls {
		names = append(names, call.Step.Spec.Name)
	}
	return names
}

func planSteps(specs []run.SequenceStep) payload.PipelinePlan {
	planned := payload.PipelinePlan{MaxCost: 100}
	for _, spec := range specs {
		planned.Steps = append(planned.Steps,
			plan.Step{Spec: spec, Configured: spec.MCP != "", IsRetryable: spec.Idempotent})
	}
	return planned
}

func mockActivities(env *workflowtest.Environment, errorTypes map[string][]string) *toolRecorder {
	recorder := &toolRecorder{errorTypes: errorTypes}
	env.MockActivity(payload.ActivityPlanSequence,
		func(request run.SequenceRequest) (payload.PipelinePlan, error) { return planSteps(request.Steps), nil })
	env.MockActivity(payload.ActivityResolveServerTools,
		func(_ payload.ToolContext, steps []plan.Step) ([]plan.Step, error) { return steps, nil })
	env.MockActivity(payload.ActivityFillParams,
		func(call payload.StepCall) (json.RawMessage, error) { return call.Step.Spec.Template(), nil })
	env.MockActivity(payload.ActivityCallTool, recorder.callTool)
	return recorder
}

func newToolStep(name string, dependsOn ...string) run.SequenceStep {
	return run.SequenceStep{Name: name, MCP: "server", Tool: "tool", DependsOn: dependsOn}
}

func listStatuses(t *testing.T, envelope run.Envelope) (statuses []run.Status) {
	for _, step := range workflowtest.DecodeResult[run.PipelineResult](t, envelope).Steps {
		statuses = append(statuses, step.Status)
	}
	return statuses
}

func TestSequencePassesOutputToReferencingStep(t *testing.T) {
	env := workflowtest.New(t)
	tools := mockActivities(env, nil)
	second := newToolStep("second")
	second.Params = run.Params(`{"value":"${{ steps.first.data.ok }}"}`)

	envelope := env.Run(Sequence, run.SequenceRequest{Steps: []run.SequenceStep{second, newToolStep("first")}})

	assert.Equal(t, run.Completed, envelope.Status)
	require.Equal(t, []string{"first", "second"}, tools.listStepNames())
	assert.JSONEq(t, `{"ok":true}`, string(tools.calls[1].Inputs["first"].Data))
}

func TestFailedStepSkipsDependentsUntilRetry(t *testing.T) {
	errorTypes := map[string][]string{"first": {payload.ErrToolFailed}}
	request := run.SequenceRequest{
		Steps: []run.SequenceStep{newToolStep("first"), newToolStep("second", "first"), newToolStep("other")}}
	first := workflowtest.New(t)
	mockActivities(first, errorTypes)
	failed := first.Run(Sequence, request)
	require.Equal(t, []run.Status{run.Failed, run.Skipped, run.Completed}, listStatuses(t, failed))
	retry := first.NewRetry(failed)
	tools := mockActivities(retry, errorTypes)
	request.Resumes = "first"

	envelope := retry.Run(Sequence, request)

	assert.Equal(t, run.Completed, envelope.Status)
	assert.Equal(t, []string{"first", "second"}, tools.listStepNames())
}

func TestToolRetries(t *testing.T) {
	for name, c := range map[string]struct {
		errorType        string
		retries          int
		isIdempotent     bool
		expectedAttempts int
	}{
		"a call that was not sent is repeated":     {payload.ErrToolUnreachable, 0, false, 2},
		"a call that may have run is not repeated": {payload.ErrToolConnectionLost, 1, false, 1},
		"an idempotent call is repeated":           {payload.ErrToolConnectionLost, 0, true, 2},
		"an error needs retries":                   {payload.ErrToolFailed, 0, true, 1},
		"an error uses a retry":                    {payload.ErrToolFailed, 1, true, 2},
		"invalid arguments are not retried":        {payload.ErrInvalid, 1, true, 1},
	} {
		t.Run(name, func(t *testing.T) {
			env := workflowtest.New(t)
			tools := mockActivities(env, map[string][]string{"step": {c.errorType}})
			step := newToolStep("step")
			step.Retries, step.Idempotent = c.retries, c.isIdempotent

			envelope := env.Run(Sequence, run.SequenceRequest{Steps: []run.SequenceStep{step}})

			assert.Len(t, tools.calls, c.expectedAttempts)
			assert.Equal(t, c.expectedAttempts == 2, envelope.Status == run.Completed)
		})
	}
}

func TestRejectedApprovalSkipsOnlyItsDependents(t *testing.T) {
	env := workflowtest.New(t)
	mockActivities(env, nil)
	env.DecideAfter(time.Minute, run.Decision{Decision: run.Reject})

	envelope := env.Run(Sequence, run.SequenceRequest{Steps: []run.SequenceStep{
		{Name: "gate", Approval: "Deploy?"}, newToolStep("deploy", "gate"), newToolStep("other")}})

	assert.Equal(t, run.Rejected, envelope.Status)
	assert.Equal(t, []run.Status{run.Rejected, run.Skipped, run.Completed}, listStatuses(t, envelope))
}

func TestStrategyStepCountsChildUsage(t *testing.T) {
	env := workflowtest.New(t)
	mockActivities(env, nil)
	env.RegisterWorkflow(deliberation.Debate)

	envelope := env.Run(Sequence, run.SequenceRequest{Steps: []run.SequenceStep{
		{Name: "debate", Strategy: run.Debate, Params: run.Params(`{"question":"Ship it?","rounds":0}`)}}})

	require.Equal(t, run.Completed, envelope.Status, envelope.Error)
	assert.Equal(t, 4, envelope.Usage.Calls)
	assert.Contains(t, string(workflowtest.DecodeResult[run.PipelineResult](t, envelope).Steps[0].Data), `"winner"`)
}

func TestCheckIsRejectedByBlockingFinding(t *testing.T) {
	env := workflowtest.New(t)
	env.MockActivity(payload.ActivityPlanCheck, func(run.CheckRequest) (payload.PipelinePlan, error) {
		return payload.PipelinePlan{Plan: plan.Plan{Steps: []plan.Step{{Spec: newToolStep("scan")}}}}, nil
	})
	findings := []run.Finding{{File: "a.go", Rule: "advisory"}, {File: "b.go", Rule: "secret", Blocking: true}}
	env.MockActivity(payload.ActivityCallTool, func(payload.StepCall) (payload.ToolReply, error) {
		return payload.ToolReply{
			Assessment: plan.Assessment{Status: run.Rejected, Reason: "1 blocks", Blocking: 1, Findings: findings}}, nil
	})

	envelope := env.Run(Check, run.CheckRequest{Workflow: "pre-commit"})

	assert.Equal(t, run.Rejected, envelope.Status)
	assert.Equal(t, "scan: 1 blocks", envelope.Error)
	assert.Equal(t, "secret", workflowtest.DecodeResult[run.PipelineResult](t, envelope).Findings[0].Rule)
}
