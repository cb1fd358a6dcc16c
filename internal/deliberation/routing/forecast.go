package routing

import (
	"math"
	"slices"

	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

const (
	// instructionTokens covers a persona, a task and a schema.
	instructionTokens = 450
	// plannedInputPercent is the margin on estimated input in the cost of a whole run. A single
	// call reserves more, but cache reads and shorter replies return that to the budget.
	plannedInputPercent = 115
	// unplannedShare is the fraction of the free budget that a call outside any stage may reserve.
	unplannedShare = 0.25
	// maxOverrunFactor separates a higher price per token from a fee per request.
	maxOverrunFactor = 4
)

// Call is a model call that a deliberation will make.
type Call struct {
	strategy.Stage
	Model llm.Model
	// addedInputTokens corrects the input size of a turn of a tool loop.
	addedInputTokens int
}

// Forecast tracks the calls that a run has yet to make, and divides its free budget among
// them. The zero value forecasts none. Workflows use it, so its results must never change.
type Forecast struct {
	sharedInputTokens, replyTokens int
	// currentCalls holds the running stage's calls that have no reservation yet.
	currentCalls []*Call
	laterStages  [][]*Call
	// isStageOptional is the IsOptional of the running stage.
	isStageOptional bool
	// borrowedCost is how much of the optional stages' budget the running stage's output limits include.
	borrowedCost float64
	// observedOutputTokens is the largest output of a required call so far, with a margin.
	observedOutputTokens int
	// overruns holds, by provider, how far reported costs have exceeded list prices.
	overruns map[string]overrun
}

// overrun turns a cost at list price into cost*factor + fee.
type overrun struct{ factor, fee float64 }

// NewForecast lists the calls of the plan's stages.
func (p Plan) NewForecast() Forecast {
	f := Forecast{sharedInputTokens: p.MaterialTokens, replyTokens: 2 * p.AnswerWords}
	for _, stage := range p.Stages {
		var calls []*Call
		for range stage.LeadCallCount {
			calls = append(calls, &Call{Stage: stage, Model: p.Lead.Models[0]})
		}
		if stage.LeadCallCount == 0 {
			for _, participant := range p.Seats {
				calls = append(calls, &Call{Stage: stage, Model: participant.Models[0]})
			}
		}
		f.laterStages = append(f.laterStages, calls)
	}
	return f
}

// BeginStage starts the next stage with one call for each of models. Its results are nil when no stage is forecast.
func (f *Forecast) BeginStage(models []llm.Model) []*Call {
	calls := make([]*Call, len(models))
	if len(f.laterStages) == 0 {
		return calls
	}
	for i, model := range models {
		calls[i] = &Call{Stage: f.laterStages[0][0].Stage, Model: model}
	}
	f.isStageOptional, f.borrowedCost = f.laterStages[0][0].IsOptional, 0
	f.currentCalls, f.laterStages = slices.Clone(calls), f.laterStages[1:]
	return calls
}

// RemoveCall removes a call that has its own reservation, or that will not be made. It may be called twice.
func (f *Forecast) RemoveCall(call *Call) {
	f.currentCalls = slices.DeleteFunc(f.currentCalls, func(other *Call) bool { return other == call })
}

// RecordReplySize raises the size at which later stages are expected to read each reply.
func (f *Forecast) RecordReplySize(meanTokens int) { f.replyTokens = max(f.replyTokens, meanTokens) }

// RecordOutputSize raises the output that an optional stage leaves for each later call,
// after a call with a limit of limitTokens has finished in outputTokens.
func (f *Forecast) RecordOutputSize(outputTokens, limitTokens int) {
	if !f.isStageOptional {
		f.observedOutputTokens = max(f.observedOutputTokens, min(outputTokens*5/4, limitTokens))
	}
}

// RecordCost raises later reservations when a call, failed or not, cost more than its list price allows.
func (f *Forecast) RecordCost(d BudgetRequest, usage run.Usage) {
	inputTokens := llm.GetTokenBound(d.InputTokens)
	if usage.Calls > 1 {
		inputTokens = max(inputTokens, usage.InputTokens)
	}
	listCost := d.Model.Price.GetMaxCost(inputTokens, usage.OutputTokens)
	if listCost == 0 || usage.KnownCostUSD <= f.applyOverrun(d.Model, listCost) {
		return
	}
	if f.overruns == nil {
		f.overruns = map[string]overrun{}
	}
	known := f.overruns[d.Model.Provider]
	factor := max(known.factor, min(usage.KnownCostUSD/listCost, maxOverrunFactor))
	f.overruns[d.Model.Provider] = overrun{factor, max(known.fee, usage.KnownCostUSD-factor*listCost)}
}

func (f *Forecast) applyOverrun(model llm.Model, listCost float64) float64 {
	if known, ok := f.overruns[model.Provider]; ok && listCost > 0 {
		return listCost*known.factor + known.fee
	}
	return listCost
}

func (f *Forecast) getBudgetRequest(call *Call) BudgetRequest {
	return NewBudgetRequest(call.Model,
		f.sharedInputTokens+instructionTokens+call.RepliesRead*f.replyTokens+call.addedInputTokens, call)
}

// GetMaxRequestCost returns the most that one request with an output limit of outputTokens can cost.
func (f *Forecast) GetMaxRequestCost(d BudgetRequest, outputTokens int) float64 {
	return f.applyOverrun(d.Model, d.Model.Price.GetMaxCost(llm.GetTokenBound(d.InputTokens), outputTokens))
}

// getPlannedCost is what a call is planned to cost when it uses all of its minimum output limit.
func (f *Forecast) getPlannedCost(d BudgetRequest) float64 {
	return f.applyOverrun(d.Model,
		d.Model.Price.GetUncachedCost(d.InputTokens*plannedInputPercent/100, d.MinOutputTokens))
}

// getHeadroomCost is the cost of raising a call's output limit from its minimum to the desired one.
func (f *Forecast) getHeadroomCost(d BudgetRequest) float64 {
	return f.GetMaxRequestCost(d, d.DesiredOutputTokens) - f.GetMaxRequestCost(d, d.MinOutputTokens)
}

// sumCosts returns what calls need in order to finish, and the cost of all their headroom.
func (f *Forecast) sumCosts(calls []*Call) (required, headroom float64) {
	reservationMargin := 0.0
	for _, call := range calls {
		d := f.getBudgetRequest(call)
		planned := f.getPlannedCost(d)
		required += planned + f.getToolTurnCost(call)
		headroom += f.getHeadroomCost(d)
		// Calls can run sequentially, so only one at a time needs its worst-case reservation.
		reservationMargin = max(reservationMargin, f.GetMaxRequestCost(d, d.MinOutputTokens)-planned)
	}
	return required + reservationMargin, headroom
}

// GetRequiredCost returns the budget that the pending calls need in order to finish.
func (f *Forecast) GetRequiredCost() float64 {
	required, _ := f.sumCosts(slices.Concat(f.currentCalls, slices.Concat(f.laterStages...)))
	return required
}

// GetVerdictCost is GetRequiredCost without the optional calls.
func (f *Forecast) GetVerdictCost() float64 {
	required, _ := f.sumCosts(omitOptionalCalls(slices.Concat(f.currentCalls, slices.Concat(f.laterStages...))))
	return required
}

// GetLaterCost returns the budget that the stages after the current one need, with the calls in omitted.
func (f *Forecast) GetLaterCost(omitted ...*Call) float64 {
	required, _ := f.sumCosts(slices.Concat(omitted, slices.Concat(f.laterStages...)))
	return required
}

// GetProtectedCost returns the budget that the current stage may not spend: that of the later required stages.
func (f *Forecast) GetProtectedCost() float64 {
	calls := omitOptionalCalls(slices.Concat(f.laterStages...))
	protected, _ := f.sumCosts(calls)
	if f.isStageOptional {
		for _, call := range calls {
			d := f.getBudgetRequest(call)
			outputTokens := min(max(f.observedOutputTokens, d.MinOutputTokens), d.DesiredOutputTokens)
			protected += f.GetMaxRequestCost(d, outputTokens) - f.GetMaxRequestCost(d, d.MinOutputTokens)
		}
	}
	return protected
}

func omitOptionalCalls(calls []*Call) []*Call {
	return slices.DeleteFunc(slices.Clone(calls), func(call *Call) bool { return call.IsOptional })
}

// GetMinimumBudget returns the free budget without which d may not be sent.
func (f *Forecast) GetMinimumBudget(d BudgetRequest) float64 {
	maxCost := f.GetMaxRequestCost(d, d.MinOutputTokens)
	switch {
	case maxCost == 0:
		return 0
	case d.Planned != nil:
		return max(maxCost, f.getPlannedCost(d)+f.GetProtectedCost())
	}
	return maxCost + f.GetProtectedCost()
}

// Allocation is the budget allocated to one call.
type Allocation struct {
	OutputTokens int
	Effort       run.Effort
	// MaxRequestCostUSD is the maximum cost of one request. HedgeAllowance is 0, or the same amount for a hedged request.
	MaxRequestCostUSD, HedgeAllowance float64
}

// Allocate gives d, and notionally every pending call, the same fraction of its headroom. An optional stage gets
// only the headroom that earlier stages did not spend. freeBudget must be at least GetMinimumBudget(d).
// reservedForHedges counts as available to later calls, since hedge allowances are seldom spent.
func (f *Forecast) Allocate(d BudgetRequest, freeBudget, reservedForHedges float64) Allocation {
	siblings := slices.DeleteFunc(slices.Clone(f.currentCalls), func(call *Call) bool { return call == d.Planned })
	later := slices.Concat(f.laterStages...)
	othersRequired, _ := f.sumCosts(slices.Concat(siblings, later))
	priorityRequired, othersHeadroom := f.sumCosts(slices.Concat(siblings, omitOptionalCalls(later)))
	minReservation, headroom := f.GetMaxRequestCost(d, d.MinOutputTokens), f.getHeadroomCost(d)
	// getOutputLimit returns d's limit when reservedCost is reserved for the other calls.
	getOutputLimit := func(reservedCost float64) int {
		if headroom <= 0 {
			return d.DesiredOutputTokens
		}
		share := headroom / (headroom + othersHeadroom)
		if f.sharedInputTokens == 0 {
			share = unplannedShare
		}
		surplus := min(
			share*(freeBudget+reservedForHedges-minReservation-reservedCost),
			freeBudget-minReservation-f.GetProtectedCost(),
		)
		fraction := min(max(surplus/headroom, 0), 1)
		return d.MinOutputTokens + int(math.Floor(fraction*float64(d.DesiredOutputTokens-d.MinOutputTokens)))
	}
	plannedTokens := getOutputLimit(othersRequired - f.borrowedCost)
	allocation := Allocation{OutputTokens: plannedTokens, Effort: d.GetEffort(plannedTokens)}
	if allocation.Effort != run.EffortLow {
		// Truncation wastes the whole limit, whereas the unused part of a higher limit is released to the optional
		// stages.
		allocation.OutputTokens = max(plannedTokens, min(getOutputLimit(priorityRequired), maxBorrowingOutputTokens))
	}
	allocation.MaxRequestCostUSD = f.GetMaxRequestCost(d, allocation.OutputTokens)
	f.borrowedCost += allocation.MaxRequestCostUSD - f.GetMaxRequestCost(d, plannedTokens)

	_, siblingsHeadroom := f.sumCosts(siblings)
	if f.sharedInputTokens == 0 {
		siblingsHeadroom = allocation.MaxRequestCostUSD / unplannedShare
	}
	if plannedTokens == d.DesiredOutputTokens &&
		freeBudget >= 2*allocation.MaxRequestCostUSD+siblingsHeadroom+othersRequired {
		allocation.HedgeAllowance = allocation.MaxRequestCostUSD
	}
	return allocation
}
