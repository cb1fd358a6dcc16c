package execution

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/signing"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// maxIgnoredAuditEntries bounds the audit entries for invalid signals, and so the size of the result.
const maxIgnoredAuditEntries = 200

// pendingReview is a review that is waiting for a decision.
type pendingReview struct {
	run.Review
	brief payload.Brief
	// decision is set once the review is decided.
	decision *run.Decision
	// decisionIndex is the index of the latest accepted decision in the audit trail.
	decisionIndex int
	// approvedCap is the lowest cap that an approver gave.
	approvedCap *float64
	// isForSession is set while every approval has ForSession.
	isForSession bool
}

// listenForDecisions logs every review signal, and applies the valid ones.
func (r *Reviews) listenForDecisions(ctx workflow.Context) {
	ignored := 0
	OnSignal(ctx, run.SignalReview, func(raw json.RawMessage) {
		var decision run.Decision
		rejectReason := "the signal payload is not a valid decision"
		if json.Unmarshal(raw, &decision) == nil {
			decision.Decision = run.Ruling(strings.ToLower(string(decision.Decision)))
			rejectReason = r.validateDecision(ctx, &decision)
		}
		entry := decision.NewAuditEntry()
		decision.Reviewer = entry.Actor
		if rejectReason != "" {
			workflow.GetLogger(ctx).Info("a review signal was ignored", "reason", rejectReason)
			ignored++
			if ignored <= maxIgnoredAuditEntries {
				entry.Event, entry.Detail = run.EventIgnored, rejectReason
				entry.Decision = cmp.Or(entry.Decision, run.Ruling(text.TruncateLine(string(decision.Decision), 80)))
				r.status.AppendAuditEntry(ctx, entry)
			}
			return
		}
		entry.Event = map[run.Ruling]string{run.Approve: run.EventApproved, run.Reject: run.EventRejected,
			run.Revise: run.EventRevised}[decision.Decision]
		entry.Detail = r.RedactComment(decision.Comment)
		if decision.Decision == run.Approve {
			entry.MaxCost = decision.MaxCost
		}
		r.status.AppendAuditEntry(ctx, entry)
		r.pending.decisionIndex = len(r.status.Envelope.Audit) - 1
		r.pending.addDecision(decision)
	})
}

// validateDecision returns why decision is invalid, or "". For a signed decision, it sets decision.Reviewer to the
// signer.
func (r *Reviews) validateDecision(ctx workflow.Context, decision *run.Decision) string {
	pending := r.pending
	switch {
	case decision.Refusal != nil:
		return cmp.Or(r.RedactComment(decision.Refusal.Reason), "the client rejected the decision as invalid")
	case pending == nil:
		return "no review was open"
	case decision.ReviewID != pending.ID:
		return "the decision does not name the open review, " + pending.ID
	case pending.decision != nil:
		return "the review was already answered by " + pending.decision.Reviewer
	case !workflow.Now(ctx).Before(pending.Deadline):
		return "the review deadline had passed"
	case decision.MaxCost != nil && r.options.Allowance != nil:
		return "a decision cannot change the cost limit of a child run, which is a share of its parent's"
	}
	if err := pending.Check(*decision); err != nil {
		return err.Error()
	}
	if !pending.Signed {
		return ""
	}
	signer, ok := signing.FindSigner(pending.brief.Reviewers, decision.Statement(pending.Digest), decision.Signature)
	if !ok {
		return "the decision is not signed by a listed reviewer for this review id and digest"
	}
	decision.Reviewer = signer
	isSame := func(name string) bool { return strings.EqualFold(name, signer) }
	if decision.Decision != run.Reject && pending.brief.Level.BarRequester && isSame(r.Requester) {
		return "the requester may not approve or revise their own request (barRequester)"
	}
	if decision.Decision == run.Approve && slices.ContainsFunc(pending.ApprovedBy, isSame) {
		return fmt.Sprintf("%s had already approved", signer)
	}
	return ""
}

func (pending *pendingReview) addDecision(decision run.Decision) {
	if decision.Decision == run.Approve {
		pending.isForSession = decision.ForSession && (pending.isForSession || len(pending.ApprovedBy) == 0)
		pending.ApprovedBy = append(pending.ApprovedBy, decision.Reviewer)
		if decision.MaxCost != nil && (pending.approvedCap == nil || *decision.MaxCost < *pending.approvedCap) {
			pending.approvedCap = decision.MaxCost
		}
	}
	if decision.Decision != run.Approve || len(pending.ApprovedBy) >= pending.Approvals {
		pending.decision = &decision
	}
}

// RedactComment redacts and truncates a comment for the audit trail or a summary.
//
//workflowcheck:ignore The detector is a pure function; it only builds its patterns lazily.
func (r *Reviews) RedactComment(comment string) string {
	const maxCommentLength = 500
	return r.Placeholders.RedactHeadline(comment, maxCommentLength)
}
