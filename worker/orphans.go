package worker

import (
	"context"
	"log/slog"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	failurepb "go.temporal.io/api/failure/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/run"
)

const openRunsQuery = "TaskQueue = '" + run.TaskQueue + "' AND ExecutionStatus = 'Running'"

// retryOrphanedActivities fails the activities that a previous worker process started, so that Temporal retries
// them immediately. This allows heartbeat timeouts long enough for a machine under load. The second
// pass finds runs that were not yet in the visibility store.
func retryOrphanedActivities(ctx context.Context, temporal history.Reader, identity string) {
	for _, delay := range []time.Duration{0, time.Second} {
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		for info, err := range temporal.IterateQuery(ctx, openRunsQuery) {
			if err == nil {
				err = retryRunActivities(ctx, temporal, info.GetExecution().GetWorkflowId(), identity)
			}
			if err != nil && ctx.Err() == nil {
				slog.Warn("failed to recover orphaned activities; they will be retried after their timeout",
					"error", err)
			}
		}
	}
}

func retryRunActivities(ctx context.Context, temporal history.Reader, id, identity string) error {
	description, err := temporal.DescribeRun(ctx, id)
	if err != nil {
		return err
	}
	for _, pending := range description.GetPendingActivities() {
		if pending.GetState() == enumspb.PENDING_ACTIVITY_STATE_SCHEDULED ||
			pending.GetLastWorkerIdentity() == identity {
			continue
		}
		if _, err := temporal.Client.WorkflowService().RespondActivityTaskFailedById(ctx,
			&workflowservice.RespondActivityTaskFailedByIdRequest{
				Namespace: temporal.Namespace, WorkflowId: id,
				RunId:      description.GetWorkflowExecutionInfo().GetExecution().GetRunId(),
				ActivityId: pending.GetActivityId(), Identity: identity,
				Failure: &failurepb.Failure{Message: "the engine stopped while the activity was running",
					FailureInfo: &failurepb.Failure_ApplicationFailureInfo{
						ApplicationFailureInfo: &failurepb.ApplicationFailureInfo{Type: "engine_stopped"}}},
			}); err != nil {
			return err
		}
	}
	return nil
}
