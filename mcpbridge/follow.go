package mcpbridge

import (
	"context"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/conclave/conclave/run"
)

// followRun waits for a run that a call has started, and replies with it.
func (b *Bridge) followRun(ctx context.Context, c toolCall, started run.Envelope, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	timeout := maxWaitTimeout
	if c.arguments["detach"] == true {
		timeout = 0
	}
	envelope, err := b.waitForRun(ctx, c, started.RunID, timeout)
	if err != nil {
		// The id must reach the caller, or it would start the run again.
		started.Warnings = append(started.Warnings, "The run has started, but could not be read just now: "+err.Error())
		envelope = started
	}
	return buildRunResult(envelope, nil)
}

// waitForRun returns the run when it ends or pauses, or its current state at timeout or shortly before the deadline of ctx.
func (b *Bridge) waitForRun(ctx context.Context, c toolCall, id string, timeout time.Duration) (run.Envelope, error) {
	deadline, _ := ctx.Deadline()
	// This deadline precedes that of the tool call, which leaves time to respond with the run id.
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(-gracePeriod/4))
	defer cancel()
	return runWithDeadline(ctx, func() (run.Envelope, error) {
		if timeout = min(timeout, time.Until(deadline)-gracePeriod); timeout > 0 {
			waitCtx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			if envelope, err := b.client.Wait(
				waitCtx,
				id,
				b.newProgressNotifier(ctx, c),
			); err == nil ||
				!isDeadlineExceeded(waitCtx) {
				return envelope, err
			}
		}
		return b.client.Get(ctx, id)
	})
}

// newProgressNotifier returns a callback that sends progress notifications, or nil if the request has no progress token.
func (b *Bridge) newProgressNotifier(ctx context.Context, c toolCall) func(run.Envelope) {
	if c.Params.Meta == nil || c.Params.Meta.ProgressToken == nil {
		return nil
	}
	sentCount, lastMessage := 0, ""
	return func(envelope run.Envelope) {
		message := fmt.Sprintf("%s: %s (%s)", envelope.RunID, envelope.Stage, envelope.Usage)
		if message == lastMessage {
			return
		}
		sentCount, lastMessage = sentCount+1, message
		// Notifications are best effort: a send error must not fail the tool call.
		_ = b.server.SendNotificationToClient(ctx, string(mcp.MethodNotificationProgress),
			map[string]any{"progressToken": c.Params.Meta.ProgressToken, "progress": sentCount, "message": message})
	}
}
