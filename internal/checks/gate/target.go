// Package gate decides which files a check reads, and which of its findings block.
package gate

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/memo"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

// blobCacheBytes limits a Target's blob cache, which avoids reading a blob twice in one step.
const blobCacheBytes = 16 << 20

// Target is a run.Scope, opened for one step.
type Target struct {
	// Env reads a changed file from git where git has its content: staged, or unmodified since it was committed.
	Env   toolkit.Env
	scope run.Scope
	repo  git.Repo
	blobs *git.BlobReader
	cache memo.Cache[[]byte]
	// getChanges returns the changed files by path, or nil if every line counts as changed.
	getChanges func() (map[string]run.Change, error)
}

// Open returns a Target for scope. Git is started lazily. The caller must close the Target.
func Open(ctx context.Context, env toolkit.Env, scope run.Scope) *Target {
	repo, gitDir := git.Repo{Dir: env.Project, Environ: env.Environ}, ""
	t := &Target{Env: env, scope: scope, repo: repo}
	t.cache.MaxBytes, t.cache.Size = blobCacheBytes, func(content []byte) int { return len(content) }
	if scope.Staged != nil {
		t.Env.Staged, gitDir = t.readFromGit, scope.Staged.GitDir
	} else if t.hasBase() {
		t.Env.Staged, t.Env.ListStaged = t.readFromGit, sync.OnceValues(t.listGitBackedPaths)
	}
	t.blobs = repo.NewBlobReader(ctx, gitDir)
	t.getChanges = sync.OnceValues(func() (_ map[string]run.Change, err error) {
		var changes []run.Change
		switch {
		case scope.Staged != nil:
			changes = scope.Staged.Changes
		case scope.BaseRef != "":
			changes, err = repo.ListChangesSince(ctx, scope.BaseRef)
		default:
			return nil, nil
		}
		byPath := make(map[string]run.Change, len(changes))
		for _, change := range changes {
			byPath[change.Path] = change
		}
		return byPath, err
	})
	if t.hasBase() {
		t.Env.Checks.ListChangedLines = t.listChangedLines
	}
	if env.Checks.PolicyCommit != "" {
		t.Env.Checks.ReadPolicyFile = func(path string) (string, error) { return t.readPolicyFile(ctx, path) }
	}
	return t
}

// Close stops the git process that reads blobs.
func (t *Target) Close() { t.blobs.Close() }

func (t *Target) hasBase() bool { return t.scope.Staged == nil && t.scope.BaseRef != "" }

func (t *Target) readFromGit(path string) ([]byte, bool, error) {
	changes, err := t.getChanges()
	if err != nil {
		return nil, false, err
	}
	return t.readBlob(changes[path].Blob)
}

func (t *Target) listGitBackedPaths() (map[string]bool, error) {
	changes, err := t.getChanges()
	paths := map[string]bool{}
	for path, change := range changes {
		if change.Blob != "" {
			paths[path] = true
		}
	}
	return paths, err
}

// readBlob returns a blob, which must not be modified. ok is false if id is "".
func (t *Target) readBlob(id string) (content []byte, ok bool, err error) {
	if id == "" {
		return nil, false, nil
	}
	content, err = t.cache.TryGet(id, "", func() ([]byte, error) { return t.blobs.Read(id, workspace.MaxFileSize+1) })
	return content, true, err
}

// readChangedFile returns the text of a changed file, or "" if it is binary or too large.
func (t *Target) readChangedFile(path string) (string, error) {
	document, err := t.Env.ReadDocument(path)
	return document.Content, err
}

// listChangedLines returns the sorted numbers of the added lines of each changed file for which include is true.
func (t *Target) listChangedLines(include func(path string) bool) (map[string][]int, error) {
	changes, err := t.getChanges()
	if err != nil {
		return nil, err
	}
	linesByPath := map[string][]int{}
	for path, change := range changes {
		if !include(path) {
			continue
		}
		diff, err := t.readDiff(change)
		if err != nil {
			return nil, err
		}
		linesByPath[path] = diff.listAddedLines()
	}
	return linesByPath, nil
}

func (t *Target) readDiff(change run.Change) (*fileDiff, error) {
	content, err := t.readChangedFile(change.Path)
	if err != nil {
		return nil, err
	}
	parents, err := t.readParents(change)
	if err != nil {
		return nil, err
	}
	return newFileDiff(content, parents), nil
}

// readParents returns the text of each version that a change derives from. A binary version is "".
func (t *Target) readParents(change run.Change) (parents []string, err error) {
	for _, id := range append([]string{change.Before}, change.MergeParents...) {
		data, ok, err := t.readBlob(id)
		if err != nil {
			return nil, err
		}
		if ok {
			content, _ := toolkit.DecodeForAnalysis(change.Path, data) // Every line differs from a binary version.
			parents = append(parents, content)
		}
	}
	return parents, nil
}

// ListUnscannedFiles lists the files that a full-project check misses because of a sparse checkout. With a base there
// are none, because every changed file is read from git.
func (t *Target) ListUnscannedFiles(ctx context.Context) ([]string, error) {
	if t.scope.Staged != nil || t.hasBase() || !t.repo.Exists() {
		return nil, nil
	}
	return t.repo.ListSparseFiles(ctx)
}

// ListFiles lists the staged files if scope.Staged is set. Otherwise it expands scope.Files (default "."), restricting
// directories to their changed files if there is a base.
func (t *Target) ListFiles(ctx context.Context) ([]string, error) {
	changes, err := t.getChanges()
	if err != nil {
		return nil, err
	}
	if t.scope.Staged != nil {
		return append([]string{}, slices.Sorted(maps.Keys(changes))...), nil
	}
	requestedPaths := t.scope.Files
	if len(requestedPaths) == 0 {
		requestedPaths = []string{"."}
	}
	files := []string{}
	for _, path := range requestedPaths {
		absolute, err := t.Env.ResolvePath(path)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(absolute); err != nil || !info.IsDir() {
			files = append(files, t.Env.Rel(path))
			continue
		}
		directoryFiles, err := t.Env.ListFiles(ctx, path)
		if err != nil {
			return nil, err
		}
		for _, file := range directoryFiles {
			if _, changed := changes[file]; changed || changes == nil {
				files = append(files, file)
			}
		}
	}
	return files, nil
}
