package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/conclave/conclave/internal/text"
)

// MaxFileSize is the largest file that Read returns, in bytes.
const MaxFileSize = 32 << 20

// sniffSize is the number of bytes read to detect binary content.
const sniffSize = 8 << 10

// ErrTooLarge reports a text file over MaxFileSize.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxFileSize>>20)

// Read returns a file's text, decoded by text.Decode: the staged content if there is any, else the working copy. Errors
// name the file and wrap fs.ErrNotExist, text.ErrBinary, ErrTooLarge or ErrOutsideProject.
func (w Workspace) Read(path string) (string, error) { return w.ReadDecoded(path, text.Decode) }

type decodeFunc func(data []byte) (string, error)

// ReadDecoded is Read with another decoder, which is also called on a prefix of a large file.
func (w Workspace) ReadDecoded(path string, decoder decodeFunc) (string, error) {
	return withContent(w, path, func(name string, file io.ReaderAt, size int64) (string, error) {
		return decodeFile(name, file, size, decoder)
	})
}

// ReadBytes returns up to limit bytes of the content that Read would decode.
func (w Workspace) ReadBytes(path string, limit int64) ([]byte, error) {
	return withContent(w, path, func(name string, file io.ReaderAt, size int64) ([]byte, error) {
		data, err := readPrefix(file, min(size, limit))
		if err != nil {
			return nil, wrapPathError(name, err)
		}
		return data, nil
	})
}

// withContent opens the staged content of path, or else its working copy, and passes it to consume.
func withContent[T any](
	w Workspace, path string, consume func(name string, file io.ReaderAt, size int64) (T, error),
) (zero T, err error) {
	name := w.Rel(path)
	if w.Staged != nil && filepath.IsLocal(name) {
		data, ok, err := w.Staged(name)
		if err != nil {
			return zero, fmt.Errorf("read staged %s: %w", name, err)
		}
		if ok {
			return consume(name, bytes.NewReader(data), int64(len(data)))
		}
	}
	absolute, err := w.ResolvePath(path)
	if err != nil {
		return zero, err
	}
	// Stat comes first because opening a named pipe would block.
	info, err := os.Stat(absolute)
	if err != nil {
		return zero, wrapPathError(name, err)
	}
	if !info.Mode().IsRegular() {
		return zero, fmt.Errorf("%s is a directory or a special file, not a regular file", name)
	}
	file, err := os.Open(absolute)
	if err != nil {
		return zero, wrapPathError(name, err)
	}
	defer file.Close()
	return consume(name, file, info.Size())
}

func decodeFile(name string, file io.ReaderAt, size int64, decoder decodeFunc) (string, error) {
	content, err := decodePrefix(file, min(size, sniffSize), decoder)
	switch {
	case err != nil || size <= sniffSize:
	case size > MaxFileSize:
		err = ErrTooLarge
	default:
		content, err = decodePrefix(file, size, decoder)
	}
	if err != nil {
		return "", wrapPathError(name, err)
	}
	return content, nil
}

func decodePrefix(file io.ReaderAt, size int64, decoder decodeFunc) (string, error) {
	data, err := readPrefix(file, size)
	if err != nil {
		return "", err
	}
	return decoder(data)
}

func readPrefix(file io.ReaderAt, size int64) ([]byte, error) {
	data := make([]byte, size)
	n, err := file.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return data[:n], nil
}
