package engineclient

import (
	"context"
	"errors"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/run"
)

// DeleteRun erases a run that has ended, with its earlier executions and its children.
// If it is interrupted, the next client of the local engine finishes it.
func (c *Client) DeleteRun(ctx context.Context, id string) error {
	// target outlives engine restarts, after which the run may already be deleted.
	target := datadir.JournalRecord{RunID: id}
	return c.ExecuteForRun(ctx, id, func(ctx context.Context, conn *Connection) error {
		if target.Execution == "" {
			summary, execution, err := conn.GetLatestExecution(ctx, id)
			if err != nil {
				return err
			}
			if summary.Status.Open() {
				return run.Invalid("run %s is still %s; cancel it first", id, summary.Status)
			}
			target.Execution = execution
		}
		if conn.Engine == nil {
			return c.eraseRun(ctx, conn, target)
		}
		entry, err := c.Home.BeginOperation(datadir.OperationDelete, target)
		if err != nil {
			return err
		}
		return entry.Finish(c.eraseRun(ctx, conn, target))
	})
}

// eraseRun is idempotent. It removes the outputs first, so that a deleted run leaves no text on disk.
func (c *Client) eraseRun(ctx context.Context, conn *Connection, target datadir.JournalRecord) error {
	_, latest, err := conn.GetLatestExecution(ctx, target.RunID)
	switch {
	case errors.Is(err, run.ErrUnknownRun):
		// The engine responds after it has erased the text from the database files.
		return conn.DeleteExecution(ctx, target.RunID, target.Execution)
	case err != nil:
		return err
	case latest != target.Execution:
		// The outputs belong to a newer run with this id.
		return conn.EraseExecutions(ctx, target.RunID, target.Execution)
	}
	if err := c.removeOutputs(ctx, conn, target.RunID); err != nil {
		return err
	}
	return conn.EraseExecutions(ctx, target.RunID, target.Execution)
}

// finishAbandonedDeletes leaves a deletion that fails in the journal, for the next client.
func (c *Client) finishAbandonedDeletes(ctx context.Context, conn *Connection) {
	for entry := range c.Home.ClaimAbandoned(datadir.OperationDelete) {
		_ = entry.Finish(c.eraseRun(ctx, conn, entry.JournalRecord))
	}
}
