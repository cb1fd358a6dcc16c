package pipeline

import (
	"cmp"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/workflowtest"
)

// mockEvaluation evaluates expressions that are JSON literals.
func mockEvaluation(env *workflowtest.Environment) {
	env.MockActivity(payload.ActivityEvaluateStep, func(call payload.StepCall) (payload.StepEvaluation, error) {
		evaluation := payload.StepEvaluation{IsConditionFalse: call.Step.Spec.If == "false"}
		var labels []string
		err := json.Unmarshal([]byte(cmp.Or(call.Step.Spec.ForEach, "[]")), &labels)
		for _, label := range labels {
			evaluation.Items = append(evaluation.Items, payload.Item{Key: label, Label: label})
		}
		return evaluation, err
	})
	env.MockActivity(payload.ActivityCollectItems,
		func(payload.ItemOutputs) (run.Output, error) { return run.Output{}, nil })
}

func TestFalseConditionSkipsOnlyReadersOfItsData(t *testing.T) {
	env := workflowtest.New(t)
	tools := mockActivities(env, nil)
	mockEvaluation(env)
	skipped, reader := newToolStep("skipped"), newToolStep("reader")
	skipped.If, reader.Params = "false", run.Params(`{"value":"${{ steps.skipped.data }}"}`)

	envelope := env.Run(Sequence,
		run.SequenceRequest{Steps: []run.SequenceStep{skipped, reader, newToolStep("after", "skipped")}})

	assert.Equal(t, run.Completed, envelope.Status)
	assert.Equal(t, []run.Status{run.Skipped, run.Skipped, run.Completed}, listStatuses(t, envelope))
	assert.Equal(t, []string{"after"}, tools.listStepNames())
}

func TestForEachLimitsParallelItems(t *testing.T) {
	env := workflowtest.New(t)
	mockActivities(env, nil)
	mockEvaluation(env)
	env.DecideAfter(time.Minute, run.Decision{Decision: run.Approve})
	var statuses []run.Status
	env.RegisterDelayedCallback(func() {
		for _, item := range workflowtest.DecodeResult[run.PipelineResult](t, env.QueryEnvelope()).Steps[0].Items {
			statuses = append(statuses, item.Status)
		}
	}, 2*time.Minute)

	envelope := env.Run(Sequence, run.SequenceRequest{
		Steps: []run.SequenceStep{{Name: "ask", Approval: "Go?", ForEach: `["a","b","c","d"]`, MaxParallel: 2}}})

	assert.ElementsMatch(t, []run.Status{run.Completed, run.Waiting, run.Waiting, run.Pending}, statuses)
	assert.Contains(t, envelope.Error, "3 of 4 items did not succeed")
}

func TestRetryMatchesItemsByValue(t *testing.T) {
	step := newToolStep("step")
	step.ForEach = `["a","b"]`
	first := workflowtest.New(t)
	mockActivities(first, map[string][]string{"step[1]": {payload.ErrToolFailed}})
	mockEvaluation(first)
	failed := first.Run(Sequence, run.SequenceRequest{Steps: []run.SequenceStep{step}})
	require.Equal(t, "step: 1 of 2 items did not succeed: b: broken", failed.Error)
	retry := first.NewRetry(failed)
	tools := mockActivities(retry, nil)
	mockEvaluation(retry)
	step.ForEach = `["b","new","a"]`

	envelope := retry.Run(Sequence,
		run.SequenceRequest{Steps: []run.SequenceStep{step}, Common: run.Common{Resumes: "first"}})

	assert.Equal(t, run.Completed, envelope.Status)
	assert.ElementsMatch(t, []string{"step[0]", "step[1]"}, tools.listStepNames())
}

func TestRetryRepeatsOnlyCommandThatDidNotStart(t *testing.T) {
	for name, c := range map[string]struct {
		status             run.Status
		errorType          string
		expectedStartCount int
	}{
		"not started":   {errorType: payload.ErrInvalid, expectedStartCount: 2},
		"engine killed": {errorType: "engine_stopped", expectedStartCount: 1},
		"timed out":     {status: run.Failed, expectedStartCount: 1},
		"nonzero exit":  {status: run.Rejected, expectedStartCount: 1},
	} {
		t.Run(name, func(t *testing.T) {
			startCount := 0
			runCommand := func(payload.StepCall) (reply payload.ToolReply, err error) {
				if startCount++; c.errorType != "" {
					err = temporal.NewApplicationError("broken", c.errorType)
				}
				reply.Status = c.status
				return reply, err
			}
			request := run.SequenceRequest{Steps: []run.SequenceStep{{Name: "deploy", Run: run.Command{"deploy"}}}}
			env := workflowtest.New(t)
			for _, execution := range []string{"first", "second"} {
				mockActivities(env, nil)
				env.MockActivity(payload.ActivityRunCommand, runCommand)
				envelope := env.Run(Sequence, request)
				assert.NotEqual(t, run.Completed, envelope.Status)
				env, request.Resumes = env.NewRetry(envelope), execution
			}

			assert.Equal(t, c.expectedStartCount, startCount)
		})
	}
}
