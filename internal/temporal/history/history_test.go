package history

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"google.golang.org/grpc"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// fakeClient serves histories, keyed by execution, and records deletions.
type fakeClient struct {
	client.Client
	histories         map[string][]*historypb.HistoryEvent
	deletedExecutions []string
}

type fakeService struct {
	workflowservice.WorkflowServiceClient
	client *fakeClient
}

type fakeIterator struct {
	events    []*historypb.HistoryEvent
	isMissing bool
}

func (i *fakeIterator) HasNext() bool { return i.isMissing || len(i.events) > 0 }

func (i *fakeIterator) Next() (event *historypb.HistoryEvent, err error) {
	if i.isMissing {
		return nil, serviceerror.NewNotFound("no execution")
	}
	event, i.events = i.events[0], i.events[1:]
	return event, nil
}

func (c *fakeClient) GetWorkflowHistory(
	_ context.Context, _, execution string, _ bool, _ enumspb.HistoryEventFilterType,
) client.HistoryEventIterator {
	return &fakeIterator{c.histories[execution], c.histories[execution] == nil}
}

func (*fakeClient) DescribeWorkflowExecution(
	context.Context, string, string,
) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	return nil, nil
}

func (c *fakeClient) WorkflowService() workflowservice.WorkflowServiceClient {
	return fakeService{client: c}
}

func (s fakeService) DeleteWorkflowExecution(
	_ context.Context, request *workflowservice.DeleteWorkflowExecutionRequest, _ ...grpc.CallOption,
) (*workflowservice.DeleteWorkflowExecutionResponse, error) {
	s.client.deletedExecutions = append(s.client.deletedExecutions, request.GetWorkflowExecution().GetRunId())
	return nil, nil
}

func (s fakeService) GetWorkflowExecutionHistory(
	_ context.Context, request *workflowservice.GetWorkflowExecutionHistoryRequest, _ ...grpc.CallOption,
) (*workflowservice.GetWorkflowExecutionHistoryResponse, error) {
	events := s.client.histories[request.GetExecution().GetRunId()]
	return &workflowservice.GetWorkflowExecutionHistoryResponse{History: &historypb.History{Events: events}}, nil
}

func newTestReader(histories map[string][]*historypb.HistoryEvent) Reader {
	return Reader{Client: &fakeClient{histories: histories}, Converter: converter.GetDefaultDataConverter()}
}

func encodePayloads(t *testing.T, value any) *commonpb.Payloads {
	t.Helper()
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(value)
	require.NoError(t, err)
	return payloads
}

func newStartedEvent(t *testing.T, input any) *historypb.HistoryEvent {
	return &historypb.HistoryEvent{Attributes: &historypb.HistoryEvent_WorkflowExecutionStartedEventAttributes{
		WorkflowExecutionStartedEventAttributes: &historypb.WorkflowExecutionStartedEventAttributes{
			Input: encodePayloads(t, input)}}}
}

func newChildEvent(execution string) *historypb.HistoryEvent {
	return &historypb.HistoryEvent{Attributes: &historypb.HistoryEvent_ChildWorkflowExecutionStartedEventAttributes{
		ChildWorkflowExecutionStartedEventAttributes: &historypb.ChildWorkflowExecutionStartedEventAttributes{
			WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: "child", RunId: execution}}}}
}

// newCallEvents returns the history of an execution that completed one model call.
func newCallEvents(t *testing.T, costUSD float64) []*historypb.HistoryEvent {
	reply := map[string]any{"usage": run.Usage{Calls: 1, KnownCostUSD: costUSD}}
	return []*historypb.HistoryEvent{
		newStartedEvent(t, run.Common{}),
		{EventId: 2, Attributes: &historypb.HistoryEvent_ActivityTaskScheduledEventAttributes{
			ActivityTaskScheduledEventAttributes: &historypb.ActivityTaskScheduledEventAttributes{ActivityId: "call",
				ActivityType: &commonpb.ActivityType{Name: payload.ActivityCallModel}}}},
		{Attributes: &historypb.HistoryEvent_ActivityTaskCompletedEventAttributes{
			ActivityTaskCompletedEventAttributes: &historypb.ActivityTaskCompletedEventAttributes{ScheduledEventId: 2,
				Result: encodePayloads(t, reply)}}},
	}
}

func TestEraseExecutionsOrder(t *testing.T) {
	reader := newTestReader(map[string][]*historypb.HistoryEvent{
		"retry": {newStartedEvent(t, run.Common{Resumes: "first"}), newChildEvent("already deleted")},
		"first": {newStartedEvent(t, run.Common{Resumes: "expired"}), newChildEvent("child")},
		"child": {newStartedEvent(t, "input of another shape")},
	})

	require.NoError(t, reader.EraseExecutions(t.Context(), "id", "retry"))

	assert.Equal(t, []string{"child", "first", "retry"}, reader.Client.(*fakeClient).deletedExecutions)
}

