package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/conclave/conclave/run"
)

// Commit is a commit and the files that differ from all of its parents.
type Commit struct {
	ID      string
	Changes []run.Change
}

// ListCommitsSince lists the commits of HEAD that base does not have, oldest first, with their files below Dir.
func (r Repo) ListCommitsSince(ctx context.Context, base string) ([]Commit, error) {
	prefix, err := r.RunGit(ctx, "rev-parse", "--show-prefix")
	if err != nil {
		return nil, err
	}
	raw, err := r.RunGit(ctx, "log", "--reverse", "--topo-order", "--format=%H %P", "--no-show-signature",
		"--no-color", "--root", "-c", "--raw", "-z", "--no-abbrev", "--find-renames",
		"--end-of-options", base+"..HEAD", "--")
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for raw = strings.TrimLeft(raw, "\x00\n"); raw != ""; raw = strings.TrimLeft(raw, "\x00\n") {
		if raw[0] != ':' {
			var header string
			header, raw, _ = strings.Cut(raw, "\x00")
			id, parents, _ := strings.Cut(header, " ")
			if parents == "" && r.isShallow(ctx) {
				return nil, fmt.Errorf("this shallow clone lacks the parents of commit %.12s, "+
					"so the commits since the base cannot be listed. Run `git fetch --unshallow`", id)
			}
			commits = append(commits, Commit{ID: id})
			continue
		}
		var entry diffEntry
		if entry, raw, err = parseDiffEntry(raw); err != nil {
			return nil, err
		}
		relativePath, isUnderPrefix := strings.CutPrefix(entry.Path, prefix)
		if isUnderPrefix && entry.isFile && len(commits) > 0 {
			entry.Path = relativePath
			commit := &commits[len(commits)-1]
			commit.Changes = append(commit.Changes, entry.Change)
		}
	}
	return commits, nil
}

// compareWithMergeHeads narrows the staged changes of a merge in progress to the
// files that also differ from each other parent, and records those parents' blobs.
func (r Repo) compareWithMergeHeads(
	ctx context.Context,
	gitDir, prefix string,
	changes []run.Change,
) ([]run.Change, error) {
	heads, err := os.ReadFile(filepath.Join(gitDir, "MERGE_HEAD"))
	if errors.Is(err, fs.ErrNotExist) {
		return changes, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read MERGE_HEAD: %w", err)
	}
	for head := range strings.FieldsSeq(string(heads)) {
		raw, err := r.runRawDiff(ctx, "--cached", "--end-of-options", head, "--")
		if err != nil {
			return nil, err
		}
		headChanges, _, err := parseChanges(raw, prefix)
		if err != nil {
			return nil, err
		}
		headBlobs := make(map[string]string, len(headChanges))
		for _, change := range headChanges {
			headBlobs[change.Path] = change.Before
		}
		var remaining []run.Change
		for _, change := range changes {
			blob, differs := headBlobs[change.Path]
			if blob != "" {
				change.MergeParents = append(change.MergeParents, blob)
			}
			if differs {
				remaining = append(remaining, change)
			}
		}
		changes = remaining
	}
	return changes, nil
}
