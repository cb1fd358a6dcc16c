package editors

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// resolveSymlinks returns the real path of a file that need not exist yet, so that replacing the file preserves
// symlinks to it.
func resolveSymlinks(path string) (string, error) {
	const maxLinks = 40
	missing := ""
	for links := 0; links < maxLinks; {
		resolved, err := filepath.EvalSymlinks(path)
		if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
			return filepath.Join(resolved, missing), err
		}
		target, err := os.Readlink(path)
		if err != nil {
			path, missing = filepath.Dir(path), filepath.Join(filepath.Base(path), missing)
			continue
		}
		if !filepath.IsAbs(target) {
			dir, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				return "", err
			}
			target = filepath.Join(dir, target)
		}
		path, links = target, links+1
	}
	return "", errors.New("too many levels of symbolic links")
}

// validateInsideProject prevents a symlink in a cloned repository from redirecting the write outside project.
func validateInsideProject(project, target string) error {
	project, err := filepath.EvalSymlinks(project)
	if err != nil {
		return err
	}
	if relative, err := filepath.Rel(project, target); err != nil || !filepath.IsLocal(relative) {
		return fmt.Errorf("the path resolves to %s, outside the project: remove the symlink, or add the entry that "+
			"--print shows", target)
	}
	return nil
}

// rewriteFile passes a file's text through change. A missing file reads as empty, and is created with mode.
func rewriteFile(path string, mode fs.FileMode, change func(string) (string, error)) (changed bool, err error) {
	var before []byte
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return false, err
	case !info.Mode().IsRegular():
		return false, errors.New("the path is not a regular file")
	default:
		mode = info.Mode().Perm()
		if before, err = os.ReadFile(path); err != nil {
			return false, err
		}
	}
	after, err := change(string(before))
	if err != nil || after == string(before) {
		return false, err
	}
	if mode&0o200 == 0 {
		return false, errors.New("the file is read-only: make it writable, or add the entry that --print shows")
	}
	return true, replaceFile(path, after, mode)
}

// replaceFile writes content to path atomically.
func replaceFile(path, content string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	tempFile, err := os.CreateTemp(filepath.Dir(path), ".conclave-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(tempFile.Name())
	_, err = tempFile.WriteString(content)
	if err := errors.Join(err, tempFile.Chmod(mode), tempFile.Sync(), tempFile.Close()); err != nil {
		return err
	}
	return os.Rename(tempFile.Name(), path)
}
