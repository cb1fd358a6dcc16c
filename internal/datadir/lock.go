package datadir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// The operating system releases these locks when their holder exits, so a lock file left by a crash is harmless.

const (
	pollInterval = 5 * time.Millisecond
	// engineStartTimeout bounds a wait for an engine to start, or to drain and exit.
	engineStartTimeout = 3 * time.Minute
)

// AcquireEngineLock acquires the exclusive engine lock, which the calling process holds until it unlocks or exits.
func (h Home) AcquireEngineLock(ctx context.Context) (*flock.Flock, error) {
	// A client that is checking for an engine holds the lock briefly.
	waitCtx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	lock, err := h.acquireLock(waitCtx, engineLockFile)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, fmt.Errorf("an engine is already running on %s; stop it with `conclave stop`", h.Dir)
	}
	return lock, err
}

func (h Home) acquireLock(ctx context.Context, name string) (*flock.Flock, error) {
	lock := flock.New(h.path(name))
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return nil, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	return lock, nil
}

// isEngineLockHeld reports whether an engine is starting, running or stopping.
func (h Home) isEngineLockHeld() (bool, error) {
	lock := flock.New(h.path(engineLockFile), flock.SetFlag(os.O_RDONLY))
	isUnlocked, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("cannot use the home %s: %w", h.Dir, err)
	}
	return !isUnlocked, lock.Unlock()
}

// runWithStartLock runs change while no other client can start or stop the engine.
func (h Home) runWithStartLock(ctx context.Context, operation func(context.Context) error) error {
	waitCtx, cancel := context.WithTimeout(ctx, engineStartTimeout)
	defer cancel()
	lock, err := h.acquireLock(waitCtx, startLockFile)
	if err == nil {
		defer lock.Close()
		err = operation(waitCtx)
	}
	if err != nil && waitCtx.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("a process has held the locks in %s for %s without serving requests; kill it and retry "+
			"(the last engine was process %d; see %s)",
			h.Dir, engineStartTimeout, h.ReadEngineRecord().PID, h.LogPath())
	}
	return err
}

func sleepPollInterval(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}
