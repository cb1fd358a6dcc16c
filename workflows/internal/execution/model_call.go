package execution

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const (
	// A model with a failover model gets fewer attempts and shorter delays than a participant's last model.
	attemptsBeforeFailover      = 3
	maxRetryAfterBeforeFailover = time.Minute
	attemptsForLastModel        = 7
	maxRetryAfterForLastModel   = 15 * time.Minute
	// maxActivityAttempts includes the attempts lost to worker crashes.
	maxActivityAttempts = 40

	// HeartbeatTimeout detects dead workers in a cluster. The local engine does not depend on
	// it: at startup it retries the activities of the previous process.
	HeartbeatTimeout = 15 * time.Second
)

// causeSeparator joins the failures of several providers.
const causeSeparator = " | "

// ModelCaller makes a run's model calls: it reserves their cost, fails over, validates replies and records usage.
type ModelCaller struct {
	// SharedParts is the input prefix of every call.
	SharedParts []payload.Part
	// SharesCacheAcrossStages keeps reply schemas out of a large cached prefix, so that each stage reads the same one.
	SharesCacheAcrossStages bool

	status   *Status
	retry    *RetryState
	settings *Settings
	budget   *Budget
	// unavailableModels maps a model's name to the error that marked it unavailable.
	unavailableModels map[string]error
	// localModel, if set, replaces every remote model.
	localModel *llm.Model
	simulation *simulation
}

// RestrictToLocal sends every later request for a remote model to localModel, including failovers of running calls.
func (c *ModelCaller) RestrictToLocal(localModel llm.Model) { c.localModel = &localModel }

// IsLocalOnly reports whether RestrictToLocal has been called.
func (c *ModelCaller) IsLocalOnly() bool { return c.localModel != nil }

// ApplyLocalOnly returns the models that a participant that was assigned models may call now.
func (c *ModelCaller) ApplyLocalOnly(models []llm.Model) []llm.Model {
	if c.IsLocalOnly() && !models[0].Local {
		return []llm.Model{*c.localModel}
	}
	return models
}

// callWithFailover sends request to the participant's models in order, until one succeeds.
func (c *ModelCaller) callWithFailover(ctx workflow.Context, request ModelRequest) (payload.Reply, error) {
	if c.simulation != nil {
		return c.simulateCall(ctx, request)
	}
	models := request.Participant.Models
	var firstErr error
	for i, model := range models {
		if allowed := c.ApplyLocalOnly(models); allowed[0] != models[0] {
			request.Participant.Models = allowed
			return c.callWithFailover(ctx, request)
		}
		isLastModel := i == len(models)-1
		err := c.unavailableModels[model.String()]
		if err == nil || isLastModel {
			var reply payload.Reply
			reply, err = c.callWithinBudget(ctx, request, model, isLastModel)
			if err == nil && firstErr != nil {
				c.status.AddWarning("%s failed over from %s to %s: %s", request.Participant.Name, models[0], model,
					GetErrorMessage(firstErr))
				if model.IsPriceEstimated {
					c.status.AddWarning("%s", routing.FormatPriceWarning(model))
				}
			}
			if reply.Masked > 0 {
				c.status.AddWarning("Masked %s in a reply of %s.", text.Pluralize(reply.Masked, "secret"),
					request.Participant.Name)
			}
			if err == nil || IsFatalError(ctx, err) {
				return reply, err
			}
		}
		if fault := llm.Fault(GetErrorType(err)); fault == llm.Transient || fault == llm.RateLimited ||
			fault == llm.Denied {
			c.unavailableModels[model.String()] = err
		}
		if firstErr == nil {
			firstErr = err
		} else if isLastModel {
			return payload.Reply{}, errors.New(GetErrorMessage(firstErr) + causeSeparator +
				GetErrorMessage(err))
		}
	}
	return payload.Reply{}, firstErr
}

// callWithinBudget calls one model, with retries, after reserving the cost in the budget.
func (c *ModelCaller) callWithinBudget(ctx workflow.Context, request ModelRequest, model llm.Model,
	isLastModel bool) (reply payload.Reply, err error) {
	call, budget := c.buildCall(request, model, "\n\n"+participants.FormatDateRule(workflow.Now(ctx)))
	call.MaxAttempts, call.MaxRetryAfter = attemptsBeforeFailover, maxRetryAfterBeforeFailover
	if isLastModel {
		call.MaxAttempts, call.MaxRetryAfter = attemptsForLastModel, maxRetryAfterForLastModel
	}
	for {
		err = c.settings.WithID(ctx, func(settingsID string) error {
			release, err := budget.reserve(ctx, &call)
			if err != nil {
				return err
			}
			defer release()
			call.SettingsID = settingsID
			reply, err = c.executeCallActivity(ctx, request, &call)
			budget.recordCost(reply.Usage)
			if err == nil {
				c.budget.Forecast.RecordOutputSize(reply.Usage.OutputTokens, call.MaxOutputTokens)
			}
			return err
		})
		canRetry := GetErrorType(err) == payload.ErrReservationExceeded ||
			llm.Fault(GetErrorType(err)) == llm.Truncated && budget.growOutputLimit(call.MaxOutputTokens)
		if !canRetry {
			return reply, err
		}
	}
}

