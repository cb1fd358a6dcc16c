package engine_test

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/conclave/conclave/internal/datadir"
)

// A file size limit makes writes fail as a full disk does, and requires no privileges.
func TestFullDiskRecovery(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	e := ensureEngine(t, h)
	c := dialEngine(t, e)
	runToCompletion(t, c, "earlier", "kept")
	require.NoError(t, unix.Prlimit(e.PID, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 2 << 20, Max: 2 << 20}, nil))
	stop := startWorkflowLoop(t, c, strings.Repeat("filler ", 20_000))
	awaitExit(t, h)
	stop()
	log, err := os.ReadFile(h.LogPath())
	require.NoError(t, err)
	assert.Contains(t, string(log), "free disk space")

	limitedProcess := exec.Command("sh", "-c", `ulimit -f 100 && exec "$0" serve --background`, getTestBinary(t))
	limitedProcess.Env = []string{"CONCLAVE_HOME=" + h.Dir}
	output, err := limitedProcess.CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "free disk space")

	c = dialEngine(t, ensureEngine(t, h))
	assert.Equal(t, "kept", awaitResult(t, c.GetWorkflow(t.Context(), "earlier", "")))
	runToCompletion(t, c, "later", "works again")
}

func TestExitOnHomeRemoval(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	e := ensureEngine(t, h)
	require.NoError(t, os.RemoveAll(h.Dir))
	require.Eventually(t, func() bool { return errors.Is(unix.Kill(e.PID, 0), unix.ESRCH) }, testTimeout, pollInterval)
	assert.NoDirExists(t, h.Dir)
}

func TestForegroundEngineSIGTERM(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	var output strings.Builder
	foreground := exec.Command(getTestBinary(t), "serve")
	foreground.Env, foreground.Stderr = []string{"CONCLAVE_HOME=" + h.Dir}, &output
	require.NoError(t, foreground.Start())
	var e *datadir.Engine
	require.Eventually(t, func() bool { e, _ = h.FindEngine(t.Context()); return e != nil }, testTimeout, pollInterval)
	runToCompletion(t, dialEngine(t, e), "run", "text")
	newSignedInClient(t, e)
	require.NoError(t, foreground.Process.Signal(unix.SIGTERM))
	require.NoError(t, foreground.Wait())
	assert.Empty(t, output.String())
}
