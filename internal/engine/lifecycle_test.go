package engine_test

import (
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/conclave/conclave/internal/datadir"
)

func TestConcurrentClientsShareEngine(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	_, err := h.FindEngine(t.Context())
	require.ErrorIs(t, err, datadir.ErrNotRunning)
	require.ErrorIs(t, h.StopEngine(t.Context()), datadir.ErrNotRunning)
	require.NoDirExists(t, h.Dir)

	pids := make([]int, 10)
	var clients sync.WaitGroup
	for i := range pids {
		clients.Go(func() {
			if e, err := h.EnsureEngine(t.Context(), getTestBinary(t)); assert.NoError(t, err) {
				pids[i] = e.PID
			}
		})
	}
	clients.Wait()
	require.Equal(t, []int{ensureEngine(t, h).PID}, slices.Compact(pids))

	second := exec.Command(getTestBinary(t), "serve")
	second.Env = []string{"CONCLAVE_HOME=" + h.Dir}
	output, err := second.CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "already running")
}

func TestHomeIsolation(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	one, other := ensureEngine(t, h), ensureEngine(t, newHome(t))
	assert.NotEqual(t, one.Token, other.Token)
	c := dialEngine(t, one)
	runToCompletion(t, c, "same-id", "one")
	runToCompletion(t, dialEngine(t, other), "same-id", "other")

	namespace, err := c.WorkflowService().DescribeNamespace(t.Context(),
		&workflowservice.DescribeNamespaceRequest{Namespace: datadir.Namespace})
	require.NoError(t, err)
	assert.Equal(t, 100*365*24*time.Hour, namespace.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration())
	requirePrivate(t, h.Dir)

	require.NoError(t, h.StopEngine(t.Context()))
	log, _ := os.ReadFile(h.LogPath())
	assert.Empty(t, string(log), "ordinary use logs nothing")
}

func TestEngineEnvironment(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "TEMPORAL_ADDRESS", "GIT_DIR"} {
		t.Setenv(name, "private-value")
	}
	h := newHome(t)
	var engine processInfo
	require.NoError(t, ensureEngine(t, h).Send(t.Context(), "/process", nil, &engine))
	assert.NotContains(t, strings.Join(engine.Environ, "\n"), "private-value")
	assert.Contains(t, engine.Environ, "CONCLAVE_HOME="+h.Dir)
	assert.Equal(t, filepath.Base(h.Dir), filepath.Base(engine.Dir))
}

func TestResumeAfterKill(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	before := ensureEngine(t, h)
	c := dialEngine(t, before)
	plan := StagePlan{Widths: []int{2, 1}, Delay: time.Second, Text: "done", Journal: newJournalPath(t)}
	run := startWorkflow(t, c, "run", RunStages, plan)
	awaitJournal(t, plan, "0", "0", "1")
	killEngine(t, h, before)

	after := ensureEngine(t, h)
	assert.NotEqual(t, before.PID, after.PID)
	assert.Equal(t, []string{before.Address, before.UIURL, before.Token},
		[]string{after.Address, after.UIURL, after.Token})
	assert.Equal(t, "done", awaitResult(t, run), "the old connection still works")
	assert.NotContains(t, readJournal(plan)[2:], "0")
}

func TestStopDrainsActivities(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	plan := StagePlan{Widths: []int{1}, Delay: time.Second, Text: "done", Journal: newJournalPath(t)}
	run := startWorkflow(t, dialEngine(t, ensureEngine(t, h)), "run", RunStages, plan)
	awaitJournal(t, plan, "0")
	require.NoError(t, h.StopEngine(t.Context()))
	_, err := h.FindEngine(t.Context())
	require.ErrorIs(t, err, datadir.ErrNotRunning)

	ensureEngine(t, h)
	assert.Equal(t, "done", awaitResult(t, run))
	assert.Equal(t, []string{"0"}, readJournal(plan))
}

func TestPortConflictRotatesPortsAndToken(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	before := ensureEngine(t, h)
	killEngine(t, h, before)
	for _, address := range []string{before.Address, strings.TrimPrefix(before.UIURL, "http://")} {
		listener, err := net.Listen("tcp", address)
		require.NoError(t, err)
		defer listener.Close()
	}

	after := ensureEngine(t, h)
	assert.NotEqual(t, before.Address, after.Address)
	assert.NotEqual(t, before.UIURL, after.UIURL)
	assert.NotEqual(t, before.Token, after.Token)
	runToCompletion(t, dialEngine(t, after), "run", "text")

	// A real engine that holds the port and the token, but is another process.
	wrongCertificate := *after
	wrongCertificate.Certificate = before.Certificate
	require.ErrorIs(t, wrongCertificate.Send(t.Context(), "/echo", "key", nil), datadir.ErrNotRunning)
	require.ErrorIs(t, before.Send(t.Context(), "/echo", "key", nil), datadir.ErrNotRunning)
}

