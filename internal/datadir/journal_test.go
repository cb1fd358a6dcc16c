package datadir

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errInterrupted = errors.New("interrupted")

func TestJournal(t *testing.T) {
	record := JournalRecord{RunID: "a run", Execution: "1"}

	t.Run("only an abandoned entry is claimed, and only until it is finished", func(t *testing.T) {
		h := newPreparedHome(t)
		entry, err := h.BeginOperation(OperationDelete, record)
		require.NoError(t, err)
		assert.Empty(t, slices.Collect(h.ClaimAbandoned(OperationDelete)))

		require.ErrorIs(t, entry.Finish(errInterrupted), errInterrupted)
		assert.Empty(t, slices.Collect(h.ClaimAbandoned(OperationErase)))
		claimed := slices.Collect(h.ClaimAbandoned(OperationDelete))
		require.Len(t, claimed, 1)
		assert.Equal(t, record, claimed[0].JournalRecord)

		require.NoError(t, claimed[0].Finish(nil))
		journalFiles, err := filepath.Glob(h.path(journalPrefix + "*"))
		require.NoError(t, err)
		assert.Empty(t, journalFiles)
	})

	t.Run("a scratch directory in use is kept", func(t *testing.T) {
		h := newPreparedHome(t)
		directory, remove, err := h.createScratchDirectory(t.TempDir())
		require.NoError(t, err)
		h.RemoveAbandonedScratch()
		assert.DirExists(t, directory)
		remove()
		assert.NoDirExists(t, directory)
	})

	t.Run("an entry that names no scratch directory deletes nothing", func(t *testing.T) {
		h, directory := newPreparedHome(t), t.TempDir()
		entry, err := h.BeginOperation(operationScratch, JournalRecord{Directory: directory})
		require.NoError(t, err)
		require.Error(t, entry.Finish(errInterrupted))
		h.RemoveAbandonedScratch()
		assert.DirExists(t, directory)
	})

	t.Run("a restore discards unfinished deletions", func(t *testing.T) {
		h, backup := newPreparedHome(t), filepath.Join(t.TempDir(), "backup.zip")
		require.NoError(t, h.Backup(t.Context(), backup))
		entry, err := h.BeginOperation(OperationDelete, record)
		require.NoError(t, err)
		require.Error(t, entry.Finish(errInterrupted))
		require.NoError(t, h.Restore(t.Context(), backup))
		assert.Empty(t, slices.Collect(h.ClaimAbandoned(OperationDelete)))
	})
}
