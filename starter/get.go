package starter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

const queryTimeout = 20 * time.Second

type executionDescription = workflowservice.DescribeWorkflowExecutionResponse

// Get returns the current state of a run. Calls in flight include their partial output.
func (c *Client) Get(ctx context.Context, id string) (envelope run.Envelope, err error) {
	err = c.runWithRunConnection(ctx, id, func(ctx context.Context, conn *serverConnection) (err error) {
		envelope, err = conn.getEnvelope(ctx, id)
		if err == nil && envelope.WaitingFor != nil && envelope.WaitingFor.Need == run.NeedSettings {
			// The run resumes if these settings match its own. An error here leaves it waiting.
			_, _ = c.resendSettings(ctx, conn, id, false)
		}
		if err == nil {
			err = c.addLateAnswers(conn, &envelope)
		}
		return err
	})
	return envelope, err
}

func (conn *serverConnection) getEnvelope(ctx context.Context, id string) (run.Envelope, error) {
	description, err := conn.DescribeRun(ctx, id)
	if err != nil {
		return run.Envelope{}, err
	}
	return conn.readEnvelope(ctx, description)
}

func (conn *serverConnection) readEnvelope(ctx context.Context, described *executionDescription) (run.Envelope, error) {
	envelope, err := conn.readState(ctx, described)
	if err == nil {
		conn.setDates(ctx, &envelope, described.GetWorkflowExecutionInfo())
	}
	return envelope, err
}

func (conn *serverConnection) readState(ctx context.Context, described *executionDescription) (run.Envelope, error) {
	summary := conn.DecodeSummary(described.GetWorkflowExecutionInfo())
	execution := described.GetWorkflowExecutionInfo().GetExecution().GetRunId()
	if summary.Kind == "" {
		return run.Envelope{}, run.UnknownRun(summary.RunID)
	}
	if !summary.Status.Open() {
		return conn.awaitOutcome(ctx, summary, execution)
	}
	if reason := conn.diagnoseStalledRun(ctx, described); reason != "" {
		return newStalledEnvelope(summary, reason), nil
	}
	queryCtx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var envelope run.Envelope
	value, err := conn.Client.QueryWorkflow(queryCtx, summary.RunID, execution, run.QueryState)
	if err == nil {
		err = value.Get(&envelope)
	}
	// Only a worker can answer a query, and a waiting run has no pending task that would reveal a missing worker.
	if err != nil && conn.Engine == nil && ctx.Err() == nil {
		_, hasNoPoller := errors.AsType[*serviceerror.FailedPrecondition](err)
		if workers, countErr := conn.countWorkers(ctx); hasNoPoller || countErr == nil && workers == 0 {
			return newStalledEnvelope(summary, noWorkerMessage), nil
		}
	}
	if err != nil {
		return envelope, fmt.Errorf("read run %s: %w", summary.RunID, err)
	}
	conn.addProgress(&envelope, described)
	return envelope, nil
}

// awaitOutcome waits for an execution to close.
func (conn *serverConnection) awaitOutcome(
	ctx context.Context, summary run.Summary, execution string,
) (run.Envelope, error) {
	envelope, err := conn.AwaitOutcome(ctx, summary.RunID, execution)
	if err != nil {
		return envelope, err
	}
	if envelope.Kind == "" {
		envelope.Kind, envelope.Title = summary.Kind, summary.Title
	}
	envelope.StartedAt = getEarliestTime(envelope.StartedAt, summary.Started)
	if !envelope.EndedAt.IsZero() {
		return envelope, nil
	}
	description, err := conn.DescribeRun(ctx, summary.RunID)
	if err == nil {
		conn.setDates(ctx, &envelope, description.GetWorkflowExecutionInfo())
	}
	return envelope, err
}

// addProgress merges the heartbeat details of the calls in flight into envelope.
func (conn *serverConnection) addProgress(envelope *run.Envelope, described *executionDescription) {
	for _, pending := range described.GetPendingActivities() {
		for i := range envelope.Trace {
			call := &envelope.Trace[i]
			if call.ID != pending.GetActivityId() || call.Status != run.Running {
				continue
			}
			call.Attempt = int(pending.GetAttempt())
			if failure := pending.GetLastFailure(); failure != nil {
				call.Error = history.GetErrorMessage(conn.Codec.NewFailureConverter().FailureToError(failure))
			}
			var progress payload.Progress
			if conn.Converter.FromPayloads(pending.GetHeartbeatDetails(), &progress) == nil {
				call.Draft, call.Usage = progress.Draft, call.Usage.Plus(progress.Usage)
				envelope.Usage = envelope.Usage.Plus(progress.Usage)
			}
		}
	}
}
