package llm

import (
	"cmp"

	"github.com/conclave/conclave/internal/llm/catalog"
	"github.com/conclave/conclave/run"
)

// CalculateUsage prices one call. The provider's reported cost takes precedence over the list price.
func (m Model) CalculateUsage(usage Usage) run.Usage {
	bill := run.Usage{Calls: 1 + usage.RejectedRequests, InputTokens: usage.InputTokens,
		OutputTokens: usage.OutputTokens,
		CachedTokens: usage.CacheReadTokens, Estimated: usage.Estimated}
	switch {
	case usage.HasReportedCost:
		bill.KnownCostUSD = usage.ReportedCostUSD
	case usage.InputTokens+usage.OutputTokens == 0:
	case m.Price == nil:
		bill.UnpricedCalls = 1
	default:
		bill.KnownCostUSD = getListCost(m.Price, usage)
		bill.Estimated = bill.Estimated || m.IsPriceEstimated
	}
	return bill.Plus(run.Usage{})
}

// getListCost bills cached tokens that have no rate of their own as ordinary input.
func getListCost(price *Price, usage Usage) float64 {
	rates := price.GetRates(usage.InputTokens)
	uncachedTokens := max(0, usage.InputTokens-usage.CacheReadTokens-usage.CacheWriteTokens)
	return catalog.CalculateCostUSD(uncachedTokens, rates.Input) +
		catalog.CalculateCostUSD(usage.CacheReadTokens, cmp.Or(rates.CacheRead, rates.Input)) +
		catalog.CalculateCostUSD(usage.CacheWriteTokens, cmp.Or(rates.CacheWrite, rates.Input)) +
		catalog.CalculateCostUSD(usage.OutputTokens, rates.Output)
}