// buildCall builds a call with the output limit and maximum request cost of an unconstrained budget.
func (c *ModelCaller) buildCall(request ModelRequest, model llm.Model, dateRule string) (payload.Call, callBudget) {
	call := payload.Call{Key: c.getRecordKey(request), Model: model, Shared: c.SharedParts}
	if schema := request.getReplySchema(model); len(schema) > 0 {
		call.Schema = &llm.Schema{Name: request.getKind(), JSON: schema}
	}
	// A correction has its schema enforced, even though it then misses the cache.
	call.IsSchemaInPrompt = c.SharesCacheAcrossStages && request.ReplySchema != nil && !request.isCorrection
	if request.loop != nil {
		if call.Loop = new(request.loop.ToolLoop); request.isCorrection {
			call.Loop.Mode = payload.TurnForced
		}
	}
	if isFormat1Model(model) {
		call.Prompt = request.buildPrompt()
		setFormat1Limits(&call)
		return call, format1CallBudget{c.budget}
	}
	request.Task += dateRule
	call.Prompt = request.buildPrompt()
	budget := newForecastCallBudget(c.budget, &call, request.plannedCall)
	return call, budget
}

// GetMaxRequestCost returns the worst-case cost in USD of a request to model that holds only SharedParts.
func (c *ModelCaller) GetMaxRequestCost(model llm.Model) float64 {
	call, _ := c.buildCall(ModelRequest{}, model, "")
	return call.MaxRequestCostUSD
}

// executeCallActivity runs the activity, and records its usage for every outcome. The reply's usage is set even on
// error.
func (c *ModelCaller) executeCallActivity(ctx workflow.Context, request ModelRequest,
	call *payload.Call) (payload.Reply, error) {
	if err := ctx.Err(); err != nil {
		return payload.Reply{}, err
	}
	index, startTime := len(c.status.Envelope.Trace), workflow.Now(ctx)
	id := fmt.Sprintf("%d-%s", index+1, request.Key)
	c.status.Envelope.Trace = append(c.status.Envelope.Trace,
		run.Call{ID: id, Who: request.Participant.Name, Stage: c.status.Envelope.Stage,
			Model: call.Model.String(), Local: call.Model.Local, Status: run.Running, Usage: run.NoUsage()})
	// Cancel the activity only after reading its progress: between attempts, Temporal would discard it.
	callCtx, cancel := workflow.NewDisconnectedContext(ctx)
	callFuture := workflow.ExecuteActivity(workflow.WithActivityOptions(callCtx, workflow.ActivityOptions{
		ActivityID: id,
		Summary: text.TruncateLine(fmt.Sprintf("%s · %s · %s", request.Participant.Name, request.getKind(),
			call.Model), 90),
		StartToCloseTimeout: 6 * time.Hour, // Includes queueing for a local model. Idle streams time out sooner.
		HeartbeatTimeout:    HeartbeatTimeout,
		WaitForCancellation: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 250 * time.Millisecond, BackoffCoefficient: 1.2,
			MaximumAttempts: maxActivityAttempts},
	}), payload.ActivityCallModel, call)
	var progress payload.Progress
	if workflow.Await(ctx, callFuture.IsReady) != nil && !callFuture.IsReady() {
		if err := ExecuteShortActivity(callCtx, "Read the cancelled call's usage",
			payload.ActivityGetCallProgress, id).Get(callCtx, &progress); err != nil {
			c.status.AddWarning("Some requests of a cancelled call may not have been counted: %s", GetErrorMessage(err))
		}
		cancel()
	}
	var reply payload.Reply
	err := callFuture.Get(callCtx, &reply)

	entry := &c.status.Envelope.Trace[index]
	entry.Status, entry.Millis = run.Completed, workflow.Now(ctx).Sub(startTime).Milliseconds()
	if err != nil {
		history.DecodeErrorDetails(err, &progress)
		reply.Usage, call.MaxAttempts = progress.Usage, call.MaxAttempts-progress.Failures
		entry.Status, entry.Error = run.Failed, GetErrorMessage(err)
		if kind := GetErrorType(err); ctx.Err() != nil || kind == payload.ErrSettingsMissing ||
			kind == payload.ErrReservationExceeded {
			entry.Status = run.Cancelled
		}
	}
	if reply.Turn != nil {
		for _, record := range reply.Turn.Calls {
			entry.ToolCalls = append(entry.ToolCalls, record.ToolCall)
		}
	}
	entry.Usage = entry.Usage.Plus(reply.Usage)
	c.status.Envelope.Usage = c.status.Envelope.Usage.Plus(reply.Usage)
	c.status.updateCurrentDetails(ctx)
	return reply, err
}
