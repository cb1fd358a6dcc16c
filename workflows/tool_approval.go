package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/toolapproval"
)

// ToolApproval holds a coding agent's tool call until a person decides, and lets one attempt use the approval.
func ToolApproval(ctx workflow.Context, request run.ToolApprovalRequest) (run.Envelope, error) {
	return toolapproval.Execute(ctx, request)
}
