package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/conclave/conclave/internal/datadir"
)

const (
	defaultIdleTimeout = 30 * time.Minute
	watchInterval      = 2 * time.Second
)

// getIdleTimeout is zero for an engine that never stops by itself.
func (o Options) getIdleTimeout() (time.Duration, error) {
	setting := os.Getenv("CONCLAVE_IDLE_TIMEOUT")
	switch {
	case !o.Background:
		return 0, nil
	case setting == "":
		return defaultIdleTimeout, nil
	}
	timeout, err := time.ParseDuration(setting)
	if err != nil || timeout < 0 {
		return 0, fmt.Errorf("CONCLAVE_IDLE_TIMEOUT is %q; expected a duration such as 30m, "+
			"or 0 to disable the timeout", setting)
	}
	return timeout, nil
}

// activityTracker tracks when a client, a browser or a run last used the engine.
type activityTracker struct{ lastActiveTime atomic.Pointer[time.Time] }

func (u *activityTracker) recordActivity() { u.lastActiveTime.Store(new(time.Now())) }
func (u *activityTracker) getIdleDuration() time.Duration {
	return time.Since(*u.lastActiveTime.Load())
}

// waitForShutdown returns when the engine should stop.
func (e *engine) waitForShutdown(engineLock *flock.Flock, idleTimeout time.Duration) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-e.serveCtx.Done():
			return
		case <-ticker.C:
		}
		if isLockLost(engineLock) {
			e.stop(errStopped)
			return
		}
		if e.Home.ReadEngineRecord().PID != e.record.PID {
			// Clients could otherwise neither reach this engine nor start another.
			_ = e.Home.WriteEngineRecord(&e.record)
		}
		if idleTimeout == 0 {
			continue
		}
		if e.hasOpenRuns(e.serveCtx) {
			e.idleTracker.recordActivity()
		} else if e.idleTracker.getIdleDuration() > idleTimeout {
			e.stop(errStopped)
		}
	}
}

// isLockLost reports whether the lock file was deleted or replaced, so that it no longer excludes a second engine.
func isLockLost(engineLock *flock.Flock) bool {
	fileAtPath, err := os.Stat(engineLock.Path())
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	lockedFile, err := engineLock.Stat()
	return err == nil && !os.SameFile(lockedFile, fileAtPath)
}

// hasOpenRuns reports whether a run is open. It returns true if the query fails.
func (e *engine) hasOpenRuns(ctx context.Context) bool {
	open, err := e.hasMatchingWorkflow(ctx, "ExecutionStatus = 'Running'")
	return open || err != nil
}

// hasMatchingWorkflow reports whether any workflow matches a query.
func (e *engine) hasMatchingWorkflow(ctx context.Context, query string) (bool, error) {
	list, err := e.temporal.Client.ListWorkflow(ctx,
		&workflowservice.ListWorkflowExecutionsRequest{Namespace: datadir.Namespace, Query: query, PageSize: 1})
	return len(list.GetExecutions()) > 0, err
}
