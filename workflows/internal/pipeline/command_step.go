package pipeline

import (
	"cmp"
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// runCommandStep starts the step's program, unless an earlier execution may have started it.
func (r *stepRunner) runCommandStep(ctx workflow.Context, call payload.StepCall, state *run.StepResult) error {
	newUnrepeatableError := func(cause string) error {
		return errors.New(r.plan.Language.Sprintf("%s. The program may have run, so only a new run repeats it", cause))
	}
	if state.Uncertain {
		return newUnrepeatableError("an earlier attempt has no result")
	}
	if err := cmp.Or(r.limiter.reserveBytes(ctx, estimateCallBytes(call)), ctx.Err()); err != nil {
		return err
	}
	state.Attempts++
	var reply payload.ToolReply
	err := r.settings.WithID(ctx, func(settingsID string) error {
		call.SettingsID = settingsID
		err := r.startTool(ctx, payload.ActivityRunCommand, call).Get(ctx, &reply)
		errorType := execution.GetErrorType(err)
		state.Uncertain = err != nil && errorType != payload.ErrInvalid && errorType != payload.ErrSettingsMissing
		return err
	})
	if state.Uncertain {
		return newUnrepeatableError(execution.GetErrorMessage(err))
	} else if err != nil {
		return err
	}
	state.Final = reply.Status != run.Completed
	r.status.AddWarnings(reply.Warnings)
	if reply.Status == run.Failed {
		reply.Reason = newUnrepeatableError(reply.Reason).Error()
	}
	return r.recordToolReply(reply, state)
}
