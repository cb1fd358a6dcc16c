package codereview

import (
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/run"
)

// Token counts that divide a model's context window.
const (
	maxGroupTokens = 12_000
	maxBatchTokens = 100_000
	minGroupTokens = 256
	// reservedTokens covers the instructions, the tool definitions and a short reply.
	reservedTokens = 2000
	// assumedContextTokens applies to a model whose context window is unknown.
	assumedContextTokens = 64_000
)

// Limits bounds the diff in one prompt, in tokens.
type Limits struct {
	// GroupTokens applies to a call with tools, and BatchTokens to a call without.
	GroupTokens, BatchTokens int
}

// NewLimits fits the diff to the smallest context window among the panel's primary models. fixedTokens is the input
// that every call has besides the diff. The diff gets a share of the rest, which leaves room for tool results and
// reasoning.
func NewLimits(panel participants.Panel, fixedTokens int) (Limits, error) {
	limits := Limits{GroupTokens: maxGroupTokens, BatchTokens: maxBatchTokens}
	for i, participant := range append([]participants.Participant{panel.Lead}, panel.Seats...) {
		model := participant.Models[0]
		freeTokens := model.ContextTokens - fixedTokens - reservedTokens
		if model.ContextTokens == 0 {
			freeTokens = assumedContextTokens
		}
		if freeTokens/3 < minGroupTokens {
			return Limits{}, run.Invalid("the context window of %s (%d tokens) is too small for a diff after about %d "+
				"tokens of instructions, rule files and attachments; choose another model",
				model, model.ContextTokens, fixedTokens+reservedTokens)
		}
		limits.GroupTokens = min(limits.GroupTokens, freeTokens/3)
		if isDiffFinder := i == 1; isDiffFinder {
			limits.BatchTokens = min(limits.BatchTokens, freeTokens/2)
		}
	}
	return limits, nil
}
