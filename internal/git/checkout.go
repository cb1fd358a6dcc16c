package git

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// FindPrefix returns the slash-separated path of Dir in its repository, or "" at the root or outside one.
func (r Repo) FindPrefix() string {
	dir, err := filepath.Abs(r.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	for root := dir; err == nil && root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			return strings.TrimPrefix(filepath.ToSlash(strings.TrimPrefix(dir, root)), "/")
		}
	}
	return ""
}

// joinPrefix converts a path relative to Dir into one relative to the repository's root.
func (r Repo) joinPrefix(file string) string { return path.Join(r.FindPrefix(), file) }

// GetFilters maps each of paths that has a filter attribute to the filter's name. It runs no filter.
func (r Repo) GetFilters(ctx context.Context, paths []string) (map[string]string, error) {
	return r.listFilters(ctx, paths)
}

// GetFiltersAt is GetFilters with the .gitattributes files of commit.
func (r Repo) GetFiltersAt(ctx context.Context, commit string, paths []string) (map[string]string, error) {
	// check-attr has --source only from git 2.40, so the commit is read into a temporary index.
	directory, err := os.MkdirTemp("", "conclave-index-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(directory)
	r.Environ = append(slices.Clip(r.Environ), "GIT_INDEX_FILE="+filepath.Join(directory, "index"))
	if _, err := r.RunGit(ctx, "read-tree", "--end-of-options", commit); err != nil {
		return nil, err
	}
	return r.listFilters(ctx, paths, "--cached")
}

func (r Repo) listFilters(ctx context.Context, paths []string, options ...string) (map[string]string, error) {
	args := slices.Concat([]string{"check-attr", "-z", "--stdin"}, options, []string{"filter"})
	output, err := r.runGitWithInput(ctx, strings.Join(paths, "\x00"), args...)
	if err != nil {
		return nil, err
	}
	filters := map[string]string{}
	for fields := strings.Split(output, "\x00"); len(fields) >= 3; fields = fields[3:] {
		if name := fields[2]; name != "unspecified" && name != "unset" && name != "set" {
			filters[fields[0]] = name
		}
	}
	return filters, nil
}

// ListSparseFiles lists the tracked files below Dir that a sparse checkout omits.
func (r Repo) ListSparseFiles(ctx context.Context) (paths []string, err error) {
	listing, err := r.RunGit(ctx, "ls-files", "-z", "-t")
	for entry := range strings.SplitSeq(listing, "\x00") {
		if path, skipsWorktree := strings.CutPrefix(entry, "S "); skipsWorktree {
			if _, statErr := os.Lstat(filepath.Join(r.Dir, path)); statErr != nil {
				paths = append(paths, path)
			}
		}
	}
	return paths, err
}
