package activities

import (
	"context"
	"errors"
	"strings"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// GetLastExecution returns the id of the child run's latest execution, or "" if there is none.
func (a *Activities) GetLastExecution(ctx context.Context, id string) (string, error) {
	description, err := a.history.DescribeRun(ctx, id)
	if errors.Is(err, run.ErrUnknownRun) {
		return "", nil
	}
	return description.GetWorkflowExecutionInfo().GetExecution().GetRunId(), err
}

// SummarizeChildRun renders a child run's verdict as a Text that the parent's later calls can reference.
func (a *Activities) SummarizeChildRun(ctx context.Context, id string) (payload.Text, error) {
	verdict, err := a.history.AwaitOutcome(ctx, id, "")
	verdict.Warnings, verdict.Usage = nil, run.Usage{} // The text must be stable across retries.
	return a.texts.Put(markdown.FormatVerdict(verdict)), err
}

// attachParentTexts attaches the texts that a child run references in its parent's history or stored outputs.
func (a *Activities) attachParentTexts(ctx context.Context, request *run.Deliberation) error {
	if len(request.ParentTexts) == 0 {
		return nil
	}
	description, err := a.history.DescribeRun(ctx, activity.GetInfo(ctx).WorkflowExecution.ID)
	if err != nil {
		return err
	}
	parent := description.GetWorkflowExecutionInfo().GetParentExecution()
	if parent == nil {
		return run.Invalid("borrowed text references are valid only in a child run")
	}
	for _, parentText := range request.ParentTexts {
		if strings.HasPrefix(parentText.Ref, storedParamsPrefix) {
			if err := a.loadStrategyParams(parent.GetWorkflowId(), parentText.Ref, request); err != nil {
				return err
			}
			continue
		}
		body, err := a.texts.Load(ctx, workflow.Execution{ID: parent.GetWorkflowId(), RunID: parent.GetRunId()},
			parentText.Ref)
		if err != nil {
			return err
		}
		request.Attachments = append(request.Attachments, run.Attachment{Name: parentText.Name, Text: body})
	}
	return nil
}
