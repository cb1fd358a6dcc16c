package datadir

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// The journal records operations that need cleanup if their process is killed. The process holds a lock
// beside each entry, so an entry whose lock is free has been abandoned.

// journalPrefix starts with enginePrefix, which keeps entries out of backups.
const journalPrefix = enginePrefix + ".pending-"

// Operation is a kind of journal entry.
type Operation string

// Operations.
const (
	// OperationDelete is a client's deletion of a run, with its children and earlier executions.
	OperationDelete Operation = "delete"
	// OperationErase is the engine's removal of one execution's text from the database files.
	OperationErase   Operation = "erase"
	operationScratch Operation = "scratch"
)

// JournalRecord is the target of an operation.
type JournalRecord struct {
	RunID     string `json:"runId,omitempty"`
	Execution string `json:"execution,omitempty"`
	Directory string `json:"directory,omitempty"`
}

// JournalEntry is an unfinished operation that this process has locked.
type JournalEntry struct {
	JournalRecord
	path string
	lock *flock.Flock
}

// BeginOperation journals an operation. The caller ends it with Finish.
func (h Home) BeginOperation(operation Operation, record JournalRecord) (*JournalEntry, error) {
	name := journalPrefix + string(operation) + "-" + rand.Text()
	entry := &JournalEntry{JournalRecord: record, path: h.path(name + ".json"), lock: flock.New(h.path(name + ".lock"))}
	// The lock precedes the entry, so no other process sees the entry unlocked.
	if err := entry.lock.Lock(); err != nil {
		return nil, h.WrapWriteError(err)
	}
	data, err := json.Marshal(record)
	if err == nil {
		err = h.writeFile(name+".json", data)
	}
	if err != nil {
		entry.remove()
		return nil, err
	}
	return entry, nil
}

// Finish removes the entry if outcome is nil, and otherwise leaves it for a later process. It returns outcome.
func (e *JournalEntry) Finish(operationErr error) error {
	if operationErr == nil {
		e.remove()
	} else {
		_ = e.lock.Close()
	}
	return operationErr
}

// remove ignores errors: every journaled operation is idempotent, so a leftover entry is only repeated.
func (e *JournalEntry) remove() {
	_ = os.Remove(e.path)
	_ = e.lock.Close()
	_ = os.Remove(e.lock.Path())
}

// ClaimAbandoned yields, locked, the entries that no process holds. The caller ends each with Finish.
func (h Home) ClaimAbandoned(operation Operation) iter.Seq[*JournalEntry] {
	return func(yield func(*JournalEntry) bool) {
		files, _ := os.ReadDir(h.Dir) // A home that does not exist has no entries.
		for _, file := range files {
			name, isEntry := strings.CutSuffix(file.Name(), ".json")
			if !isEntry || !strings.HasPrefix(name, journalPrefix+string(operation)+"-") {
				continue
			}
			entry := &JournalEntry{path: h.path(file.Name()), lock: flock.New(h.path(name + ".lock"))}
			if isLocked, _ := entry.lock.TryLock(); !isLocked {
				continue
			}
			// The owner may have finished since the directory was read.
			data, err := os.ReadFile(entry.path)
			if err != nil || json.Unmarshal(data, &entry.JournalRecord) != nil {
				entry.remove()
			} else if !yield(entry) {
				return
			}
		}
	}
}

// createScratchDirectory creates a private directory in parent. If the process is killed before it calls
// remove, RemoveAbandonedScratch deletes the directory.
func (h Home) createScratchDirectory(parent string) (directory string, remove func(), err error) {
	name := strings.Replace(tempNamePattern, "*", rand.Text(), 1)
	if directory, err = filepath.Abs(filepath.Join(parent, name)); err != nil {
		return "", nil, err
	}
	// A home on a full or read-only disk has no room for the entry, and must still be backed up.
	entry, _ := h.BeginOperation(operationScratch, JournalRecord{Directory: directory})
	remove = func() {
		if err := os.RemoveAll(directory); entry != nil {
			_ = entry.Finish(err)
		}
	}
	if err := os.Mkdir(directory, 0o700); err != nil {
		remove()
		return "", nil, err
	}
	return directory, remove, nil
}

// RemoveAbandonedScratch deletes the temporary files of backups and restores that were killed.
// Whatever it cannot delete stays in the journal for the next call.
func (h Home) RemoveAbandonedScratch() {
	for entry := range h.ClaimAbandoned(operationScratch) {
		_ = entry.Finish(removeScratchDirectory(entry.Directory))
	}
}

func removeScratchDirectory(directory string) error {
	if isScratch, _ := filepath.Match(tempNamePattern, filepath.Base(directory)); !isScratch {
		return nil
	}
	if _, err := os.Stat(filepath.Dir(directory)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the volume of %s may be unmounted: %w", directory, err)
	}
	return os.RemoveAll(directory)
}
