package modelcall

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/conclave/conclave/internal/llm"
)

const stallCheckInterval = 50 * time.Millisecond

// hedgedRequest sends a request, and a duplicate if the first token is delayed. It keeps
// whichever responds first, and cancels the other.
type hedgedRequest struct {
	provider llm.Provider
	request  llm.Request
	queue    *queue
	// latencyTracker is nil if hedging is disabled for the call.
	latencyTracker *firstTokenLatencyTracker
	// isHedgeInBudget is true if the call's reservation covers a second request.
	isHedgeInBudget bool
	onText          func(delta string)
	onUsage         func(usage llm.Usage, hedge bool)

	// firstResponder is 1 for the primary request, 2 for the hedge, or 0 before either has responded.
	firstResponder atomic.Int32
}

type streamResult struct {
	requestNumber int32
	reply         llm.Reply
	err           error
}

func (r *hedgedRequest) run(ctx context.Context) (llm.Reply, error) {
	primaryCtx, cancelFirst := context.WithCancel(ctx)
	defer cancelFirst()
	hedge, cancelHedge := context.WithCancel(ctx)
	defer cancelHedge()
	results := make(chan streamResult)
	go func() { results <- r.streamReply(primaryCtx, 1, cancelHedge) }()

	var stallTicks <-chan time.Time
	if r.latencyTracker != nil {
		r.latencyTracker.countCall()
		ticker := time.NewTicker(stallCheckInterval)
		defer ticker.Stop()
		stallTicks = ticker.C
	}
	var selected streamResult
	// Ticks are dropped while this process is paused, so their sum does not mistake a pause for the provider's stall.
	var elapsed time.Duration
	for activeCount := 1; activeCount > 0; {
		select {
		case result := <-results:
			activeCount--
			r.onUsage(getUsage(result), result.requestNumber == 2)
			if selected.requestNumber == 0 || result.requestNumber == r.firstResponder.Load() {
				selected = result
			}
		case <-stallTicks:
			elapsed += stallCheckInterval
			if r.firstResponder.Load() != 0 || !r.isHedgeInBudget {
				stallTicks = nil
			} else if release, ok := r.tryAcquireHedge(elapsed); ok {
				stallTicks = nil
				activeCount++
				go func() {
					defer release()
					results <- r.streamReply(hedge, 2, cancelFirst)
				}()
			}
		}
	}
	return selected.reply, selected.err
}

func (r *hedgedRequest) tryAcquireHedge(elapsed time.Duration) (release func(), ok bool) {
	if !r.latencyTracker.isStalled(r.request, elapsed) || llm.IsPaced(r.provider, r.request.Model) {
		return nil, false
	}
	release, ok = r.queue.tryAcquire()
	if ok && !r.latencyTracker.tryConsumeHedge() {
		release()
		return nil, false
	}
	return release, ok
}

func (r *hedgedRequest) streamReply(ctx context.Context, requestNumber int32, cancelOther func()) streamResult {
	startTime := time.Now()
	var firstTokenLatency time.Duration
	reply, err := llm.Stream(ctx, r.provider, r.request, func(delta string) {
		if r.firstResponder.CompareAndSwap(0, requestNumber) {
			cancelOther()
			firstTokenLatency = time.Since(startTime)
		}
		if r.firstResponder.Load() == requestNumber {
			r.onText(delta)
		}
	})
	if r.latencyTracker != nil && err == nil && r.firstResponder.Load() == requestNumber {
		r.latencyTracker.recordLatency(r.request, firstTokenLatency, reply.Usage.HiddenReasoningTokens > 0)
	}
	return streamResult{requestNumber, reply, err}
}

func getUsage(result streamResult) llm.Usage {
	if failure, ok := errors.AsType[*llm.Error](result.err); ok {
		return failure.Usage
	}
	return result.reply.Usage
}
