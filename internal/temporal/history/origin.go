package history

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
)

// MemoOrigin is the memo field that holds a run's Origin. Workflows never overwrite it.
const MemoOrigin = "conclaveOrigin"

// Origin is what the starter records about a run's first execution. Each retry copies it.
type Origin struct {
	// StartedAt is zero on the first execution, whose own start time applies.
	StartedAt time.Time `json:"startedAt,omitzero"`
	// Fingerprint digests the files of a check or a sequence whose id the caller chose.
	Fingerprint string `json:"fingerprint,omitempty"`
	// IsTitleComplete is set when the request has no searchable text besides the title.
	IsTitleComplete bool `json:"isTitleComplete,omitempty"`
	// SearchWords holds the redacted words of a short deliberation request, so that a search reads no history.
	SearchWords string `json:"searchWords,omitempty"`
}

// GetOrigin reports false for a run that an earlier release, a parent run or Temporal's CLI started.
func (r Reader) GetOrigin(info *workflowpb.WorkflowExecutionInfo) (origin Origin, exists bool) {
	memo := info.GetMemo().GetFields()[MemoOrigin]
	exists = memo != nil && r.Converter.FromPayload(memo, &origin) == nil
	return origin, exists
}

// FindStartTimes returns the earliest start among the executions of each run, for runs that have no Origin.
func (r Reader) FindStartTimes(ctx context.Context, ids ...string) (map[string]time.Time, error) {
	const batchSize = 100
	// Only Temporal's CLI can create an id that would need escaping in a query.
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return strings.ContainsAny(id, `'"\`) })
	startTimes := map[string]time.Time{}
	for batch := range slices.Chunk(ids, batchSize) {
		for info, err := range r.IterateQuery(ctx, "WorkflowId IN ('"+strings.Join(batch, "','")+"')") {
			if err != nil {
				return nil, fmt.Errorf("list earlier executions: %w", err)
			}
			id, startTime := info.GetExecution().GetWorkflowId(), info.GetStartTime().AsTime()
			if earliest, exists := startTimes[id]; !exists || startTime.Before(earliest) {
				startTimes[id] = startTime
			}
		}
	}
	return startTimes, nil
}

// ReadInput is DecodeInput, but fetches only the first history event.
func (r Reader) ReadInput(ctx context.Context, id, execution string, request any) error {
	service := r.Client.WorkflowService()
	response, err := service.GetWorkflowExecutionHistory(ctx, &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace: r.Namespace, Execution: &commonpb.WorkflowExecution{WorkflowId: id, RunId: execution},
		MaximumPageSize: 1,
	})
	if err != nil {
		return err
	}
	events := response.GetHistory().GetEvents()
	if len(events) == 0 {
		return r.DecodeInput(ctx, id, execution, request)
	}
	return r.Converter.FromPayloads(events[0].GetWorkflowExecutionStartedEventAttributes().GetInput(), request)
}
