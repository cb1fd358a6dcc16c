// Package mcpbridge is the MCP server for editors. It is stateless: runs are
// stored in Temporal, and continue after the editor exits.
package mcpbridge

import (
	"context"
	"errors"
	"io"
	"log"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/tools/mcpinput"
	"github.com/conclave/conclave/starter"
)

const serverInstructions = "Conclave gets hard questions a second opinion from several models, checks code, and governs risky work. " +
	"Runs are durable. A reply with status \"running\" is not a failure: call get_run with its runId until it ends, and never start it again. " +
	"Tell the user any warnings first."

// Bridge serves a client's runs over MCP.
type Bridge struct {
	client *starter.Client
	server *server.MCPServer
	// waitTimeout is the maximum time that a tool call waits for its run.
	waitTimeout time.Duration
}

// New returns a Bridge. It does not connect to the engine, so the MCP handshake never blocks on it.
func New(client *starter.Client) *Bridge {
	b := &Bridge{client: client}
	b.server = server.NewMCPServer("conclave", datadir.Version(), server.WithInstructions(serverInstructions),
		server.WithLogging(),
		server.WithToolHandlerMiddleware(convertErrorsToResults), server.WithToolHandlerMiddleware(b.enforceDeadline),
		server.WithRecovery(),
		server.WithToolCapabilities(false), server.WithResourceCapabilities(false,
			false), server.WithPromptCapabilities(false))
	b.server.AddTools(
		slices.Concat(b.newDeliberationTools(), b.newGovernanceTools(), b.newPipelineTools(), b.newRunTools())...)
	b.addResources()
	b.addPrompts()
	return b
}

// ServeStdio serves until input ends, and responds to pending requests before it returns.
func (b *Bridge) ServeStdio(ctx context.Context, input io.Reader, output, errorLog io.Writer) error {
	if err := b.loadWaitTimeout(); err != nil {
		return err
	}
	stdio := server.NewStdioServer(b.server)
	server.WithWorkerPoolSize(100)(stdio) // Workers mostly block while waiting for runs.
	logger := log.New(errorLog, "", 0)
	stdio.SetErrorLogger(logger)
	listenResult := make(chan error, 1)
	go func() { listenResult <- stdio.Listen(ctx, mcpinput.ReportMissingIDs(input, logger), output) }()
	select {
	case err := <-listenResult:
		if !errors.Is(err, context.Canceled) {
			return err
		}
	case <-ctx.Done(): // The client no longer reads responses.
	}
	return nil
}
