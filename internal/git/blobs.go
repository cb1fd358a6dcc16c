package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
)

// BlobReader reads blobs by ID through one lazily started git cat-file process. It is safe for concurrent use.
type BlobReader struct {
	mu      sync.Mutex
	command *exec.Cmd
	stdin   io.WriteCloser
	stdout  *bufio.Reader
}

// NewBlobReader returns a reader that the caller must close. gitDir may be empty.
func (r Repo) NewBlobReader(ctx context.Context, gitDir string) *BlobReader {
	command := r.newCommand(ctx, "cat-file", "--batch")
	if gitDir != "" {
		command.Env = append(command.Env, "GIT_DIR="+gitDir)
	}
	return &BlobReader{command: command}
}

// Read returns up to maxBytes bytes of the blob id.
func (b *BlobReader) Read(id string, maxBytes int) ([]byte, error) {
	if id == "" || strings.Trim(id, "0123456789abcdef") != "" {
		return nil, fmt.Errorf("invalid blob ID %q", id)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	content, err := b.readBlob(id, maxBytes)
	if err != nil {
		return nil, fmt.Errorf("git cat-file %s: %w", id, err)
	}
	return content, nil
}

func (b *BlobReader) readBlob(id string, maxBytes int) ([]byte, error) {
	if b.stdout == nil {
		stdin, inputErr := b.command.StdinPipe()
		stdout, outputErr := b.command.StdoutPipe()
		if err := errors.Join(inputErr, outputErr, b.command.Start()); err != nil {
			return nil, err
		}
		b.stdin, b.stdout = stdin, bufio.NewReader(stdout)
	}
	if _, err := io.WriteString(b.stdin, id+"\n"); err != nil {
		return nil, err
	}
	header, err := b.stdout.ReadString('\n')
	if err != nil {
		return nil, err
	}
	var size int
	if _, err := fmt.Sscanf(header, id+" blob %d", &size); err != nil {
		return nil, errors.New("blob not found in the repository")
	}
	content := make([]byte, min(size, maxBytes))
	if _, err := io.ReadFull(b.stdout, content); err != nil {
		return nil, err
	}
	_, err = b.stdout.Discard(size - len(content) + len("\n"))
	return content, err
}

// Close stops the git process.
func (b *BlobReader) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stdout != nil {
		_ = b.command.Process.Kill() // No response is pending.
		_ = b.command.Wait()
	}
}
