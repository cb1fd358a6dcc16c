package llm

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// maxPacingDelay is a little over the window of a per-minute limit. A longer delay is left to the caller.
const maxPacingDelay = 70 * time.Second

// pacer sends calls one at a time to an endpoint whose per-minute token limit is
// lower than one request, and delays each until the provider says that the limit has reset.
type pacer struct {
	// permit is a single-permit semaphore. It is nil until pacing is enabled.
	permit    atomic.Pointer[semaphore.Weighted]
	notBefore atomic.Pointer[time.Time]
}

func (p *pacer) enable() { p.permit.CompareAndSwap(nil, semaphore.NewWeighted(1)) }

// IsPaced reports whether calls to the model are serialized, in which case a late reply is not a stall.
func IsPaced(p Provider, model Model) bool {
	return getConstraints(p, model.ID).pacer.permit.Load() != nil
}

// acquire returns when a request may be sent. Call release once it has ended.
func (p *pacer) acquire(ctx context.Context) (release func(), err error) {
	permit := p.permit.Load()
	if permit == nil {
		return func() {}, nil
	}
	if err := permit.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if notBefore := p.notBefore.Load(); notBefore != nil {
		select {
		case <-time.After(time.Until(*notBefore)):
		case <-ctx.Done():
			permit.Release(1)
			return nil, ctx.Err()
		}
	}
	return func() { permit.Release(1) }, nil
}

// deferUntilReset reads when the token limit will have reset from a response's headers.
func (p *pacer) deferUntilReset(header http.Header) {
	if delay, err := time.ParseDuration(header.Get("X-Ratelimit-Reset-Tokens")); err == nil && delay <= maxPacingDelay {
		p.notBefore.Store(new(time.Now().Add(delay)))
	}
}

// deferAfterRateLimit delays later calls by r's Retry-After, and reports whether pacing handles the rate limit.
func (p *pacer) deferAfterRateLimit(r *responseError) bool {
	delay := r.getRetryAfter()
	if p.permit.Load() == nil || r.getStatus() != http.StatusTooManyRequests || delay == 0 || delay > maxPacingDelay {
		return false
	}
	p.notBefore.Store(new(time.Now().Add(delay)))
	return true
}
