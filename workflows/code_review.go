package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/codereview"
)

// CodeReview finds defects in a change on several models, and verifies each on another.
func CodeReview(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
	return codereview.Execute(ctx, request)
}
