package run

import "github.com/conclave/conclave/internal/text"

// Usage counts every request sent, retries and hedges included.
type Usage struct {
	Calls        int `json:"calls"`
	InputTokens  int `json:"inputTokens"`
	OutputTokens int `json:"outputTokens"`
	// CostUSD is nil only in a run stored in format 1 that used a model with no price.
	CostUSD *float64 `json:"costUsd"`
	// KnownCostUSD is the cost of the calls whose price is known.
	KnownCostUSD  float64 `json:"knownCostUsd,omitempty"`
	UnpricedCalls int     `json:"unpricedCalls,omitempty"`
	// CachedTokens is the part of InputTokens read from a provider's cache.
	CachedTokens int `json:"cachedTokens,omitempty"`
	Hedges       int `json:"hedges,omitempty"`
	// Estimated is true when a provider did not report some of the figures, or a model has no listed price.
	Estimated bool `json:"estimated,omitempty"`
}

// Plus returns the sum of two usages, with CostUSD recomputed.
func (u Usage) Plus(other Usage) Usage {
	sum := Usage{
		Calls:         u.Calls + other.Calls,
		InputTokens:   u.InputTokens + other.InputTokens,
		OutputTokens:  u.OutputTokens + other.OutputTokens,
		KnownCostUSD:  u.KnownCostUSD + other.KnownCostUSD,
		UnpricedCalls: u.UnpricedCalls + other.UnpricedCalls,
		CachedTokens:  u.CachedTokens + other.CachedTokens,
		Hedges:        u.Hedges + other.Hedges,
		Estimated:     u.Estimated || other.Estimated,
	}
	if sum.UnpricedCalls == 0 {
		cost := sum.KnownCostUSD
		sum.CostUSD = &cost
	}
	return sum
}

// Cost formats the cost for display: "$0.12", "about $0.12" or "cost unknown".
func (u Usage) Cost() string {
	switch {
	case u.CostUSD == nil && u.KnownCostUSD > 0:
		return "at least " + text.FormatUSD(u.KnownCostUSD)
	case u.CostUSD == nil:
		return "cost unknown"
	case u.Estimated && *u.CostUSD > 0:
		return "about " + text.FormatUSD(*u.CostUSD)
	}
	return text.FormatUSD(*u.CostUSD)
}

func (u Usage) String() string {
	return text.Pluralize(u.Calls, "call") + ", " + text.Pluralize(u.InputTokens+u.OutputTokens, "token") + ", " + u.Cost()
}

// NoUsage is the usage of a run that has sent nothing: its cost is zero, not unknown.
func NoUsage() Usage { return Usage{}.Plus(Usage{}) }

// Estimate is the estimated cost of a run that has not been started.
type Estimate struct {
	Kind Kind `json:"kind"`
	// Usage assumes replies of a typical length, no retries and no caching.
	Usage Usage `json:"usage"`
	// MaxCostUSD is the cap that the run would have.
	MaxCostUSD float64 `json:"maxCostUsd"`
	// RequiredCostUSD is the lowest cap under which the run would start.
	RequiredCostUSD float64  `json:"requiredCostUsd"`
	Models          []string `json:"models"`
	Warnings        []string `json:"warnings"`
}
