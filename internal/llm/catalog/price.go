package catalog

// Price is in US dollars per million tokens. It is stored in run histories.
type Price struct {
	Input      float64 `json:"input" yaml:"input"`
	Output     float64 `json:"output" yaml:"output"`
	CacheRead  float64 `json:"cacheRead,omitempty" yaml:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite,omitempty" yaml:"cacheWrite"`
	// LongPrompt replaces these rates for a request whose prompt is over its threshold.
	LongPrompt *LongPromptPrice `json:"longPrompt,omitempty" yaml:"longPrompt"`
}

// LongPromptPrice holds the rates for a request with more than AboveTokens input tokens.
type LongPromptPrice struct {
	AboveTokens int     `json:"aboveTokens" yaml:"aboveTokens"`
	Input       float64 `json:"input" yaml:"input"`
	Output      float64 `json:"output" yaml:"output"`
	CacheRead   float64 `json:"cacheRead,omitempty" yaml:"cacheRead"`
	CacheWrite  float64 `json:"cacheWrite,omitempty" yaml:"cacheWrite"`
}

// GetRates returns the rates for a request with inputTokens. A nil price has zero rates.
func (p *Price) GetRates(inputTokens int) Price {
	if p == nil {
		return Price{}
	}
	if long := p.LongPrompt; long != nil && inputTokens > long.AboveTokens {
		return Price{Input: long.Input, Output: long.Output, CacheRead: long.CacheRead, CacheWrite: long.CacheWrite}
	}
	return *p
}

// GetUncachedCost returns the cost in dollars of a request that neither reads nor writes a cache.
func (p *Price) GetUncachedCost(inputTokens, outputTokens int) float64 {
	rates := p.GetRates(inputTokens)
	return CalculateCostUSD(inputTokens, rates.Input) + CalculateCostUSD(outputTokens, rates.Output)
}

// GetMaxCost returns the cost in dollars of a request whose input is all billed at the highest rate.
func (p *Price) GetMaxCost(inputTokens, outputTokens int) float64 {
	rates := p.GetRates(inputTokens)
	return CalculateCostUSD(
		inputTokens,
		max(rates.Input, rates.CacheRead, rates.CacheWrite),
	) + CalculateCostUSD(
		outputTokens,
		rates.Output,
	)
}

// CalculateCostUSD returns the cost of tokenCount tokens at a rate per million.
func CalculateCostUSD(tokenCount int, perMillion float64) float64 {
	return float64(tokenCount) * perMillion / 1e6
}
