// Package engineclient connects to the local engine or to a cluster. It starts the engine on demand, restarts it after
// a crash, and sends it the caller's settings.
package engineclient

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/temporal/connection"
	"github.com/conclave/conclave/run"
)

const (
	// livenessCheckInterval is how often a long operation checks that its engine is running.
	livenessCheckInterval = 300 * time.Millisecond
	// An engine that exits within minStableUptime, maxRapidRestarts times in a row, is not restarted.
	minStableUptime  = time.Second
	maxRapidRestarts = 8
)

// SettingsLoader returns the config and providers that apply in a project.
type SettingsLoader func(ctx context.Context, project string) (config.Settings, error)

// SetSettingsLoader sets the SettingsLoader of a *starter.Client, whose public API cannot name internal types.
// Package starter assigns it.
var SetSettingsLoader func(starterClient any, loader SettingsLoader)

// Options configures a Client.
type Options struct {
	Home datadir.Home
	// Binary is as in [datadir.Home.EnsureEngine].
	Binary string
	Getenv func(string) string
	// Local ignores a configured cluster.
	Local bool
	// SettingsLoader, if set, replaces loading from the config and the environment.
	SettingsLoader SettingsLoader
}

// Client is safe for concurrent use. It connects lazily.
type Client struct {
	Options

	mu             sync.Mutex
	local, cluster *Connection
	// localRunIDs holds the ids of the runs that were started on the local engine although a cluster is configured.
	localRunIDs sync.Map
}

// Operation is an idempotent use of a connection.
type Operation func(context.Context, *Connection) error

// Close closes the client's connections. The engine and its runs continue.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.local.close()
	c.cluster.close()
	c.local, c.cluster = nil, nil
}

// UsesCluster reports whether runs go to a cluster by default.
func (c *Client) UsesCluster() bool {
	return !c.Local && connection.IsClusterConfigured(c.Home, c.Getenv)
}

// LoadSettings loads the config and providers that apply in a project.
func (c *Client) LoadSettings(ctx context.Context, project string) (config.Settings, error) {
	if c.SettingsLoader != nil {
		return c.SettingsLoader(ctx, project)
	}
	return config.Load(ctx, c.Home, project, c.Getenv)
}

// MarkLocal makes ExecuteForRun skip the cluster for a run.
func (c *Client) MarkLocal(id string) {
	if c.UsesCluster() {
		c.localRunIDs.Store(id, true)
	}
}

// Execute runs operation against the cluster or the local engine. It retries after restarting a crashed
// engine, and after a transient cluster error.
func (c *Client) Execute(ctx context.Context, onCluster bool, operation Operation) error {
	for rapidRestarts := 0; ; rapidRestarts++ {
		startTime := time.Now()
		conn, err := c.connect(ctx, onCluster)
		if conn == nil {
			return err
		}
		if err == nil {
			err = c.runWithLivenessCheck(ctx, conn, operation)
		}
		if err == nil || onCluster || ctx.Err() != nil || run.IsInvalid(err) || c.isEngineAlive(ctx, conn, 0) {
			return err
		}
		if time.Since(startTime) > minStableUptime {
			rapidRestarts = 0
		}
		if rapidRestarts == maxRapidRestarts {
			return fmt.Errorf("the engine exits repeatedly; see the log %s: %w", c.Home.LogPath(), err)
		}
	}
}

func (c *Client) runWithLivenessCheck(ctx context.Context, conn *Connection, operation Operation) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if conn.Engine != nil {
		go func() {
			defer cancel()
			for Sleep(ctx, livenessCheckInterval) {
				if !c.isEngineAlive(ctx, conn, livenessCheckInterval) {
					return
				}
			}
		}()
	}
	return conn.retryTransientErrors(ctx, operation)
}

// isEngineAlive reports whether the connection's engine still serves the home. A check newer than maxAge is reused.
func (c *Client) isEngineAlive(ctx context.Context, conn *Connection, maxAge time.Duration) bool {
	if time.Since(time.Unix(0, conn.lastResponseNanos.Load())) < maxAge {
		return true
	}
	engine, err := c.Home.FindEngine(ctx)
	if errors.Is(err, datadir.ErrNotRunning) || err == nil && engine.PID != conn.Engine.PID {
		conn.lastResponseNanos.Store(0)
		return false
	}
	conn.lastResponseNanos.Store(time.Now().UnixNano())
	return true
}

