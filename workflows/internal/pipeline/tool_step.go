package pipeline

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

const (
	// connectionRetries and crashRetries are added to a step's own retries, because the tool did not cause them.
	connectionRetries = 2
	crashRetries      = 10
	initialRetryDelay = 250 * time.Millisecond
	maxRetryDelay     = 30 * time.Second
	// maxToolModelRequests exceeds the request count of the largest batch.
	maxToolModelRequests = 200
)

// runToolStep calls a tool, and retries while retries remain and the call is safe to repeat.
func (r *stepRunner) runToolStep(ctx workflow.Context, call payload.StepCall, state *run.StepResult) error {
	step := call.Step
	newUnrepeatableError := func(cause string) error {
		return errors.New(r.plan.Language.Sprintf(
			"%s. The tool may have run, so it is not repeated unless the step sets idempotent: true", cause))
	}
	if state.Uncertain && !step.IsRetryable {
		return newUnrepeatableError("an earlier attempt has no result")
	}
	stepRetriesLeft, connectionRetriesLeft, crashRetriesLeft := step.Spec.Retries, connectionRetries, crashRetries
	for delay := initialRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		state.Attempts++
		call.Attempt = state.Attempts
		reply, err := r.runToolAttempt(ctx, call, state)
		toolErr, isToolError := errors.AsType[toolError](err)
		state.Uncertain = false
		if err == nil {
			return r.recordToolReply(reply, state)
		} else if !isToolError {
			return err
		}
		err = toolErr.error
		retriesLeft, isSafeToRetry := &crashRetriesLeft, step.IsRetryable
		switch execution.GetErrorType(err) {
		case payload.ErrInvalid:
			return err
		case payload.ErrToolUnreachable:
			retriesLeft, isSafeToRetry = &connectionRetriesLeft, true
		case payload.ErrToolFailed:
			retriesLeft = &stepRetriesLeft
			state.Failures++
		case payload.ErrToolTimeout:
			retriesLeft, state.Uncertain = &stepRetriesLeft, !isSafeToRetry
		case payload.ErrToolConnectionLost:
			retriesLeft, state.Uncertain = &connectionRetriesLeft, !isSafeToRetry
		default:
			state.Uncertain = !isSafeToRetry
		}
		if *retriesLeft == 0 {
			retriesLeft = &stepRetriesLeft
		}
		switch {
		case ctx.Err() != nil:
			return err
		case state.Uncertain || !isSafeToRetry && *retriesLeft > 0:
			return newUnrepeatableError(execution.GetErrorMessage(err))
		case *retriesLeft == 0:
			return err
		}
		*retriesLeft--
		if err := workflow.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// toolError is the failure of a tool's activity, rather than of its model.
type toolError struct{ error }

// runToolAttempt runs one attempt of a tool, and sends each of the tool's requests to its model.
func (r *stepRunner) runToolAttempt(ctx workflow.Context, call payload.StepCall,
	state *run.StepResult) (payload.ToolReply, error) {
	call.ResponseRefs = map[string]string{}
	for range maxToolModelRequests {
		var reply payload.ToolReply
		if !r.isLocalCall(call.Step) {
			if err := r.limiter.reserveBytes(ctx, estimateCallBytes(call)); err != nil {
				return reply, err
			}
		}
		if err := r.settings.WithID(ctx, func(settingsID string) error {
			call.SettingsID = settingsID
			return r.startTool(ctx, payload.ActivityCallTool, call).Get(ctx, &reply)
		}); err != nil {
			return reply, toolError{err}
		}
		r.status.AddWarnings(reply.Warnings)
		request := reply.ModelRequest
		if request == nil {
			return reply, nil
		}
		// The key includes Failures, so a retry does not reuse replies on which the tool failed.
		answer, err := r.models.Call(ctx,
			execution.ModelRequest{Key: fmt.Sprintf("tool/%s/%d/%d", state.Name, state.Failures,
				len(call.ResponseRefs)+1),
				Participant: request.Participant, InputParts: []payload.Part{request.Prompt.ToPart("", "")},
				RawSchema: request.Schema})
		if err != nil {
			return reply, err
		}
		call.ResponseRefs[request.Key] = answer.Text.Ref
	}
	return payload.ToolReply{}, fmt.Errorf("the tool exceeded the limit of %d model requests", maxToolModelRequests)
}

// isLocalCall is true for a pre-commit check, which runs in one workflow task to minimize latency.
func (r *stepRunner) isLocalCall(step plan.Step) bool {
	return r.plan.Workflow == config.PreCommit && step.Headline != "" && step.ReadOnly && !step.Configured
}

func (r *stepRunner) startTool(ctx workflow.Context, activityName string, call payload.StepCall) workflow.Future {
	step := call.Step
	summary, timeout := text.TruncateLine(step.Spec.Name+" · "+step.Spec.Action(), 90),
		step.Spec.Timeout.Duration()+time.Minute
	if r.isLocalCall(step) {
		return workflow.ExecuteLocalActivity(execution.WithLocalActivityOptions(ctx, summary, timeout), activityName,
			call)
	}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: summary, StartToCloseTimeout: timeout, HeartbeatTimeout: execution.HeartbeatTimeout,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	}), activityName, call)
}

// recordToolReply stores reply in state, and returns the step's outcome.
func (r *stepRunner) recordToolReply(reply payload.ToolReply, state *run.StepResult) error {
	state.Output, state.Headline, state.Blocking, state.Baselined = reply.Output, reply.Headline, reply.Blocking,
		reply.Baselined
	state.StepCounts = reply.StepCounts
	r.result.Findings, r.result.MoreFindings = append(r.result.Findings, reply.Findings...),
		r.result.MoreFindings+reply.MoreFindings
	switch reply.Status {
	case run.Completed:
		return nil
	case run.Rejected:
		return execution.RejectionError{Reason: reply.Reason}
	}
	return errors.New(reply.Reason)
}
