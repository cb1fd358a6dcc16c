package history

import (
	"context"
	"iter"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/conclave/conclave/run"
)

// BulkPageSize is the page size for a listing that is read in full.
const BulkPageSize = 500

// EncryptedTitle is the title of a run whose memo cannot be decrypted.
const EncryptedTitle = "(encrypted with another key)"

// ListPage returns one page of the executions that match a visibility query.
func (r Reader) ListPage(
	ctx context.Context, query string, size int, token []byte,
) (*workflowservice.ListWorkflowExecutionsResponse, error) {
	return r.Client.ListWorkflow(ctx,
		&workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: int32(size), NextPageToken: token})
}

// IterateQuery yields every execution that matches a visibility query, and stops after an error.
func (r Reader) IterateQuery(ctx context.Context, query string) iter.Seq2[*workflowpb.WorkflowExecutionInfo, error] {
	return func(yield func(*workflowpb.WorkflowExecutionInfo, error) bool) {
		var token []byte
		for first := true; first || len(token) > 0; first = false {
			page, err := r.ListPage(ctx, query, BulkPageSize, token)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, execution := range page.GetExecutions() {
				if !yield(execution, nil) {
					return
				}
			}
			token = page.GetNextPageToken()
		}
	}
}

// IsRetryable reports whether a later execution with the same id is a retry that replaces one with this status.
func IsRetryable(status run.Status) bool {
	return status == run.Failed || status == run.Cancelled || status == run.Rejected
}

// DecodeSummary decodes an execution's memo. Temporal's status takes precedence where they differ, as when a
// run was terminated, or its memo is encrypted with a missing key.
func (r Reader) DecodeSummary(info *workflowpb.WorkflowExecutionInfo) run.Summary {
	var summary run.Summary
	memo := info.GetMemo().GetFields()[run.MemoSummary]
	if memo != nil && r.Converter.FromPayload(memo, &summary) != nil {
		summary = run.Summary{Title: EncryptedTitle}
	}
	summary.RunID, summary.Started = info.GetExecution().GetWorkflowId(), info.GetStartTime().AsTime()
	if origin, _ := r.GetOrigin(info); !origin.StartedAt.IsZero() {
		summary.Started = origin.StartedAt
	}
	for _, kind := range run.Kinds() {
		if kind.WorkflowType() == info.GetType().GetName() {
			summary.Kind = kind
		}
	}
	status := run.Failed
	switch info.GetStatus() {
	case enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING:
		if status = run.Running; summary.Status == run.Waiting {
			return summary
		}
	case enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED:
		if status = run.Completed; summary.Status == run.Rejected {
			return summary
		}
	case enumspb.WORKFLOW_EXECUTION_STATUS_CANCELED, enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED:
		status = run.Cancelled
	}
	summary.Status, summary.Need = status, ""
	return summary
}
