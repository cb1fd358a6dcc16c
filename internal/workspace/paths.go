package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrOutsideProject reports a path that resolves outside the project.
var ErrOutsideProject = errors.New("outside the project")

// ResolvePath returns path as an absolute path; "" is the project directory. The path need not exist. If w.Confined is
// set, it must be inside the project after symlinks are resolved.
func (w Workspace) ResolvePath(path string) (string, error) {
	absolute := w.getAbsolutePath(path)
	if w.Confined {
		if _, err := w.resolveRealRelativePath(absolute); err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
	}
	return absolute, nil
}

// Rel returns path in the format used in results: slash-separated and relative to the project, or absolute if it is
// outside the project.
func (w Workspace) Rel(path string) string {
	absolute := w.getAbsolutePath(path)
	if relative, ok := getRelativePath(w.Project, absolute); ok {
		return relative
	}
	// The project path may contain a symlink, as /tmp is on macOS.
	if relative, err := w.resolveRealRelativePath(absolute); err == nil {
		return relative
	}
	return filepath.ToSlash(absolute)
}

// ResolveDirectory checks that path is a directory, and returns it relative to the returned Workspace. That Workspace
// is w, or a copy with Project set to the directory if it is outside w.Project.
func (w Workspace) ResolveDirectory(path string) (Workspace, string, error) {
	absolute, err := w.ResolvePath(path)
	if err != nil {
		return w, "", err
	}
	info, err := os.Stat(absolute)
	if err != nil {
		return w, "", wrapPathError(w.Rel(path), err)
	}
	if !info.IsDir() {
		return w, "", fmt.Errorf("%s is a file, not a directory", w.Rel(path))
	}
	if relative := w.Rel(path); filepath.IsLocal(relative) {
		return w, relative, nil
	}
	w.Project, w.Staged = absolute, nil
	return w, ".", nil
}

func (w Workspace) getAbsolutePath(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(w.Project, path)
}

// resolveRealRelativePath resolves symlinks and returns the target relative to the project, or ErrOutsideProject.
func (w Workspace) resolveRealRelativePath(absolute string) (string, error) {
	project, err := filepath.EvalSymlinks(w.Project)
	if err != nil {
		return "", err
	}
	target, err := resolveSymlinks(absolute)
	if err != nil {
		return "", err
	}
	relative, ok := getRelativePath(project, target)
	if !ok {
		return "", ErrOutsideProject
	}
	return relative, nil
}

// resolveSymlinks resolves symlinks in the existing prefix of path, and appends the remaining components.
func resolveSymlinks(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	parent := filepath.Dir(path)
	if !errors.Is(err, fs.ErrNotExist) || parent == path {
		return target, err
	}
	if PathExists(path) {
		return "", fmt.Errorf("dangling symlink: %w", fs.ErrNotExist)
	}
	target, err = resolveSymlinks(parent)
	return filepath.Join(target, filepath.Base(path)), err
}

func getRelativePath(root, path string) (string, bool) {
	relative, err := filepath.Rel(root, path)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

// wrapPathError prefixes err with name, replacing the operation and path of an fs.PathError.
func wrapPathError(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// PathExists reports whether path names a directory entry, which may be a dangling symlink.
func PathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
