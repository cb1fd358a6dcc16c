package activities

import (
	"context"

	"github.com/conclave/conclave/run"
)

// LoadChildOutcome returns the envelope of a closed child run, rebuilt from its history if it was terminated.
func (a *Activities) LoadChildOutcome(ctx context.Context, id string) (run.Envelope, error) {
	return a.history.AwaitOutcome(ctx, id, "")
}
