package execution

import (
	"cmp"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// auditPreviewBytes bounds the exhibit text that one audit entry carries inline. Clients load the rest by ref.
const auditPreviewBytes = 2 << 10

// newExhibitRequest builds a request that stores the exhibits that no earlier review has stored.
func (r *Reviews) newExhibitRequest(exhibits []payload.Part) payload.ExhibitRequest {
	request := payload.ExhibitRequest{Exhibits: exhibits, RedactValues: r.RedactValues}
	// Only a pipeline's worker is guaranteed to share a data directory with its callers.
	request.UseOutputStore = r.status.Envelope.Kind == run.Check || r.status.Envelope.Kind == run.Sequence
	if request.UseOutputStore {
		return request
	}
	for _, entry := range r.status.Envelope.Audit {
		for _, exhibit := range entry.Exhibits {
			request.StoredRefs = append(request.StoredRefs, exhibit.Ref)
		}
	}
	slices.Sort(request.StoredRefs)
	request.StoredRefs = slices.Compact(request.StoredRefs)
	return request
}

// recordRevision adds the reviewer's edit and comment to the audit entry of their decision.
func (r *Reviews) recordRevision(ctx workflow.Context, review ReviewRequest, pending *pendingReview) error {
	var content []payload.Part
	for _, part := range []payload.Part{{Name: "Edit", Text: pending.decision.Text},
		{Name: "Comment", Text: pending.decision.Comment}} {
		if strings.TrimSpace(part.Text) != "" {
			part.Tag = payload.TagRedacted // Placeholders in the reviewer's text are kept.
			content = append(content, part)
		}
	}
	request := r.newExhibitRequest(content)
	request.Placeholders = review.Placeholders
	var stored payload.StoredExhibits
	err := ExecuteShortActivity(ctx, AgentTracker+" · the reviewer's text",
		payload.ActivityStoreExhibits, request).Get(ctx, &stored)
	r.status.Envelope.Audit[pending.decisionIndex].Exhibits = payload.TruncateExhibits(stored.Exhibits,
		auditPreviewBytes)
	return err
}

// recordEffect adds a description of the decision's effect to its audit entry.
func (r *Reviews) recordEffect(review ReviewRequest, pending *pendingReview, approvedCap *float64) {
	entry := &r.status.Envelope.Audit[pending.decisionIndex]
	isEdit := strings.TrimSpace(pending.decision.Text) != ""
	switch decisionKind := pending.decision.Decision; {
	case decisionKind == run.Approve && approvedCap != nil:
		entry.MaxCost = approvedCap
		entry.Effect = strings.TrimSpace("The cap is now " + text.FormatUSD(*approvedCap) + ". " + review.OnApprove)
	case decisionKind == run.Approve && pending.isForSession:
		entry.Effect = "The agent may make any call under " + strings.Join(review.SessionRules, " and ") + " in this session."
	case decisionKind == run.Approve:
		entry.Effect = review.OnApprove
	case decisionKind == run.Reject && review.ApprovalParams != nil:
		entry.Effect = "The steps that depend on it are skipped."
	case decisionKind == run.Reject:
		entry.Effect = "The run ends."
	case review.AmendsRequest && isEdit:
		entry.Effect = "The edit replaces the request, which is checked again."
	case review.AmendsRequest:
		entry.Effect = "The comment is added to the request, which is checked again."
	case isEdit:
		entry.Effect = "The edit replaces the answer."
	default:
		entry.Effect = "The answer is rewritten with the comment."
	}
}

// auditCancellation logs that the run was cancelled while reviewID was open.
func (r *Reviews) auditCancellation(ctx workflow.Context, reviewID string) {
	const maxActorLength = 80
	// The signal precedes the cancellation. Temporal's own clients do not send it.
	var actor string
	workflow.GetSignalChannel(ctx, payload.SignalCancelledBy).ReceiveAsync(&actor)
	r.status.AppendAuditEntry(ctx,
		run.AuditEntry{Actor: cmp.Or(text.TruncateLine(actor, maxActorLength), "a Temporal client"),
			Event: run.EventCancelled, ReviewID: reviewID, Detail: "The run was cancelled while the review was open."})
}
