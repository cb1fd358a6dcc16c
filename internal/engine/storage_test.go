package engine_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/conclave/conclave/internal/datadir"
)

func TestDeleteErasesText(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	c := dialEngine(t, ensureEngine(t, h))
	runToCompletion(t, c, "kept", "text to keep")
	// The largest fills many pages, and is still too small to be compressed.
	for _, repeats := range []int{1, 30, 200, 15_000} {
		runToCompletion(t, c, "closed", strings.Repeat("text to forget ", repeats))
		require.NotEmpty(t, findFilesContaining(t, h, "to forget"))
		require.NoError(t, deleteRun(t, c, "closed"))
		assert.Empty(t, findFilesContaining(t, h, "to forget"))
	}
	startWorkflow(t, c, "open", RunStages, StagePlan{Widths: []int{1}, Delay: time.Second, Text: "text to forget"})
	require.NoError(t, deleteRun(t, c, "open"))
	assert.Empty(t, findFilesContaining(t, h, "to forget"))

	var notFound *serviceerror.NotFound
	require.ErrorAs(t, deleteRun(t, c, "closed"), &notFound)
	assert.Equal(t, 1, countWorkflows(t, c, ""))
	assert.Equal(t, "text to keep", awaitResult(t, c.GetWorkflow(t.Context(), "kept", "")))
}

func TestDeleteErasesSharedPages(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	c := dialEngine(t, ensureEngine(t, h))
	random := rand.New(rand.NewPCG(1, 2))
	var runs []client.WorkflowRun
	for i := range 120 {
		text := strings.Repeat([]string{"to forget ", "to keep "}[i%2], 1+random.IntN(40))
		runs = append(runs, startWorkflow(t, c, fmt.Sprint(i), RunStages, StagePlan{Widths: []int{2, 1}, Text: text}))
	}
	for _, run := range runs {
		awaitResult(t, run)
	}
	var load sync.WaitGroup
	load.Go(func() { runConcurrentWorkflows(t, c, 10, StagePlan{Widths: councilStageWidths}) })
	for i := 0; i < len(runs); i += 2 {
		assert.NoError(t, deleteRun(t, c, runs[i].GetID()))
	}
	load.Wait()
	assert.Empty(t, findFilesContaining(t, h, "to forget"))
	assert.Equal(t, len(runs)/2+10, countWorkflows(t, c, ""))
	for i := 1; i < len(runs); i += 2 {
		assert.Contains(t, awaitResult(t, runs[i]), "to keep")
	}

	db, err := datadir.OpenReadOnly(h.DatabasePath())
	require.NoError(t, err)
	defer db.Close()
	var checkResult string
	require.NoError(t, db.QueryRow("PRAGMA integrity_check").Scan(&checkResult))
	assert.Equal(t, "ok", checkResult)
}

func deleteRun(t testing.TB, c client.Client, id string) error {
	_, err := c.WorkflowService().DeleteWorkflowExecution(t.Context(), &workflowservice.DeleteWorkflowExecutionRequest{
		Namespace: datadir.Namespace, WorkflowExecution: &common.WorkflowExecution{WorkflowId: id},
	})
	return err
}

func TestOnlineBackupAndRestore(t *testing.T) {
	t.Parallel()
	source := newHome(t)
	e := ensureEngine(t, source)
	c := dialEngine(t, e)
	runToCompletion(t, c, "closed", "saved")
	startWorkflow(t, c, "open", AwaitSignal)
	require.NoError(t, os.WriteFile(source.ConfigPath(), []byte("saved"), 0o600))

	file := filepath.Join(t.TempDir(), "backup.zip")
	var load sync.WaitGroup
	load.Go(func() { runConcurrentWorkflows(t, c, 10, StagePlan{Widths: councilStageWidths}) })
	require.NoError(t, source.Backup(t.Context(), file))
	load.Wait()

	target := newHome(t)
	replaced := ensureEngine(t, target)
	runToCompletion(t, dialEngine(t, replaced), "replaced", "previous state")
	require.NoError(t, target.Restore(t.Context(), file))
	_, err := target.FindEngine(t.Context())
	require.ErrorIs(t, err, datadir.ErrNotRunning)
	requirePrivate(t, target.Dir)
	assert.Empty(t, findFilesContaining(t, target, e.Token))
	assert.Len(t, findFilesContaining(t, target, "previous state"), 1)

	c = dialEngine(t, ensureEngine(t, target))
	assert.Equal(t, "saved", awaitResult(t, c.GetWorkflow(t.Context(), "closed", "")))
	require.NoError(t, c.SignalWorkflow(t.Context(), "open", "", "answer", "resumed"))
	assert.Equal(t, "resumed", awaitResult(t, c.GetWorkflow(t.Context(), "open", "")))
	assert.Zero(t, countWorkflows(t, c, "WorkflowId = 'replaced'"))
	require.Eventually(t, func() bool {
		return countWorkflows(t, c, "ExecutionStatus = 'Running'") == 0
	}, testTimeout, pollInterval, "runs that were open during the backup complete")
	config, err := os.ReadFile(target.ConfigPath())
	require.NoError(t, err)
	assert.Equal(t, "saved", string(config))
}

