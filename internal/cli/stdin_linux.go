package cli

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// getPipeTimeout finds the processes that can write to the pipe.
func getPipeTimeout(pipe fs.FileInfo) time.Duration {
	ancestors := listAncestors()
	if slices.ContainsFunc(ancestors, func(pid string) bool { return hasWriteEnd(pid, pipe) }) {
		return callerTimeout
	}
	// Unless the pipe is inherited, the parent connected it to another command for this process alone.
	if !isStdinOf(strconv.Itoa(os.Getppid()), pipe) && os.Getppid() != 0 {
		return noTimeout
	}
	// A wrapper script passes on its pipeline, but so does a long-lived program whose own input stays open.
	return unknownWriterTimeout
}

// listAncestors returns the ids of this process and of its ancestors.
func listAncestors() (pids []string) {
	for pid := strconv.Itoa(os.Getpid()); pid != "0" && !slices.Contains(pids, pid); {
		pids = append(pids, pid)
		status, err := os.ReadFile(filepath.Join("/proc", pid, "stat"))
		// The state and the parent's id follow the command name, which is in parentheses.
		_, afterName, _ := bytes.CutLast(status, []byte(")"))
		fields := strings.Fields(string(afterName))
		if err != nil || len(fields) < 2 {
			break
		}
		pid = fields[1]
	}
	return pids
}

func isStdinOf(pid string, pipe fs.FileInfo) bool {
	info, err := os.Stat(filepath.Join("/proc", pid, "fd", "0"))
	// The descriptors of another user's process, such as sshd or sudo, cannot be inspected.
	return os.IsPermission(err) || err == nil && os.SameFile(info, pipe)
}

func hasWriteEnd(pid string, pipe fs.FileInfo) bool {
	directory := filepath.Join("/proc", pid, "fd")
	entries, _ := os.ReadDir(directory) // A process that has exited, or is another user's, lists none.
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		path := filepath.Join(directory, entry.Name())
		// The link's own permission bits give the descriptor's access mode.
		link, err := os.Lstat(path)
		if err != nil || link.Mode().Perm()&syscall.S_IWUSR == 0 {
			return false
		}
		target, err := os.Stat(path)
		return err == nil && os.SameFile(target, pipe)
	})
}
