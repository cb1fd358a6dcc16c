package modelcall

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/llm"
)

func TestProviderQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(1)
		release, ok := q.tryAcquire()
		require.True(t, ok)
		cancelledCtx, cancel := context.WithCancel(t.Context())
		var order []string
		for _, runID := range []string{"long", "long", "long", "gone", "short"} {
			go func() {
				if releaseSlot, err := q.acquire(map[bool]context.Context{true: cancelledCtx,
					false: t.Context()}[runID == "gone"], runID); err == nil {
					order = append(order, runID)
					releaseSlot()
				}
			}()
			synctest.Wait()
		}
		cancel()
		synctest.Wait()

		release()
		synctest.Wait()

		assert.Equal(t, []string{"long", "short", "long", "long"}, order)
		assert.Equal(t, 1, q.freeSlots)
	})
}

func TestHedgeRateLimit(t *testing.T) {
	var tracker firstTokenLatencyTracker
	hedges := 0
	for range 1000 {
		tracker.countCall()
		if tracker.tryConsumeHedge() {
			hedges++
		}
	}
	assert.Equal(t, 100, hedges)
}

func TestStallDetection(t *testing.T) {
	var tracker firstTokenLatencyTracker
	small := llm.Request{Model: llm.Model{ID: "a"}}
	assert.False(t, tracker.isStalled(small, time.Hour), "no samples recorded")
	tracker.recordLatency(small, 2*time.Second, false)
	tracker.recordLatency(small, 2*time.Second, false)

	assert.False(t, tracker.isStalled(small, 5*time.Second))
	assert.True(t, tracker.isStalled(small, 7*time.Second))
	assert.False(t, tracker.isStalled(llm.Request{Model: llm.Model{ID: "b"}}, time.Hour))
	assert.False(t, tracker.isStalled(llm.Request{Model: small.Model, Shared: string(make([]byte, 1<<20))}, time.Hour))
	assert.False(t, tracker.isStalled(llm.Request{Model: small.Model, Effort: "high"}, time.Hour))

	tracker.recordLatency(small, 2*time.Second, true)
	assert.False(t, tracker.isStalled(small, time.Hour), "hidden reasoning clears the samples")

	tracker.recordLatency(small, 100*time.Millisecond, false)
	tracker.recordLatency(small, 100*time.Millisecond, false)
	assert.False(t, tracker.isStalled(small, 550*time.Millisecond), "the delay is below the margin")
	assert.True(t, tracker.isStalled(small, 650*time.Millisecond))
}
