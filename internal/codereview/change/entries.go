package change

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/conclave/conclave/run"
)

// Git's file modes.
const (
	modeAbsent    = "000000"
	modeLink      = "120000"
	modeSubmodule = "160000"
)

// entry is a file that git lists as changed.
type entry struct {
	run.ReviewedFile
	oldMode, newMode string
	// oldBlob is empty for an added file.
	oldBlob string
	// mayBeUnchanged is set on a binary file of the working tree, which git also lists if only its timestamp changed.
	mayBeUnchanged bool
	// isIgnored is set on a file that the change only stops tracking. Its old side is an ignored file's content.
	isIgnored bool
}

// listEntries lists the changes in the whole repository, sorted by their paths relative to the project.
func (l Loader) listEntries(ctx context.Context, change *run.CodeChange) (entries []entry, err error) {
	base := change.BaseCommit
	if base == "" {
		if base, err = l.getEmptyTree(ctx); err != nil {
			return nil, err
		}
	}
	revisions, isWorkingTree := []string{"--end-of-options", base}, false
	switch {
	case change.HeadCommit != "":
		revisions = append(revisions, change.HeadCommit)
	case l.Options.Staged:
		revisions = slices.Insert(revisions, 0, "--cached")
	default:
		isWorkingTree = true
	}
	listing, err := l.Repo.RunGit(ctx, slices.Concat([]string{"diff", "--raw", "-z", "--no-abbrev", "--no-color",
		"--find-renames", "--ignore-submodules=dirty"}, revisions, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	if entries, err = parseEntries(listing); err != nil {
		return nil, err
	}
	if isWorkingTree {
		if entries, err = l.removeUnchangedFiles(ctx, base, entries); err != nil {
			return nil, err
		}
		if listing, err = l.Repo.RunGit(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--full-name",
			"--", ":/"); err != nil {
			return nil, err
		}
		entries = addUntrackedFiles(entries, listing)
	}
	for i := range entries {
		entries[i].Path = makeRelative(change.PathPrefix, entries[i].Path)
		entries[i].OldPath = makeRelative(change.PathPrefix, entries[i].OldPath)
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, l.markIgnoredFiles(ctx, entries)
}

// markIgnoredFiles marks the deleted files that are still in the working tree, where git ignores them, as after
// `git rm --cached .env`. Source code is exempt, so that a change cannot hide its removal with .gitignore.
func (l Loader) markIgnoredFiles(ctx context.Context, entries []entry) error {
	const maxPathsPerCommand = 100
	indexByPath := map[string]int{}
	var pathspecs []string
	for i, listed := range entries {
		if listed.Change != run.FileDeleted || isSourceFile(listed.Path) {
			continue
		}
		if _, err := os.Lstat(filepath.Join(l.Repo.Dir, listed.Path)); err == nil {
			indexByPath[listed.Path], pathspecs = i, append(pathspecs, ":(literal)"+listed.Path)
		}
	}
	for chunk := range slices.Chunk(pathspecs, maxPathsPerCommand) {
		listing, err := l.Repo.RunGit(ctx,
			append([]string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}, chunk...)...)
		if err != nil {
			return err
		}
		for name := range strings.SplitSeq(listing, "\x00") {
			if index, isListed := indexByPath[name]; isListed {
				entries[index].isIgnored = true
			}
		}
	}
	return nil
}

// parseEntries reads ":MODE MODE BLOB BLOB STATUS\0PATH\0", where a rename has two paths.
func parseEntries(listing string) (entries []entry, err error) {
	for fields := strings.Split(listing, "\x00"); len(fields) > 1; fields = fields[2:] {
		header := strings.Fields(strings.TrimPrefix(fields[0], ":"))
		if len(header) != 5 || header[4][0] == 'R' && len(fields) < 3 {
			return nil, fmt.Errorf("unexpected output of git diff: %q", fields[0])
		}
		parsed := entry{oldMode: header[0], newMode: header[1], oldBlob: header[2]}
		parsed.Path, parsed.Change = fields[1], run.FileModified
		switch header[4][0] {
		case 'A':
			parsed.Change, parsed.oldBlob = run.FileAdded, ""
		case 'D':
			parsed.Change = run.FileDeleted
		case 'R':
			parsed.Change, parsed.OldPath, parsed.Path, fields = run.FileRenamed, fields[1], fields[2], fields[1:]
		case 'U':
			return nil, run.Invalid("git has an unresolved conflict in %q", parsed.Path)
		}
		entries = append(entries, parsed)
	}
	return entries, nil
}

// removeUnchangedFiles removes the files that only have a new timestamp. Git would have to write the index to omit them
// from a raw listing.
func (l Loader) removeUnchangedFiles(ctx context.Context, base string, entries []entry) ([]entry, error) {
	listing, err := l.Repo.RunGit(ctx, "diff", "--numstat", "-z", "--no-renames", "--no-ext-diff", "--no-textconv",
		"--diff-filter=M", "--ignore-submodules=dirty", "--end-of-options", base, "--")
	lineCountsByPath := map[string]string{}
	for record := range strings.SplitSeq(listing, "\x00") {
		if fields := strings.SplitN(record, "\t", 3); len(fields) == 3 {
			lineCountsByPath[fields[2]] = fields[0] + fields[1]
		}
	}
	var changed []entry
	for _, listed := range entries {
		lineCounts := lineCountsByPath[listed.Path]
		isContentEdit := listed.Change == run.FileModified && listed.oldMode == listed.newMode
		if !isContentEdit || lineCounts != "" && lineCounts != "00" {
			listed.mayBeUnchanged = isContentEdit && lineCounts == "--"
			changed = append(changed, listed)
		}
	}
	return changed, err
}

func addUntrackedFiles(entries []entry, listing string) []entry {
	indexByPath := make(map[string]int, len(entries))
	for i, tracked := range entries {
		indexByPath[tracked.Path] = i
	}
	for name := range strings.FieldsFuncSeq(listing, func(r rune) bool { return r == 0 }) {
		// After `git rm --cached`, a file is both deleted and untracked.
		if index, isListed := indexByPath[name]; isListed {
			entries[index].Change, entries[index].newMode = run.FileModified, entries[index].oldMode
			continue
		}
		untracked := entry{oldMode: modeAbsent}
		untracked.Path, untracked.Change = strings.TrimSuffix(name, "/"), run.FileAdded
		entries = append(entries, untracked)
	}
	return entries
}

func makeRelative(prefix, name string) string {
	if name == "" || prefix == "" {
		return name
	}
	relative, _ := filepath.Rel(prefix, name) // Both are relative to the repository's root.
	return filepath.ToSlash(relative)
}
