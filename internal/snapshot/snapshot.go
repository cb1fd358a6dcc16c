// Package snapshot fixes a project's files at one moment, and gives models read-only, masked access to them.
//
// A snapshot refers to a file by its git blob id if the repository has that content, and otherwise holds a masked
// copy. It writes nothing to the repository, and runs no program that the repository's config names.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/text"
)

// File is one entry of a Manifest.
type File struct {
	// Path is slash-separated, and relative to the project's directory.
	Path string `json:"path"`
	// Blob is the git blob that has the content. If it is empty, MaskedText has the content.
	Blob       string `json:"blob,omitempty"`
	MaskedText string `json:"text,omitempty"`
	// SkipReason is set for a file that cannot be read, such as "a symbolic link".
	SkipReason string `json:"skipReason,omitempty"`

	// indexStat and isUnchanged are used only during a capture.
	indexStat   git.FileStat
	isUnchanged bool
}

// Manifest is the stored form of a snapshot.
type Manifest struct {
	Directory string `json:"directory"`
	// GitDir is empty outside a repository.
	GitDir string `json:"gitDir,omitempty"`
	// Files is sorted by Path.
	Files []File `json:"files"`
}

// FileError reports a path that is not a readable file of the snapshot. Any other error is an I/O failure.
type FileError struct{ Path, Reason string }

func (e *FileError) Error() string { return fmt.Sprintf("cannot read %q: it is %s", e.Path, e.Reason) }

// IsFileError reports whether err is, or wraps, a *FileError.
func IsFileError(err error) bool {
	_, isFileError := errors.AsType[*FileError](err)
	return isFileError
}

// maxCachedFiles bounds the cache of masked blobs.
const maxCachedFiles = 64

// Snapshot reads the files of a Manifest. It is safe for concurrent use.
type Snapshot struct {
	manifest    *Manifest
	keys        []string
	maskedBlobs *lru.Cache[string, string]
}

// Open returns a reader of manifest. keys are masked even where no rule would recognise them.
func Open(manifest *Manifest, keys []string) *Snapshot {
	maskedBlobs, _ := lru.New[string, string](maxCachedFiles) // It fails only for a size below 1.
	return &Snapshot{manifest: manifest, keys: keys, maskedBlobs: maskedBlobs}
}

// FindFile returns the entry of name. It accepts backslashes, a leading "./" or "/", the "a/" and "b/" of a diff
// header, an absolute path in the project, and other letter case if only one file matches.
func (s *Snapshot) FindFile(name string) (File, error) {
	files := s.manifest.Files
	cleaned := path.Clean(strings.ReplaceAll(strings.TrimSpace(name), `\`, "/"))
	for _, candidate := range []string{name, cleaned,
		strings.TrimPrefix(cleaned, filepath.ToSlash(s.manifest.Directory)+"/"), strings.TrimPrefix(cleaned, "/"),
		strings.TrimPrefix(cleaned, "a/"), strings.TrimPrefix(cleaned, "b/")} {
		if index, isFound := slices.BinarySearchFunc(files, candidate, comparePath); isFound {
			return files[index], nil
		}
	}
	var matches []File
	for _, file := range files {
		if strings.EqualFold(file.Path, cleaned) {
			matches = append(matches, file)
		}
	}
	if len(matches) == 1 {
		return matches[0], nil
	}
	// An ignored file, a file outside the project and a missing file are indistinguishable.
	reason := "not a file of the project"
	if index, _ := slices.BinarySearchFunc(files, cleaned+"/", comparePath); cleaned == "." ||
		index < len(files) && strings.HasPrefix(files[index].Path, cleaned+"/") {
		reason = "a directory"
	}
	return File{}, &FileError{Path: text.TruncateLine(s.maskText(name), maxPathLength), Reason: reason}
}

func comparePath(file File, name string) int { return strings.Compare(file.Path, name) }

// ReadFile returns a file's masked text, with LF line endings. Its lines are numbered as the original's.
func (s *Snapshot) ReadFile(ctx context.Context, name string) (string, error) {
	file, err := s.FindFile(name)
	if err != nil {
		return "", err
	}
	if masked, isCached := s.maskedBlobs.Get(file.Blob); isCached && file.SkipReason == "" {
		return masked, nil
	}
	blobs := s.newBlobReader(ctx)
	defer blobs.Close()
	content, err := readContent(blobs, file)
	if err != nil {
		return "", err
	}
	return s.maskContent(file, content), nil
}

func (s *Snapshot) newBlobReader(ctx context.Context) *git.BlobReader {
	return newRepo(s.manifest.GitDir, nil).NewBlobReader(ctx, s.manifest.GitDir)
}

// readContent returns a file's decoded text, which is not masked if it comes from a blob.
func readContent(blobs *git.BlobReader, file File) (string, error) {
	if file.SkipReason != "" {
		return "", &FileError{Path: file.Path, Reason: file.SkipReason}
	}
	if file.Blob == "" {
		return file.MaskedText, nil
	}
	data, err := blobs.Read(file.Blob, MaxFileBytes)
	if err != nil {
		return "", fmt.Errorf("read %s from the snapshot's repository, which was moved, deleted or pruned: %w",
			file.Path, err)
	}
	content, isText := decodeText(data)
	if !isText {
		return "", &FileError{Path: file.Path, Reason: reasonBinary}
	}
	return content, nil
}

// maskContent masks a whole file, since a range of lines could hold part of a secret that no rule matches.
func (s *Snapshot) maskContent(file File, content string) string {
	if file.Blob == "" {
		return content
	}
	masked, isCached := s.maskedBlobs.Get(file.Blob)
	if !isCached {
		masked = s.maskText(content)
		s.maskedBlobs.Add(file.Blob, masked)
	}
	return masked
}

func (s *Snapshot) maskText(content string) string {
	masked, _ := secrets.Mask(content, s.keys...)
	return masked
}

func decodeText(data []byte) (content string, isText bool) {
	content, err := text.Decode(data)
	return strings.ToValidUTF8(content, "\uFFFD"), err == nil
}
