package engineclient

import (
	"context"
	"errors"
	"strings"

	"github.com/conclave/conclave/internal/temporal/outputs"
	"github.com/conclave/conclave/run"
)

// removeOutputs deletes the outputs of a run and of its child runs, such as a code review's snapshot.
func (c *Client) removeOutputs(ctx context.Context, conn *Connection, runID string) error {
	store := outputs.Store{Home: c.Home}
	for _, id := range store.ListRunIDs() {
		// A child's id has this prefix, but so may an id that a user chose.
		if !strings.HasPrefix(id, runID+".") {
			continue
		}
		description, err := conn.DescribeRun(ctx, id)
		if errors.Is(err, run.ErrUnknownRun) || description.GetWorkflowExecutionInfo().GetParentExecution() != nil {
			err = store.Remove(id)
		}
		if err != nil {
			return err
		}
	}
	return store.Remove(runID)
}
