// Package mcppool calls the tools of configured MCP servers over pooled connections.
package mcppool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/run"
)

// idleTimeout is how long an unused connection stays open.
const idleTimeout = 10 * time.Minute

// Transport errors. Any other error comes from the server.
var (
	// ErrUnreachable means that the call was not sent.
	ErrUnreachable = errors.New("is unreachable")
	// ErrNoResponse means that no response arrived, so the tool may have run.
	ErrNoResponse = errors.New("disconnected or timed out before responding")
)

// Server is a configured server with the caller's project and environment.
type Server struct {
	Name    string
	Config  config.ToolServer
	Project string
	Environ []string
}

// ToolHints holds a tool's MCP annotations and availability.
type ToolHints struct {
	ReadOnly, Idempotent bool
	// UnavailableReason is non-empty if the tool cannot be called.
	UnavailableReason string
}

const excludedByConfig = "the server's entry in mcpServers excludes it"

// Pool caches connections. It is safe for concurrent use, and the zero value is ready to use.
type Pool struct {
	mu              sync.Mutex
	entries         map[string]*poolEntry
	connectionGroup sync.WaitGroup
}

// poolEntry is a pending or established connection.
type poolEntry struct {
	ready chan struct{}
	// connection and err are set once ready is closed.
	connection *connection
	err        error
	refCount   int
	idleTimer  *time.Timer
	cancel     context.CancelFunc
}

// ListTools lists a server's tools.
func (p *Pool) ListTools(ctx context.Context, server Server) (tools map[string]ToolHints, err error) {
	// Listing is idempotent, so retry once in case the pooled connection is stale.
	for range 2 {
		err = p.withConnection(ctx, server, func(c *connection) (err error) {
			tools, err = c.listTools(ctx)
			return err
		})
		if !errors.Is(err, ErrNoResponse) && !errors.Is(err, errSessionExpired) {
			break
		}
	}
	for name := range tools {
		if !server.Config.AllowsTool(name) {
			tools[name] = ToolHints{UnavailableReason: excludedByConfig}
		}
	}
	return tools, err
}

// CallTool returns a tool's result as a JSON value, without the server's environment and header values.
func (p *Pool) CallTool(
	ctx context.Context, server Server, tool string, arguments json.RawMessage,
) (data json.RawMessage, err error) {
	if !server.Config.AllowsTool(tool) {
		return nil, run.Invalid("tool %q of %s cannot be called: %s", tool, server.Name, excludedByConfig)
	}
	if err := p.withConnection(ctx, server, func(c *connection) (err error) {
		data, err = c.callTool(ctx, tool, arguments)
		return err
	}); err != nil {
		return nil, err
	}
	return newRedactor(server).redactResult(data)
}

// Close closes every connection and waits for the server processes to exit. No call may be in flight.
func (p *Pool) Close() {
	p.mu.Lock()
	for _, e := range p.entries {
		e.cancel()
	}
	p.entries = nil
	p.mu.Unlock()
	p.connectionGroup.Wait()
}

func (p *Pool) withConnection(ctx context.Context, server Server, operation func(*connection) error) (err error) {
	if server.Config.EnvFile != "" || server.Config.HeadersHelper != "" {
		return run.Invalid("the server %s: envFile and headersHelper are not supported; use ${VAR} in env or headers",
			server.Name)
	}
	identity, _ := json.Marshal(server) // Marshalling strings cannot fail.
	key := string(identity)
	e := p.acquireEntry(key, server)
	select {
	case <-ctx.Done():
		err = fmt.Errorf("%w: the MCP handshake timed out", ErrUnreachable)
	case <-e.ready:
		if err = e.err; err == nil {
			err = operation(e.connection)
		}
	}
	// After a timeout the server may be busy or hung, so the connection is evicted.
	isBroken := errors.Is(err, ErrUnreachable) || errors.Is(err, ErrNoResponse)
	p.releaseEntry(key, e, isBroken)
	if isBroken {
		err = fmt.Errorf("the server %s %w", server.Name, err)
	}
	if err != nil {
		return newRedactor(server).redactError(err)
	}
	return nil
}

func (p *Pool) acquireEntry(key string, server Server) *poolEntry {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.entries[key]
	if e == nil {
		lifetimeCtx, cancel := context.WithCancel(context.Background())
		e = &poolEntry{ready: make(chan struct{}), cancel: cancel}
		if p.entries == nil {
			p.entries = map[string]*poolEntry{}
		}
		p.entries[key] = e
		p.connectionGroup.Go(func() { p.runConnection(lifetimeCtx, key, e, server) })
	}
	e.refCount++
	if e.idleTimer != nil {
		e.idleTimer.Stop()
	}
	return e
}

// runConnection connects, then closes the connection when lifetimeCtx is cancelled or the server exits.
func (p *Pool) runConnection(lifetimeCtx context.Context, key string, e *poolEntry, server Server) {
	e.connection, e.err = connect(lifetimeCtx, server)
	close(e.ready)
	if e.err != nil {
		return
	}
	select {
	case <-lifetimeCtx.Done():
	case <-e.connection.getExitChannel():
	}
	p.mu.Lock()
	p.evictEntry(key, e)
	p.mu.Unlock()
	e.connection.close()
}

func (p *Pool) releaseEntry(key string, e *poolEntry, isBroken bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e.refCount--
	if isBroken || p.entries[key] != e {
		p.evictEntry(key, e)
	} else if e.refCount == 0 {
		e.idleTimer = time.AfterFunc(idleTimeout, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.evictEntry(key, e)
		})
	}
}

// evictEntry removes e from the pool, and closes its connection once no call is in flight.
func (p *Pool) evictEntry(key string, e *poolEntry) {
	if p.entries[key] == e {
		delete(p.entries, key)
	}
	if e.refCount == 0 {
		e.cancel()
	}
}
