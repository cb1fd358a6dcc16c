package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	failurepb "go.temporal.io/api/failure/v1"
	historypb "go.temporal.io/api/history/v1"
	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// GetSummaryWithUsage is DecodeSummary, with the usage of a terminated or timed-out execution read from its
// history, because its memo dates from its last pause. If the history cannot be read, the memo's usage stays.
func (r Reader) GetSummaryWithUsage(ctx context.Context, info *workflowpb.WorkflowExecutionInfo) run.Summary {
	summary := r.DecodeSummary(info)
	if status := info.GetStatus(); status != enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED &&
		status != enumspb.WORKFLOW_EXECUTION_STATUS_TIMED_OUT {
		return summary
	}
	if envelope, err := r.rebuildEnvelope(ctx, summary.RunID, info.GetExecution().GetRunId()); err == nil {
		summary.Usage, summary.UsageByModel = envelope.Usage, run.UsageByModel(envelope.Trace)
	}
	return summary
}

// rebuildEnvelope derives an envelope from the history of an execution that ended without returning one.
func (r Reader) rebuildEnvelope(ctx context.Context, id, execution string) (run.Envelope, error) {
	builder := envelopeBuilder{reader: r, callIndexes: map[int64]int{}, inputUsages: map[string]run.Usage{},
		envelope: run.Envelope{RunID: id, Status: run.Failed, Warnings: []string{}, Usage: run.NoUsage()}}
	for event, err := range r.IterateEvents(ctx, id, execution) {
		if err == nil {
			err = builder.addEvent(ctx, event)
		}
		if err != nil {
			return run.Envelope{}, fmt.Errorf("read the history of %s: %w", id, err)
		}
	}
	if err := builder.addPendingCalls(ctx, execution); err != nil {
		return run.Envelope{}, fmt.Errorf("read the pending calls of %s: %w", id, err)
	}
	for _, call := range builder.envelope.Trace {
		if !call.Earlier {
			builder.envelope.Usage = builder.envelope.Usage.Plus(call.Usage)
		}
	}
	return builder.envelope, nil
}

type envelopeBuilder struct {
	reader   Reader
	envelope run.Envelope
	// callIndexes maps the id of a model call's scheduled event to its index in the trace.
	callIndexes map[int64]int
	// inputUsages holds, by activity id, the estimated usage of sending a call's prompt once.
	inputUsages map[string]run.Usage
}

func (b *envelopeBuilder) addEvent(ctx context.Context, event *historypb.HistoryEvent) error {
	switch attributes := event.GetAttributes().(type) {
	case *historypb.HistoryEvent_WorkflowExecutionStartedEventAttributes:
		b.envelope.StartedAt = event.GetEventTime().AsTime()
		return b.addResumedExecution(ctx, attributes.WorkflowExecutionStartedEventAttributes.GetInput())
	case *historypb.HistoryEvent_ActivityTaskScheduledEventAttributes:
		return b.openCall(event)
	case *historypb.HistoryEvent_ActivityTaskCompletedEventAttributes:
		completed := attributes.ActivityTaskCompletedEventAttributes
		b.closeCall(completed.GetScheduledEventId(), run.Completed, completed.GetResult())
	case *historypb.HistoryEvent_ActivityTaskFailedEventAttributes:
		failed := attributes.ActivityTaskFailedEventAttributes
		b.closeCall(failed.GetScheduledEventId(), run.Failed, getFailureDetails(failed.GetFailure()))
	case *historypb.HistoryEvent_ActivityTaskTimedOutEventAttributes:
		timedOut := attributes.ActivityTaskTimedOutEventAttributes
		b.closeCall(timedOut.GetScheduledEventId(), run.Failed, getFailureDetails(timedOut.GetFailure()))
	case *historypb.HistoryEvent_ActivityTaskCanceledEventAttributes:
		canceled := attributes.ActivityTaskCanceledEventAttributes
		b.closeCall(canceled.GetScheduledEventId(), run.Cancelled, canceled.GetDetails())
	case *historypb.HistoryEvent_ChildWorkflowExecutionStartedEventAttributes:
		started := attributes.ChildWorkflowExecutionStartedEventAttributes
		if started.GetWorkflowType().GetName() == payload.WorkflowCalibrationBatch {
			return b.addCalibrationBatch(ctx, started.GetWorkflowExecution())
		}
		return b.addChild(ctx, started.GetWorkflowExecution())
	case *historypb.HistoryEvent_WorkflowExecutionTerminatedEventAttributes:
		terminated := attributes.WorkflowExecutionTerminatedEventAttributes
		b.envelope.Status, b.envelope.EndedAt = run.Cancelled, event.GetEventTime().AsTime()
		b.envelope.Error = fmt.Sprintf("the run was terminated in Temporal by %q, with the reason %q",
			cmp.Or(terminated.GetIdentity(), "an unnamed client"), cmp.Or(terminated.GetReason(), "none given"))
	case *historypb.HistoryEvent_WorkflowExecutionTimedOutEventAttributes:
		b.envelope.EndedAt = event.GetEventTime().AsTime()
		b.envelope.Error = "the run exceeded the workflow timeout that it was started with in Temporal"
	}
	return nil
}

