// Package modelcall sends one request to one model, with queueing, cache warm-up, hedging and usage accounting.
package modelcall

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/conclave/conclave/activities/internal/textstore"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/privacy"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/temporal/payload"
)

// Caller makes one worker's model calls.
type Caller struct {
	Texts *textstore.Store
	// GetSettings returns the settings with the given id, or an error that carries details.
	GetSettings func(id string, details ...any) (config.Settings, error)

	// Snapshots and Storage hold the projects and the turns of tool loops.
	Snapshots *snapshot.Store
	Storage   snapshot.Storage

	queues         providerQueues
	cacheWarmer    promptCacheWarmer
	latencyTracker firstTokenLatencyTracker
}

// NewCaller returns a Caller whose snapshots and turns are in storage.
func NewCaller(texts *textstore.Store, storage snapshot.Storage,
	getSettings func(id string, details ...any) (config.Settings, error)) *Caller {
	return &Caller{Texts: texts, GetSettings: getSettings, Snapshots: snapshot.NewStore(storage), Storage: storage}
}

// Call makes one attempt at a call. Its errors carry the Progress of all attempts.
func (c *Caller) Call(ctx context.Context, call payload.Call) (payload.Reply, error) {
	request, err := c.buildRequest(ctx, call)
	if err != nil {
		return payload.Reply{}, err
	}
	tracker := resumeProgress(ctx, call, request)
	settings, err := c.GetSettings(call.SettingsID, tracker.getProgress())
	if err != nil {
		return payload.Reply{}, err
	}
	if !isWithinBudget(call, tracker.getProgress(), 1) {
		return payload.Reply{},
			temporal.NewNonRetryableApplicationError("failed attempts exhausted the call's reserved budget",
				payload.ErrReservationExceeded, nil, tracker.getProgress())
	}
	stop := tracker.startReporting(ctx, settings.ListSecrets())
	reply, err := c.getReply(ctx, settings, call, request, tracker)
	stop()
	if err != nil {
		return payload.Reply{}, newAttemptError(ctx, call, err, tracker, settings.ListSecrets())
	}
	reply.Model, reply.Local = call.Model.String(), call.Model.Local
	reply.Usage, reply.Version = tracker.getProgress().Usage, payload.ReplyVersion
	return reply, nil
}

// getReply sends request. In a tool loop it then runs the reply's tool calls, or checks the answer's citations.
func (c *Caller) getReply(ctx context.Context, settings config.Settings, call payload.Call, request llm.Request,
	tracker *progressTracker) (reply payload.Reply, err error) {
	var loopTurn *turn
	if call.Loop != nil {
		if loopTurn, err = c.loadTurn(call, &request, settings.ListSecrets()); err != nil {
			return reply, newStorageError(err)
		}
	}
	identifiers := hideIdentifiers(&request, loopTurn)
	response, err := c.sendRequest(ctx, settings, call, request, tracker)
	if err != nil {
		return reply, err
	}
	if response.Turn != nil && loopTurn.resultTokens > 0 {
		reply.Key = payload.FormatTurnKey(call.Key, len(call.Loop.TurnKeys))
		reply.Turn, err = loopTurn.runCalls(ctx, response, identifiers.RestoreJSON)
		return reply, newStorageError(err)
	}
	reply.Key = call.Key
	if response.Turn != nil {
		return reply, nil // The turn had to answer. The workflow asks again after an empty reply.
	}
	restoreIdentifiers := identifiers.Restore
	if request.Schema != nil {
		restoreIdentifiers = identifiers.RestoreJSON
	}
	body, maskedCount := secrets.Mask(restoreIdentifiers(response.Text), settings.ListSecrets()...)
	if loopTurn != nil && loopTurn.HasCitations {
		answer, cited, isValid := splitCitations(body)
		if call.Schema == nil {
			if body = answer; !isValid && loopTurn.Mode != payload.TurnForced {
				body = ""
			}
		}
		reply.Citations, err = c.checkCitations(ctx, loopTurn.files, call.Shared, cited)
	}
	reply.Text, reply.Masked = c.Texts.Put(body), maskedCount
	return reply, newStorageError(err)
}

// newStorageError makes a failure to read a snapshot or to store a turn non-retryable, since each retry is billed.
func newStorageError(err error) error {
	if err == nil {
		return nil
	}
	return &llm.Error{Fault: llm.Refused, Message: err.Error()}
}

// hideIdentifiers replaces cards, IBANs and government ids in a request to a remote model with placeholders.
// loopTurn may be nil. The result is nil for a local model.
func hideIdentifiers(request *llm.Request, loopTurn *turn) *privacy.IdentifierMap {
	if request.Model.Local {
		return nil
	}
	shared, prompt, identifiers := privacy.HideIdentifiers(request.Shared, request.Prompt)
	request.Shared, request.Prompt = shared, prompt
	if identifiers.Len() > 0 {
		request.Prompt += privacy.IdentifierInstruction
	}
	if loopTurn != nil {
		loopTurn.hideIdentifiers(request, identifiers)
	}
	return identifiers
}

func isWithinBudget(call payload.Call, progress payload.Progress, requests int) bool {
	return progress.Usage.KnownCostUSD+float64(requests)*call.MaxRequestCostUSD <= call.MaxTotalCostUSD
}

