// Package workflows holds the entry points of Conclave's deterministic orchestration.
// Each function's name is its workflow type, which histories store.
package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/deliberation"
	"github.com/conclave/conclave/workflows/internal/governance"
	"github.com/conclave/conclave/workflows/internal/pipeline"
)

// Council collects opinions, ranks them anonymously, and synthesizes a verdict.
func Council(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
	return deliberation.Council(ctx, request)
}

// Debate runs rounds between two sides, and judges them.
func Debate(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
	return deliberation.Debate(ctx, request)
}

// Brainstorm generates, scores and clusters ideas.
func Brainstorm(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
	return deliberation.Brainstorm(ctx, request)
}

// Evaluate scores options on weighted criteria.
func Evaluate(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
	return deliberation.Evaluate(ctx, request)
}

// SpecReview lists the risks in a specification.
func SpecReview(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
	return deliberation.SpecReview(ctx, request)
}

// Governance runs a request through compliance, planning, execution, QA and human review.
func Governance(ctx workflow.Context, request run.Govern) (run.Envelope, error) {
	return governance.Execute(ctx, request)
}

// Check runs a pre-built workflow or a saved sequence.
func Check(ctx workflow.Context, request run.CheckRequest) (run.Envelope, error) {
	return pipeline.Check(ctx, request)
}

// Sequence runs a graph of steps.
func Sequence(ctx workflow.Context, request run.SequenceRequest) (run.Envelope, error) {
	return pipeline.Sequence(ctx, request)
}
