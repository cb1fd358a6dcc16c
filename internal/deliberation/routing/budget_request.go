package routing

import (
	"slices"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

// Output limits in tokens, reasoning included.
const (
	// minOutputTokens fits an answer after reasoning at low effort.
	minOutputTokens = 3072
	// lowEffortOutputTokens is the initial limit at low effort.
	lowEffortOutputTokens = 16000
	// Below these limits, a default effort is lowered so that reasoning does not exhaust the output limit.
	mediumEffortThreshold = 8000
	highEffortThreshold   = 16000
	// A required call may use an optional stage's budget to raise its limit up to maxBorrowingOutputTokens.
	maxBorrowingOutputTokens = 16000
	// The limit is not raised again after truncation at maxGrowingOutputTokens or more.
	maxGrowingOutputTokens = 64000
)

// BudgetRequest holds the budget requirements of one call.
type BudgetRequest struct {
	Model       llm.Model
	InputTokens int
	// The call's output limit is from MinOutputTokens to DesiredOutputTokens, as the budget allows.
	MinOutputTokens, DesiredOutputTokens int
	Effort                               run.Effort
	IsEffortChosen                       bool
	// Planned is the forecast call that this is the first attempt at, if any.
	Planned *Call

	truncationCount int
}

// NewBudgetRequest describes a first attempt. planned is nil for a call outside a deliberation's stages.
func NewBudgetRequest(model llm.Model, inputTokens int, planned *Call) BudgetRequest {
	d := BudgetRequest{Model: model, InputTokens: inputTokens, Effort: model.Effort, IsEffortChosen: model.Effort != "",
		Planned: planned}
	if planned != nil {
		d.Effort, d.IsEffortChosen = planned.Effort, planned.IsEffortChosen
	}
	d.DesiredOutputTokens = d.clampToModel(model.InitialOutputTokens)
	if isConfiguredLimit := model.InitialOutputTokens == model.MaxOutputTokens; d.Effort == run.EffortLow &&
		!isConfiguredLimit {
		d.DesiredOutputTokens = min(d.DesiredOutputTokens, lowEffortOutputTokens)
	}
	d.MinOutputTokens = min(minOutputTokens, d.DesiredOutputTokens)
	return d
}

func (d BudgetRequest) clampToModel(outputTokens int) int {
	if d.Model.MaxOutputTokens > 0 {
		return min(outputTokens, d.Model.MaxOutputTokens)
	}
	return outputTokens
}

// GetEffort returns the effort for a call whose output limit is outputTokens.
func (d BudgetRequest) GetEffort(outputTokens int) run.Effort {
	switch {
	case d.IsEffortChosen || outputTokens >= d.DesiredOutputTokens:
		return d.Effort
	case outputTokens < mediumEffortThreshold:
		return run.EffortLow
	case outputTokens < highEffortThreshold && d.Effort == run.EffortHigh:
		return run.EffortMedium
	}
	return d.Effort
}

// GrowAfterTruncation returns the budget request for a retry after a reply was truncated at outputTokens. It returns
// false when the call should not be retried.
func (d BudgetRequest) GrowAfterTruncation(outputTokens int) (BudgetRequest, bool) {
	next := d
	next.Planned, next.Effort = nil, d.GetEffort(outputTokens)
	next.truncationCount++
	next.MinOutputTokens, next.DesiredOutputTokens = d.clampToModel(2*outputTokens), d.clampToModel(4*outputTokens)
	if d.Model.HasNoReasoning {
		// Such a reply is usually a loop, which a higher limit only makes longer.
		next.DesiredOutputTokens = next.MinOutputTokens
	}
	if index := slices.Index(run.Efforts(), next.Effort); !d.IsEffortChosen && index > 0 &&
		outputTokens >= d.DesiredOutputTokens {
		// The provider may be applying a lower limit of its own.
		next.Effort = run.Efforts()[index-1]
	}
	canGrow := next.DesiredOutputTokens > outputTokens && outputTokens < maxGrowingOutputTokens &&
		!d.Model.HasNoReasoning
	return next, next.truncationCount == 1 || next.truncationCount == 2 && canGrow
}
