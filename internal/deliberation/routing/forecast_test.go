package routing

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/testutil/property"
	"github.com/conclave/conclave/run"
)

func newModel(inputPrice, outputPrice float64) llm.Model {
	return llm.Model{Provider: "p", ID: "m", InitialOutputTokens: 32000, MaxOutputTokens: 128000,
		Price: &llm.Price{Input: inputPrice, Output: outputPrice, CacheWrite: 1.25 * inputPrice}}
}

func newPlan(kind run.Kind, model llm.Model, participantCount, materialTokens int) Plan {
	request := &run.Deliberation{Strategy: kind, Rounds: new(2)}
	participant := participants.Participant{Models: []llm.Model{model}}
	p := Plan{Stages: (&ModelAssigner{Request: &request.Common}).listStages(request, participantCount),
		MaterialTokens: materialTokens, AnswerWords: participants.GetAnswerWordLimit(materialTokens)}
	for p.Lead = participant; len(p.Seats) < participantCount; {
		p.Seats = append(p.Seats, participant)
	}
	return p
}

// Each call uses all of the output that it is granted, and its input is 15% over the estimate and never cached.
func TestAllocationsStayWithinBudget(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		model := newModel(rapid.Float64Range(0.05, 10).Draw(t, "input"), rapid.Float64Range(0.2, 50).Draw(t, "output"))
		p := newPlan(rapid.SampledFrom(run.Strategies()).Draw(t, "strategy"), model,
			rapid.IntRange(2, run.MaxSeats).Draw(t, "seats"), rapid.IntRange(1, 300_000).Draw(t, "material"))
		forecast := p.NewForecast()
		capFactor := rapid.Float64Range(1, 8).Draw(t, "capFactor")
		freeBudget := forecast.GetRequiredCost() * capFactor
		for len(forecast.laterStages) > 0 {
			models := make([]llm.Model, len(forecast.laterStages[0]))
			for i := range models {
				models[i] = model
			}
			for _, call := range forecast.BeginStage(models) {
				budgetRequest := forecast.getBudgetRequest(call)
				// Only an optional call may be omitted, and none is at exactly the required cost.
				if call.IsOptional && capFactor > 1 && forecast.GetMinimumBudget(budgetRequest) > freeBudget {
					forecast.RemoveCall(call)
					continue
				}
				require.LessOrEqual(t, forecast.GetMinimumBudget(budgetRequest), freeBudget+1e-9)
				allocation := forecast.Allocate(budgetRequest, freeBudget, 0)
				forecast.RemoveCall(call)
				require.LessOrEqual(t, allocation.MaxRequestCostUSD+allocation.HedgeAllowance, freeBudget+1e-9)
				forecast.RecordOutputSize(allocation.OutputTokens, allocation.OutputTokens)
				freeBudget -= model.Price.GetUncachedCost(
					budgetRequest.InputTokens*plannedInputPercent/100,
					allocation.OutputTokens,
				)
			}
		}
	})
}

func TestDefaultBudgetAllocation(t *testing.T) {
	model := newModel(2, 10)
	forecast := newPlan(run.Council, model, 6, 20).NewForecast()
	freeBudget, reservedForHedges := run.DefaultMaxCost, 0.0
	for _, call := range forecast.BeginStage([]llm.Model{model, model, model, model, model, model}) {
		allocation := forecast.Allocate(forecast.getBudgetRequest(call), freeBudget, reservedForHedges)
		forecast.RemoveCall(call)
		assert.Equal(t, 32000, allocation.OutputTokens)
		assert.Positive(t, allocation.HedgeAllowance)
		freeBudget, reservedForHedges = freeBudget-allocation.MaxRequestCostUSD-allocation.HedgeAllowance, reservedForHedges+allocation.HedgeAllowance
	}
}

func TestReportedCostRaisesReservations(t *testing.T) {
	var forecast Forecast
	budgetRequest := NewBudgetRequest(newModel(2, 10), 1000, nil)
	listCost := forecast.GetMaxRequestCost(budgetRequest, 500)
	forecast.RecordCost(budgetRequest, run.Usage{Calls: 1, OutputTokens: 500, KnownCostUSD: listCost / 2})
	assert.InDelta(t, listCost, forecast.GetMaxRequestCost(budgetRequest, 500), 1e-9)
	forecast.RecordCost(budgetRequest, run.Usage{Calls: 1, OutputTokens: 500, KnownCostUSD: 0.5})
	assert.InDelta(t, 0.5, forecast.GetMaxRequestCost(budgetRequest, 500), 1e-9)
}

func TestRecordCostAfterRejectedRequest(t *testing.T) {
	var forecast Forecast
	budgetRequest := NewBudgetRequest(newModel(2, 10), 1000, nil)
	forecast.RecordCost(budgetRequest, run.Usage{Calls: 2, InputTokens: 1000, OutputTokens: 500, KnownCostUSD: 0.5})
	assert.InDelta(t, 0.5, forecast.GetMaxRequestCost(budgetRequest, 500), 1e-9)
}

func TestGrowAfterTruncation(t *testing.T) {
	listLimits := func(model llm.Model, limit int) (limits []int) {
		request := NewBudgetRequest(model, 1000, nil)
		for canRetry := true; canRetry; limit = request.DesiredOutputTokens {
			limits = append(limits, limit)
			request, canRetry = request.GrowAfterTruncation(limit)
		}
		return limits
	}
	assert.Equal(t, []int{32000, 128000}, listLimits(newModel(2, 10), 32000))
	assert.Equal(t, []int{4000, 16000, 64000}, listLimits(newModel(2, 10), 4000))
	assert.Equal(t, []int{2048, 4096}, listLimits(llm.Model{InitialOutputTokens: 2048, HasNoReasoning: true}, 2048))
}

func TestGetEffort(t *testing.T) {
	budgetRequest := NewBudgetRequest(newModel(2, 10), 1000, &Call{Stage: strategy.Stage{Effort: run.EffortHigh}})
	assert.Equal(t, run.Efforts(),
		[]run.Effort{budgetRequest.GetEffort(4000), budgetRequest.GetEffort(10000), budgetRequest.GetEffort(20000)})
	budgetRequest.IsEffortChosen = true
	assert.Equal(t, run.EffortHigh, budgetRequest.GetEffort(4000))
}
