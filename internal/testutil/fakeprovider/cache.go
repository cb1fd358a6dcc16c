package fakeprovider

import (
	"hash/fnv"
	"io"
	"slices"

	"github.com/conclave/conclave/internal/llm"
)

// Token prices relative to an uncached token.
const (
	cacheReadRate  = 0.1
	cacheWriteRate = 1.25
)

const (
	minCachedTokens = 1024
	maxCacheMarkers = 4
	// blockBytes is the granularity of prefix matching in an automatic cache.
	blockBytes = 512
)

// cacheMode selects the prompt prefixes that a model caches.
type cacheMode int

const (
	cacheDisabled       cacheMode = iota
	cacheAutomatic                // any prefix
	cacheToMarker                 // the prefix up to a marker
	cacheToMarkerAndEnd           // the prefix up to a marker, and the whole prompt
)

// prefix is the start of a prompt to one model.
type prefix struct {
	hash   uint64
	length int
}

type promptCache struct {
	entries  map[prefix]bool
	bySchema bool
}

// CacheBySchema keeps calls with different enforced schemas from sharing a cached prefix,
// as on a provider that puts the schema field before the prompt.
func (s *Server) CacheBySchema() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cache.bySchema = true
}

// listPrefixes returns the cacheable prefixes of the prompt, shortest first.
func (r *request) listPrefixes() []prefix {
	var lengths []int
	if r.cacheMode == cacheAutomatic {
		for length := blockBytes; length <= len(r.Prompt); length += blockBytes {
			lengths = append(lengths, length)
		}
	} else {
		lengths = slices.Clone(r.markerOffsets)
	}
	if r.cacheMode == cacheToMarkerAndEnd {
		lengths = append(lengths, len(r.Prompt))
	}
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, r.Provider+"/"+r.Model+r.cacheScope+"\n")
	prefixes, hashed := make([]prefix, len(lengths)), 0
	for i, length := range lengths {
		_, _ = io.WriteString(hash, r.Prompt[hashed:length])
		prefixes[i], hashed = prefix{hash.Sum64(), length}, length
	}
	return prefixes
}

// calculateInputCost sets the request's cache read and write token counts and its WeightedInputTokens.
func (c *promptCache) calculateInputCost(r *request, prefixes []prefix) {
	schema := fnv.New64a()
	if c.bySchema && r.IsSchemaEnforced {
		_, _ = schema.Write(r.Schema)
	}
	var hit, longest int
	for i := range prefixes {
		prefixes[i].hash ^= schema.Sum64()
		if longest = prefixes[i].length; c.entries[prefixes[i]] {
			hit = longest
		}
	}
	tokens := func(length int) int {
		if n := llm.EstimateTokens(r.Prompt[:length]); n >= minCachedTokens {
			return min(n, r.InputTokens)
		}
		return 0
	}
	r.cacheable, r.cacheReadTokens = prefixes, tokens(hit)
	r.cacheWriteTokens = max(0, tokens(longest)-r.cacheReadTokens)
	r.WeightedInputTokens = cacheReadRate*float64(r.cacheReadTokens) + cacheWriteRate*float64(r.cacheWriteTokens) +
		float64(r.InputTokens-r.cacheReadTokens-r.cacheWriteTokens)
}

// cachePrefixes caches the prefixes of a completed call.
func (s *Server) cachePrefixes(prefixes []prefix) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cache.entries == nil {
		s.cache.entries = map[prefix]bool{}
	}
	for _, p := range prefixes {
		s.cache.entries[p] = true
	}
}
