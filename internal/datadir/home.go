// Package datadir manages the home, the directory that holds Conclave's state. It finds, starts and
// stops the home's engine, and backs up and restores the home.
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Namespace is the Temporal namespace of the local engine.
const Namespace = "default"

// formatVersion is the version of the layout that this build reads and writes. Temporal's SQLite schema is
// unversioned, so a server upgrade that changes it must increment this.
const formatVersion = 1

const (
	formatFile   = "format"
	configFile   = "config.yaml"
	databaseFile = "conclave.db"
	// The name of every file that belongs to a process rather than to the user starts with enginePrefix,
	// which excludes it from backups.
	enginePrefix    = "engine"
	logFile         = enginePrefix + ".log"
	crashFile       = enginePrefix + ".crash"
	recordFile      = enginePrefix + ".json"
	engineLockFile  = enginePrefix + ".lock"
	startLockFile   = enginePrefix + ".start.lock"
	tempNamePattern = enginePrefix + ".tmp-*"
)

// Home is a directory of Conclave's state. At most one engine runs on it.
type Home struct{ Dir string }

// Locate returns CONCLAVE_HOME, or else ~/.conclave. It creates nothing.
func Locate() (Home, error) {
	dir := os.Getenv("CONCLAVE_HOME")
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return Home{}, fmt.Errorf("locate Conclave's data directory: %w; set CONCLAVE_HOME", err)
		}
		dir = filepath.Join(user, ".conclave")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Home{}, fmt.Errorf("resolve CONCLAVE_HOME: %w", err)
	}
	return Home{Dir: dir}, nil
}

// ConfigPath is the user's configuration file.
func (h Home) ConfigPath() string { return h.path(configFile) }

// LogPath is the log of an engine that was started on demand.
func (h Home) LogPath() string { return h.path(logFile) }

// CrashPath receives the stack trace if such an engine crashes.
func (h Home) CrashPath() string { return h.path(crashFile) }

// DatabasePath is the SQLite file that holds every run.
func (h Home) DatabasePath() string { return h.path(databaseFile) }

func (h Home) path(name string) string { return filepath.Join(h.Dir, name) }

// Prepare creates the home with owner-only permissions and a format file. It returns an error for a
// home that is not writable, or that has a newer format.
func (h Home) Prepare() error {
	if err := os.MkdirAll(h.Dir, 0o700); err != nil {
		return h.WrapWriteError(err)
	}
	err := checkFormat(h.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		h.makePrivate()
		return h.writeFile(formatFile, fmt.Appendln(nil, formatVersion))
	}
	if err != nil {
		return fmt.Errorf("cannot use the home %s: %w", h.Dir, err)
	}
	return h.CheckFreeSpace(0)
}

// makePrivate sets owner-only permissions on a directory that the user created for Conclave. A
// directory with other content keeps its mode; Conclave's files are owner-only in any case.
func (h Home) makePrivate() {
	entries, _ := os.ReadDir(h.Dir)
	hasOtherFiles := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != configFile })
	if info, err := os.Stat(h.Dir); err == nil && !hasOtherFiles {
		_ = os.Chmod(h.Dir, info.Mode().Perm()&0o700)
	}
}

func checkFormat(dir string) error {
	content, err := os.ReadFile(filepath.Join(dir, formatFile))
	if err != nil {
		return err
	}
	storedVersion, err := strconv.Atoi(strings.TrimSpace(string(content)))
	if err != nil || storedVersion < 1 {
		return fmt.Errorf("invalid %q file: expected a version number such as %d", formatFile, formatVersion)
	}
	if storedVersion > formatVersion {
		return fmt.Errorf("it was written by a newer Conclave (format %d; this build reads format %d): upgrade Conclave",
			storedVersion, formatVersion)
	}
	return nil
}

// CheckFreeSpace returns an error unless a new file of size bytes can be written in the home.
func (h Home) CheckFreeSpace(size int) error {
	name, err := h.writeTempFile(make([]byte, size))
	if err != nil {
		return err
	}
	return os.Remove(name)
}

// WrapWriteError wraps a failure to write in the home with recovery advice.
func (h Home) WrapWriteError(cause error) error {
	var pathErr *fs.PathError
	if errors.As(cause, &pathErr) {
		cause = pathErr.Err
	}
	return fmt.Errorf("cannot write to the home %s: %w; check its permissions and free disk space, "+
		"or set CONCLAVE_HOME to another directory", h.Dir, cause)
}

// CreateTempDir creates a private temporary directory in the home, from which completed files can be
// renamed atomically. The caller removes it.
func (h Home) CreateTempDir() (string, error) {
	dir, err := os.MkdirTemp(h.Dir, tempNamePattern)
	if err != nil {
		return "", h.WrapWriteError(err)
	}
	return dir, nil
}

func (h Home) writeTempFile(data []byte) (string, error) {
	f, err := os.CreateTemp(h.Dir, tempNamePattern)
	if err != nil {
		return "", h.WrapWriteError(err)
	}
	_, err = f.Write(data)
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return "", h.WrapWriteError(err)
	}
	return f.Name(), nil
}

// writeFile replaces a private file atomically, so that readers never see a partial write.
func (h Home) writeFile(name string, data []byte) error {
	scratch, err := h.writeTempFile(data)
	if err != nil {
		return err
	}
	if err = SyncFile(scratch); err == nil {
		err = os.Rename(scratch, h.path(name))
	}
	if err != nil {
		_ = os.Remove(scratch)
		return h.WrapWriteError(err)
	}
	return nil
}

// SyncFile flushes a file to disk, so that a power failure after its rename cannot leave it empty.
func SyncFile(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
