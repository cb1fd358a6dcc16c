package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/datadir"
)

// storageError stops the engine. Otherwise Temporal would retry indefinitely while callers block. The
// next caller restarts the engine and receives the error.
type storageError struct{ error }

// isStorageError matches SQLite's messages, since Temporal flattens errors to text.
func isStorageError(err error) bool {
	return isWriteError(err) || errorContainsAny(err, "database disk image is malformed", "file is not a database",
		"malformed database schema", "no such table: namespaces")
}

func isWriteError(err error) bool {
	return errorContainsAny(err, "database or disk is full", "disk I/O error", "readonly database",
		"unable to open database file")
}

func errorContainsAny(err error, phrases ...string) bool {
	text := err.Error()
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// wrapStorageError wraps a storage error with recovery advice.
func (d *database) wrapStorageError(storageErr error) error {
	var corruption corruptionError
	if errors.As(storageErr, &corruption) {
		return storageErr
	}
	if isWriteError(storageErr) {
		return d.home.WrapWriteError(storageErr)
	}
	// Corruption in rarely read pages is detected only intermittently, so a marker makes the next start
	// run a full check.
	_ = os.WriteFile(d.getCorruptionMarkerPath(), nil, 0o600)
	return d.newCorruptionError(storageErr)
}

// corruptionError is a corruption error that already includes recovery advice.
type corruptionError struct{ error }

func (d *database) newCorruptionError(cause error) error {
	return corruptionError{fmt.Errorf("the database %s is corrupt (%w); nothing was deleted. "+
		"Restore a backup with `conclave restore FILE`, or move %s* out of the home to create a new database",
		d.path, cause, filepath.Base(d.path))}
}

func (d *database) getCorruptionMarkerPath() string {
	return filepath.Join(d.home.Dir, "engine.suspect")
}

// verifyIfMarkedCorrupt runs a full integrity check if the previous engine detected corruption.
func (d *database) verifyIfMarkedCorrupt(ctx context.Context) error {
	if _, err := os.Stat(d.getCorruptionMarkerPath()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := datadir.CheckDatabase(ctx, d.path); err != nil {
		return d.newCorruptionError(err)
	}
	return os.Remove(d.getCorruptionMarkerPath())
}
