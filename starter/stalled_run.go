package starter

import (
	"context"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	failurepb "go.temporal.io/api/failure/v1"

	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/temporal/connection"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const (
	noWorkerMessage = "No worker is serving the task queue. Start `conclave worker`, and the run resumes."
	// Temporal rejects queries once a workflow task reaches this attempt number.
	minUnqueryableAttempt = 3
)

// diagnoseStalledRun returns the reason why no worker is advancing the run, or "".
func (conn *serverConnection) diagnoseStalledRun(ctx context.Context, described *executionDescription) string {
	if described.GetPendingWorkflowTask().GetAttempt() >= minUnqueryableAttempt {
		if cause := conn.getTaskFailure(ctx, described); cause != "" {
			return "The run is still open, but its workflow task fails: " + text.TruncateLine(cause, 400) +
				". It resumes on a compatible worker."
		}
	}
	if conn.Engine != nil || getMaxQueueTime(described) < time.Second {
		return ""
	}
	// A task also stays queued while the cluster recovers, or while every worker is busy.
	if workers, err := conn.countWorkers(ctx); err == nil && workers == 0 {
		return noWorkerMessage
	}
	return ""
}

// getTaskFailure returns why the run's latest workflow task failed, as when its worker lacks a key or
// cannot replay it. It returns "" for a task that only timed out.
func (conn *serverConnection) getTaskFailure(ctx context.Context, described *executionDescription) string {
	var failure *failurepb.Failure
	execution := described.GetWorkflowExecutionInfo().GetExecution()
	for event, err := range conn.IterateEvents(ctx, execution.GetWorkflowId(), execution.GetRunId()) {
		if failed := event.GetWorkflowTaskFailedEventAttributes(); failed != nil {
			failure = failed.GetFailure()
		} else if err != nil || event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			failure = nil
		}
	}
	if failure == nil {
		return ""
	}
	encodedAttributes := failure.GetEncodedAttributes()
	if encodedAttributes != nil && conn.Converter.FromPayload(encodedAttributes, new(any)) != nil {
		return "the worker's encryption key is not configured on this client; compare " + codec.KeyVariable +
			" and codecKeyFile on both sides"
	}
	return conn.Codec.NewFailureConverter().FailureToError(failure).Error()
}

// getMaxQueueTime returns the longest time that any of the run's pending tasks has waited for a worker.
func getMaxQueueTime(described *executionDescription) (maxQueueTime time.Duration) {
	if task := described.GetPendingWorkflowTask(); task.GetState() == enumspb.PENDING_WORKFLOW_TASK_STATE_SCHEDULED {
		maxQueueTime = time.Since(task.GetScheduledTime().AsTime())
	}
	for _, pending := range described.GetPendingActivities() {
		if pending.GetState() == enumspb.PENDING_ACTIVITY_STATE_SCHEDULED && pending.GetScheduledTime() != nil {
			maxQueueTime = max(maxQueueTime, time.Since(pending.GetScheduledTime().AsTime()))
		}
	}
	return maxQueueTime
}

// countWorkers returns the number of polling workers.
func (conn *serverConnection) countWorkers(ctx context.Context) (int, error) {
	identities, err := connection.ListWorkers(ctx, conn.Client)
	return len(identities), err
}

func newStalledEnvelope(summary run.Summary, reason string) run.Envelope {
	envelope := newEnvelopeFromSummary(summary)
	envelope.Status, envelope.WaitingFor = run.Waiting, &run.Wait{Need: run.NeedWorker, Reason: reason}
	return envelope
}
