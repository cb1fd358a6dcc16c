package datadir

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const pingTimeout = 15 * time.Second

// FindEngine returns the engine that is serving the home, or ErrNotRunning.
func (h Home) FindEngine(ctx context.Context) (*Engine, error) {
	isLocked, err := h.isEngineLockHeld()
	if err != nil {
		return nil, err
	}
	e := h.ReadEngineRecord()
	if !isLocked || e.PID == 0 {
		return nil, ErrNotRunning
	}
	pingCtx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err = e.Send(pingCtx, PingPath, nil, nil)
	switch {
	case err == nil:
		return &e, nil
	case errors.Is(err, ErrNotRunning):
		return nil, ErrNotRunning
	case pingCtx.Err() != nil && ctx.Err() == nil:
		return nil, fmt.Errorf("the engine (process %d) holds the lock on %s but does not respond; "+
			"kill that process, and the next command resumes its runs", e.PID, h.Dir)
	}
	return nil, err
}

// EnsureEngine returns an engine that accepts workflows, starting binary if necessary. It replaces an engine
// of another build if that has no open run, or if this is a higher release. With binary "", it accepts
// any running engine, and starts a new one from CONCLAVE_BINARY or PATH.
func (h Home) EnsureEngine(ctx context.Context, binary string) (*Engine, error) {
	e, err := h.FindEngine(ctx)
	if err == nil {
		err = h.stopIfSuperseded(ctx, e, binary)
	}
	if err == nil {
		return e, nil
	}
	if !errors.Is(err, ErrNotRunning) {
		return nil, err
	}
	if err := h.Prepare(); err != nil {
		return nil, err
	}
	err = h.runWithStartLock(ctx, func(ctx context.Context) error {
		if e, err = h.findStableEngine(ctx); errors.Is(err, ErrNotRunning) {
			e, err = h.spawnEngine(ctx, binary)
		}
		return err
	})
	return e, err
}

// stopIfSuperseded returns ErrNotRunning if e is stopping so that binary can replace it.
func (h Home) stopIfSuperseded(ctx context.Context, e *Engine, binary string) error {
	// A missing or deleted binary cannot replace the engine.
	if build := GetBuildID(binary); build == "" || build == e.Build {
		return nil
	}
	if err := h.Prepare(); err != nil {
		return err
	}
	var reply StopReply
	request := StopRequest{OnlyIfIdle: !isNewerRelease(Version(), e.Version)}
	if err := e.Send(ctx, StopPath, request, &reply); err != nil {
		return err
	}
	if reply.Stopping {
		return ErrNotRunning
	}
	return nil
}

// findStableEngine is FindEngine, after waiting for any engine startup or shutdown to complete.
func (h Home) findStableEngine(ctx context.Context) (*Engine, error) {
	for {
		e, err := h.FindEngine(ctx)
		if !errors.Is(err, ErrNotRunning) {
			return e, err
		}
		isLocked, err := h.isEngineLockHeld()
		if err != nil {
			return nil, err
		}
		if !isLocked {
			return nil, ErrNotRunning
		}
		if err := sleepPollInterval(ctx); err != nil {
			return nil, err
		}
	}
}

// StopEngine drains the engine and waits for it to exit. Open runs resume when an
// engine next starts. It returns ErrNotRunning if there was none.
func (h Home) StopEngine(ctx context.Context) error {
	isLocked, err := h.isEngineLockHeld()
	if err != nil {
		return err
	}
	if !isLocked {
		return ErrNotRunning
	}
	return h.runWithStartLock(ctx, h.stopAndWait)
}

func (h Home) stopAndWait(ctx context.Context) error {
	for {
		e, err := h.findStableEngine(ctx)
		if errors.Is(err, ErrNotRunning) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := e.Send(ctx, StopPath, StopRequest{}, nil); err != nil && !errors.Is(err, ErrNotRunning) {
			return err
		}
	}
}
