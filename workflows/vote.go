package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/vote"
)

// Vote has distinct models answer a closed question, and counts their votes.
func Vote(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
	return vote.Execute(ctx, request)
}
