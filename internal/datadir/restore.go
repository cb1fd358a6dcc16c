package datadir

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Restore replaces the home's runs and settings with a backup's. It validates the backup, stops the
// engine, and moves the previous state to a before-restore-* directory in the home.
func (h Home) Restore(ctx context.Context, file string) error {
	if err := h.Prepare(); err != nil {
		return err
	}
	staged, removeStaged, err := h.createScratchDirectory(h.Dir)
	if err != nil {
		return h.WrapWriteError(err)
	}
	defer removeStaged()
	if err := extractBackup(ctx, file, staged); err != nil {
		return fmt.Errorf("cannot restore %s: %w; the home is unchanged", file, err)
	}
	return h.runWithStartLock(ctx, func(ctx context.Context) error {
		if err := h.stopAndWait(ctx); err != nil {
			return err
		}
		engineLock, err := h.AcquireEngineLock(ctx)
		if err != nil {
			return err
		}
		defer engineLock.Close()
		// Unfinished deletions refer to the replaced database, and must not delete restored runs.
		for _, operation := range []Operation{OperationDelete, OperationErase} {
			for entry := range h.ClaimAbandoned(operation) {
				entry.remove()
			}
		}
		return h.replaceState(staged)
	})
}

func extractBackup(ctx context.Context, file, dir string) error {
	backup, err := zip.OpenReader(file)
	if errors.Is(err, zip.ErrFormat) {
		return errors.New("invalid or truncated zip archive: not a Conclave backup")
	}
	if err != nil {
		return err
	}
	defer backup.Close()
	if _, err := fs.Stat(backup, formatFile); err != nil {
		return fmt.Errorf("not a Conclave backup: the archive has no %q file", formatFile)
	}
	for _, entry := range backup.File {
		if !filepath.IsLocal(entry.Name) || entry.Mode()&fs.ModeSymlink != 0 {
			return fmt.Errorf("archive entry %q points outside the home", entry.Name)
		}
	}
	if err := os.CopyFS(dir, backup); err != nil {
		return err
	}
	if err := checkFormat(dir); err != nil {
		return err
	}
	database := filepath.Join(dir, databaseFile)
	if _, err := os.Stat(database); err == nil {
		if err := CheckDatabase(ctx, database); err != nil {
			return fmt.Errorf("the archived database is corrupt (%w)", err)
		}
	}
	return filepath.WalkDir(dir, restrictAndSyncFile)
}

// restrictAndSyncFile sets owner-only permissions on an extracted file and flushes it to disk.
func restrictAndSyncFile(path string, entry fs.DirEntry, err error) error {
	if err != nil {
		return err
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if err := os.Chmod(path, info.Mode()&0o700); err != nil || entry.IsDir() {
		return err
	}
	return SyncFile(path)
}

func (h Home) replaceState(staged string) error {
	previousState, err := os.MkdirTemp(h.Dir, previousStatePrefix+time.Now().Format("20060102-150405-"))
	if err != nil {
		return h.WrapWriteError(err)
	}
	if err := moveState(h.Dir, previousState); err != nil {
		return fmt.Errorf("move the current state to %s: %w", previousState, err)
	}
	if err := moveState(staged, h.Dir); err != nil {
		return fmt.Errorf("move the backup into the home: %w; the earlier state is in %s", err, previousState)
	}
	return nil
}

// moveState moves all the state in a directory, and rolls back on error.
func moveState(from, to string) error {
	names, err := listStateEntries(from)
	if err != nil {
		return err
	}
	for i, name := range names {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			for _, moved := range names[:i] {
				err = errors.Join(err, os.Rename(filepath.Join(to, moved), filepath.Join(from, moved)))
			}
			return err
		}
	}
	return nil
}
