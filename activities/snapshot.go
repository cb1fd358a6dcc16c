package activities

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/activities/internal/heartbeat"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// CaptureSnapshot stores a snapshot of the project's working tree.
func (a *Activities) CaptureSnapshot(ctx context.Context, request payload.SnapshotRequest) (snapshot.Ref, error) {
	settings, err := a.getSettings(request.SettingsID)
	if err != nil {
		return snapshot.Ref{}, err
	}
	defer heartbeat.Start(ctx, func() any { return nil })()
	ref, err := a.loadOrCaptureSnapshot(ctx, request, snapshot.Options{Keys: settings.ListSecrets(),
		Directory: cmp.Or(request.ProjectPath, settings.Project.Root), HomeDirectory: a.home.Dir})
	if err != nil {
		return ref, newActivityError(err, settings)
	}
	return ref, nil
}

func (a *Activities) loadOrCaptureSnapshot(ctx context.Context, request payload.SnapshotRequest,
	options snapshot.Options) (ref snapshot.Ref, err error) {
	if !a.sharesFiles || options.Directory == "" {
		return ref, run.Invalid("repo requires a projectPath, and a worker that can read it: " +
			"use the local engine, or set workersShareFiles")
	}
	store := a.getOutputStore()
	refKey := "snapshot-of-" + run.Digest(activity.GetInfo(ctx).WorkflowExecution.ID)[:32]
	if request.IsRetry {
		if err := store.GetKeyed(request.OwnerID, refKey, &ref); !errors.Is(err, fs.ErrNotExist) {
			return ref, err
		}
	}
	manifest, err := snapshot.Capture(ctx, options)
	if err != nil {
		return ref, err
	}
	if len(manifest.Files) == 0 {
		return ref, run.Invalid("%s has no files to read: it is empty, or git ignores it", options.Directory)
	}
	if ref, err = a.models.Snapshots.Save(request.OwnerID, manifest); err != nil {
		return ref, err
	}
	return ref, store.PutKeyed(request.OwnerID, refKey, ref)
}