// connect returns a cached or new connection. If dialling the engine fails, it returns both the
// connection and the error, so that the caller can check the engine's liveness.
func (c *Client) connect(ctx context.Context, onCluster bool) (*Connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if onCluster && c.cluster != nil {
		return c.cluster, nil
	}
	if !onCluster && c.local != nil &&
		time.Since(time.Unix(0, c.local.lastResponseNanos.Load())) < livenessCheckInterval {
		return c.local, nil
	}
	user, err := config.Read(c.Home, "")
	if err != nil {
		return nil, err
	}
	payloadCodec, err := c.loadCodec(user.Config, onCluster)
	if err != nil {
		return nil, err
	}
	if onCluster {
		options, err := connection.LoadClientOptions(c.Getenv)
		if err != nil {
			return nil, err
		}
		reader, err := connection.Dial(ctx, options, payloadCodec, nil)
		if err != nil {
			return nil, err
		}
		if payloadCodec.KeyID() == "" {
			reader.Client = connection.RefusePlaintext(reader)
		}
		c.cluster = &Connection{Reader: reader, Codec: payloadCodec}
		return c.cluster, nil
	}
	previousPID := c.Home.ReadEngineRecord().PID
	engine, err := c.Home.EnsureEngine(ctx, c.Binary)
	if err != nil {
		return nil, err
	}
	if c.local == nil || c.local.Engine.PID != engine.PID {
		newConn := &Connection{Codec: payloadCodec, Engine: engine}
		newConn.Reader, err = connection.Dial(ctx, connection.NewEngineOptions(engine), payloadCodec, nil)
		if err != nil {
			return newConn, err
		}
		c.local.close()
		c.local = newConn
		c.sendWebhookVariables(ctx, engine, user.Config, engine.PID != previousPID)
		c.finishAbandonedDeletes(ctx, newConn)
	}
	c.local.lastResponseNanos.Store(time.Now().UnixNano())
	return c.local, nil
}

// sendWebhookVariables lets the engine send reminders for runs whose settings a restart has dropped.
// Only the command that starts an engine incurs the cost of reading every trusted project's config.
func (c *Client) sendWebhookVariables(
	ctx context.Context, engine *datadir.Engine, user config.Config, isNewEngine bool,
) {
	variables := user.CollectWebhookVariables(c.Getenv)
	if isNewEngine {
		maps.Copy(variables, config.CollectProjectWebhookVariables(c.Home, c.Getenv))
	}
	if len(variables) > 0 {
		// An older engine has no such route, and a run that lacks its webhook gets a warning.
		_ = engine.Send(ctx, config.WebhookVariablesPath, variables, nil)
	}
}

// loadCodec prefers keys from the environment for a cluster. The local engine inherits no keys, so it
// uses only codecKeyFile.
func (c *Client) loadCodec(user config.Config, onCluster bool) (codec.Codec, error) {
	keys := ""
	if onCluster {
		keys = c.Getenv(codec.KeyVariable)
	}
	return codec.Load(keys, user.CodecKeyFile)
}

// ExecuteForRun runs operation on the server that stores the run. With a cluster configured, checks and
// sequences are still local.
func (c *Client) ExecuteForRun(ctx context.Context, id string, operation Operation) error {
	if _, local := c.localRunIDs.Load(id); local || !c.UsesCluster() {
		return c.Execute(ctx, false, operation)
	}
	isConnected := false
	err := c.Execute(ctx, true, func(ctx context.Context, conn *Connection) error {
		isConnected = true
		return operation(ctx, conn)
	})
	if isConnected && !errors.Is(err, run.ErrUnknownRun) || !c.HasLocalRuns() {
		return err
	}
	if localErr := c.Execute(ctx, false, operation); !errors.Is(localErr, run.ErrUnknownRun) {
		return localErr
	}
	return err
}

// HasLocalRuns reports whether the home has a database.
func (c *Client) HasLocalRuns() bool {
	_, err := os.Stat(c.Home.DatabasePath())
	return err == nil
}

// Sleep waits for d, and returns false if ctx is cancelled first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
