package workspace

import (
	"fmt"
	"os"
	"time"

	"github.com/djherbis/times"
)

// GetFileVersion returns a string that changes on every write to the file, even if its size and modification time are
// restored. It returns "" if the metadata is not reliable.
func (w Workspace) GetFileVersion(name string) string {
	if w.mayBeStaged(name) {
		return ""
	}
	absolute, err := w.ResolvePath(name)
	if err != nil {
		return ""
	}
	info, err := os.Stat(absolute)
	if err != nil {
		return ""
	}
	timestamps := times.Get(info)
	if !timestamps.HasChangeTime() || isRecent(timestamps.ChangeTime()) || isRecent(timestamps.ModTime()) {
		return ""
	}
	return fmt.Sprint(absolute, " ", info.Size(), timestamps.ModTime().UnixNano(), timestamps.ChangeTime().UnixNano())
}

func (w Workspace) mayBeStaged(name string) bool {
	if w.Staged == nil || w.ListStaged == nil {
		return w.Staged != nil
	}
	staged, err := w.ListStaged()
	return err != nil || staged[name]
}

// isRecent reports whether t is within the file system's timestamp resolution, so a later write could share it.
func isRecent(t time.Time) bool {
	resolution := 100 * time.Millisecond
	if t.Nanosecond() == 0 {
		resolution = 3 * time.Second
	}
	return time.Since(t) < resolution
}
