package git

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/djherbis/times"
)

// Entry is a file of the index or of a commit. Its Path is relative to Dir.
type Entry struct {
	Mode, Blob, Path string
	HasConflict      bool
	// Stat is the zero value for a commit's entry, and for one whose metadata cannot show that its file is unchanged.
	Stat FileStat
}

// FileStat is the metadata that a file had when git last hashed it.
type FileStat struct {
	size                  int64
	modifiedAt, changedAt time.Time
}

// Matches reports whether the file with info has not been written since.
func (s FileStat) Matches(info fs.FileInfo) bool {
	timestamps := times.Get(info)
	// Git invalidates an entry by setting its size to 0.
	return s.size > 0 && s.size == info.Size() && s.modifiedAt.Equal(info.ModTime()) &&
		(!timestamps.HasChangeTime() || s.changedAt.Equal(timestamps.ChangeTime()))
}

// ListTree lists the files of commit below Dir.
func (r Repo) ListTree(ctx context.Context, commit string) (entries []Entry, err error) {
	listing, err := r.RunGit(ctx, "ls-tree", "-r", "-z", "--end-of-options", commit)
	if err != nil {
		return nil, err
	}
	for listing != "" {
		// An entry is "MODE TYPE BLOB\tPATH\0".
		fields, path, rest, err := cutEntry(listing)
		if err != nil {
			return nil, err
		}
		entries, listing = append(entries, Entry{Mode: fields[0], Blob: fields[2], Path: path}), rest
	}
	return entries, nil
}

// ListIndex lists the index's files below Dir. Unlike git status, it reads no file, and so runs no filter.
func (r Repo) ListIndex(ctx context.Context, gitDir string) (entries []Entry, err error) {
	var indexTime time.Time
	if info, err := os.Stat(r.getIndexPath(gitDir)); err == nil {
		indexTime = info.ModTime().Truncate(time.Second)
	}
	listing, err := r.RunGit(ctx, "ls-files", "-z", "--stage", "--debug")
	if err != nil {
		return nil, err
	}
	for listing != "" {
		// An entry is "MODE BLOB STAGE\tPATH\0", and then indented lines of metadata.
		fields, path, rest, err := cutEntry(listing)
		if err != nil {
			return nil, err
		}
		entry := Entry{Mode: fields[0], Blob: fields[1], Path: path, HasConflict: fields[2] != "0"}
		// A file that is as new as the index may have been written again within the clock's resolution.
		if entry.Stat, listing = cutFileStat(rest); !entry.Stat.modifiedAt.Before(indexTime) {
			entry.Stat = FileStat{}
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (r Repo) getIndexPath(gitDir string) string {
	if path := r.GetIndexFile(); path != "" {
		return path
	}
	return filepath.Join(gitDir, "index")
}

// GetIndexFile returns the absolute form of GIT_INDEX_FILE in Environ, or "" if it is not set.
func (r Repo) GetIndexFile() (path string) {
	for _, entry := range r.Environ {
		if value, isIndex := strings.CutPrefix(entry, "GIT_INDEX_FILE="); isIndex && value != "" {
			path, _ = filepath.Abs(value) // It fails only without a working directory.
		}
	}
	return path
}

func cutEntry(listing string) (fields []string, path, rest string, err error) {
	entry, rest, _ := strings.Cut(listing, "\x00")
	header, path, _ := strings.Cut(entry, "\t")
	if fields = strings.Fields(header); len(fields) != 3 {
		return nil, "", "", fmt.Errorf("unexpected entry in a listing of git: %q", entry)
	}
	return fields, path, rest, nil
}

// cutFileStat reads lines such as "  mtime: SECONDS:NANOSECONDS" and "  size: BYTES\tflags: 0". A value that cannot be
// parsed is zero, which matches no file.
func cutFileStat(listing string) (stat FileStat, rest string) {
	parseInteger := func(digits string) int64 {
		number, _ := strconv.ParseInt(digits, 10, 64)
		return number
	}
	parseTime := func(value string) time.Time {
		seconds, nanoseconds, _ := strings.Cut(value, ":")
		return time.Unix(parseInteger(seconds), parseInteger(nanoseconds))
	}
	for rest = listing; strings.HasPrefix(rest, " "); {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		field, _, _ := strings.Cut(strings.TrimSpace(line), "\t")
		switch name, value, _ := strings.Cut(field, ": "); name {
		case "ctime":
			stat.changedAt = parseTime(value)
		case "mtime":
			stat.modifiedAt = parseTime(value)
		case "size":
			stat.size = parseInteger(value)
		}
	}
	return stat, rest
}
