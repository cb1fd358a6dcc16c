package deliberation

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

const snapshotTimeout = 10 * time.Minute

// captureSnapshot returns nil if the seats of deliberation have no tools.
func captureSnapshot(ctx workflow.Context, r *execution.Run,
	deliberation *run.Deliberation) (ref *snapshot.Ref, err error) {
	if !deliberation.Repo || deliberation.Simulate {
		return nil, nil
	}
	request := payload.SnapshotRequest{ProjectPath: r.Options.ProjectPath, OwnerID: r.Status.Envelope.RunID,
		IsRetry: r.Options.Resumes != ""}
	if parent := workflow.GetInfo(ctx).ParentWorkflowExecution; parent != nil {
		request.OwnerID = parent.ID
	}
	activityCtx := execution.WithShortActivityOptions(ctx, "Take a snapshot of the project")
	activityCtx = workflow.WithStartToCloseTimeout(activityCtx, snapshotTimeout)
	activityCtx = workflow.WithHeartbeatTimeout(activityCtx, execution.HeartbeatTimeout)
	err = r.Settings.WithID(ctx, func(settingsID string) error {
		request.SettingsID = settingsID
		return workflow.ExecuteActivity(activityCtx, payload.ActivityCaptureSnapshot, request).Get(ctx, &ref)
	})
	return ref, err
}

// AddTools gives each request the repository tools, and asks it for citations, if the run has a snapshot.
func (d *Deliberation) AddTools(requests []execution.ModelRequest) {
	for i := range requests {
		requests[i].Snapshot, requests[i].HasCitations = d.snapshot, d.snapshot != nil
	}
}

// listCitationParts returns the part that reports the checked citations of a response, if it has any.
func listCitationParts(response execution.StageResponse, name string) []payload.Part {
	if response.Citations == nil {
		return nil
	}
	return []payload.Part{response.Citations.Report.ToPart("citations", name)}
}
