package execution

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// childBudgetFactor is the multiple of its required cost that a child run receives if the parent's budget allows. It
// gives a council's calls about 16,000 output tokens each. With less, concurrent children pay for truncated replies.
const childBudgetFactor = 4

// costTolerance absorbs rounding in sums of costs.
const costTolerance = 1e-9

// BudgetApprover decides whether a run may exceed its cost limit.
type BudgetApprover interface {
	// RequestIncrease may raise Budget.LimitUSD to cover requiredUSD. If it returns nil, the budget is checked again.
	RequestIncrease(ctx workflow.Context, requiredUSD float64) error
}

// Budget divides a run's cost limit among parallel calls: each call reserves its worst-case cost first.
type Budget struct {
	// LimitUSD is the cost limit. Forecast lists the planned calls, and may be empty. The workflow sets both.
	LimitUSD float64
	Forecast routing.Forecast

	options  *run.Common
	status   *Status
	approver BudgetApprover

	reservedUSD      float64
	reservationCount int
	// hedgeReservedUSD is the part of reservedUSD that covers hedge requests.
	hedgeReservedUSD float64
	// isAdmitted is set once the execution has checked that its remaining stages fit the limit.
	isAdmitted bool
}

// BudgetExceededError reports that SpentUSD plus RequiredUSD exceeds LimitUSD.
type BudgetExceededError struct{ SpentUSD, RequiredUSD, LimitUSD float64 }

func (e BudgetExceededError) Error() string {
	return fmt.Sprintf("remaining calls could cost up to %s; with %s spent, that exceeds the maximum cost "+
		"of %s; retry with --max-cost %s or more",
		text.FormatUSD(e.RequiredUSD), text.FormatUSD(e.SpentUSD), text.FormatUSD(e.LimitUSD),
		routing.FormatMaxCost(e.SpentUSD+e.RequiredUSD))
}

// NewExceededError reports that requiredUSD more does not fit the limit.
func (b *Budget) NewExceededError(requiredUSD float64) BudgetExceededError {
	return BudgetExceededError{b.GetSpentUSD(), requiredUSD, b.LimitUSD}
}

// GetSpentUSD returns the known cost of all of the run's executions.
func (b *Budget) GetSpentUSD() float64 { return b.status.Envelope.Usage.KnownCostUSD }

// GetAvailableUSD returns the part of the limit that is neither spent nor reserved.
func (b *Budget) GetAvailableUSD() float64 {
	return b.LimitUSD - b.GetSpentUSD() - b.reservedUSD
}

// isLimitFinal is false for a child run whose parent can resume it with a higher limit.
func (b *Budget) isLimitFinal() bool {
	return b.options.Allowance == nil ||
		b.options.MaxCost != nil && *b.options.Allowance >= *b.options.MaxCost
}

// checkRemainingStagesFit fails an execution before its first call if the remaining stages exceed the budget.
func (b *Budget) checkRemainingStagesFit() error {
	if b.isAdmitted {
		return nil
	}
	b.isAdmitted = true
	required := b.Forecast.GetRequiredCost()
	if b.isLimitFinal() && b.options.Resumes != "" {
		// The cap that a failed execution suggests does not cover the ballots that it omitted.
		required = b.Forecast.GetVerdictCost()
	}
	threshold := required
	if !b.isLimitFinal() && b.options.Resumes == "" {
		threshold *= childBudgetFactor
	}
	if required > 0 && threshold > b.GetAvailableUSD()+costTolerance {
		return b.NewExceededError(required)
	}
	return nil
}

// waitUntilAvailable blocks until getAmount() is available. It fails if no outstanding reservation can release enough.
func (b *Budget) waitUntilAvailable(ctx workflow.Context, getAmount func() float64) (err error) {
	isAffordable := func() bool {
		amount := getAmount()
		return amount <= 0 || amount <= b.GetAvailableUSD()
	}
	for err == nil && !isAffordable() {
		switch {
		case b.reservationCount > 0:
			err = workflow.Await(ctx, func() bool { return b.reservationCount == 0 || isAffordable() })
		case b.approver != nil:
			err = b.approver.RequestIncrease(ctx, b.GetSpentUSD()+getAmount())
		default:
			err = b.NewExceededError(getAmount())
		}
	}
	return err
}

// reserveAmount reserves amount, of which hedgeAmount covers a hedge request. Call
// release after adding the cost to the run's usage.
func (b *Budget) reserveAmount(amount, hedgeAmount float64) (release func()) {
	b.reservedUSD += amount
	b.hedgeReservedUSD += hedgeAmount
	b.reservationCount++
	return func() {
		b.reservedUSD -= amount
		b.hedgeReservedUSD -= hedgeAmount
		b.reservationCount--
		if b.reservationCount == 0 {
			b.reservedUSD, b.hedgeReservedUSD = 0, 0 // Rounding must not accumulate.
		}
	}
}

// combineShortfalls returns the total cost of one stage's omitted participants and all later stages.
func (b *Budget) combineShortfalls(shortfalls []BudgetExceededError, omitted []*routing.Call) BudgetExceededError {
	forecast := &b.Forecast
	combined := b.NewExceededError(forecast.GetLaterCost())
	for _, shortfall := range shortfalls {
		combined.RequiredUSD += max(0, shortfall.RequiredUSD-forecast.GetProtectedCost())
	}
	// A retry is checked against its own forecast, which can be slightly higher than this one.
	const retryMargin = 1.05
	combined.RequiredUSD = retryMargin * max(combined.RequiredUSD, forecast.GetLaterCost(omitted...))
	return combined
}
