package modelcall

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"github.com/conclave/conclave/internal/llm"
)

const (
	// minCacheablePrefixBytes approximates the prefix size from which providers cache, and the saving justifies the
	// delay.
	minCacheablePrefixBytes = 16 << 10
	// promptCacheTTL is slightly less than the shortest TTL of any provider's prompt cache.
	promptCacheTTL = 4 * time.Minute
	// cachePropagationDelay is the delay after the first token, because not every cache is readable immediately.
	cachePropagationDelay = 2 * time.Second
	// warmUpTimeout prevents one stalled call from blocking its whole stage.
	warmUpTimeout = 20 * time.Second
)

// promptCacheWarmer sends one call first, to populate the provider's prompt cache with a large shared prefix. The other
// calls are sent when it completes, or cachePropagationDelay after its first token.
type promptCacheWarmer struct{ byPrefix sync.Map }

type promptCacheKey struct {
	provider, key, model string
	contentHash          uint64
}

var prefixSeed = maphash.MakeSeed()

// warmUp is one call's handle on a cache warm-up. It is a no-op for every call except the first.
type warmUp struct {
	started, ended sync.Once
	release        func(isCached bool)
}

func (u *warmUp) onFirstToken() {
	u.started.Do(func() { time.AfterFunc(cachePropagationDelay, func() { u.finishWarmUp(true) }) })
}

func (u *warmUp) finishWarmUp(isCached bool) { u.ended.Do(func() { u.release(isCached) }) }

// waitForWarmUp blocks until request may be sent.
func (w *promptCacheWarmer) waitForWarmUp(ctx context.Context, provider llm.Provider,
	request llm.Request) (*warmUp, error) {
	noWarmUp := &warmUp{release: func(bool) {}}
	if len(request.Shared) < minCacheablePrefixBytes || !isRemoteAPI(provider, request.Model) {
		return noWarmUp, nil
	}
	key := promptCacheKey{provider.Name, provider.Key, request.Model.ID, maphash.String(prefixSeed, request.Shared)}
	// Providers put tools and an enforced schema ahead of the messages, so they are part of the prefix.
	if len(request.Tools) > 0 {
		key.contentHash ^= maphash.String(prefixSeed, "tools")
	} else if request.Schema != nil && !request.IsSchemaInPrompt {
		key.contentHash ^= maphash.Bytes(prefixSeed, request.Schema.JSON)
	}
	ready := make(chan struct{})
	if leader, isFollower := w.byPrefix.LoadOrStore(key, ready); isFollower {
		select {
		case <-leader.(chan struct{}):
		case <-time.After(warmUpTimeout):
		case <-ctx.Done():
		}
		return noWarmUp, ctx.Err()
	}
	return &warmUp{release: func(isCached bool) {
		if isCached {
			time.AfterFunc(promptCacheTTL, func() { w.byPrefix.Delete(key) })
		} else {
			w.byPrefix.Delete(key)
		}
		close(ready)
	}}, nil
}
