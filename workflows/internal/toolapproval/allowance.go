package toolapproval

import (
	"errors"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// maxLoggedCalls bounds the audit trail of a session allowance, and so the size of its result.
const maxLoggedCalls = 500

// startAllowances starts a child run for each rule. Its id is derived from the session and the rule, so a hook finds
// it without a search, and cancelling it revokes the allowance.
func (a *approval) startAllowances(ctx workflow.Context) error {
	for _, match := range a.request.Call.Matches {
		request := run.ToolApprovalRequest{Call: a.request.Call, AllowedBy: a.result.Reviewers}
		request.Call.Matches = []run.RuleMatch{match}
		id := request.Call.GetAllowanceID(match.Rule)
		childCtx := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{WorkflowID: id,
			StaticSummary:         text.EscapeMarkdown(request.Title()),
			ParentClosePolicy:     enumspb.PARENT_CLOSE_POLICY_ABANDON,
			WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE})
		child := workflow.ExecuteChildWorkflow(childCtx, run.ToolApproval.WorkflowType(), request)
		err := child.GetChildWorkflowExecution().Get(ctx, nil)
		if _, exists := errors.AsType[*temporal.ChildWorkflowExecutionAlreadyStartedError](err); err != nil && !exists {
			return err
		}
		a.result.AllowanceRunIDs = append(a.result.AllowanceRunIDs, id)
	}
	a.result.State, a.result.ExpiresAt = run.ApprovalSession, workflow.Now(ctx).Add(run.SessionAllowanceLifetime).UTC()
	return nil
}

// runAllowance stays open for the allowance's lifetime, and logs the calls that it covers.
func (a *approval) runAllowance(ctx workflow.Context) error {
	const maxDetailLength = 300
	if workflow.GetInfo(ctx).ParentWorkflowExecution == nil {
		return errors.New("only an approved review can start a session allowance")
	}
	a.result.State, a.result.Reviewers = run.ApprovalSession, a.request.AllowedBy
	a.result.ExpiresAt = workflow.GetInfo(ctx).WorkflowStartTime.Add(run.SessionAllowanceLifetime).UTC()
	a.status.SetStage(ctx, "Allowed for the session; cancel this run to revoke")
	execution.OnSignal(ctx, run.SignalClaim, func(claim run.Claim) {
		if len(a.status.Envelope.Audit) == maxLoggedCalls {
			a.status.AddWarning("Only the first %d calls are in the audit trail.", maxLoggedCalls)
			return
		}
		a.status.AppendAuditEntry(ctx, run.AuditEntry{Actor: a.request.Call.Agent, Event: run.EventApprovalUsed,
			Detail: text.TruncateLine(claim.Call, maxDetailLength)})
	})
	err := workflow.Sleep(ctx, a.result.ExpiresAt.Sub(workflow.Now(ctx)))
	a.result.State = run.ApprovalExpired
	return err
}
