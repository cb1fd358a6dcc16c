package execution

import (
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// callBudget sets the limits of one call's attempts, and reserves their cost.
type callBudget interface {
	// reserve waits until the run's budget covers call, and sets its output limit and cost limits.
	reserve(ctx workflow.Context, call *payload.Call) (release func(), err error)
	recordCost(usage run.Usage)
	// growOutputLimit reports whether a reply that was truncated at limitTokens can be requested with a higher limit.
	growOutputLimit(limitTokens int) bool
}

// forecastCallBudget allocates from the run's budget, less what the forecast keeps for later stages.
type forecastCallBudget struct {
	budget  *Budget
	request routing.BudgetRequest
}

// newForecastCallBudget also gives call the output limit and maximum request cost of an unconstrained budget.
func newForecastCallBudget(budget *Budget, call *payload.Call, planned *routing.Call) callBudget {
	request := routing.NewBudgetRequest(call.Model, call.EstimateInputTokens(), planned)
	call.MaxOutputTokens, call.CanGrowLimit = request.DesiredOutputTokens, true
	call.MaxRequestCostUSD = budget.Forecast.GetMaxRequestCost(request, call.MaxOutputTokens)
	return &forecastCallBudget{budget, request}
}

func (f *forecastCallBudget) reserve(ctx workflow.Context, call *payload.Call) (release func(), err error) {
	budget, forecast := f.budget, &f.budget.Forecast
	getMinimum := func() float64 { return forecast.GetMinimumBudget(f.request) - costTolerance }
	if err := budget.waitUntilAvailable(ctx, getMinimum); err != nil {
		return nil, err
	}
	allocation := forecast.Allocate(f.request, budget.GetAvailableUSD(), budget.hedgeReservedUSD)
	forecast.RemoveCall(f.request.Planned)
	call.MaxOutputTokens, call.Effort = allocation.OutputTokens, allocation.Effort
	call.MaxRequestCostUSD = allocation.MaxRequestCostUSD
	call.MaxTotalCostUSD = allocation.MaxRequestCostUSD + allocation.HedgeAllowance
	if call.Effort == run.EffortLow && f.request.Effort != run.EffortLow && !f.request.Model.HasNoReasoning {
		limitName := "the maximum cost of " + text.FormatUSD(budget.LimitUSD)
		if !budget.isLimitFinal() {
			limitName = "its share of the maximum cost"
		}
		budget.status.AddWarning("Reasoning effort was lowered to fit %s.", limitName)
	}
	return budget.reserveAmount(call.MaxTotalCostUSD, allocation.HedgeAllowance), nil
}

func (f *forecastCallBudget) recordCost(usage run.Usage) {
	f.budget.Forecast.RecordCost(f.request, usage)
}

func (f *forecastCallBudget) growOutputLimit(limitTokens int) (canGrow bool) {
	f.request, canGrow = f.request.GrowAfterTruncation(limitTokens)
	return canGrow
}
