package engineclient

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/run"
)

func newTestClient(t *testing.T, variables map[string]string) *Client {
	t.Helper()
	client := &Client{Home: datadir.Home{Dir: t.TempDir()}, Binary: filepath.Join(t.TempDir(), "missing"),
		Getenv: func(name string) string { return variables[name] }}
	t.Cleanup(client.Close)
	return client
}

func TestUsesCluster(t *testing.T) {
	assert.False(t, newTestClient(t, nil).UsesCluster())
	client := newTestClient(t, map[string]string{"TEMPORAL_PROFILE": "team"})
	assert.True(t, client.UsesCluster())
	client.Local = true
	assert.False(t, client.UsesCluster())
}

func TestExecuteWithoutBinary(t *testing.T) {
	err := newTestClient(t, nil).Execute(t.Context(), false, func(context.Context, *Connection) error {
		t.Error("the operation ran without an engine")
		return nil
	})
	assert.ErrorContains(t, err, "CONCLAVE_BINARY")
}

// TestExecuteForRun uses cached connections, so nothing is dialled.
func TestExecuteForRun(t *testing.T) {
	for name, test := range map[string]struct {
		storedOn                   string
		isMarkedLocal, hasDatabase bool
		expectedServers            []string
		expectedErr                error
	}{
		"cluster run":           {"cluster", false, true, []string{"cluster"}, nil},
		"local run":             {"engine", false, true, []string{"cluster", "engine"}, nil},
		"run marked as local":   {"engine", true, true, []string{"engine"}, nil},
		"unknown run":           {"", false, true, []string{"cluster", "engine"}, run.ErrUnknownRun},
		"home without database": {"", false, false, []string{"cluster"}, run.ErrUnknownRun},
	} {
		t.Run(name, func(t *testing.T) {
			client := &Client{Home: datadir.Home{Dir: t.TempDir()}, Getenv: func(string) string { return "configured" },
				cluster: &Connection{}, local: &Connection{Engine: &datadir.Engine{}}}
			client.local.lastResponseNanos.Store(time.Now().Add(time.Hour).UnixNano())
			if test.hasDatabase {
				require.NoError(t, os.WriteFile(client.Home.DatabasePath(), nil, 0o600))
			}
			if test.isMarkedLocal {
				client.MarkLocal("id")
			}
			var servers []string
			err := client.ExecuteForRun(t.Context(), "id", func(_ context.Context, conn *Connection) error {
				server := map[*Connection]string{client.cluster: "cluster", client.local: "engine"}[conn]
				if servers = append(servers, server); server != test.storedOn {
					return run.UnknownRun("id")
				}
				return nil
			})
			assert.ErrorIs(t, err, test.expectedErr)
			assert.Equal(t, test.expectedServers, servers)
		})
	}
}

func TestRetryTransientErrors(t *testing.T) {
	for name, test := range map[string]struct {
		failureCount     int
		err, expectedErr error
		expectedCalls    int
	}{
		"recovers":        {3, context.DeadlineExceeded, nil, 4},
		"permanent error": {3, os.ErrInvalid, os.ErrInvalid, 1},
		"timeout":         {1000, context.DeadlineExceeded, context.DeadlineExceeded, 92},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				callCount := 0
				err := new(Connection).retryTransientErrors(t.Context(), func(context.Context, *Connection) error {
					if callCount++; callCount <= test.failureCount {
						return test.err
					}
					return nil
				})
				assert.ErrorIs(t, err, test.expectedErr)
				assert.Equal(t, test.expectedCalls, callCount)
			})
		})
	}
}
