package routing

import (
	"math"
	"slices"
	"strconv"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// typicalReplyTokens is the assumed size of a reply outside a deliberation, with some reasoning.
const typicalReplyTokens = 700

// typicalReasoningTokens is the reasoning that an estimate assumes for each call.
var typicalReasoningTokens = map[run.Effort]int{run.EffortLow: 250, run.EffortMedium: 1000, run.EffortHigh: 2000}

// EstimateCost prices the plan's calls with replies of the requested length and no caching.
func (p Plan) EstimateCost(request *run.Deliberation) run.Estimate {
	forecast := p.NewForecast()
	estimate := run.Estimate{Kind: request.Strategy, Usage: run.NoUsage(), MaxCostUSD: p.MaxCost,
		RequiredCostUSD: roundUpCost(forecast.GetRequiredCost()), Warnings: append([]string{}, p.Warnings...)}
	forecast.replyTokens = p.AnswerWords * 4 / 3
	for _, call := range slices.Concat(forecast.laterStages...) {
		usage := llm.Usage{InputTokens: forecast.getBudgetRequest(call).InputTokens, OutputTokens: forecast.replyTokens,
			Estimated: true}
		if !call.Model.HasNoReasoning {
			usage.OutputTokens += typicalReasoningTokens[call.Effort]
		}
		estimate.Usage = estimate.Usage.Plus(estimateToolTurns(call, &usage))
		estimate.Usage = estimate.Usage.Plus(call.Model.CalculateUsage(usage))
		if !slices.Contains(estimate.Models, call.Model.String()) {
			estimate.Models = append(estimate.Models, call.Model.String())
		}
	}
	if err := p.ValidateMaxCost(); err != nil {
		estimate.Warnings = append(estimate.Warnings, "It would be refused: "+err.Error()+".")
	}
	return estimate
}

// ValidateMaxCost returns an error if MaxCost is below the plan's required cost.
func (p Plan) ValidateMaxCost() error {
	forecast := p.NewForecast()
	required := forecast.GetRequiredCost()
	if required <= p.MaxCost {
		return nil
	}
	recoveryHint := "set --max-cost " + FormatMaxCost(required)
	for _, call := range slices.Concat(forecast.laterStages...) {
		if call.Model.IsPriceEstimated {
			recoveryHint += ", or give " + call.Model.String() + " its real price under `models` in the config"
			break
		}
	}
	return run.Invalid("the maximum cost of %s is too low to guarantee that this run completes; %s",
		text.FormatUSD(p.MaxCost), recoveryHint)
}

// FormatMaxCost returns the lowest whole number of cents that covers cost, as a flag's value.
func FormatMaxCost(cost float64) string { return strconv.FormatFloat(roundUpCost(cost), 'f', 2, 64) }

func roundUpCost(cost float64) float64 { return math.Ceil(100*cost) / 100 }

// EstimateCallUsage returns the estimated usage of one call with an input of materialTokens.
func EstimateCallUsage(model llm.Model, materialTokens int) run.Usage {
	const typicalInstructionTokens = 250
	return model.CalculateUsage(llm.Usage{InputTokens: materialTokens + typicalInstructionTokens,
		OutputTokens: typicalReplyTokens, Estimated: true})
}
