package starter

import (
	"context"
	"slices"
	"time"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/run"
)

// parentUpdateTimeout bounds the wait for a parent run to learn of a decision on its child's review.
const parentUpdateTimeout = 5 * time.Second

// deliverChildDecision answers the review of a child run that parent shows, and returns the parent's new state.
func (c *Client) deliverChildDecision(ctx context.Context, conn *serverConnection, parent run.Envelope,
	decision *run.Decision, settings config.Settings) (DecisionOutcome, error) {
	review := *parent.Review()
	// A restart may have lost the parent's settings too. The decision does not depend on it.
	_, _ = c.resendSettings(ctx, conn, parent.RunID, true)
	outcome, err := c.deliverDecision(ctx, conn, review.RunID, decision, settings)
	for deadline := time.Now().Add(parentUpdateTimeout); err == nil; time.Sleep(20 * time.Millisecond) {
		outcome.Run, err = conn.getEnvelope(ctx, parent.RunID)
		shown := outcome.Run.Review()
		isStale := shown != nil && shown.ID == review.ID && len(shown.ApprovedBy) == len(review.ApprovedBy)
		if !outcome.Stood || !isStale || time.Now().After(deadline) {
			break
		}
	}
	return outcome, err
}

// findChildByReview returns the id of the governed child run that opened reviewID, if parent does not show that
// review, or else "". Only the child's audit trail tells whether a late or redelivered decision was accepted.
func (conn *serverConnection) findChildByReview(
	ctx context.Context, parent run.Envelope, reviewID string,
) (string, error) {
	hasReview := func(envelope run.Envelope) bool {
		return slices.ContainsFunc(envelope.Audit, func(entry run.AuditEntry) bool {
			return entry.Event == run.EventOpened && entry.ReviewID == reviewID
		})
	}
	isShown := parent.Review() != nil && parent.Review().ID == reviewID
	if parent.Kind != run.Sequence || reviewID == "" || isShown || hasReview(parent) {
		return "", nil
	}
	for event, err := range conn.IterateEvents(ctx, parent.RunID, "") {
		if err != nil {
			return "", err
		}
		started := event.GetChildWorkflowExecutionStartedEventAttributes()
		if started.GetWorkflowType().GetName() != run.Governance.WorkflowType() {
			continue
		}
		child, err := conn.getEnvelope(ctx, started.GetWorkflowExecution().GetWorkflowId())
		if err != nil || hasReview(child) {
			return child.RunID, err
		}
	}
	return "", nil
}
