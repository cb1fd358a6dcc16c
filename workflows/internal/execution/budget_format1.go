package execution

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// This file keeps the reservations of executions that were open in a format 1 release.
// The order of their recorded activities depends on it.

func isFormat1Model(model llm.Model) bool { return model.InitialOutputTokens == 0 }

// setFormat1Limits sets a fixed output limit, and a maximum request cost that assumes one token per byte.
func setFormat1Limits(call *payload.Call) {
	const remoteOutputTokens, localOutputTokens, framingTokens = 8192, 4096, 512
	model := call.Model
	call.MaxOutputTokens = remoteOutputTokens
	if model.Local {
		call.MaxOutputTokens = localOutputTokens
	}
	if model.MaxOutputTokens > 0 {
		call.MaxOutputTokens = min(call.MaxOutputTokens, model.MaxOutputTokens)
	}
	if model.ContextTokens > 0 {
		call.MaxOutputTokens = min(call.MaxOutputTokens, model.ContextTokens/4)
	}
	byteCount := len(participants.SystemPrompt)
	if call.Schema != nil {
		byteCount += len(call.Schema.JSON)
	}
	for _, part := range slices.Concat(call.Shared, call.Prompt) {
		byteCount += part.Size()
	}
	call.MaxRequestCostUSD = model.Price.GetMaxCost(byteCount+framingTokens, call.MaxOutputTokens)
}

// format1CallBudget reserves a fixed amount, and has no forecast.
type format1CallBudget struct{ budget *Budget }

// reserve reserves the call's maximum request cost, and doubles it for a hedge if 8 times that cost is available.
func (f format1CallBudget) reserve(ctx workflow.Context, call *payload.Call) (release func(), err error) {
	if err := f.budget.waitUntilAvailable(ctx, func() float64 { return call.MaxRequestCostUSD }); err != nil {
		return nil, err
	}
	call.MaxTotalCostUSD = call.MaxRequestCostUSD
	if f.budget.GetAvailableUSD() >= 8*call.MaxRequestCostUSD {
		call.MaxTotalCostUSD *= 2
	}
	return f.budget.reserveAmount(call.MaxTotalCostUSD, 0), nil
}

func (format1CallBudget) recordCost(run.Usage) {}

func (format1CallBudget) growOutputLimit(int) bool { return false }
