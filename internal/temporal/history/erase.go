package history

import (
	"context"
	"fmt"
	"slices"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
)

// EraseExecutions deletes an execution, those that it resumed, and all their children. The given execution is
// deleted last, so that an interrupted erasure can be repeated.
func (r Reader) EraseExecutions(ctx context.Context, id, latest string) error {
	var executions []string
	for execution, err := range r.IterateExecutions(ctx, id, latest) {
		if err != nil {
			return err
		}
		executions = append(executions, execution)
	}
	for _, execution := range slices.Backward(executions) {
		for event, err := range r.IterateEvents(ctx, id, execution) {
			if child := event.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution(); child != nil {
				err = r.EraseExecutions(ctx, child.GetWorkflowId(), child.GetRunId())
			}
			if err != nil {
				return err
			}
		}
		if err := r.DeleteExecution(ctx, id, execution); err != nil {
			return err
		}
	}
	return nil
}

// DeleteExecution deletes one execution. It returns nil if the execution does not exist.
func (r Reader) DeleteExecution(ctx context.Context, id, execution string) error {
	_, err := r.Client.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{
		Namespace: r.Namespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: id, RunId: execution},
	})
	if err != nil && !IsNotFound(err) {
		return fmt.Errorf("delete %s: %w", id, err)
	}
	return nil
}
