//go:build unix

package procgroup

import (
	"fmt"
	"os/exec"
	"syscall"
)

// watchdogScript reads a process group id from stdin, and kills that group when stdin reaches EOF.
const watchdogScript = `read -r group || exit; read -r unused; kill -s KILL -- "-$group"`

// Run is cmd.Run for a command created with a context. It kills the process group when the context is
// cancelled or the process exits.
func Run(cmd *exec.Cmd) error { return runInGroup(cmd, func(int) {}) }

// RunWithWatchdog is Run, and also kills the process group if this process is killed. It is Run on a system
// without /bin/sh.
func RunWithWatchdog(cmd *exec.Cmd) error {
	// Only this process holds the write end of the watchdog's stdin, so its death causes the EOF.
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript)
	watchdog.Env, watchdog.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	stdin, err := watchdog.StdinPipe()
	if err != nil {
		return err
	}
	if watchdog.Start() != nil {
		return Run(cmd)
	}
	defer func() {
		_ = watchdog.Process.Kill()
		_ = watchdog.Wait() // It reports the kill.
	}()
	return runInGroup(cmd, func(groupID int) { _, _ = fmt.Fprintln(stdin, groupID) })
}

func runInGroup(cmd *exec.Cmd, onStart func(groupID int)) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return err
	}
	onStart(cmd.Process.Pid)
	err := cmd.Wait()
	_ = cmd.Cancel() // the group is usually empty by now
	return err
}
