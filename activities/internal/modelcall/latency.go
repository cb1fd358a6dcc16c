package modelcall

import (
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

const (
	maxLatencySamples = 32
	minLatencySamples = 2
	// A call is stalled once its first-token latency exceeds both stallFactor*median and median+stallMargin.
	stallFactor = 3
	stallMargin = 500 * time.Millisecond
	// callsPerHedge caps hedges at 10% of calls, rounded to the nearest integer.
	callsPerHedge = 10
	// maxHedgeBurst is the capacity of the token bucket, in hedges.
	maxHedgeBurst = 5
)

// firstTokenLatencyTracker tracks first-token latency per model, and rate-limits hedges with a token
// bucket. Concurrent calls contribute samples as soon as they finish.
type firstTokenLatencyTracker struct {
	mu          sync.Mutex
	latencies   map[latencyClass][]time.Duration
	hedgeTokens int
}

// latencyClass groups calls with comparable first-token latency, which depends on prompt size, task and reasoning
// effort.
type latencyClass struct {
	model, schemaName string
	effort            run.Effort
	sizeBucket        int
}

func getLatencyClass(request llm.Request) latencyClass {
	class := latencyClass{model: request.Model.String(), effort: request.Effort,
		sizeBucket: (bits.Len(uint(len(request.Shared)+len(request.Prompt))>>15) + 1) / 2}
	if request.Schema != nil {
		class.schemaName = request.Schema.Name
	}
	return class
}

// recordLatency adds a finished call's latency. A call with hidden reasoning clears its class's samples
// instead, because reasoning time is indistinguishable from a stall.
func (t *firstTokenLatencyTracker) recordLatency(request llm.Request, latency time.Duration, hasHiddenReasoning bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.latencies == nil {
		t.latencies = map[latencyClass][]time.Duration{}
	}
	if hasHiddenReasoning {
		delete(t.latencies, getLatencyClass(request))
		return
	}
	latencies := append(t.latencies[getLatencyClass(request)], latency)
	t.latencies[getLatencyClass(request)] = latencies[max(0, len(latencies)-maxLatencySamples):]
}

func (t *firstTokenLatencyTracker) isStalled(request llm.Request, elapsed time.Duration) bool {
	if elapsed < stallMargin {
		return false
	}
	t.mu.Lock()
	latencies := slices.Clone(t.latencies[getLatencyClass(request)])
	t.mu.Unlock()
	if len(latencies) < minLatencySamples {
		return false
	}
	slices.Sort(latencies)
	median := latencies[len(latencies)/2]
	return elapsed > max(stallFactor*median, median+stallMargin)
}

func (t *firstTokenLatencyTracker) countCall() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hedgeTokens = min(t.hedgeTokens+1, maxHedgeBurst*callsPerHedge)
}

func (t *firstTokenLatencyTracker) tryConsumeHedge() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.hedgeTokens < callsPerHedge/2 {
		return false
	}
	t.hedgeTokens -= callsPerHedge
	return true
}
