package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	sdk "go.temporal.io/sdk/worker"

	"github.com/conclave/conclave/activities"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/outputs"
	"github.com/conclave/conclave/run"
)

const (
	hookRunRetention = 7 * 24 * time.Hour
	// firstPruneDelay keeps pruning from competing with the command that started the engine.
	firstPruneDelay = 3 * time.Second
	pruneInterval   = time.Hour
)

func registerPipelines(worker sdk.Worker, core *activities.Activities, options Options) (stop func()) {
	tools, stopTools := activities.NewTools(core)
	RegisterActivities(worker, core, tools)
	ctx, stopPruning := context.WithCancel(context.Background())
	go func() {
		for delay := firstPruneDelay; ; delay = pruneInterval {
			select {
			case <-ctx.Done():
				return
			case <-time.After(delay):
			}
			if err := PruneExpiredData(ctx, options, time.Now()); err != nil && ctx.Err() == nil {
				slog.Warn("failed to prune expired hook runs and outputs; will retry", "error", err)
			}
		}
	}()
	return func() {
		stopPruning()
		stopTools()
	}
}

// PruneExpiredData deletes the hook runs that passed more than hookRunRetention before
// now, and the stored outputs of deleted runs.
func PruneExpiredData(ctx context.Context, options Options, now time.Time) error {
	if err := pruneHookRuns(ctx, options.Temporal, now.Add(-hookRunRetention)); err != nil {
		return err
	}
	store := outputs.Store{Home: options.Home}
	for _, id := range store.ListRunIDs() {
		_, err := options.Temporal.DescribeRun(ctx, id)
		if errors.Is(err, run.ErrUnknownRun) {
			err = store.Remove(id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func pruneHookRuns(ctx context.Context, temporal history.Reader, cutoff time.Time) error {
	query := fmt.Sprintf("WorkflowType = '%s' AND WorkflowId STARTS_WITH '%s' "+
		"AND ExecutionStatus = 'Completed' AND CloseTime < '%s'",
		run.Check.WorkflowType(), run.HookRunPrefix, cutoff.UTC().Format(time.RFC3339))
	for info, err := range temporal.IterateQuery(ctx, query) {
		if err != nil {
			return err
		}
		if temporal.DecodeSummary(info).Status != run.Completed {
			continue
		}
		id, execution := info.GetExecution().GetWorkflowId(), info.GetExecution().GetRunId()
		var request run.CheckRequest
		err = temporal.DecodeInput(ctx, id, execution, &request)
		if err == nil && request.Hook {
			err = temporal.EraseExecutions(ctx, id, execution)
		}
		if err != nil && !history.IsNotFound(err) {
			return err
		}
	}
	return nil
}
