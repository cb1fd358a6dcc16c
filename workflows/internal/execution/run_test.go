package execution_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
	"github.com/conclave/conclave/workflows/internal/workflowtest"
)

type workflowBody = func(workflow.Context, *execution.Run) error

// runBody runs body as a workflow with a cost limit of $10.
func runBody(env *workflowtest.Environment, options run.Common, body workflowBody) run.Envelope {
	return env.Run(func(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
		return execution.Execute(ctx, &request, struct{}{}, func(r *execution.Run) error {
			r.Budget.LimitUSD = 10
			return body(ctx, r)
		})
	}, run.Deliberation{Question: "Question?", Common: options})
}

func TestExecuteStatus(t *testing.T) {
	for name, c := range map[string]struct {
		options        run.Common
		err            error
		expectedStatus run.Status
		expectedError  string
	}{
		"success": {expectedStatus: run.Completed},
		"rejection": {err: execution.RejectionError{Reason: "gate"}, expectedStatus: run.Rejected,
			expectedError: "gate"},
		"failure": {err: errors.New("broken"), expectedStatus: run.Failed, expectedError: "broken"},
		"invalid request": {options: run.Common{MaxCost: new(-1.0)}, expectedStatus: run.Failed,
			expectedError: "the maximum cost must be zero or more US dollars, not -1"},
	} {
		t.Run(name, func(t *testing.T) {
			envelope := runBody(workflowtest.New(t), c.options,
				func(workflow.Context, *execution.Run) error { return c.err })

			assert.Equal(t, c.expectedStatus, envelope.Status)
			assert.Equal(t, c.expectedError, envelope.Error)
		})
	}
}

func TestCancellationKeepsWarnings(t *testing.T) {
	env := workflowtest.New(t)
	env.RegisterDelayedCallback(env.CancelWorkflow, time.Minute)

	envelope := runBody(env, run.Common{Warnings: []string{"first"}},
		func(ctx workflow.Context, r *execution.Run) error {
			r.Status.AddWarnings([]string{"first", "100%"})
			return workflow.Sleep(ctx, time.Hour)
		})

	assert.Equal(t, run.Cancelled, envelope.Status)
	assert.Equal(t, []string{"first", "100%"}, envelope.Warnings)
}

func TestMissingSettingsAreRebound(t *testing.T) {
	env := workflowtest.New(t)
	env.MockActivity(payload.ActivityAwaitSettings, func(string) error { return errors.New("still missing") })
	env.HandleCall = func(call payload.Call) (response workflowtest.Response) {
		if call.SettingsID == "old" {
			response.ErrorType = payload.ErrSettingsMissing
		}
		return response
	}
	var waiting run.Envelope
	env.RegisterDelayedCallback(func() {
		waiting = env.QueryEnvelope()
		env.SignalWorkflow(run.SignalRebind, "new")
	}, time.Second)

	envelope := runBody(env, run.Common{SettingsID: "old"}, callInOrder(newRequest("a", "primary")))

	assert.Equal(t, run.NeedSettings, waiting.WaitingFor.Need)
	assert.Equal(t, run.Completed, envelope.Status)
	assert.Equal(t, "new", env.ListCalls("")[1].SettingsID)
}