func TestCorruptDatabaseAtStartup(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	runToCompletion(t, dialEngine(t, ensureEngine(t, h)), "run", "text")
	backup := filepath.Join(t.TempDir(), "backup.zip")
	require.NoError(t, h.Backup(t.Context(), backup))
	require.NoError(t, h.StopEngine(t.Context()))
	intactDatabase, err := os.ReadFile(h.DatabasePath())
	require.NoError(t, err)

	for name, corruptContent := range map[string][]byte{
		"empty":       {},
		"overwritten": bytes.Repeat([]byte("not a database "), 1000),
		"truncated":   intactDatabase[:len(intactDatabase)/3],
	} {
		require.NoError(t, os.WriteFile(h.DatabasePath(), corruptContent, 0o600))
		for _, attempt := range []string{"first", "second"} {
			_, err := h.EnsureEngine(t.Context(), getTestBinary(t))
			require.ErrorContains(t, err, h.DatabasePath()+" is corrupt", name, attempt)
			require.ErrorContains(t, err, "conclave restore")
		}
		kept, err := os.ReadFile(h.DatabasePath())
		require.NoError(t, err)
		assert.True(t, bytes.Equal(corruptContent, kept), name)
		_ = os.Remove(filepath.Join(h.Dir, "engine.suspect"))
	}

	require.NoError(t, h.Restore(t.Context(), backup))
	assert.Equal(t, "text", awaitResult(t, dialEngine(t, ensureEngine(t, h)).GetWorkflow(t.Context(), "run", "")))
}

func TestCorruptDatabaseAtRuntime(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	runToCompletion(t, dialEngine(t, ensureEngine(t, h)), "run", "text")
	require.NoError(t, h.StopEngine(t.Context()))
	overwriteTable(t, h, "history_node")

	if e, err := h.EnsureEngine(t.Context(), getTestBinary(t)); err == nil {
		defer startWorkflowLoop(t, dialEngine(t, e), "text")()
		awaitExit(t, h)
	}
	_, err := h.EnsureEngine(t.Context(), getTestBinary(t))
	require.ErrorContains(t, err, "is corrupt")
}

func TestStaleLockAndRecordFiles(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	require.NoError(t, h.Prepare())
	for _, name := range []string{"engine.lock", "engine.start.lock", "engine.json"} {
		require.NoError(t, os.WriteFile(filepath.Join(h.Dir, name), []byte(`{"pid": 1, "addr`), 0o600))
	}
	e := ensureEngine(t, h)
	require.NoError(t, os.Remove(filepath.Join(h.Dir, "engine.json")))
	assert.Equal(t, e.PID, ensureEngine(t, h).PID)
}

func TestStartErrorPropagation(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	require.NoError(t, h.Prepare())
	require.NoError(t,
		os.WriteFile(filepath.Join(h.Dir, "worker-start-error"), []byte("line 3 of the config is wrong"), 0o600))
	_, err := h.EnsureEngine(t.Context(), getTestBinary(t))
	require.EqualError(t, err, "the engine did not start: start the worker: line 3 of the config is wrong")
}

// startWorkflowLoop starts workflows, ignoring errors, until stop is called.
func startWorkflowLoop(t *testing.T, c client.Client, text string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var starter sync.WaitGroup
	starter.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			_, _ = c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: fmt.Sprint("load-", i), TaskQueue: taskQueue},
				RunStages, StagePlan{Text: text})
		}
	})
	return func() { cancel(); starter.Wait() }
}

func overwriteTable(t *testing.T, h datadir.Home, table string) {
	db, err := sql.Open("sqlite", "file:"+datadir.EscapeSQLitePath(h.DatabasePath()))
	require.NoError(t, err)
	var page, size int64
	require.NoError(t, db.QueryRow("SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = ?",
		table).Scan(&page, &size))
	require.NoError(t, db.Close())
	f, err := os.OpenFile(h.DatabasePath(), os.O_WRONLY, 0)
	require.NoError(t, err)
	defer f.Close()
	_, err = f.WriteAt(bytes.Repeat([]byte{0xAA}, int(size)), (page-1)*size)
	require.NoError(t, err)
}

func findFilesContaining(t *testing.T, h datadir.Home, text string) (files []string) {
	require.NoError(t, filepath.WalkDir(h.Dir, func(path string, _ os.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
			files = append(files, path)
		}
		return err
	}))
	return files
}
