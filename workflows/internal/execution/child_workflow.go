package execution

import (
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/run"
)

// RunWorkflow runs request as a child with this run's settings, and returns its envelope for every outcome. The
// caller accounts for its usage.
func (c *ChildRunner) RunWorkflow(ctx workflow.Context, id, workflowType string,
	request run.Request) (child run.Envelope) {
	request.Base().SettingsID = c.settings.id
	err := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: id, WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
		WaitForCancellation: true, WorkflowTaskTimeout: workflow.GetInfo(ctx).WorkflowTaskTimeout,
		StaticSummary: string(request.Kind()) + " for " + c.status.Envelope.RunID,
	}), workflowType, request).Get(ctx, &child)
	if err != nil {
		return recoverChildEnvelope(ctx, id, err)
	}
	return child
}
