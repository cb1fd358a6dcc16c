// Package catalog holds the list prices, limits and shutdown dates of cloud models.
package catalog

//go:generate go run ./generate

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/conclave/conclave/internal/text"
)

// Entry describes one model of one provider.
type Entry struct {
	Provider        string `json:"provider"`
	ID              string `json:"id"`
	ContextTokens   int    `json:"contextTokens"`
	MaxOutputTokens int    `json:"maxOutputTokens"`
	// Prices is in ascending order of EffectiveAt. The first has no date.
	Prices []DatedPrice `json:"prices"`
	// SupportsReasoning is true for a model that can spend output tokens on reasoning.
	SupportsReasoning bool `json:"reasons,omitempty"`
	// AcceptsEffort is true for a model that takes a reasoning effort parameter.
	AcceptsEffort bool `json:"acceptsEffort,omitempty"`
	// AdaptiveThinking is true for a Claude model that accepts thinking.type "adaptive".
	AdaptiveThinking bool `json:"adaptiveThinking,omitempty"`
	// CacheBreakpoint is true for a model that caches a shared prefix only up to a prompt_cache_breakpoint.
	CacheBreakpoint bool `json:"cacheBreakpoint,omitempty"`
	// ShutdownDate is the first day, as YYYY-MM-DD, on which the provider does not serve the model.
	ShutdownDate string `json:"shutdownDate,omitempty"`
	// Successor is the id of the model that the provider recommends after ShutdownDate.
	Successor string `json:"successor,omitempty"`
}

// DatedPrice is a price and the time from which it applies.
type DatedPrice struct {
	EffectiveAt time.Time `json:"effectiveAt,omitzero"`
	Price
}

// GetPrice returns the price that applies at now.
func (e Entry) GetPrice(now time.Time) Price {
	for _, dated := range slices.Backward(e.Prices) {
		if !dated.EffectiveAt.After(now) {
			return dated.Price
		}
	}
	return Price{}
}

// IsRetired reports whether the model has been shut down by now.
func (e Entry) IsRetired(now time.Time) bool {
	return e.ShutdownDate != "" && e.ShutdownDate <= now.UTC().Format(time.DateOnly)
}

//go:embed models.json
var modelsJSON []byte

// GetEntries returns every entry, sorted by provider and id. Callers must not modify it.
var GetEntries = sync.OnceValue(func() (entries []Entry) {
	if err := json.Unmarshal(modelsJSON, &entries); err != nil {
		panic(fmt.Sprintf("parse models.json: %v", err))
	}
	return entries
})

var snapshotSuffix = text.NewLazyRegexp(`-(\d{8}|\d{4}-\d\d-\d\d|latest)$`)

// TrimSnapshot removes a snapshot date or "-latest" from a model id.
func TrimSnapshot(id string) string { return snapshotSuffix().ReplaceAllString(id, "") }

// Find returns the entry for a model. A dated snapshot matches its family, and an
// OpenRouter id without an entry matches its vendor's, whose price OpenRouter also charges.
func Find(provider, id string) (Entry, bool) {
	entries := GetEntries()
	for _, candidate := range []string{id, TrimSnapshot(id)} {
		index := slices.IndexFunc(entries, func(e Entry) bool { return e.Provider == provider && e.ID == candidate })
		if index >= 0 {
			return entries[index], true
		}
	}
	vendor, vendorModelID, hasVendor := strings.Cut(id, "/")
	if provider != "openrouter" || !hasVendor {
		return Entry{}, false
	}
	if vendor == "anthropic" {
		vendorModelID = strings.ReplaceAll(vendorModelID, ".", "-")
	}
	return Find(vendor, vendorModelID)
}
