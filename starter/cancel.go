package starter

import (
	"cmp"
	"context"
	"time"

	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// cancelTimeout bounds how long Cancel waits for the run's calls to stop.
const cancelTimeout = 20 * time.Second

// Cancel stops an open run and returns it. Its completed calls are kept for [Client.Retry].
func (c *Client) Cancel(ctx context.Context, id string) (envelope run.Envelope, err error) {
	err = c.runWithRunConnection(ctx, id, func(ctx context.Context, conn *serverConnection) error {
		summary, execution, err := conn.GetLatestExecution(ctx, id)
		if err != nil {
			return err
		}
		if !summary.Status.Open() && summary.Status != run.Cancelled {
			return run.Invalid("run %s has already ended: it is %s", id, summary.Status)
		}
		if summary.Status.Open() {
			if summary.Need == run.NeedReview {
				err := conn.Client.SignalWorkflow(ctx, id, execution, payload.SignalCancelledBy, c.getCallerName())
				if err != nil && !history.IsNotFound(err) {
					return err
				}
			}
			if err := conn.Client.CancelWorkflow(ctx, id, execution); err != nil && !history.IsNotFound(err) {
				return err
			}
		}
		cancelCtx, cancel := context.WithTimeout(ctx, cancelTimeout)
		defer cancel()
		if envelope, err = conn.awaitOutcome(cancelCtx, summary, execution); err != nil && cancelCtx.Err() != nil {
			envelope, err = conn.getEnvelope(ctx, id)
		}
		return err
	})
	return envelope, err
}

// Delete erases a run that has ended, with its earlier executions and its children.
// If it is interrupted, the next client of the local engine finishes it.
func (c *Client) Delete(ctx context.Context, id string) error { return c.engine.DeleteRun(ctx, id) }

// getCallerName names the caller in an audit trail. A model's request is not attributed to the user.
func (c *Client) getCallerName() string {
	if c.options.Confined {
		return "an MCP client"
	}
	return cmp.Or(UserName(), "someone")
}
