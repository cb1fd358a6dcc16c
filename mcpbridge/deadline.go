package mcpbridge

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/conclave/conclave/run"
)

const (
	// maxWaitTimeout plus gracePeriod stays below the 60 s tool call timeout of some editors.
	maxWaitTimeout = 40 * time.Second
	// gracePeriod is the time reserved after the wait to read the run and respond.
	gracePeriod  = 4 * time.Second
	waitVariable = "CONCLAVE_MCP_WAIT"
)

var errEngineTimeout = errors.New("the engine did not answer in time")

func (b *Bridge) loadWaitTimeout() (err error) {
	b.waitTimeout = maxWaitTimeout
	if value := strings.TrimSpace(os.Getenv(waitVariable)); value != "" {
		if b.waitTimeout, err = time.ParseDuration(value); err != nil || b.waitTimeout < 0 || b.waitTimeout > maxWaitTimeout {
			return run.Invalid("%s: expected a duration from 0s to %s, got %q", waitVariable, maxWaitTimeout, value)
		}
	}
	return nil
}

// newCallContext ignores the cancellation of ctx, because a pending request still needs a response after input ends.
func (b *Bridge) newCallContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), b.waitTimeout+gracePeriod)
}

// enforceDeadline is middleware that responds before the editor's timeout, even if the engine is unresponsive.
func (b *Bridge) enforceDeadline(next server.ToolHandlerFunc) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		ctx, cancel := b.newCallContext(ctx)
		defer cancel()
		result, err := runWithDeadline(ctx, func() (*mcp.CallToolResult, error) { return next(ctx, request) })
		if errors.Is(err, errEngineTimeout) {
			err = errors.Join(
				err,
				errors.New("the request may have reached it, so look at list_runs before you start a run again"),
			)
		}
		return result, err
	}
}

// runWithDeadline returns errEngineTimeout at the deadline of ctx, even if operation ignores ctx.
func runWithDeadline[T any](ctx context.Context, operation func() (T, error)) (zero T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = operation()
		done <- err
	}()
	select {
	case err := <-done:
		if err == nil || !isDeadlineExceeded(ctx) {
			return value, err
		}
	case <-ctx.Done():
	}
	return zero, errEngineTimeout
}

// isDeadlineExceeded has a 100 ms tolerance, because the server may report the deadline before it passes locally.
func isDeadlineExceeded(ctx context.Context) bool {
	deadline, _ := ctx.Deadline()
	return time.Until(deadline) < time.Second/10
}
