//go:build live && linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/conclave/conclave/internal/testutil/harness"
)

// daemon is a server process that can be killed and restarted. It is killed when the test ends.
type daemon struct {
	t             *testing.T
	name, logPath string
	env, args     []string
	user          *syscall.Credential
	command       *exec.Cmd
	exited        chan struct{}
}

func startDaemon(t *testing.T, name string, user *syscall.Credential, env []string, args ...string) *daemon {
	d := &daemon{t: t, name: name, logPath: filepath.Join(t.TempDir(), "log"), env: env, args: args, user: user}
	d.start()
	t.Cleanup(func() {
		d.kill()
		if logText := d.readLog(); t.Failed() {
			t.Logf("end of the log of %s:\n%s", name, logText[max(0, len(logText)-1500):])
		}
	})
	return d
}

func (d *daemon) start() {
	log, err := os.OpenFile(d.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(d.t, err)
	defer log.Close()
	command, exited := exec.Command(d.args[0], d.args[1:]...), make(chan struct{})
	command.Dir, command.Env, command.Stdout, command.Stderr = "/", d.env, log, log
	command.SysProcAttr = &syscall.SysProcAttr{Credential: d.user, Pdeathsig: syscall.SIGKILL}
	require.NoError(d.t, command.Start())
	d.command, d.exited = command, exited
	go func() {
		_ = command.Wait() // wait reports the exit code.
		close(exited)
	}()
}

func (d *daemon) isRunning() bool {
	select {
	case <-d.exited:
		return false
	default:
		return true
	}
}

// kill sends SIGKILL to the process and its children, as killing a container does.
func (d *daemon) kill() {
	if !d.isRunning() {
		return
	}
	_ = d.command.Process.Signal(syscall.SIGSTOP) // Prevents it from starting or reaping child processes.
	for _, child := range listChildPIDs(d.command.Process.Pid) {
		_ = syscall.Kill(child, syscall.SIGKILL)
	}
	_ = d.command.Process.Kill()
	d.wait()
}

// wait returns the exit code.
func (d *daemon) wait() int {
	select {
	case <-d.exited:
	case <-time.After(harness.DefaultTimeout):
		require.FailNow(d.t, d.name+" did not exit")
	}
	return d.command.ProcessState.ExitCode()
}

// waitUntilReady polls ready until it is true. It restarts the process if it exits, as Docker Compose does.
func (d *daemon) waitUntilReady(ready func() bool) {
	for deadline := time.Now().Add(harness.DefaultTimeout); !ready(); time.Sleep(250 * time.Millisecond) {
		require.True(d.t, time.Now().Before(deadline), "%s did not become ready", d.name)
		if !d.isRunning() {
			d.start()
		}
	}
}

func (d *daemon) readLog() string {
	log, _ := os.ReadFile(d.logPath)
	return string(log)
}

// readProcStatus returns the integer value of field in /proc/PID/status, or 0.
func readProcStatus(pid int, field string) (value int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\n"+field+":")
	_, _ = fmt.Sscan(rest, &value)
	return value
}

// getCPUTime returns the user and system CPU time of the process pid.
func getCPUTime(t *testing.T, pid int) time.Duration {
	var cpuUsage unix.Timespec
	require.NoError(t, unix.ClockGettime(int32(^pid<<3|2), &cpuUsage)) // The clock ID encoding of clock_getcpuclockid.
	return time.Duration(cpuUsage.Nano())
}

func listChildPIDs(parent int) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && readProcStatus(pid, "PPid") == parent {
			pids = append(pids, pid)
		}
	}
	return pids
}

// nextPort stays below the ephemeral port range, so that no outgoing connection takes a
// killed server's port, and because Temporal stores ports as PostgreSQL smallints.
var nextPort = 20000 + rand.IntN(10000)

func findFreePort(t *testing.T) string {
	for ; nextPort < 1<<15; nextPort++ {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", nextPort)); err == nil {
			require.NoError(t, listener.Close())
			nextPort++
			return strconv.Itoa(nextPort - 1)
		}
	}
	require.FailNow(t, "no port is free")
	return ""
}
