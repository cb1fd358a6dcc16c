// Package findings locates, merges and fingerprints the findings of a code review, turns their suggestions into
// diffs, and runs the static checks.
package findings

import (
	"context"
	"strings"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

// Source reads a change and the snapshot of its new side. Close it after use.
type Source struct {
	snapshot    *snapshot.Snapshot
	project     workspace.Workspace
	blobs       *git.BlobReader
	keys        []string
	hunksByPath map[string][]codereview.Hunk
	// currentPaths maps each changed file's path, and a renamed file's old path, to its path.
	currentPaths map[string]string
}

// OpenSource returns a Source for the project in directory. keys are masked even where no rule recognises them.
func OpenSource(
	ctx context.Context, directory string, files *snapshot.Snapshot, change run.CodeChange, keys []string,
) (source *Source, err error) {
	source = &Source{
		snapshot: files, project: workspace.Workspace{Project: directory, Confined: true}, keys: keys,
		blobs:       git.Repo{Dir: directory, Environ: datadir.GetChildEnviron()}.NewBlobReader(ctx, ""),
		hunksByPath: map[string][]codereview.Hunk{}, currentPaths: map[string]string{},
	}
	for _, file := range change.Files {
		if source.hunksByPath[file.Path], err = codereview.ParsePatch(file.Patch); err != nil {
			return nil, err
		}
		source.currentPaths[file.Path] = file.Path
		if _, exists := source.currentPaths[file.OldPath]; file.OldPath != "" && !exists {
			source.currentPaths[file.OldPath] = file.Path
		}
	}
	return source, nil
}

// Close stops the git process that reads blobs.
func (s *Source) Close() { s.blobs.Close() }

// resolvePath returns the path that a model means by name. Only the change and the snapshot are consulted.
func (s *Source) resolvePath(name string) (path string, exists bool) {
	if path, exists := s.currentPaths[name]; exists {
		return path, true
	}
	if file, err := s.snapshot.FindFile(name); err == nil {
		return file.Path, true
	}
	for _, prefix := range []string{"a/", "b/", "./"} {
		if path, exists := s.currentPaths[strings.TrimPrefix(name, prefix)]; exists {
			return path, true
		}
	}
	return name, false
}

// readUnmasked returns a file's bytes, with its line endings and secrets. If an uncommitted file has been edited since
// the snapshot, it returns the snapshot's masked text.
func (s *Source) readUnmasked(path string) ([]byte, error) {
	file, err := s.snapshot.FindFile(path)
	if err != nil {
		return nil, err
	}
	if file.Blob != "" {
		return s.blobs.Read(file.Blob, snapshot.MaxFileBytes)
	}
	if data, err := s.project.ReadBytes(file.Path, snapshot.MaxFileBytes); err == nil {
		content, _ := text.Decode(data) // Binary content decodes to "", which differs from the snapshot's text.
		content = strings.ToValidUTF8(content, "\uFFFD")
		if content != file.MaskedText {
			content, _ = secrets.Mask(content, s.keys...)
		}
		if content == file.MaskedText {
			return data, nil
		}
	}
	return []byte(file.MaskedText), nil
}
