package memo_test

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/memo"
)

func TestCacheMemoizationAndEviction(t *testing.T) {
	cache := memo.Cache[string]{MaxBytes: 35_000, Size: func(string) int { return 10_000 }}
	var computeCount atomic.Int32
	get := func(content string) {
		assert.Equal(t, content, cache.Get("a", content, func() string { computeCount.Add(1); return content }))
	}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { get("first") })
	}
	group.Wait()
	assert.EqualValues(t, 1, computeCount.Load())

	for i := range 3 {
		get(strconv.Itoa(i))
	}
	get("0")
	assert.EqualValues(t, 4, computeCount.Load())
	get("first")
	assert.EqualValues(t, 5, computeCount.Load())
}

func TestErrorsAreNotCached(t *testing.T) {
	cache := memo.Cache[string]{MaxBytes: 35_000, Size: func(string) int { return 1 }}
	_, err := cache.TryGet("a", "b", func() (string, error) { return "", assert.AnError })
	assert.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, "c", cache.Get("a", "b", func() string { return "c" }))
}
