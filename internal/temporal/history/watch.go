package history

import (
	"context"

	enumspb "go.temporal.io/api/enums/v1"
)

// WatchTasks long-polls a run's latest execution, and sends on the channel after each workflow task, when the run's
// state may have changed. Notifications are coalesced, and stop without notice after an error.
func (r Reader) WatchTasks(ctx context.Context, id string) <-chan struct{} {
	changes := make(chan struct{}, 1)
	go func() {
		events := r.Client.GetWorkflowHistory(ctx, id, "", true, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			event, err := events.Next()
			if err != nil {
				return
			}
			if event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
				select {
				case changes <- struct{}{}:
				default:
				}
			}
		}
	}()
	return changes
}
