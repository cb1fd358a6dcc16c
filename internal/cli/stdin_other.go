//go:build !linux

package cli

import (
	"io/fs"
	"time"
)

// getPipeTimeout relies on the process group, because these systems do not list a pipe's writers.
func getPipeTimeout(fs.FileInfo) time.Duration {
	if isPipelineMember() {
		return noTimeout
	}
	return unknownWriterTimeout
}