func TestRebuildTerminatedEnvelope(t *testing.T) {
	terminated := &historypb.HistoryEvent{Attributes: &historypb.HistoryEvent_WorkflowExecutionTerminatedEventAttributes{
		WorkflowExecutionTerminatedEventAttributes: &historypb.WorkflowExecutionTerminatedEventAttributes{
			Reason: "too slow"}}}
	reader := newTestReader(map[string][]*historypb.HistoryEvent{
		"parent": append(newCallEvents(t, 1), newChildEvent("child"), terminated), "child": newCallEvents(t, 2),
	})

	envelope, err := reader.rebuildEnvelope(t.Context(), "id", "parent")

	require.NoError(t, err)
	assert.Equal(t, run.Cancelled, envelope.Status)
	assert.Contains(t, envelope.Error, "too slow")
	assert.Equal(t, "$3.00", envelope.Usage.Cost())
	require.Len(t, envelope.Trace, 2)
	assert.Equal(t, "child/call", envelope.Trace[1].ID)
}

func TestDecodeSummaryStatus(t *testing.T) {
	for name, test := range map[string]struct {
		status   enumspb.WorkflowExecutionStatus
		memo     any
		expected run.Status
	}{
		"waiting": {enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING, run.Summary{Status: run.Waiting}, run.Waiting},
		"rejected": {enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED, run.Summary{Status: run.Rejected},
			run.Rejected},
		"terminated": {enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED, run.Summary{Status: run.Waiting},
			run.Cancelled},
		"timed out":        {enumspb.WORKFLOW_EXECUTION_STATUS_TIMED_OUT, run.Summary{Status: run.Running}, run.Failed},
		"undecodable memo": {enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED, []byte("ciphertext"), run.Completed},
	} {
		t.Run(name, func(t *testing.T) {
			memo := map[string]*commonpb.Payload{run.MemoSummary: encodePayloads(t, test.memo).GetPayloads()[0]}
			summary := newTestReader(nil).DecodeSummary(&workflowpb.WorkflowExecutionInfo{
				Status: test.status, Type: &commonpb.WorkflowType{Name: "SpecReview"},
				Memo: &commonpb.Memo{Fields: memo}})
			assert.Equal(t, test.expected, summary.Status)
			assert.Equal(t, run.SpecReview, summary.Kind)
			assert.Equal(t, name == "undecodable memo", summary.Title == EncryptedTitle)
		})
	}
}

func TestExtractEnvelope(t *testing.T) {
	stored := run.Envelope{RunID: "id", Status: run.Failed, Error: "no quorum"}
	assert.Equal(t, stored, ExtractEnvelope("id", temporal.NewApplicationError("failed", "type", stored)))
	assert.Equal(t, run.Cancelled, ExtractEnvelope("id", temporal.NewCanceledError()).Status)
	assert.Contains(t, ExtractEnvelope("id", errors.New("panic")).Error, "without a result: panic")
}

func TestReadRequestWords(t *testing.T) {
	material := run.Material{Context: "Café [draft] pays with 4111 1111 1111 1111."}
	deliberation := &run.Deliberation{Question: "Why?", Material: material}
	governed := &run.Govern{UserRequest: "Why?", Material: material}
	reader := newTestReader(map[string][]*historypb.HistoryEvent{
		"deliberation": {newStartedEvent(t, deliberation)}, "governed": {newStartedEvent(t, governed)},
	})
	const words = ". [draft] cafe pays why? with"
	for name, test := range map[string]struct {
		execution string
		summary   run.Summary
		origin    Origin
		expected  string
	}{
		"from the memo":    {"unread", run.Summary{Kind: run.Council}, NewOrigin(deliberation), words},
		"from the history": {"deliberation", run.Summary{Kind: run.Council}, Origin{}, words},
		"governed":         {"governed", run.Summary{Kind: run.Governance, Title: "Why?"}, NewOrigin(governed), words},
		"governed with a redacted title": {
			"governed", run.Summary{Kind: run.Governance, Title: "[name]?"}, NewOrigin(governed), ""},
	} {
		t.Run(name, func(t *testing.T) {
			actual, err := reader.ReadRequestWords(t.Context(), test.execution, test.summary, test.origin)
			require.NoError(t, err)
			assert.Equal(t, test.expected, actual)
		})
	}
}
