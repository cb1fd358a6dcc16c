package attachments

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

// ComputeFingerprint digests what a check of scope reads in directory: the commit, the uncommitted
// changes and the named files. Outside a repository, it digests every file that is not ignored.
func ComputeFingerprint(ctx context.Context, directory string, scope run.Scope) (string, error) {
	digest := sha256.New()
	paths := scope.Files
	if repo := newRepo(directory); repo.Exists() {
		head, err := getHead(ctx, directory)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(digest, head)
		// A staged scope is identified by its blob ids, which are in the request.
		if scope.Staged == nil {
			changed, err := listChangedPaths(ctx, directory, head)
			if err != nil {
				return "", err
			}
			paths = slices.Concat(paths, changed)
		}
	} else if len(paths) == 0 {
		paths = []string{"."}
	}
	files, err := expandDirectories(ctx, directory, paths)
	if err != nil {
		return "", err
	}
	for _, file := range files {
		// The first run may have written its own report into the project.
		if strings.Contains(strings.ToLower(filepath.Base(file)), ".sarif") {
			continue
		}
		fileDigest, err := hashFile(file)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(digest, "%q %s\n", workspace.Workspace{Project: directory}.Rel(file), fileDigest)
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

// listChangedPaths lists the modified, deleted and untracked files below directory.
func listChangedPaths(ctx context.Context, directory, commit string) ([]string, error) {
	// Unlike --name-only, --numstat compares content, so a file that was only touched is not listed.
	statistics, err := runGit(ctx, directory, maxListingBytes,
		"diff", "--numstat", "-z", "--no-renames", "--no-ext-diff", "--no-textconv", "--relative", commit, "--")
	if err != nil {
		return nil, err
	}
	paths, err := listUntrackedPaths(ctx, directory)
	for _, entry := range splitNUL(statistics) {
		fields := strings.SplitN(entry, "\t", 3)
		paths = append(paths, fields[len(fields)-1])
	}
	return paths, err
}

// expandDirectories returns sorted absolute paths, with each directory replaced by its files.
func expandDirectories(ctx context.Context, directory string, paths []string) (files []string, err error) {
	for _, path := range paths {
		absolutePath, _ := workspace.Workspace{Project: directory}.ResolvePath(path) // It fails only when confined.
		if info, err := os.Lstat(absolutePath); err != nil || !info.IsDir() {
			files = append(files, absolutePath)
			continue
		}
		listed, err := listFiles(ctx, absolutePath, "", maxVisitedEntries)
		if err != nil {
			return nil, err
		}
		files = append(files, listed...)
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// hashFile digests a file's content, or describes a path that is missing, special or too large to check.
func hashFile(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "missing", nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return info.Mode().Type().String(), nil
	case info.Size() > workspace.MaxFileSize:
		return fmt.Sprint(info.Size(), info.ModTime().UnixNano()), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return hex.EncodeToString(digest.Sum(nil)), err
}
