// Package worker registers Conclave's workflows and activities, and runs them.
package worker

import (
	"context"
	"time"

	sdk "go.temporal.io/sdk/worker"

	"github.com/conclave/conclave/activities"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/temporal/connection"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows"
)

const (
	// DrainTimeout is how long calls in flight may take to finish when a worker stops.
	DrainTimeout = 50 * time.Second
	// workflowCacheSize bounds the open runs held in memory; others are replayed when needed.
	workflowCacheSize = 512
)

// Options describes one worker.
type Options struct {
	Temporal      history.Reader
	Home          datadir.Home
	SettingsStore *config.SettingsStore
	// SharesFiles is true if the worker can access its callers' file system.
	SharesFiles bool
	// IsSoleWorker is true when no other worker serves the namespace, as in the local engine.
	IsSoleWorker bool
	// OnFatal is called if the worker stops because of a fatal error.
	OnFatal func(error)
}

// RegisterWorkflows registers every workflow, with a worker or a replayer.
func RegisterWorkflows(registry interface{ RegisterWorkflow(any) }) {
	for _, workflow := range []any{
		workflows.Council,
		workflows.Debate,
		workflows.Brainstorm,
		workflows.Evaluate,
		workflows.SpecReview,
		workflows.CodeReview,
		workflows.Vote,
		workflows.Calibration,
		workflows.CalibrationBatch,
		workflows.Governance,
		workflows.Check,
		workflows.Sequence,
		workflows.ToolApproval,
	} {
		registry.RegisterWorkflow(workflow)
	}
}

// Start runs a worker until stop is called. stop lets the calls in flight finish.
func Start(options Options) (stop func(), err error) {
	// By default the SDK hashes the whole binary, which takes 200 ms.
	//nolint:staticcheck // BuildID, its replacement, does not skip the hashing.
	sdk.SetBinaryChecksum(datadir.Version())
	sdk.SetStickyWorkflowCacheSize(workflowCacheSize)
	identity := connection.NewWorkerIdentity(options.SettingsStore.CodecKeyID)
	worker := sdk.New(options.Temporal.Client, run.TaskQueue, sdk.Options{
		Identity:                           identity,
		MaxConcurrentActivityExecutionSize: 4000,
		MaxConcurrentActivityTaskPollers:   8,
		MaxConcurrentWorkflowTaskPollers:   8,
		// Eager dispatch returns a whole stage's activities in the workflow task response, bypassing the task queue.
		MaxEagerActivityReservationsPerWorkflowTask: new(32),
		MaxHeartbeatThrottleInterval:                500 * time.Millisecond,
		StickyScheduleToStartTimeout:                2 * time.Second,
		DeadlockDetectionTimeout:                    30 * time.Second, // A process can pause for seconds under load.
		WorkerStopTimeout:                           DrainTimeout,
		OnFatalError:                                options.OnFatal,
	})
	RegisterWorkflows(worker)
	core := activities.New(options.Temporal, options.SettingsStore, options.Home, options.SharesFiles)
	closePipelines := registerPipelines(worker, core, options)
	if err := worker.Start(); err != nil {
		return nil, err
	}
	recoveryCtx, stopRecovery := context.WithCancel(context.Background())
	if options.IsSoleWorker {
		go retryOrphanedActivities(recoveryCtx, options.Temporal, identity)
	}
	return func() {
		stopRecovery()
		worker.Stop()
		closePipelines()
	}, nil
}
