//go:build live && linux

package faults

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// populatedHome is a home directory with a finished run and a pending review.
type populatedHome struct {
	*harness.TestEnv
	finished, waiting run.Envelope
}

func populateHome(env *harness.TestEnv) populatedHome {
	env.WriteConfig(noHedges + noDesktopNotifications)
	return populatedHome{
		env,
		env.RunJSON(0, "council", question),
		env.RunJSON(4, "govern", question, "--require-approval"),
	}
}

// requireIntact requires that the finished run is unchanged and that the pending review can be approved.
func (home populatedHome) requireIntact() {
	home.T.Helper()
	assert.Equal(home.T, home.finished, home.RunJSON(0, "show", home.finished.RunID))
	home.RunJSON(0, "approve", home.waiting.RunID, "--review", home.waiting.Review().ID, "--yes", "--wait")
}

// requireFailure requires exit code 3 and each of expectedFragments in stderr.
func requireFailure(t *testing.T, outcome harness.CommandResult, expectedFragments ...string) {
	t.Helper()
	t.Log(strings.TrimSpace(outcome.RequireExit(3).Stderr))
	for _, phrase := range expectedFragments {
		assert.Contains(t, outcome.Stderr, phrase)
	}
}

func readFile(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func TestFullDisk(t *testing.T) {
	const size = 32 << 20
	env := newTestEnv(t, "")
	if err := syscall.Mount("tmpfs", env.Home.Dir, "tmpfs", 0, "mode=700,size="+strconv.Itoa(size)); err != nil {
		t.Skipf("mounting a tmpfs requires CAP_SYS_ADMIN: %v", err)
	}
	t.Cleanup(func() {
		env.KillEngine()
		assert.NoError(t, syscall.Unmount(env.Home.Dir, syscall.MNT_DETACH))
	})
	home := populateHome(env)
	// Stopping resets the write-ahead log, so that each later write needs new disk space.
	env.Run("stop").RequireSuccess()
	release := blockCalls(env, "ballot")
	inFlight := env.RunJSON(0, "council", question, "--detach")
	env.WaitUntil("the ballot requests", func() bool { return len(env.GetCalls("ballot")) == 12 })

	fillerPath := filepath.Join(env.Home.Dir, "filler")
	require.ErrorIs(t, os.WriteFile(fillerPath, make([]byte, size), 0o600), syscall.ENOSPC)
	release()
	// The write-ahead log may have allocated space left; large questions exhaust it.
	var outcome harness.CommandResult
	for range 20 {
		if outcome = env.RunWithStdin(strings.Repeat(question+" ", 5000), "council", "-"); outcome.ExitCode != 0 {
			break
		}
	}
	requireFailure(t, outcome, "free disk space", env.Home.Dir)
	requireFailure(t, env.Run("council", question), "free disk space", env.Home.Dir)

	require.NoError(t, os.Remove(fillerPath))
	home.requireIntact()
	env.RunJSON(0, "show", inFlight.RunID, "--wait")
}

func TestUnwritableHome(t *testing.T) {
	home := populateHome(newTestEnv(t, ""))
	home.Run("stop").RequireSuccess()
	before := readFile(t, home.Home.DatabasePath())
	command := []string{home.Binary, "council", question}
	if os.Getuid() == 0 {
		command = append(
			[]string{"setpriv", "--bounding-set=-dac_override"},
			command...) // Otherwise root bypasses file permissions.
	}
	for path, mode := range map[string]os.FileMode{home.Home.Dir: 0o700, home.Home.DatabasePath(): 0o600} {
		require.NoError(t, os.Chmod(path, mode&^0o200))
		outcome := home.StartProcess("", command[0], command[1:]...).WaitForExit()
		require.NoError(t, os.Chmod(path, mode))
		requireFailure(t, outcome, "permissions", home.Home.Dir)
	}
	assert.True(t, bytes.Equal(before, readFile(t, home.Home.DatabasePath())))
	home.requireIntact()
}

func TestStaleLock(t *testing.T) {
	home := populateHome(newTestEnv(t, ""))
	home.KillEngine()
	require.FileExists(t, filepath.Join(home.Home.Dir, "engine.lock"))
	assert.Contains(t, home.Run("stop").RequireSuccess().Stderr, "not running")
	home.RunJSON(0, "council", question)

	// A lock stays stale only if the process that holds it hangs.
	suspendedPID := waitForEngine(home.TestEnv).PID
	require.NoError(t, syscall.Kill(suspendedPID, syscall.SIGSTOP))
	outcome := home.Run("council", question)
	require.NoError(t, syscall.Kill(suspendedPID, syscall.SIGKILL))
	requireFailure(t, outcome, "does not respond", strconv.Itoa(suspendedPID))
	home.requireIntact()
}

func TestCorruptDatabase(t *testing.T) {
	const pageSize = 4096
	home := populateHome(newTestEnv(t, ""))
	backup := filepath.Join(home.Dir, "backup.zip")
	home.Run("backup", backup).RequireSuccess()
	for name, corrupt := range map[string]func([]byte) []byte{
		"emptied":          func([]byte) []byte { return []byte{} },
		"truncated":        func(content []byte) []byte { return content[:len(content)/2] },
		"without a header": func(content []byte) []byte { clear(content[:pageSize]); return content },
		"overwritten":      func(content []byte) []byte { clear(content[len(content)/2:]); return content },
	} {
		// A restored database has no write-ahead log, which could hide the corruption.
		home.Run("restore", backup).RequireSuccess()
		corrupted := corrupt(readFile(t, home.Home.DatabasePath()))
		require.NoError(t, os.WriteFile(home.Home.DatabasePath(), corrupted, 0o600))
		t.Log(name)
		requireFailure(t, home.Run("show", home.finished.RunID), "is corrupt", "conclave restore")
		assert.Len(t, readFile(t, home.Home.DatabasePath()), len(corrupted), name)
	}
	home.Run("restore", backup).RequireSuccess()
	home.requireIntact()
}

func TestOnlineBackup(t *testing.T) {
	home := populateHome(newTestEnv(t, ""))
	release := blockCalls(home.TestEnv, "ballot")
	inFlight := home.RunJSON(0, "council", question, "--detach")
	home.WaitUntil("the ballot requests", func() bool { return len(home.GetCalls("ballot")) == 12 })
	engine, opinionCount, backup := waitForEngine(
		home.TestEnv,
	), len(
		home.GetCalls(""),
	), filepath.Join(
		home.Dir,
		"backup.zip",
	)

	home.Run("backup", backup).RequireSuccess()

	release()
	home.RunJSON(0, "show", inFlight.RunID, "--wait")
	assert.Equal(t, engine.PID, waitForEngine(home.TestEnv).PID)
	later := home.RunJSON(0, "evaluate", question, "--option", "now", "--option", "later")

	home.Run("restore", backup).RequireSuccess()

	home.Run("show", later.RunID).RequireExit(2)
	home.RunJSON(0, "show", inFlight.RunID, "--wait")
	assert.Len(t, home.GetCalls(""), opinionCount, "calls recorded in the backup are not repeated")
	home.requireIntact()
}
