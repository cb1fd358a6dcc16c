package snapshot

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/secrets"
)

// workingTree reads a project's files without following links.
type workingTree struct {
	root *os.Root
	// filters maps a path to the name of its git filter.
	filters map[string]string
	// realDirectories caches isRealDirectory.
	realDirectories sync.Map
	copiedBytes     atomic.Int64
}

// readWorkingTree keeps the blob of each file that equals it, copies the other files, and removes deleted ones.
// It compares the files itself, because git would run the repository's clean filters to do so.
func readWorkingTree(ctx context.Context, repo git.Repo, files []File, keys []string) ([]File, error) {
	root, err := os.OpenRoot(repo.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	tree := workingTree{root: root}
	if err := updateInParallel(ctx, files, tree.statFile); err != nil {
		return nil, err
	}
	// A sparse, partial clone may lack the .gitattributes blob of a missing file, and git check-attr would then fail.
	files = slices.DeleteFunc(files, isMissing)
	if tree.filters, err = getFilters(ctx, repo, files); err != nil {
		return nil, err
	}
	if err := updateInParallel(ctx, files, tree.readFile); err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, isMissing)
	// Masking is slower than reading, so it starts only after the size limit has been checked.
	return files, updateInParallel(ctx, files, func(file File) (File, error) {
		if file.MaskedText != "" {
			file.MaskedText, _ = secrets.Mask(file.MaskedText, keys...)
		}
		return file, nil
	})
}

func updateInParallel(ctx context.Context, files []File, update func(File) (File, error)) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(files) && groupCtx.Err() == nil; i++ {
		group.Go(func() (err error) {
			files[i], err = update(files[i])
			return err
		})
	}
	return errors.Join(group.Wait(), ctx.Err())
}

func isMissing(file File) bool { return file.Path == "" }

// statFile sets listed.isUnchanged, or returns the zero File for an entry that the working tree lacks.
func (t *workingTree) statFile(listed File) (File, error) {
	if !t.isRealDirectory(path.Dir(listed.Path)) {
		return File{}, nil
	}
	// This bypasses root, which would open every directory of the path. No content is read.
	info, err := os.Lstat(filepath.Join(t.root.Name(), listed.Path))
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, nil
	}
	listed.isUnchanged = err == nil && info.Mode().IsRegular() && info.Size() <= MaxFileBytes &&
		listed.indexStat.Matches(info)
	return listed, nil
}

// readFile returns the zero File for an entry that the working tree lacks. The text is not masked yet.
func (t *workingTree) readFile(listed File) (File, error) {
	filter := t.filters[listed.Path]
	// A filtered file's blob is not its content, but a pointer or ciphertext.
	if filter == "" && listed.isUnchanged {
		return listed, nil
	}
	data, skipReason, exists := t.readBytes(listed)
	if !exists {
		return File{}, nil
	}
	if skipReason != "" {
		return File{Path: listed.Path, SkipReason: skipReason}, nil
	}
	// Git converts line endings on checkout, and decodeText converts them back.
	if matchesBlob(data, listed.Blob) || bytes.IndexByte(data, 0) < 0 &&
		matchesBlob(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), listed.Blob) {
		return listed, nil
	}
	content, isText := decodeText(data)
	if !isText {
		return File{Path: listed.Path, SkipReason: reasonBinary}, nil
	}
	// git-crypt, transcrypt and sops encrypt the file on commit.
	if strings.Contains(filter, "crypt") || strings.Contains(filter, "sops") {
		return File{Path: listed.Path, SkipReason: reasonEncrypted}, nil
	}
	if t.copiedBytes.Add(int64(len(content))) > MaxCopiedBytes {
		return File{}, fmt.Errorf("its uncommitted text files exceed the limit of %d MiB; "+
			"commit them, list them in .gitignore, or choose a subdirectory", MaxCopiedBytes>>20)
	}
	return File{Path: listed.Path, MaskedText: content}, nil
}

func (t *workingTree) readBytes(listed File) (data []byte, skipReason string, exists bool) {
	info, err := t.root.Lstat(listed.Path)
	switch {
	case err != nil:
		return nil, reasonUnreadable, !errors.Is(err, fs.ErrNotExist)
	case info.IsDir():
		return nil, reasonSubmodule, listed.SkipReason == reasonSubmodule
	case info.Mode()&fs.ModeSymlink != 0:
		return nil, reasonLink, true
	case !info.Mode().IsRegular():
		return nil, "not a regular file", true
	case info.Size() > MaxFileBytes:
		return nil, reasonTooLarge, true
	}
	file, err := t.root.Open(listed.Path)
	if err != nil {
		return nil, reasonUnreadable, true
	}
	defer file.Close()
	// The path may have been replaced by a link since Lstat.
	if opened, err := file.Stat(); err != nil || !os.SameFile(info, opened) {
		return nil, reasonUnreadable, true
	}
	if data, err = io.ReadAll(io.LimitReader(file, MaxFileBytes+1)); err != nil {
		return nil, reasonUnreadable, true
	}
	if len(data) > MaxFileBytes {
		return nil, reasonTooLarge, true
	}
	return data, "", true
}

// isRealDirectory reports whether no segment of directory is a link, which could lead to an ignored directory.
func (t *workingTree) isRealDirectory(directory string) bool {
	if directory == "." {
		return true
	}
	if cached, isCached := t.realDirectories.Load(directory); isCached {
		return cached.(bool)
	}
	info, err := t.root.Lstat(directory)
	isReal := err == nil && info.IsDir() && t.isRealDirectory(path.Dir(directory))
	t.realDirectories.Store(directory, isReal)
	return isReal
}

// matchesBlob reports whether id is the git object id of data, in a SHA-1 or a SHA-256 repository.
func matchesBlob(data []byte, id string) bool {
	if id == "" {
		return false
	}
	hash := sha1.New()
	if len(id) == 2*sha256.Size {
		hash = sha256.New()
	}
	hash.Write(fmt.Appendf(nil, "blob %d\x00", len(data)))
	hash.Write(data)
	return hex.EncodeToString(hash.Sum(nil)) == id
}

func getFilters(ctx context.Context, repo git.Repo, files []File) (map[string]string, error) {
	if len(files) == 0 || !repo.Exists() {
		return nil, nil
	}
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return repo.GetFilters(ctx, paths)
}