func TestDifferentBuildReplacesIdleEngine(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	first := ensureEngine(t, h)
	c := dialEngine(t, first)
	run := startWorkflow(t, c, "open", AwaitSignal)
	awaitListed(t, c, "ExecutionStatus = 'Running'")
	getEnginePID := func(binary string) int {
		e, err := h.EnsureEngine(t.Context(), binary)
		require.NoError(t, err)
		return e.PID
	}
	rebuilt := createModifiedBinary(t)
	assert.Equal(t, first.PID, getEnginePID(rebuilt))

	require.NoError(t, c.SignalWorkflow(t.Context(), "open", "", "answer", "yes"))
	awaitListed(t, c, "ExecutionStatus = 'Completed'")
	assert.Equal(t, first.PID, getEnginePID(""))
	second := getEnginePID(rebuilt)
	assert.NotEqual(t, first.PID, second)

	if runtime.GOOS != "windows" {
		require.NoError(t, os.Remove(rebuilt), "as `go run` does")
	}
	assert.Equal(t, second, getEnginePID(rebuilt))
	assert.Equal(t, "yes", awaitResult(t, run))
}

func TestNewerReleaseReplacesBusyEngine(t *testing.T) {
	h := newHome(t)
	old := ensureEngine(t, h)
	plan := StagePlan{Widths: []int{1, 1}, Delay: time.Second, Text: "done", Journal: newJournalPath(t)}
	run := startWorkflow(t, dialEngine(t, old), "run", RunStages, plan)
	awaitJournal(t, plan, "0")

	release = "v1.0.1"
	defer func() { release = "" }()
	upgraded, err := h.EnsureEngine(t.Context(), createModifiedBinary(t))
	require.NoError(t, err)
	assert.NotEqual(t, old.PID, upgraded.PID)
	assert.Equal(t, "done", awaitResult(t, run))
	assert.Equal(t, []string{"0", "1"}, readJournal(plan))
}

func TestIdleTimeout(t *testing.T) {
	t.Setenv("CONCLAVE_IDLE_TIMEOUT", "2s")
	h := newHome(t)
	e := ensureEngine(t, h)
	c := dialEngine(t, e)
	startWorkflow(t, c, "open", AwaitSignal)
	time.Sleep(5 * time.Second)
	require.Equal(t, e.PID, ensureEngine(t, h).PID)
	require.NoError(t, c.SignalWorkflow(t.Context(), "open", "", "answer", "yes"))
	awaitExit(t, h)
}

func TestBinaryLookup(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("CONCLAVE_BINARY", "")
	h := newHome(t)
	_, err := h.EnsureEngine(t.Context(), "")
	require.ErrorContains(t, err, "install it on PATH or set CONCLAVE_BINARY")

	t.Setenv("CONCLAVE_BINARY", getTestBinary(t))
	t.Setenv("CONCLAVE_IDLE_TIMEOUT", "soon")
	_, err = h.EnsureEngine(t.Context(), "")
	require.ErrorContains(t, err, `CONCLAVE_IDLE_TIMEOUT is "soon"`)

	t.Setenv("CONCLAVE_IDLE_TIMEOUT", "0")
	_, err = h.EnsureEngine(t.Context(), "")
	require.NoError(t, err)
}

// createModifiedBinary copies the test binary with one more byte.
func createModifiedBinary(t *testing.T) string {
	if runtime.GOOS == "darwin" {
		t.Skip("macOS refuses to run a binary that was changed after signing")
	}
	in, err := os.Open(getTestBinary(t))
	require.NoError(t, err)
	defer in.Close()
	out, err := os.OpenFile(filepath.Join(t.TempDir(), "rebuilt.exe"), os.O_WRONLY|os.O_CREATE, 0o700)
	require.NoError(t, err)
	_, err = io.Copy(out, io.MultiReader(in, strings.NewReader("\n")))
	require.NoError(t, err)
	require.NoError(t, out.Close())
	return out.Name()
}

func newJournalPath(t testing.TB) string { return filepath.Join(t.TempDir(), "journal") }

func readJournal(plan StagePlan) []string {
	data, _ := os.ReadFile(plan.Journal)
	return strings.Fields(string(data))
}

func awaitJournal(t testing.TB, plan StagePlan, stages ...string) {
	require.Eventually(t, func() bool { return len(readJournal(plan)) >= len(stages) }, testTimeout, pollInterval)
	require.Equal(t, stages, readJournal(plan)[:len(stages)])
}

func countWorkflows(t testing.TB, c client.Client, query string) int {
	reply, err := c.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: query})
	require.NoError(t, err)
	return int(reply.GetCount())
}

func awaitListed(t testing.TB, c client.Client, query string) {
	require.Eventually(t, func() bool { return countWorkflows(t, c, query) > 0 }, testTimeout, pollInterval)
}

func requirePrivate(t *testing.T, root string) {
	if runtime.GOOS == "windows" {
		return
	}
	require.NoError(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			assert.Zero(t, info.Mode().Perm()&0o077, path)
		}
		return err
	}))
}
