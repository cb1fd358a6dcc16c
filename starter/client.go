// Package starter is Conclave's Go API: it starts, watches, answers, lists and
// cancels runs. The command line, the MCP bridge and the web page all use it.
//
// Runs execute on the local engine, which is started on demand from the conclave binary, or on the
// cluster at TEMPORAL_ADDRESS. An invalid request returns a [run.InputError] and starts nothing. A
// failed run is not an error: check the status in its [run.Envelope].
package starter

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/engineclient"
)

// Options configures a Client. The zero value behaves like the command line.
type Options struct {
	// Home is the data directory. The default is CONCLAVE_HOME, or else ~/.conclave.
	Home string
	// Project is the base directory of relative paths. The default is the working directory.
	Project string
	// Binary is the path of the conclave executable. By default any running engine is used, and a new one
	// is started from CONCLAVE_BINARY or PATH.
	Binary string
	// Getenv supplies provider keys and Temporal's settings. The default is os.Getenv.
	Getenv func(string) string
	// Confined rejects paths outside the project. Set it for requests that a model generated.
	Confined bool
	// Simulate makes the caller answer every prompt of a deliberation when no provider is configured.
	Simulate bool
	// Local uses the local engine even when a cluster is configured.
	Local bool
	// SigningKey is the SSH key that signs requests and decisions. The default is the config's signingKey.
	SigningKey string
	// Passphrase is called when SigningKey is encrypted and not loaded in ssh-agent.
	Passphrase func() (string, error)
}

// Client is safe for concurrent use. It connects lazily.
type Client struct {
	options Options
	engine  *engineclient.Client
}

func init() {
	engineclient.SetSettingsLoader = func(client any, loader engineclient.SettingsLoader) {
		client.(*Client).engine.SettingsLoader = loader
	}
}

// New creates a Client. It starts no engine, and deletes the temporary files of interrupted backups.
func New(options Options) (_ *Client, err error) {
	if options.Getenv == nil {
		options.Getenv = os.Getenv
	}
	if options.Project, err = filepath.Abs(cmp.Or(options.Project, ".")); err != nil {
		return nil, err
	}
	engine := &engineclient.Client{Binary: options.Binary, Getenv: options.Getenv, Local: options.Local}
	if options.Home == "" {
		engine.Home, err = datadir.Locate()
	} else {
		engine.Home.Dir, err = filepath.Abs(options.Home)
	}
	if err == nil {
		engine.Home.RemoveAbandonedScratch()
	}
	return &Client{options: options, engine: engine}, err
}

// ListLocalRuns is List on the local engine, even when a cluster is configured.
func (c *Client) ListLocalRuns(ctx context.Context, options ListOptions) (Page, error) {
	local := &Client{options: c.options, engine: &engineclient.Client{Options: c.engine.Options}}
	local.engine.Local = true
	defer local.Close()
	return local.List(ctx, options)
}

// Close closes the client's connections. The engine and its runs continue.
func (c *Client) Close() { c.engine.Close() }

// serverConnection adds the operations on runs to a connection.
type serverConnection struct{ *engineclient.Connection }

// operation must be idempotent: it is repeated after an engine crash or a transient error.
type operation func(context.Context, *serverConnection) error

func (op operation) execute(ctx context.Context, conn *engineclient.Connection) error {
	return op(ctx, &serverConnection{conn})
}

func (c *Client) runWithConnection(ctx context.Context, onCluster bool, op operation) error {
	return c.engine.Execute(ctx, onCluster, op.execute)
}

func (c *Client) runWithRunConnection(ctx context.Context, id string, op operation) error {
	return c.engine.ExecuteForRun(ctx, id, op.execute)
}
