package starter

import (
	"context"
	"time"

	"github.com/conclave/conclave/run"
)

const (
	snapshotWaitTimeout  = 20 * time.Second
	snapshotPollInterval = 25 * time.Millisecond
)

// waitForSnapshot returns once a started run has taken its snapshot, so that the caller may then edit the project.
// It reports no error, since the run has started and [Client.Wait] reports its failures.
func (c *Client) waitForSnapshot(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, snapshotWaitTimeout)
	defer cancel()
	for {
		envelope, err := c.Get(ctx, id)
		if err != nil || envelope.Status != run.Running || len(envelope.Trace) > 0 {
			return
		}
		time.Sleep(snapshotPollInterval)
	}
}
