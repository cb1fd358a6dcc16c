package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/temporal/history"
)

const (
	// visibilityTimeout bounds the wait for the visibility store to record that a workflow has closed.
	visibilityTimeout = 2 * time.Second
	eraseTimeout      = 2 * time.Minute
)

// eraseOnDelete responds to a workflow deletion request only after the workflow's text has been erased
// from disk. By default Temporal responds immediately and deletes asynchronously.
func (e *engine) eraseOnDelete(
	ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler,
) (any, error) {
	deletion, ok := request.(*workflowservice.DeleteWorkflowExecutionRequest)
	if !ok || deletion.GetNamespace() != datadir.Namespace {
		return handle(ctx, request)
	}
	workflowID := deletion.GetWorkflowExecution().GetWorkflowId()
	runID := deletion.GetWorkflowExecution().GetRunId()
	description, err := e.temporal.Client.DescribeWorkflowExecution(ctx, workflowID, runID)
	if history.IsNotFound(err) && runID != "" {
		// An interrupted deletion may have removed the execution and left its text.
		return nil, cmp.Or(e.awaitErasure(context.WithoutCancel(ctx), workflowID, runID), err)
	}
	if err != nil {
		return nil, err
	}
	info := description.GetWorkflowExecutionInfo()
	runID = info.GetExecution().GetRunId()
	deletion.WorkflowExecution.RunId = runID
	if info.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		// A close that is recorded after the deletion would recreate the visibility row.
		_ = pollUntil(ctx, visibilityTimeout, func(ctx context.Context) (bool, error) {
			return e.hasMatchingWorkflow(ctx, fmt.Sprintf("RunId = '%s' AND ExecutionStatus != 'Running'", runID))
		})
	}
	entry, err := e.Home.BeginOperation(datadir.OperationErase,
		datadir.JournalRecord{RunID: workflowID, Execution: runID})
	if err != nil {
		return nil, serviceerror.NewFailedPrecondition(err.Error())
	}
	// The erasure continues if the caller cancels.
	ctx = context.WithoutCancel(ctx)
	response, err := handle(ctx, request)
	if err == nil {
		err = e.awaitErasure(ctx, workflowID, runID)
	}
	return response, entry.Finish(err)
}

// finishAbandonedErasures repeats the deletions that a killed engine had begun.
func (e *engine) finishAbandonedErasures() {
	for entry := range e.Home.ClaimAbandoned(datadir.OperationErase) {
		if err := entry.Finish(e.temporal.DeleteExecution(e.serveCtx, entry.RunID, entry.Execution)); err != nil {
			e.log.Warn("an interrupted deletion will be repeated at the next start", "error", err)
		}
	}
}

func (e *engine) awaitErasure(ctx context.Context, workflowID, runID string) (err error) {
	defer func() {
		if err != nil {
			err = serviceerror.NewFailedPreconditionf("the run is being deleted, but its text may still be on disk: %v",
				err)
		}
	}()
	err = pollUntil(ctx, eraseTimeout, func(ctx context.Context) (bool, error) {
		var notFound *serviceerror.NotFound
		if _, err := e.temporal.Client.DescribeWorkflowExecution(ctx, workflowID, runID); !errors.As(err, &notFound) {
			return false, err
		}
		listed, err := e.hasMatchingWorkflow(ctx, fmt.Sprintf("RunId = '%s'", runID))
		return !listed, err
	})
	if err != nil {
		return err
	}
	// Erasures are serialized: one's page scan would block another's log checkpoint.
	e.eraseMutex.Lock()
	defer e.eraseMutex.Unlock()
	if err := e.database.wipeUnusedSpace(ctx); err != nil {
		return err
	}
	// The pages are wiped, but the write-ahead log still holds their earlier versions.
	return pollUntil(ctx, eraseTimeout, func(context.Context) (bool, error) {
		return e.database.truncateWriteAheadLog()
	})
}

func pollUntil(ctx context.Context, timeout time.Duration, condition func(context.Context) (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for delay := 2 * time.Millisecond; ; delay = min(2*delay, 200*time.Millisecond) {
		if ok, err := condition(ctx); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(delay):
		}
	}
}
