package attachments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

const (
	// maxListedFiles is above run.MaxFiles because files without text do not count as attachments.
	maxListedFiles = 10 * run.MaxFiles
	// maxVisitedEntries bounds the search for a glob's matches outside a repository.
	maxVisitedEntries = 200_000
	maxListingBytes   = 64 << 20
)

// splitGlob splits path into its longest existing prefix and a pattern. The pattern is empty for
// a literal path, so names such as app/[id]/page.tsx need no escaping.
func splitGlob(project workspace.Workspace, path string) (directory, pattern string) {
	if !strings.ContainsAny(path, "*?[{") {
		return path, ""
	}
	project.Confined = false // The caller confines the result.
	for directory = filepath.Clean(path); directory != filepath.Dir(directory); directory = filepath.Dir(directory) {
		absolutePath, _ := project.ResolvePath(directory) // It fails only when confined.
		if _, err := os.Lstat(absolutePath); err == nil {
			break
		}
		pattern = filepath.Join(filepath.Base(directory), pattern)
	}
	return directory, filepath.ToSlash(pattern)
}

// lister collects the paths that match a pattern, and fails as soon as there are too many.
type lister struct {
	root, pattern          string
	maxCount, visitedCount int
	matches                []string
}

// listFiles returns the sorted absolute paths below root that match pattern and that git does not ignore.
// An empty pattern matches all. Unlike Workspace.ListFiles, it is bounded, and includes links and submodules.
func listFiles(ctx context.Context, root, pattern string, maxCount int) ([]string, error) {
	l := lister{root: root, pattern: cmp.Or(pattern, "**"), maxCount: maxCount}
	if !doublestar.ValidatePattern(l.pattern) {
		return nil, errors.New("no such file, and not a valid glob")
	}
	var err error
	if newRepo(root).Exists() && !isIgnored(ctx, root) {
		err = l.listRepository(ctx)
	} else {
		err = l.walkDirectory(ctx, nil, nil)
	}
	slices.Sort(l.matches)
	return slices.Compact(l.matches), err
}

// isIgnored reports whether git ignores directory itself. Naming such a directory selects its files.
func isIgnored(ctx context.Context, directory string) bool {
	_, err := runGit(ctx, directory, maxListingBytes, "check-ignore", "--quiet", ".")
	return err == nil
}

func (l *lister) addIfMatched(relativePath string) error {
	if !doublestar.MatchUnvalidated(l.pattern, relativePath) {
		return nil
	}
	absolutePath := filepath.Join(l.root, relativePath)
	if _, err := os.Lstat(absolutePath); errors.Is(err, fs.ErrNotExist) {
		return nil // It is tracked, but deleted or outside a sparse checkout.
	}
	l.matches = append(l.matches, absolutePath)
	if len(l.matches) > l.maxCount {
		return fmt.Errorf("found more than %d files; the limit is %d; name a subdirectory or a narrower glob",
			l.maxCount, run.MaxFiles)
	}
	return nil
}

func (l *lister) listRepository(ctx context.Context) error {
	listing, err := runGit(ctx, l.root, maxListingBytes, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	for _, name := range splitNUL(listing) {
		// The index may still list files under a directory that has been replaced by a link.
		if doublestar.MatchUnvalidated(l.pattern, name) && hasLinkedParent(l.root, name) {
			continue
		}
		if err := l.addIfMatched(strings.TrimSuffix(name, "/")); err != nil {
			return err
		}
	}
	return nil
}

func hasLinkedParent(root, relativePath string) bool {
	for parent := filepath.Dir(relativePath); parent != "."; parent = filepath.Dir(parent) {
		if info, err := os.Lstat(filepath.Join(root, parent)); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}

// walkDirectory lists the directory that segments names below root, applying .gitignore files.
func (l *lister) walkDirectory(ctx context.Context, segments []string, rules []gitignore.Pattern) error {
	directory := filepath.Join(l.root, filepath.Join(segments...))
	entries, err := os.ReadDir(directory)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	l.visitedCount += len(entries)
	if l.visitedCount > maxVisitedEntries {
		return fmt.Errorf("found more than %d directory entries; name a subdirectory", maxVisitedEntries)
	}
	ignoreFile, err := workspace.Workspace{Project: directory}.Read(".gitignore")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for line := range strings.Lines(ignoreFile) {
		if strings.TrimSpace(line) != "" && line[0] != '#' {
			rules = append(rules, gitignore.ParsePattern(strings.TrimSuffix(line, "\n"), segments))
		}
	}
	matcher := gitignore.NewMatcher(rules)
	canDescend := strings.Contains(l.pattern, "**") || len(segments) < strings.Count(l.pattern, "/")
	for _, entry := range entries {
		child := append(slices.Clip(segments), entry.Name())
		switch {
		case entry.Name() == ".git" || matcher.Match(child, entry.IsDir()):
		case !entry.IsDir():
			err = l.addIfMatched(strings.Join(child, "/"))
		case canDescend:
			err = l.walkDirectory(ctx, child, rules)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
