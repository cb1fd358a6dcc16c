//go:build unix

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// isPipelineMember reports whether this process is a later command of an interactive shell's pipeline.
// Such a shell starts a process group for the pipeline, led by its first command.
func isPipelineMember() bool {
	group, err := unix.Getpgid(0)
	parentGroup, parentErr := unix.Getpgid(os.Getppid())
	return err == nil && parentErr == nil && group != os.Getpid() && group != parentGroup
}