// questionSuffixBytes is the length of the shared input's suffix that anonymization treats as the question.
const questionSuffixBytes = 4 << 10

func (c *Caller) buildRequest(ctx context.Context, call payload.Call) (request llm.Request, err error) {
	request = llm.Request{Model: call.Model, System: participants.SystemPrompt, Schema: call.Schema,
		MaxOutputTokens: call.MaxOutputTokens, Effort: call.Effort}
	if request.Shared, err = c.Texts.RenderPrompt(ctx, call.Shared, ""); err != nil {
		return request, err
	}
	// A smaller prefix saves too little to give up constrained decoding.
	request.IsSchemaInPrompt = call.IsSchemaInPrompt && len(request.Shared) >= minCacheablePrefixBytes
	request.Prompt, err = c.Texts.RenderPrompt(ctx, call.Prompt,
		request.Shared[max(0, len(request.Shared)-questionSuffixBytes):])
	return request, err
}

// sendRequest waits for a provider slot, then streams the reply.
func (c *Caller) sendRequest(ctx context.Context, settings config.Settings, call payload.Call, request llm.Request,
	tracker *progressTracker) (reply llm.Reply, err error) {
	provider, err := resolveProvider(ctx, settings, call.Model)
	if err != nil {
		return reply, err
	}
	cacheWarmUp, err := c.cacheWarmer.waitForWarmUp(ctx, provider, request)
	if err != nil {
		return reply, err
	}
	defer func() { cacheWarmUp.finishWarmUp(err == nil) }()
	queue := c.queues.getQueue(provider)
	release, err := queue.acquire(ctx, activity.GetInfo(ctx).WorkflowExecution.ID)
	if err != nil {
		return reply, err
	}
	defer release()
	hedged := hedgedRequest{provider: provider, request: request, queue: queue,
		onText: func(delta string) { cacheWarmUp.onFirstToken(); tracker.appendDraft(delta) },
		onUsage: func(usage llm.Usage, hedge bool) {
			billedUsage := call.Model.CalculateUsage(usage)
			if hedge {
				billedUsage.Hedges = 1
			}
			tracker.addUsage(billedUsage)
			recordCallMetrics(call.Model, billedUsage, activity.GetInfo(ctx).Attempt > 1)
		}}
	if isRemoteAPI(provider, call.Model) && settings.Config.IsHedgingEnabled() {
		hedged.latencyTracker = &c.latencyTracker
		hedged.isHedgeInBudget = isWithinBudget(call, tracker.getProgress(), 2)
	}
	return hedged.run(ctx)
}

// isRemoteAPI reports whether model is served by a remote API, which supports concurrent requests and prompt caching.
func isRemoteAPI(provider llm.Provider, model llm.Model) bool {
	return !model.Local && (provider.API == llm.OpenAI || provider.API == llm.Anthropic)
}

func resolveProvider(ctx context.Context, settings config.Settings, model llm.Model) (llm.Provider, error) {
	provider, ok := settings.FindProvider(model.Provider)
	if !ok {
		return provider, &llm.Error{Fault: llm.Denied,
			Message: fmt.Sprintf("%s is not available. %s", model.Provider, llm.GetSetupInstructions(model.Provider))}
	}
	if !model.Local {
		return provider, nil
	}
	// The settings may have changed since the run selected this model as local.
	resolved, err := llm.ResolveModel(ctx, provider, model.ID, settings.Config.Models)
	if err == nil && !resolved.Local {
		err = &llm.Error{Fault: llm.Denied, Message: model.String() + " is no longer a local model"}
	}
	return provider, err
}

// newAttemptError converts err to a Temporal error that sets retryability and the retry delay.
func newAttemptError(ctx context.Context, call payload.Call, err error, tracker *progressTracker, keys []string) error {
	if temporal.IsCanceledError(context.Cause(ctx)) {
		return temporal.NewCanceledError(tracker.getProgress())
	}
	cause, ok := errors.AsType[*llm.Error](err)
	if !ok {
		cause = &llm.Error{Fault: llm.Transient, Message: err.Error()}
	}
	// A worker shutdown does not count as a provider failure.
	if ctx.Err() == nil {
		tracker.recordFailure(cause.Fault)
	}
	progress := tracker.getProgress()
	activity.RecordHeartbeat(ctx, progress)
	// Each truncated reply costs the full output limit.
	const maxTruncations = 2
	isExhausted := progress.Failures >= call.MaxAttempts || progress.TruncationCount >= maxTruncations ||
		call.CanGrowLimit && cause.Fault == llm.Truncated
	message, _ := secrets.Mask(cause.Message, keys...)
	return temporal.NewApplicationErrorWithOptions(message, string(cause.Fault), temporal.ApplicationErrorOptions{
		NonRetryable: ctx.Err() == nil &&
			(!cause.IsRetryable() || isExhausted || cause.RetryAfter > call.MaxRetryAfter),
		NextRetryDelay: max(cause.RetryAfter, computeBackoff(progress.Failures)),
		Details:        []any{progress},
	})
}

// computeBackoff doubles from about 500 ms, with jitter so that a stage's retries are not simultaneous.
func computeBackoff(failures int) time.Duration {
	base := 250 * time.Millisecond << min(failures, 7)
	return base + rand.N(base/2)
}
