package modelcall

import (
	"context"
	"slices"
	"sync"

	"github.com/conclave/conclave/internal/llm"
)

// providerQueues holds one queue per account, because providers apply rate limits per account.
type providerQueues struct{ byAccount sync.Map }

type account struct {
	name, url, key string
	slots          int
}

func (q *providerQueues) getQueue(provider llm.Provider) *queue {
	key := account{provider.Name, provider.BaseURL, provider.Key, provider.GetMaxConcurrency()}
	found, _ := q.byAccount.LoadOrStore(key, newQueue(key.slots))
	return found.(*queue)
}

// queue limits concurrent calls. It grants slots to runs in round-robin
// order, so that a long run cannot starve a short one.
type queue struct {
	mu        sync.Mutex
	freeSlots int
	// runOrder lists the runs that have waiters, in grant order.
	runOrder []string
	waiters  map[string][]chan struct{}
}

func newQueue(slots int) *queue {
	return &queue{freeSlots: slots, waiters: map[string][]chan struct{}{}}
}

func (q *queue) tryAcquire() (release func(), ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.freeSlots == 0 {
		return nil, false
	}
	q.freeSlots--
	return q.release, true
}

func (q *queue) acquire(ctx context.Context, runID string) (release func(), err error) {
	acquired := make(chan struct{})
	q.mu.Lock()
	if len(q.waiters[runID]) == 0 {
		q.runOrder = append(q.runOrder, runID)
	}
	q.waiters[runID] = append(q.waiters[runID], acquired)
	q.grantSlots()
	q.mu.Unlock()
	select {
	case <-acquired:
		return q.release, nil
	case <-ctx.Done():
		// Release the slot as soon as it is granted.
		go func() {
			<-acquired
			q.release()
		}()
		return nil, ctx.Err()
	}
}

func (q *queue) release() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.freeSlots++
	q.grantSlots()
}

func (q *queue) grantSlots() {
	for ; q.freeSlots > 0 && len(q.runOrder) > 0; q.freeSlots-- {
		runID := q.runOrder[0]
		q.runOrder = slices.Delete(q.runOrder, 0, 1)
		close(q.waiters[runID][0])
		q.waiters[runID] = q.waiters[runID][1:]
		if len(q.waiters[runID]) > 0 {
			q.runOrder = append(q.runOrder, runID)
		} else {
			delete(q.waiters, runID)
		}
	}
}
