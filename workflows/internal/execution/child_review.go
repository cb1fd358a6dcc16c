package execution

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// RelayToParent reports each open review to the parent run, if there is one.
func (r *Reviews) RelayToParent(ctx workflow.Context) {
	parent := workflow.GetInfo(ctx).ParentWorkflowExecution
	if parent == nil {
		return
	}
	// getState changes when a review opens, gains an approval or closes.
	getState := func() string {
		if r.pending == nil || r.pending.decision != nil {
			return ""
		}
		return fmt.Sprint(r.pending.ID, "/", len(r.pending.ApprovedBy))
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		for sentState := ""; workflow.Await(ctx, func() bool { return getState() != sentState }) == nil; {
			signal := payload.ChildReview{ChildID: r.status.Envelope.RunID}
			if sentState = getState(); sentState != "" {
				signal.Review = &r.pending.Review
			}
			// Waiting keeps the signals in order. The error means that the parent has closed.
			_ = workflow.SignalExternalWorkflow(ctx, parent.ID, parent.RunID, payload.SignalChildReview,
				signal).Get(ctx, nil)
		}
	})
}

// childReviews shows the open reviews of running child runs as the parent's wait reasons.
type childReviews struct {
	status *Status
	// resumeByID has an entry for each running child. Its function ends the wait for the child's open review, if any.
	resumeByID map[string]func()
}

func newChildReviews(ctx workflow.Context, status *Status) *childReviews {
	c := &childReviews{status: status, resumeByID: map[string]func(){}}
	OnSignal(ctx, payload.SignalChildReview, func(signal payload.ChildReview) { c.setReview(ctx, signal) })
	return c
}

// trackChild accepts the reviews of the child run id until stop is called.
func (c *childReviews) trackChild(id string) (stop func()) {
	c.resumeByID[id] = func() {}
	return func() {
		c.resumeByID[id]()
		delete(c.resumeByID, id)
	}
}

func (c *childReviews) setReview(ctx workflow.Context, signal payload.ChildReview) {
	resume, isRunning := c.resumeByID[signal.ChildID]
	if !isRunning {
		return
	}
	resume()
	c.resumeByID[signal.ChildID] = func() {}
	if review := signal.Review; review != nil {
		review.RunID = signal.ChildID
		c.resumeByID[signal.ChildID] = c.status.MarkWaiting(ctx,
			&run.Wait{Need: run.NeedReview, Reason: review.Reason, Review: review})
	}
}
