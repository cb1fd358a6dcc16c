// Package memo caches values computed from a text, with a memory limit.
package memo

import (
	"crypto/sha256"
	"io"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// entryOverheadBytes is the approximate size of an entry, excluding its value.
const entryOverheadBytes = 256

type key [sha256.Size]byte

type entry[V any] struct {
	value func() (V, error)
	size  int // 0 until the value is known
}

// Cache evicts its least recently used values to stay within MaxBytes.
type Cache[V any] struct {
	// MaxBytes bounds the sum of the values' sizes, in bytes.
	MaxBytes int
	// Size estimates the memory that a value holds.
	Size func(V) int

	mu        sync.Mutex
	entries   *simplelru.LRU[key, *entry[V]]
	usedBytes int
}

// Get returns the value for path and content, calling compute on a cache miss. Concurrent callers
// share one computation, and must not modify the value.
func (c *Cache[V]) Get(path, content string, compute func() V) V {
	value, _ := c.TryGet(path, content, func() (V, error) { return compute(), nil })
	return value
}

// TryGet is like Get for a computation that can fail. Errors are not cached.
func (c *Cache[V]) TryGet(path, content string, compute func() (V, error)) (V, error) {
	hash := sha256.New()
	_, _ = io.WriteString(hash, path+"\x00")
	_, _ = io.WriteString(hash, content)
	id := key(hash.Sum(nil))

	e, isNew := c.getOrCreateEntry(id, compute)
	value, err := e.value()
	if err != nil {
		c.removeEntry(id)
	} else if isNew {
		c.recordEntrySize(id, e, entryOverheadBytes+c.Size(value))
	}
	return value, err
}

func (c *Cache[V]) getOrCreateEntry(id key, compute func() (V, error)) (e *entry[V], isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		// NewLRU fails only for a size below 1.
		c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ key, e *entry[V]) { c.usedBytes -= e.size })
	}
	if e, ok := c.entries.Get(id); ok {
		return e, false
	}
	e = &entry[V]{value: sync.OnceValues(compute)}
	c.entries.Add(id, e)
	return e, true
}

func (c *Cache[V]) recordEntrySize(id key, e *entry[V], size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if current, _ := c.entries.Peek(id); current != e {
		return
	}
	e.size = size
	for c.usedBytes += size; c.usedBytes > c.MaxBytes; {
		c.entries.RemoveOldest()
	}
}

func (c *Cache[V]) removeEntry(id key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(id)
}
