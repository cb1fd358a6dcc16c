// Package history reads what Temporal has stored about a run. It never queries
// a closed run, because a query would replay old history on new code.
package history

import (
	"context"
	"errors"
	"fmt"
	"iter"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/conclave/conclave/run"
)

// Reader reads the histories of one namespace. In its methods, an empty
// execution means the run's latest.
type Reader struct {
	Client    client.Client
	Converter converter.DataConverter
	Namespace string
}

// IterateEvents yields an execution's events in order, and stops after an error.
func (r Reader) IterateEvents(ctx context.Context, id, execution string) iter.Seq2[*historypb.HistoryEvent, error] {
	return func(yield func(*historypb.HistoryEvent, error) bool) {
		events := r.Client.GetWorkflowHistory(ctx, id, execution, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			event, err := events.Next()
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}

// DecodeInput decodes the request that an execution began with.
func (r Reader) DecodeInput(ctx context.Context, id, execution string, request any) error {
	for event, err := range r.IterateEvents(ctx, id, execution) {
		if err != nil {
			return err
		}
		return r.Converter.FromPayloads(event.GetWorkflowExecutionStartedEventAttributes().GetInput(), request)
	}
	return fmt.Errorf("run %s has no history", id)
}

// IterateExecutions yields an execution, then each earlier one that it resumed and that Temporal still has.
func (r Reader) IterateExecutions(ctx context.Context, id, latest string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for execution := latest; execution != ""; {
			var request struct{ Resumes string }
			err := r.DecodeInput(ctx, id, execution, &request)
			if IsNotFound(err) {
				return
			}
			// Input from Temporal's CLI may have any shape, and then resumes nothing.
			if errors.Is(err, converter.ErrUnableToDecode) {
				err = nil
			}
			if !yield(execution, err) || err != nil {
				return
			}
			execution = request.Resumes
		}
	}
}

// ActivityResult is what an activity returned.
type ActivityResult struct {
	Activity string
	Payloads *commonpb.Payloads
}

// ListActivityResults lists what an execution's activities returned, in order.
func (r Reader) ListActivityResults(ctx context.Context, id, execution string) ([]ActivityResult, error) {
	activities := map[int64]string{}
	var results []ActivityResult
	for event, err := range r.IterateEvents(ctx, id, execution) {
		if err != nil {
			return nil, fmt.Errorf("read the history of %s: %w", id, err)
		}
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			activities[event.GetEventId()] = scheduled.GetActivityType().GetName()
		}
		if completed := event.GetActivityTaskCompletedEventAttributes(); completed.GetResult() != nil {
			results = append(results,
				ActivityResult{activities[completed.GetScheduledEventId()], completed.GetResult()})
		}
	}
	return results, nil
}

// AwaitOutcome waits for an execution to close, and returns its final envelope. A terminated or timed-out
// execution has none, so its usage, trace and cause are rebuilt from its history.
func (r Reader) AwaitOutcome(ctx context.Context, id, execution string) (run.Envelope, error) {
	var envelope run.Envelope
	err := r.Client.GetWorkflow(ctx, id, execution).Get(ctx, &envelope)
	executionErr, closed := errors.AsType[*temporal.WorkflowExecutionError](err)
	if !closed {
		return envelope, err
	}
	//nolint:errorlint // Only the execution's own close counts, not a cause below it.
	switch executionErr.Unwrap().(type) {
	case *temporal.TerminatedError, *temporal.TimeoutError:
		return r.rebuildEnvelope(ctx, id, execution)
	}
	// Details that cannot be decoded because of a missing key are an error, unlike absent details.
	if failed, ok := errors.AsType[*temporal.ApplicationError](executionErr); ok && failed.HasDetails() {
		if err := failed.Details(new(any)); err != nil {
			return envelope, err
		}
	}
	return ExtractEnvelope(id, executionErr.Unwrap()), nil
}

// ExtractEnvelope extracts the envelope from the error of a failed or cancelled run.
func ExtractEnvelope(id string, err error) run.Envelope {
	envelope := run.Envelope{RunID: id, Status: run.Failed, Warnings: []string{}, Usage: run.Usage{Estimated: true}}
	var decoded run.Envelope
	if DecodeErrorDetails(err, &decoded) && decoded.Status != "" {
		return decoded
	}
	envelope.Error = "the run ended without a result: " + err.Error()
	if temporal.IsCanceledError(err) || temporal.IsTerminatedError(err) {
		envelope.Status = run.Cancelled
	}
	return envelope
}

// DecodeErrorDetails decodes the details of a failed, cancelled or timed-out activity or workflow into target.
func DecodeErrorDetails(err error, target any) bool {
	if timeout, ok := errors.AsType[*temporal.TimeoutError](err); ok {
		return timeout.LastHeartbeatDetails(target) == nil
	}
	if canceled, ok := errors.AsType[*temporal.CanceledError](err); ok {
		return canceled.Details(target) == nil
	}
	failed, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && failed.Details(target) == nil
}

// GetErrorMessage is an error's own text, without Temporal's wrapping.
func GetErrorMessage(err error) string {
	if failed, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failed.Message()
	}
	if activity, ok := errors.AsType[*temporal.ActivityError](err); ok {
		return activity.Unwrap().Error()
	}
	return err.Error()
}

// IsNotFound reports whether Temporal has no such execution, or no longer an open one.
func IsNotFound(err error) bool {
	_, isNotFound := errors.AsType[*serviceerror.NotFound](err)
	return isNotFound
}
