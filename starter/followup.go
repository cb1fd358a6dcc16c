package starter

import (
	"context"

	"github.com/conclave/conclave/run"
)

// ResolveFollowUp returns request with the panel, models and restrictions that
// it inherits from the run that request.FollowUpTo names. It starts nothing.
func (c *Client) ResolveFollowUp(ctx context.Context, request run.Deliberation) (run.Deliberation, error) {
	request.Strategy = request.Kind()
	err := c.runWithRunConnection(ctx, request.FollowUpTo, func(ctx context.Context, conn *serverConnection) error {
		_, err := conn.ResolveFollowUp(ctx, &request)
		return err
	})
	return request, err
}
