package activities

import (
	"context"
	"slices"

	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// LoadRetryState collects the recorded replies of an execution and of those that it resumed.
func (a *Activities) LoadRetryState(ctx context.Context, execution string) (payload.RetryState, error) {
	id := activity.GetInfo(ctx).WorkflowExecution.ID
	previous, err := a.history.AwaitOutcome(ctx, id, execution)
	if err != nil {
		return payload.RetryState{}, err
	}
	state := payload.RetryState{PreviousEnvelope: previous}
	for execution, err := range a.history.IterateExecutions(ctx, id, execution) {
		if err != nil {
			return payload.RetryState{}, err
		}
		if err := a.loadExecutionReplies(ctx, id, execution, &state); err != nil {
			return payload.RetryState{}, err
		}
	}
	// The envelope undercounts usage if the execution was terminated, or ended before its own LoadRetryState.
	recorded := run.NoUsage()
	for _, reply := range state.Replies {
		recorded = recorded.Plus(reply.Usage)
	}
	if recorded.Calls > previous.Usage.Calls {
		state.PreviousEnvelope.Usage = recorded
	}
	if previous.Kind.IsStrategy() {
		state.PreviousEnvelope.Result = nil // The replies hold the same text.
	}
	return state, nil
}

// loadExecutionReplies prepends the replies of an older execution to state.
func (a *Activities) loadExecutionReplies(ctx context.Context, id, execution string, state *payload.RetryState) error {
	results, err := a.history.ListActivityResults(ctx, id, execution)
	if err != nil {
		return err
	}
	var replies []payload.Reply
	for _, result := range results {
		switch result.Activity {
		case payload.ActivityCallModel, payload.ActivityRecordSimulatedReply, payload.ActivityRecordDecision:
			replies = append(replies, payload.Reply{})
			err = a.history.Converter.FromPayloads(result.Payloads, &replies[len(replies)-1])
		case payload.ActivityPrepareGovernance:
			var pool routing.Pool
			err = a.history.Converter.FromPayloads(result.Payloads, &pool)
			state.HadLocalModel = state.HadLocalModel || len(pool.Local) > 0
		}
		if err != nil {
			return err
		}
	}
	state.Replies = slices.Concat(replies, state.Replies)
	return nil
}
