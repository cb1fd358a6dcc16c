package routing

import (
	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

// Sizes of a tool loop, in tokens.
const (
	// ToolInstructionTokens covers the tools' definitions, their instruction and the schema of citations.
	ToolInstructionTokens = 800
	// MaxTurnResultTokens bounds the results of one turn.
	MaxTurnResultTokens = 10_000

	// An estimate assumes typicalToolTurns turns before the answer, each with typicalTurnTokens of results.
	typicalToolTurns  = 3
	typicalTurnTokens = 3000
	toolCallTokens    = 100
)

// AddTurn adds a turn of a tool loop to the running stage's pending calls, so that other calls leave budget for it.
// planned is the request's forecast call, or nil.
func (f *Forecast) AddTurn(planned *Call, model llm.Model, inputTokens int) *Call {
	turn := &Call{Stage: strategy.Stage{Effort: model.Effort, IsEffortChosen: model.Effort != ""}, Model: model}
	if planned != nil {
		turn.Stage = planned.Stage
	}
	turn.HasTools = false
	turn.addedInputTokens = inputTokens - f.getBudgetRequest(turn).InputTokens
	f.currentCalls = append(f.currentCalls, turn)
	return turn
}

// getToolTurnCost returns what tools add to the planned cost of a call: one turn of results before its answer.
func (f *Forecast) getToolTurnCost(call *Call) float64 {
	if !call.HasTools {
		return 0
	}
	request := f.getBudgetRequest(call)
	request.InputTokens += 2*ToolInstructionTokens + MaxTurnResultTokens
	return f.applyOverrun(call.Model,
		call.Model.Price.GetMaxCost(llm.GetTokenBound(request.InputTokens), request.MinOutputTokens))
}

// estimateToolTurns returns the usage of the turns that precede call's answer, and adds their results to answer.
func estimateToolTurns(call *Call, answer *llm.Usage) run.Usage {
	total := run.NoUsage()
	if !call.HasTools {
		return total
	}
	turn := llm.Usage{OutputTokens: toolCallTokens, Estimated: true}
	if !call.Model.HasNoReasoning {
		turn.OutputTokens += typicalReasoningTokens[run.EffortLow]
	}
	answer.InputTokens += ToolInstructionTokens
	for range typicalToolTurns {
		turn.InputTokens = answer.InputTokens
		total = total.Plus(call.Model.CalculateUsage(turn))
		answer.InputTokens += typicalTurnTokens + turn.OutputTokens
	}
	return total
}
