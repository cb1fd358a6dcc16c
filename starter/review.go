package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os/user"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/run"
)

// Reviews lists the runs that are waiting for a human review, ordered by descending severity, then by deadline.
func (c *Client) Reviews(ctx context.Context) ([]run.Envelope, error) {
	summaries, err := c.listAllRuns(ctx, ListOptions{Status: run.Waiting})
	if err != nil {
		return nil, err
	}
	summaries = slices.DeleteFunc(summaries, func(summary run.Summary) bool { return summary.Need != run.NeedReview })
	envelopes := make([]run.Envelope, len(summaries))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, summary := range summaries {
		group.Go(func() (err error) {
			envelopes[i], err = c.Get(ctx, summary.RunID)
			if needsWorker(envelopes[i]) {
				return errors.New(envelopes[i].WaitingFor.Reason)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	envelopes = slices.DeleteFunc(envelopes, func(envelope run.Envelope) bool { return envelope.Review() == nil })
	slices.SortFunc(envelopes, func(a, b run.Envelope) int {
		return cmp.Or(cmp.Compare(b.Review().Severity.Rank(), a.Review().Severity.Rank()),
			a.Review().Deadline.Compare(b.Review().Deadline))
	})
	return envelopes, nil
}

// DecisionOutcome is the outcome of a decision.
type DecisionOutcome struct {
	// Stood is true when the decision was accepted.
	Stood bool `json:"stood"`
	// Message is the human-readable outcome, with the reason if the decision was ignored.
	Message string       `json:"message"`
	Run     run.Envelope `json:"run"`
}

// Decide answers a review. Set ReviewID to the review that the reviewer saw; if it is empty, the
// decision applies to the open review. Reviewer defaults to the operating system's user. The first
// decision wins.
func (c *Client) Decide(ctx context.Context, id string, decision run.Decision) (outcome DecisionOutcome, err error) {
	settings, err := c.engine.LoadSettings(ctx, "")
	// The web UI may have no provider keys, and a decision needs none.
	if err != nil && c.engine.SettingsLoader == nil {
		return outcome, err
	}
	decision.Nonce, decision.Reviewer = rand.Text(), cmp.Or(decision.Reviewer, UserName())
	masker := attachments.Masker{Keys: settings.ListSecrets()}
	masker.MaskText("the comment", &decision.Comment)
	masker.MaskText("the text", &decision.Text)
	err = c.runWithRunConnection(ctx, id, func(ctx context.Context, conn *serverConnection) (err error) {
		outcome, err = c.deliverDecision(ctx, conn, id, &decision, settings)
		outcome.Message = strings.Join(append([]string{outcome.Message}, masker.Warnings...), " ")
		return err
	})
	return outcome, err
}

// deliverDecision is idempotent: the decision's nonce shows whether the run has already received it.
func (c *Client) deliverDecision(
	ctx context.Context, conn *serverConnection, id string, decision *run.Decision, settings config.Settings,
) (DecisionOutcome, error) {
	envelope, err := conn.getEnvelope(ctx, id)
	if err != nil {
		return DecisionOutcome{}, err
	}
	if needsWorker(envelope) {
		return DecisionOutcome{}, errors.New(envelope.WaitingFor.Reason)
	}
	if entry, found := findAuditEntry(envelope, decision.Nonce); found {
		return describeOutcome(envelope, entry), nil
	}
	childID, err := conn.findChildByReview(ctx, envelope, decision.ReviewID)
	if err != nil {
		return DecisionOutcome{}, err
	}
	if childID != "" {
		outcome, err := c.deliverDecision(ctx, conn, childID, decision, settings)
		outcome.Run = envelope
		return outcome, err
	}
	review := envelope.Review()
	if review != nil && review.RunID != "" {
		return c.deliverChildDecision(ctx, conn, envelope, decision, settings)
	}
	if review == nil || cmp.Or(decision.ReviewID, review.ID) != review.ID {
		return c.refuseLateDecision(ctx, conn, envelope, *decision)
	}
	decision.ReviewID = review.ID
	if invalid := c.validateAndSignDecision(decision, *review, settings); invalid != nil {
		_, err := c.logRefusal(ctx, conn, envelope, *decision, invalid.Error())
		return DecisionOutcome{}, cmp.Or(err, invalid)
	}
	// A restart may have lost the run's settings while it waited. The decision does not depend on it.
	_, _ = c.resendSettings(ctx, conn, id, true)
	if envelope, err = conn.signalDecision(ctx, id, *decision); err != nil {
		return DecisionOutcome{}, err
	}
	if needsWorker(envelope) {
		return DecisionOutcome{}, errors.New("the decision was sent, but no worker has processed it yet; " +
			"it takes effect if a worker processes it before the deadline")
	}
	if entry, found := findAuditEntry(envelope, decision.Nonce); found {
		return describeOutcome(envelope, entry), nil
	}
	return c.refuseLateDecision(ctx, conn, envelope, *decision)
}

func needsWorker(envelope run.Envelope) bool {
	return envelope.WaitingFor != nil && envelope.WaitingFor.Need == run.NeedWorker
}

// signalDecision returns the run as it is after the signal.
func (conn *serverConnection) signalDecision(
	ctx context.Context, id string, decision run.Decision,
) (run.Envelope, error) {
	err := conn.Client.SignalWorkflow(ctx, id, "", run.SignalReview, decision)
	if err != nil && !history.IsNotFound(err) {
		return run.Envelope{}, err
	}
	return conn.getEnvelope(ctx, id)
}

// refuseLateDecision logs a decision that names no open review.
func (c *Client) refuseLateDecision(
	ctx context.Context, conn *serverConnection, envelope run.Envelope, decision run.Decision,
) (DecisionOutcome, error) {
	reviewID, reason := explainClosedReview(envelope, decision.ReviewID)
	switch open := envelope.Review(); {
	case reason != "":
		decision.ReviewID = reviewID
	case open != nil:
		reason = "the decision does not name the open review, " + open.ID
		if open.ID == decision.ReviewID {
			reason = "the run did not accept it, and has stopped logging ignored answers"
		}
	case len(envelope.Audit) == 0:
		return DecisionOutcome{}, run.Invalid("run %s is %s, and has no review to answer", envelope.RunID,
			envelope.Status)
	default:
		reason = "the run is " + string(envelope.Status)
	}
	envelope, err := c.logRefusal(ctx, conn, envelope, decision, reason)
	return DecisionOutcome{Run: envelope, Message: "Your decision was ignored: " + reason + "."}, err
}

// logRefusal adds an ignored answer to the audit trail, and returns the run with it.
func (c *Client) logRefusal(
	ctx context.Context, conn *serverConnection, envelope run.Envelope, decision run.Decision, reason string,
) (run.Envelope, error) {
	// The signal carries no ruling, so that no worker of any release can count it.
	refused := run.Decision{ReviewID: decision.ReviewID, Reviewer: decision.Reviewer, Nonce: decision.Nonce,
		Refusal: &run.Refusal{Decision: decision.Decision, Reason: reason}}
	var err error
	if envelope.Status.Open() {
		if envelope, err = conn.signalDecision(ctx, envelope.RunID, refused); err != nil {
			return envelope, err
		}
	}
	// A closed history is immutable. A cluster has no other storage that all its callers read.
	if _, found := findAuditEntry(envelope, decision.Nonce); found || envelope.Status.Open() || conn.Engine == nil {
		return envelope, nil
	}
	entry := refused.NewAuditEntry()
	entry.At, entry.Event, entry.Detail = time.Now().UTC(), run.EventIgnored, reason
	if err := c.getOutputStore(conn).PutKeyed(envelope.RunID, lateAnswerPrefix+decision.Nonce, entry); err != nil {
		return envelope, err
	}
	err = c.addLateAnswers(conn, &envelope)
	return envelope, err
}

// validateAndSignDecision validates a decision against its review, and signs it if the review requires a signature.
func (c *Client) validateAndSignDecision(
	decision *run.Decision, review run.Review, settings config.Settings,
) (err error) {
	if err := review.Check(*decision); err != nil || !review.Signed || decision.Signature != "" {
		return err
	}
	key := c.getSigningKey(settings)
	if key.Path == "" {
		return run.Invalid("this review requires a signed decision; pass --key, or set signingKey in the config")
	}
	if decision.Signature, err = key.Sign(decision.Statement(review.Digest)); err != nil {
		return run.Invalid("%v", err)
	}
	return nil
}

func findAuditEntry(envelope run.Envelope, nonce string) (run.AuditEntry, bool) {
	index := slices.IndexFunc(envelope.Audit, func(entry run.AuditEntry) bool { return entry.Nonce == nonce })
	if index < 0 {
		return run.AuditEntry{}, false
	}
	return envelope.Audit[index], true
}

// describeOutcome returns the outcome of the decision that entry logged.
func describeOutcome(envelope run.Envelope, entry run.AuditEntry) DecisionOutcome {
	open := envelope.Review()
	isOpen := open != nil && open.ID == entry.ReviewID
	switch {
	case entry.Event == run.EventIgnored:
		reason := entry.Detail
		if _, closure := explainClosedReview(envelope, entry.ReviewID); closure != "" && !isOpen {
			reason = closure
		}
		return DecisionOutcome{Run: envelope, Message: "Your decision was ignored: " + reason + "."}
	case isOpen:
		return DecisionOutcome{Run: envelope, Stood: true,
			Message: fmt.Sprintf("Your approval was recorded: %d of %d.", len(open.ApprovedBy), open.Approvals)}
	}
	return DecisionOutcome{Run: envelope, Stood: true,
		Message: fmt.Sprintf("Your decision was recorded: %s.", entry.Event)}
}

// explainClosedReview describes how a review ended, or returns "". An empty reviewID means the latest to end.
func explainClosedReview(envelope run.Envelope, reviewID string) (closedID, reason string) {
	for _, entry := range slices.Backward(envelope.Audit) {
		if reviewID != "" && entry.ReviewID != reviewID {
			continue
		}
		switch entry.Event {
		case run.EventExpired:
			return entry.ReviewID, "the review had expired"
		case run.EventCancelled:
			return entry.ReviewID, "the review had been cancelled"
		case run.EventApproved, run.EventRejected, run.EventRevised:
			return entry.ReviewID, fmt.Sprintf("the review was already %s by %s", entry.Event, entry.Actor)
		}
	}
	return "", ""
}

// UserName is the operating system's name for the user, or "".
func UserName() string {
	current, err := user.Current()
	if err != nil {
		return ""
	}
	return current.Username
}
