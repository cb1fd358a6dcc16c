package activities

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/activities/internal/modelcall"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/temporal/payload"
)

// CallModel makes one attempt at a call. Its errors carry the payload.Progress of all attempts.
func (a *Activities) CallModel(ctx context.Context, call payload.Call) (payload.Reply, error) {
	return a.models.Call(ctx, call)
}

// RecordSimulatedReply masks and stores a reply that the caller of a simulated run supplied.
func (a *Activities) RecordSimulatedReply(_ context.Context, reply payload.Reply) (payload.Reply, error) {
	masked, _ := secrets.Mask(reply.Text.Body)
	reply.Text, reply.Version = a.texts.Put(masked), payload.ReplyVersion
	return reply, nil
}

// GetCallProgress returns the Progress of the run's pending activity callID, or the zero value if it has ended.
func (a *Activities) GetCallProgress(ctx context.Context, callID string) (progress payload.Progress, err error) {
	description, err := a.history.DescribeRun(ctx, activity.GetInfo(ctx).WorkflowExecution.ID)
	for _, pending := range description.GetPendingActivities() {
		if pending.GetActivityId() == callID {
			err = a.history.Converter.FromPayloads(pending.GetHeartbeatDetails(), &progress)
		}
	}
	progress.Draft = ""
	return progress, err
}

// GetCollectors returns this process's counters of model calls.
func GetCollectors() []prometheus.Collector { return modelcall.GetCollectors() }