// addResumedExecution carries over what the executions before a retry had spent.
func (b *envelopeBuilder) addResumedExecution(ctx context.Context, input *commonpb.Payloads) error {
	var request struct{ Resumes string }
	// Input that was typed in Temporal's CLI may have any shape, and then resumes nothing.
	if _ = b.reader.Converter.FromPayloads(input, &request); request.Resumes == "" {
		return nil
	}
	earlier, err := b.reader.AwaitOutcome(ctx, b.envelope.RunID, request.Resumes)
	if IsNotFound(err) {
		return nil
	}
	b.envelope.Usage, b.envelope.Trace, b.envelope.Audit = earlier.Usage, earlier.Trace, earlier.Audit
	b.envelope.StartedAt = cmp.Or(earlier.StartedAt, b.envelope.StartedAt)
	for i := range b.envelope.Trace {
		b.envelope.Trace[i].Earlier = true
	}
	return err
}

func (b *envelopeBuilder) openCall(event *historypb.HistoryEvent) error {
	scheduled := event.GetActivityTaskScheduledEventAttributes()
	if scheduled.GetActivityType().GetName() != payload.ActivityCallModel {
		return nil
	}
	var input struct {
		Key            string
		Model          llm.Model
		Shared, Prompt []struct {
			Text  string
			Bytes int
		}
	}
	err := b.reader.Converter.FromPayloads(scheduled.GetInput(), &input)
	const bytesPerToken = 4
	inputBytes := 0
	for _, part := range slices.Concat(input.Shared, input.Prompt) {
		inputBytes += len(part.Text) + part.Bytes
	}
	inputUsage := llm.Usage{InputTokens: inputBytes / bytesPerToken, Estimated: true}
	b.inputUsages[scheduled.GetActivityId()] = input.Model.CalculateUsage(inputUsage)
	b.callIndexes[event.GetEventId()] = len(b.envelope.Trace)
	b.envelope.Trace = append(b.envelope.Trace, run.Call{ID: scheduled.GetActivityId(), Who: input.Key,
		Model: input.Model.String(), Local: input.Model.Local, Status: run.Cancelled, Usage: run.NoUsage()})
	return err
}

func (b *envelopeBuilder) closeCall(scheduledEventID int64, status run.Status, details *commonpb.Payloads) {
	if index, isModelCall := b.callIndexes[scheduledEventID]; isModelCall {
		b.envelope.Trace[index].Status, b.envelope.Trace[index].Usage = status, b.decodeUsage(details)
	}
}

// decodeUsage reads the usage in a model call's result, heartbeat or failure details.
func (b *envelopeBuilder) decodeUsage(details *commonpb.Payloads) run.Usage {
	var decoded struct{ Usage run.Usage }
	err := b.reader.Converter.FromPayloads(details, &decoded)
	return decoded.Usage.Plus(run.Usage{Estimated: err != nil || details == nil})
}

func getFailureDetails(failure *failurepb.Failure) *commonpb.Payloads {
	return cmp.Or(failure.GetApplicationFailureInfo().GetDetails(),
		failure.GetTimeoutFailureInfo().GetLastHeartbeatDetails())
}

// addChild counts a child's calls. Temporal terminates the open children of a terminated parent.
func (b *envelopeBuilder) addChild(ctx context.Context, execution *commonpb.WorkflowExecution) error {
	child, err := b.reader.rebuildEnvelope(ctx, execution.GetWorkflowId(), execution.GetRunId())
	if IsNotFound(err) {
		return nil
	}
	for _, call := range child.Trace {
		if !call.Earlier {
			call.ID = child.RunID + "/" + call.ID
			b.envelope.Trace = append(b.envelope.Trace, call)
		}
	}
	return err
}

// addCalibrationBatch is addChild for a calibration, which may have 200,000 calls. It keeps one entry for each
// model, and reads only the result of a batch that has one.
func (b *envelopeBuilder) addCalibrationBatch(ctx context.Context, execution *commonpb.WorkflowExecution) error {
	batch, err := b.reader.AwaitOutcome(ctx, execution.GetWorkflowId(), execution.GetRunId())
	if IsNotFound(err) {
		return nil
	}
	calls := slices.DeleteFunc(batch.Trace, func(call run.Call) bool { return call.Earlier })
	b.envelope.Trace = payload.MergeCalls(append(b.envelope.Trace, calls...))
	return err
}

// addPendingCalls counts the calls that were in flight: earlier attempts from their heartbeats, and the
// last attempt by an estimate of its input.
func (b *envelopeBuilder) addPendingCalls(ctx context.Context, execution string) error {
	//nolint:staticcheck // Its replacement omits pending activities.
	description, err := b.reader.Client.DescribeWorkflowExecution(ctx, b.envelope.RunID, execution)
	for _, pending := range description.GetPendingActivities() {
		index := slices.IndexFunc(b.envelope.Trace, func(call run.Call) bool {
			return !call.Earlier && call.ID == pending.GetActivityId()
		})
		if index < 0 {
			continue
		}
		usage := b.decodeUsage(pending.GetHeartbeatDetails())
		if pending.GetState() != enumspb.PENDING_ACTIVITY_STATE_SCHEDULED {
			usage = usage.Plus(b.inputUsages[pending.GetActivityId()])
		}
		b.envelope.Trace[index].Usage = usage
	}
	return err
}
