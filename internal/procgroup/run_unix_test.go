//go:build unix

package procgroup

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRunKillsDescendants(t *testing.T) {
	for name, isCancelled := range map[string]bool{"on exit": false, "on cancellation": true} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			// The pipe reaches EOF only after every process that inherited it has exited.
			reader, writer, err := os.Pipe()
			require.NoError(t, err)
			defer reader.Close()
			require.NoError(t, reader.SetReadDeadline(time.Now().Add(time.Minute)))
			script := "sleep 120 & echo started"
			if isCancelled {
				script += "; wait"
			}
			command, result := exec.CommandContext(ctx, "sh", "-c", script), make(chan error, 1)
			command.Stdout = writer
			go func() { result <- Run(command) }()

			_, err = reader.Read(make([]byte, 1))
			require.NoError(t, err)
			if isCancelled {
				cancel()
			}

			assert.Equal(t, isCancelled, <-result != nil)
			require.NoError(t, writer.Close())
			_, err = io.ReadAll(reader)
			assert.NoError(t, err)
		})
	}
}

func TestRunReturnsErrors(t *testing.T) {
	assert.ErrorContains(t, Run(exec.CommandContext(t.Context(), "sh", "-c", "exit 3")), "exit status 3")
	assert.ErrorIs(t, Run(exec.CommandContext(t.Context(), filepath.Join(t.TempDir(), "missing"))), os.ErrNotExist)
}

func TestWatchdogKillsGroupWhenParentIsKilled(t *testing.T) {
	const parentVariable = "PROCGROUP_TEST_PARENT"
	if os.Getenv(parentVariable) != "" {
		command := exec.CommandContext(t.Context(), "sh", "-c", "sleep 120 & sleep 1; echo started; wait")
		command.Stdout = os.Stdout
		require.NoError(t, RunWithWatchdog(command))
		return
	}
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	require.NoError(t, reader.SetReadDeadline(time.Now().Add(time.Minute)))
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env, parent.Stdout = append(os.Environ(), parentVariable+"=1"), writer
	require.NoError(t, parent.Start())
	require.NoError(t, writer.Close())
	_, err = reader.Read(make([]byte, 1))
	require.NoError(t, err)

	require.NoError(t, parent.Process.Kill())

	require.Error(t, parent.Wait())
	_, err = io.ReadAll(reader)
	assert.NoError(t, err, "the pipe reaches EOF only after every process that inherited it has exited")
}
