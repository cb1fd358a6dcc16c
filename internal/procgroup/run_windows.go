package procgroup

import (
	"os/exec"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Run is cmd.Run for a command created with a context. It kills the process tree when the context is cancelled.
func Run(cmd *exec.Cmd) error { return runProcessTree(cmd, func(int) {}) }

// RunWithWatchdog is Run, and also kills the process tree when the process exits or this process is killed. It is
// Run if the process cannot be assigned to a job object.
func RunWithWatchdog(cmd *exec.Cmd) error {
	job, err := createKillOnCloseJob()
	if err != nil {
		return Run(cmd)
	}
	// Only this process holds the handle, so its termination closes the job too.
	defer func() { _ = windows.CloseHandle(job) }()
	return runProcessTree(cmd, func(processID int) { _ = assignToJob(job, processID) })
}

func runProcessTree(cmd *exec.Cmd, onStart func(processID int)) error {
	cmd.Cancel = func() error {
		return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run()
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	onStart(cmd.Process.Pid)
	return cmd.Wait()
}

// createKillOnCloseJob returns a job object whose processes are killed when its last handle is closed.
func createKillOnCloseJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	// The call takes a uintptr, which a stack move would invalidate. A pinned variable is on the heap.
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	var pinner runtime.Pinner
	pinner.Pin(limits)
	defer pinner.Unpin()
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits))); err != nil {
		_ = windows.CloseHandle(job)
		return 0, err
	}
	return job, nil
}

// assignToJob adds a process to job. Only the child processes that it starts afterwards inherit the job.
func assignToJob(job windows.Handle, processID int) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(processID))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	return windows.AssignProcessToJobObject(job, process)
}
