package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/conclave/conclave/internal/git"
)

// ListFiles lists the regular files under dir, sorted and in the format of Rel. In a repository, these are the files
// that git tracks or does not ignore; elsewhere, those that no .gitignore excludes. Symlinks and submodules are
// omitted.
func (w Workspace) ListFiles(ctx context.Context, dir string) ([]string, error) {
	if _, _, err := w.ResolveDirectory(dir); err != nil {
		return nil, err
	}
	names, err := w.listDirectory(ctx, w.getAbsolutePath(dir))
	if err != nil {
		return nil, fmt.Errorf("list the files of %s: %w", w.getAbsolutePath(dir), err)
	}
	prefix := w.Rel(dir)
	for i, name := range names {
		names[i] = path.Join(prefix, name)
	}
	if w.Staged != nil && w.ListStaged != nil {
		staged, err := w.ListStaged()
		if err != nil {
			return nil, err
		}
		for name := range staged {
			if prefix == "." || strings.HasPrefix(name, prefix+"/") {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (w Workspace) listDirectory(ctx context.Context, dir string) ([]string, error) {
	if !isInRepository(dir) {
		return walkDirectory(ctx, dir, nil, nil)
	}
	repo := git.Repo{Dir: dir, Environ: w.Environ}
	listing, err := repo.RunGit(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	if listing == "" {
		// An explicitly requested directory is listed even if git ignores it.
		if _, err := repo.RunGit(ctx, "check-ignore", "--quiet", "."); err == nil {
			return walkDirectory(ctx, dir, nil, nil)
		}
	}
	var names []string
	for name := range strings.FieldsFuncSeq(listing, func(r rune) bool { return r == 0 }) {
		info, err := os.Lstat(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		if err == nil && info.Mode().IsRegular() {
			names = append(names, name)
		}
	}
	return names, nil
}

func isInRepository(dir string) bool {
	if PathExists(filepath.Join(dir, ".git")) {
		return true
	}
	parent := filepath.Dir(dir)
	return parent != dir && isInRepository(parent)
}

// walkDirectory recursively lists the files in the subdirectory of root whose path components are parts.
func walkDirectory(ctx context.Context, root string, parts []string, ignored []gitignore.Pattern) ([]string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	dir := filepath.Join(root, filepath.Join(parts...))
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	rules, err := Workspace{Project: dir}.Read(".gitignore")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for rule := range strings.SplitSeq(rules, "\n") {
		if strings.TrimSpace(rule) != "" && rule[0] != '#' {
			ignored = append(ignored, gitignore.ParsePattern(rule, parts))
		}
	}
	matcher := gitignore.NewMatcher(ignored)
	var names []string
	for _, entry := range entries {
		child := append(slices.Clip(parts), entry.Name())
		switch {
		case entry.Name() == ".git" || entry.Name() == "node_modules" || matcher.Match(child, entry.IsDir()):
		case entry.IsDir():
			nested, err := walkDirectory(ctx, root, child, ignored)
			if err != nil {
				return nil, err
			}
			names = append(names, nested...)
		case entry.Type().IsRegular():
			names = append(names, path.Join(child...))
		}
	}
	return names, nil
}
