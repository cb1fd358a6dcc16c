// Package git queries a repository for changes. It modifies neither the index nor the working copy.
package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// Repo is a directory in a git repository.
type Repo struct {
	Dir string
	// Environ is git's complete environment. In a hook, it includes the commit's GIT_INDEX_FILE.
	Environ []string
}

func (r Repo) newCommand(ctx context.Context, args ...string) *exec.Cmd {
	// Disable fsmonitor, which runs a program from the repository's config, and git diff's index refresh.
	settings := []string{"-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=false", "-c", "diff.relative=false"}
	command := exec.CommandContext(ctx, "git", append(settings, args...)...)
	command.Dir, command.Env = r.Dir, append([]string{}, r.Environ...) // A nil Env would inherit the parent's.
	return command
}

// RunGit runs a git command, and returns its output without the last line break.
func (r Repo) RunGit(ctx context.Context, args ...string) (string, error) {
	return r.runGitWithInput(ctx, "", args...)
}

func (r Repo) runGitWithInput(ctx context.Context, input string, args ...string) (string, error) {
	var stderr strings.Builder
	command := r.newCommand(ctx, args...)
	command.Stderr = &stderr
	if input != "" {
		command.Stdin = strings.NewReader(input)
	}
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, text.TruncateLine(stderr.String(), 300))
	}
	return strings.TrimSuffix(string(output), "\n"), nil
}

// ListStagedChanges lists the files under Dir that a commit would add or change; in a merge, those that differ from
// every parent. skippedPaths are the staged symlinks, submodules and paths outside Dir.
func (r Repo) ListStagedChanges(ctx context.Context) (staged *run.Staged, skippedPaths []string, err error) {
	var raw string
	var listing sync.WaitGroup
	var listingErr error
	listing.Go(func() { raw, listingErr = r.runRawDiff(ctx, "--cached") })
	repoInfo, err := r.RunGit(ctx, "rev-parse", "--absolute-git-dir", "--show-prefix")
	listing.Wait()
	if err != nil || listingErr != nil {
		return nil, nil, cmp.Or(err, listingErr)
	}
	gitDir, prefix, _ := strings.Cut(repoInfo, "\n")
	changes, skippedPaths, err := parseChanges(raw, prefix)
	if err == nil {
		changes, err = r.compareWithMergeHeads(ctx, gitDir, prefix, changes)
	}
	for i, change := range changes {
		// JSON encoding could map two invalid UTF-8 paths to one string. Escaping is safe: content is read by blob ID.
		if !utf8.ValidString(change.Path) {
			changes[i].Path = strings.Trim(strconv.Quote(change.Path), `"`)
		}
	}
	return &run.Staged{GitDir: gitDir, Changes: changes}, skippedPaths, err
}

// ListChangesSince lists the working copy's files below Dir that may differ from a commit, untracked ones included.
func (r Repo) ListChangesSince(ctx context.Context, commit string) ([]run.Change, error) {
	raw, err := r.runRawDiff(ctx, "--relative", "--end-of-options", commit, "--")
	if err != nil {
		return nil, err
	}
	changes, _, err := parseChanges(raw, "")
	if err != nil {
		return nil, err
	}
	untracked, err := r.RunGit(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	for path := range strings.FieldsFuncSeq(untracked, func(r rune) bool { return r == 0 }) {
		// A nested repository is listed as a directory.
		if info, err := os.Lstat(filepath.Join(r.Dir, path)); err != nil || info.Mode().IsRegular() {
			changes = append(changes, run.Change{Path: path})
		}
	}
	return changes, err
}

func (r Repo) runRawDiff(ctx context.Context, args ...string) (string, error) {
	command := []string{"diff", "--raw", "-z", "--no-abbrev", "--find-renames", "--diff-filter=d"}
	return r.RunGit(ctx, append(command, args...)...)
}

// parseChanges parses the output of git diff --raw -z. skippedPaths are not regular files under prefix.
func parseChanges(raw, prefix string) (changes []run.Change, skippedPaths []string, err error) {
	for raw != "" {
		var entry diffEntry
		if entry, raw, err = parseDiffEntry(raw); err != nil {
			return nil, nil, err
		}
		relativePath, isUnderPrefix := strings.CutPrefix(entry.Path, prefix)
		if !isUnderPrefix || !entry.isFile {
			skippedPaths = append(skippedPaths, entry.Path)
			continue
		}
		entry.Path = relativePath
		changes = append(changes, entry.Change)
	}
	return changes, skippedPaths, nil
}

type diffEntry struct {
	run.Change
	isFile bool
}

// parseDiffEntry reads ":MODE MODE BLOB BLOB STATUS\0PATH\0", where a rename has two paths.
// A merge commit's entry has one colon, mode and blob for each parent, and always one path.
func parseDiffEntry(raw string) (entry diffEntry, rest string, err error) {
	header, rest, _ := strings.Cut(raw, "\x00")
	entry.Path, rest, _ = strings.Cut(rest, "\x00")
	fields := strings.Fields(strings.TrimLeft(header, ":"))
	parentCount := len(header) - len(strings.TrimLeft(header, ":"))
	if len(fields) != 2*parentCount+3 || fields[len(fields)-1] == "U" {
		return entry, "", fmt.Errorf("git has an unresolved conflict in %q", entry.Path)
	}
	modes, blobs, status := fields[:parentCount+1], fields[parentCount+1:], fields[len(fields)-1]
	if parentCount == 1 && (status[0] == 'R' || status[0] == 'C') {
		entry.Path, rest, _ = strings.Cut(rest, "\x00")
	}
	entry.isFile = isRegularFileMode(modes[parentCount])
	if strings.Trim(blobs[parentCount], "0") != "" {
		entry.Blob = blobs[parentCount]
	}
	for i, mode := range modes[:parentCount] {
		switch {
		case !isRegularFileMode(mode):
		case i == 0:
			entry.Before = blobs[i]
		default:
			entry.MergeParents = append(entry.MergeParents, blobs[i])
		}
	}
	return entry, rest, nil
}

func isRegularFileMode(mode string) bool { return strings.HasPrefix(mode, "100") }

// Exists reports whether Dir or an ancestor has a .git entry, even if the repository is corrupt.
func (r Repo) Exists() bool {
	if _, err := os.Lstat(filepath.Join(r.Dir, ".git")); err == nil {
		return true
	}
	parent := filepath.Dir(r.Dir)
	return parent != r.Dir && Repo{Dir: parent}.Exists()
}

// GetProcessEnviron returns the child environment plus this process's GIT_* variables. Only the process started by a
// hook has the GIT_INDEX_FILE of the commit.
func GetProcessEnviron() []string {
	gitVariables := slices.DeleteFunc(
		os.Environ(),
		func(entry string) bool { return !strings.HasPrefix(entry, "GIT_") },
	)
	return append(datadir.GetChildEnviron(), gitVariables...)
}
