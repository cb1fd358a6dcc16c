// Package engine is the local background process: an embedded Temporal server on SQLite, Conclave's
// worker, and the web UI. Every port is on loopback and rejects callers that lack the home's token.
package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/runindex"
)

// Options configures an engine. Only Home is required.
type Options struct {
	Home datadir.Home
	// Background marks a process that was started on demand, and that exits when Run returns. It logs to
	// the home, and stops after the idle timeout.
	Background bool
	// Codec is also served at /codec, for the Temporal UI and CLI.
	Codec codec.Codec
	// StartWorker starts the worker. The function that it returns drains it.
	StartWorker func(history.Reader) (stop func(), err error)
	// ControlHandler serves datadir.Engine.Send. Paths under /engine/ are reserved.
	ControlHandler http.Handler
	// NewWebHandler creates the handler of Conclave's web UI. If it is nil, / redirects to the Temporal UI.
	NewWebHandler func(*datadir.Engine) http.Handler
	// OnReady is called once the engine accepts workflows.
	OnReady func(*datadir.Engine)
}

// errStopped is the cause of a stop that is not a failure.
var errStopped = errors.New("engine stop requested")

type engine struct {
	Options
	log         *slog.Logger
	database    *database
	record      datadir.Engine
	temporal    history.Reader
	runIndex    *runindex.Index
	idleTracker activityTracker
	eraseMutex  sync.Mutex

	// serveCtx is cancelled, by stop, when the engine starts to drain.
	serveCtx context.Context
	stop     context.CancelCauseFunc
}

// Run serves the home until ctx is cancelled, a client stops it or the idle timeout expires, and
// drains the worker before it returns. It changes the process's working directory and default logger,
// and Temporal keeps the database open until the process exits.
func Run(ctx context.Context, o Options) (err error) {
	idleTimeout, err := o.getIdleTimeout()
	if err != nil {
		return err
	}
	if o.Home.Dir, err = filepath.Abs(o.Home.Dir); err != nil {
		return err
	}
	if err := o.Home.Prepare(); err != nil {
		return err
	}
	engineLock, err := o.Home.AcquireEngineLock(ctx)
	if err != nil {
		return err
	}
	defer func() {
		// A background engine holds the lock until it exits, so that the release signals its exit to clients.
		if !o.Background {
			_ = engineLock.Close()
		}
	}()
	if err := os.Chdir(o.Home.Dir); err != nil {
		return err
	}

	e := &engine{Options: o, database: newDatabase(o.Home)}
	e.serveCtx, e.stop = context.WithCancelCause(ctx)
	defer e.stop(errStopped)
	if err := e.openLog(); err != nil {
		return err
	}
	tuneMemory()

	err = e.serve(func() { e.waitForShutdown(engineLock, idleTimeout) })
	if err = e.getExitError(ctx, err); err != nil && o.Background {
		e.log.Error("the engine failed", "error", err)
	}
	return err
}

// serve starts each component, calls wait, and stops the components in reverse order.
func (e *engine) serve(wait func()) error {
	if err := e.database.prepare(e.serveCtx); err != nil {
		return err
	}
	identity, err := newIdentity()
	if err != nil {
		return err
	}
	ports, server, err := e.startServer(identity)
	if err != nil {
		return err
	}
	defer ports.close()
	defer server.stop()

	if e.temporal, err = server.dial(e.serveCtx); err != nil {
		return fmt.Errorf("connect to the embedded Temporal server: %w", err)
	}
	defer e.temporal.Client.Close()
	readOnlyDB, err := datadir.OpenReadOnly(e.database.path) // It connects on first use.
	if err != nil {
		return err
	}
	defer readOnlyDB.Close()
	e.runIndex = runindex.New(e.temporal, &visibilitySource{db: readOnlyDB})
	e.finishAbandonedErasures()
	if e.StartWorker != nil {
		drain, err := e.StartWorker(e.temporal)
		if err != nil {
			return fmt.Errorf("start the worker: %w", err)
		}
		defer drain()
	}
	defer e.serveHTTP(ports.browser, e.newBrowserHandler()).Close()
	defer shutdownServer(e.serveHTTP(identity.newTLSListener(ports.control), e.newControlHandler()))

	e.idleTracker.recordActivity()
	if err := e.Home.WriteEngineRecord(&e.record); err != nil {
		return err
	}
	if e.OnReady != nil {
		e.OnReady(&e.record)
	}
	wait()
	return context.Cause(e.serveCtx)
}

// getExitError converts the cause of the shutdown into Run's result.
func (e *engine) getExitError(ctx context.Context, err error) error {
	var storageErr storageError
	switch {
	case errors.As(context.Cause(e.serveCtx), &storageErr):
		return e.database.wrapStorageError(storageErr)
	case ctx.Err() != nil, errors.Is(err, errStopped):
		return nil //nolint:nilerr // a requested stop is not a failure
	case isStorageError(err):
		return e.database.wrapStorageError(err)
	}
	return err
}
