//go:build unix

package generate_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/generate"
)

func newShellCommand(t *testing.T, script string) generate.Command {
	return generate.Command{Args: []string{"sh", "-c", script}, Dir: t.TempDir(),
		Environ: []string{"PATH=/usr/bin:/bin"}, Timeout: time.Minute}
}

func TestCommandEnvironmentIsolation(t *testing.T) {
	t.Setenv("PARENT_ONLY", "leaked")
	result, err := newShellCommand(t, `echo "[$PARENT_ONLY]"; exit 3`).Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, generate.CommandResult{ExitCode: 3, Output: "[]"}, result)

	_, err = generate.Command{Args: []string{"sh"}}.Run(t.Context())
	assert.ErrorIs(t, err, exec.ErrNotFound)
}

func TestCommandTimeout(t *testing.T) {
	command := newShellCommand(t, "sleep 600")
	command.Timeout = 50 * time.Millisecond
	_, err := command.Run(t.Context())
	assert.ErrorIs(t, err, generate.ErrTimeout)
}

func TestCancelKillsGrandchildren(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = reader.Read(make([]byte, 1))
		cancel()
	}()
	command := newShellCommand(t, "sleep 600 & echo started; wait")
	command.Stdout = writer
	_, err = command.Run(ctx)
	require.ErrorIs(t, err, context.Canceled)

	// The reader gets EOF only after every process has closed the write end.
	require.NoError(t, writer.Close())
	require.NoError(t, reader.SetReadDeadline(time.Now().Add(30*time.Second)))
	_, err = io.ReadAll(reader)
	assert.NoError(t, err)
}
