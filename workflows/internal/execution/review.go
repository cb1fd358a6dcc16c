package execution

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/notify"
	"github.com/conclave/conclave/internal/privacy"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// The three agents of the human gateway.
const (
	AgentTriage       = "Triage"
	AgentBriefBuilder = "Context builder"
	AgentTracker      = "Decision tracker"
)

// ReviewTrigger is one reason to open a review.
type ReviewTrigger struct {
	// Key is stable for the same reason and content, which prevents duplicate reviews, including across retries.
	Key      string       `json:"Key"`
	Type     string       `json:"Type"`
	Severity run.Severity `json:"Severity"`
	Reason   string       `json:"Reason"`
}

// ReviewRequest holds the parameters of a review.
type ReviewRequest struct {
	Triggers []ReviewTrigger
	// Notes is Markdown for the brief. Subject and exhibits are plain text.
	Notes, Subject string
	Exhibits       []payload.Part
	// Placeholders refers to the values that the exhibits show as placeholders.
	Placeholders []payload.Part
	// ApprovalParams holds the params of an approval step, whose rejection stops no other review.
	ApprovalParams json.RawMessage
	// RestorePlaceholders, if set, is applied to a revision before it is recorded.
	RestorePlaceholders func(workflow.Context, *run.Decision) error
	OnApprove           string
	IsRevisable         bool
	// AmendsRequest is set if a revision changes the request. LocalOnly is set if approval restricts the run to local
	// models.
	AmendsRequest, LocalOnly bool
	// Providers lists the providers that an approval lets the run call. It is nil for a local-only run.
	Providers []string
	// Estimate is the plan's cost in USD, for a review before execution.
	Estimate *float64
	// ProposedCap, if set, becomes the run's cap on approval.
	ProposedCap *float64
	// KeepsPersonalData shows the brief with only secrets masked. SessionRules is as in [run.Review].
	KeepsPersonalData bool
	SessionRules      []string
}

// RecordedDecision is an accepted decision, and the keys of the triggers that it resolves.
type RecordedDecision struct {
	Keys     []string       `json:"keys"`
	Decision run.Decision   `json:"decision"`
	Review   run.Escalation `json:"review"`
	// AmendsRequest is set on a revision of the request. It resolves no trigger: the new text is checked again.
	AmendsRequest bool `json:"amends,omitempty"`
	// LocalOnly is set if the brief stated that the run would use only local models.
	LocalOnly bool `json:"confined,omitempty"`
	// Providers is copied from the ReviewRequest. An approval does not cover a retry on another remote provider.
	Providers []string `json:"providers,omitempty"`
	// Estimate is copied from the ReviewRequest.
	Estimate *float64 `json:"estimate,omitempty"`
	// NeedsMultipleApprovals is set if the review required more than one approval.
	NeedsMultipleApprovals bool `json:"strict,omitempty"`
	// RequestedCap is the request's MaxCost at decision time. A retry with a different one overrides the approved cap.
	RequestedCap *float64 `json:"requestedCap,omitempty"`
}

const changeIndependentApprovals = "independent-approvals"

const decisionKeyPrefix = "decision/"

// Reviews opens a run's human reviews, one at a time, and applies their decisions.
type Reviews struct {
	// MaxTimeout, if nonzero, caps the timeout of every review.
	MaxTimeout time.Duration
	// Requester is the name that the policy's barRequester excludes.
	Requester string
	// RedactValues and Placeholders hold the personal data that a governed run has found.
	RedactValues []string
	Placeholders privacy.Placeholders
	// Decisions holds the accepted decisions of all of the run's executions.
	Decisions []RecordedDecision
	// LastEscalation is the latest review, if there has been one.
	LastEscalation run.Escalation
	// RejectionErr is the rejection that every later review returns.
	RejectionErr error

	options  *run.Common
	status   *Status
	settings *Settings
	budget   *Budget
	isBusy   bool
	pending  *pendingReview
}

// IsBusy reports whether a review is being prepared, is open, or is having its decision recorded.
func (r *Reviews) IsBusy() bool { return r.isBusy }

// IsOpen reports whether a review has been opened and has not ended.
func (r *Reviews) IsOpen() bool { return r.pending != nil }

// Request returns an approval or a revision. It returns a RejectionError if the review is rejected or expires.
func (r *Reviews) Request(ctx workflow.Context, request ReviewRequest) (RecordedDecision, error) {
	if err := r.WaitUntilIdle(ctx); err != nil {
		return RecordedDecision{}, err
	}
	var unanswered []ReviewTrigger
	for _, t := range request.Triggers {
		if previous, ok := r.FindDecision(t.Key); !ok {
			unanswered = append(unanswered, t)
		} else if previous.Decision.Decision == run.Revise {
			return previous, nil
		} else if previous.Decision.Decision == run.Reject {
			return RecordedDecision{}, r.newRejection(previous.Decision)
		}
	}
	request.Triggers = unanswered
	if len(unanswered) == 0 {
		return RecordedDecision{Decision: run.Decision{Decision: run.Approve}}, nil
	}
	r.isBusy = true
	defer func() { r.isBusy, r.pending = false, nil }()
	pending, err := r.openReview(ctx, request)
	if err != nil {
		return RecordedDecision{}, err
	}
	if err := r.awaitDecision(ctx, pending); err != nil {
		r.auditCancellation(ctx, pending.ID)
		return RecordedDecision{}, err
	}
	if pending.decision != nil && pending.decision.Decision != run.Reject {
		return r.applyDecision(ctx, request, pending)
	}
	return RecordedDecision{}, r.rejectReview(ctx, request, pending)
}

// rejectReview returns the RejectionError of a rejected or expired review.
func (r *Reviews) rejectReview(ctx workflow.Context, request ReviewRequest, pending *pendingReview) error {
	rejected := RejectionError{Reason: "Nobody answered the review (" + pending.Type + ") before its deadline."}
	if pending.decision == nil {
		r.status.Envelope.Expired = true
		r.status.AppendAuditEntry(ctx,
			run.AuditEntry{Actor: AgentTracker, Event: run.EventExpired, ReviewID: pending.ID})
	} else {
		rejected = r.newRejection(*pending.decision)
		r.recordEffect(request, pending, nil)
	}
	if request.ApprovalParams == nil || !IsChangeEnabled(ctx, changeIndependentApprovals) {
		r.RejectionErr = rejected
	} else if pending.decision != nil {
		// Record the decision, so that a retry does not open this step's review again.
		if _, err := r.applyDecision(ctx, request, pending); err != nil {
			return err
		}
	}
	return rejected
}

func (r *Reviews) newRejection(decision run.Decision) RejectionError {
	return RejectionError{Reason: strings.TrimSpace(decision.Reviewer + " rejected it. " +
		r.RedactComment(decision.Comment))}
}

// WaitUntilIdle waits until no review is open, and returns RejectionErr if a rejection has ended the run.
func (r *Reviews) WaitUntilIdle(ctx workflow.Context) error {
	return cmp.Or(workflow.Await(ctx, func() bool { return !r.isBusy }), r.RejectionErr)
}

// FindDecision returns the decision that resolved the trigger with the given key.
func (r *Reviews) FindDecision(key string) (RecordedDecision, bool) {
	for _, previous := range r.Decisions {
		if !previous.AmendsRequest && slices.Contains(previous.Keys, key) {
			return previous, true
		}
	}
	return RecordedDecision{}, false
}

func (r *Reviews) openReview(ctx workflow.Context, request ReviewRequest) (*pendingReview, error) {
	// The trigger with the highest severity sets the review's type and severity.
	highestTrigger := RecordSideEffect(ctx, AgentTriage+" · type and severity", func() ReviewTrigger {
		return slices.MaxFunc(request.Triggers,
			func(a, b ReviewTrigger) int { return cmp.Compare(a.Severity.Rank(), b.Severity.Rank()) })
	})
	var reasons, keys []string
	for _, t := range request.Triggers {
		reasons, keys = append(reasons, t.Reason), append(keys, t.Key)
	}
	briefRequest := payload.BriefRequest{
		Severity: highestTrigger.Severity, Summary: strings.TrimSpace(FormatBullets(reasons) + "\n\n" + request.Notes),
		Subject:  request.Subject,
		Approval: request.ApprovalParams, ExhibitRequest: r.newExhibitRequest(request.Exhibits),
	}
	briefRequest.Placeholders, briefRequest.KeepsPersonalData = request.Placeholders, request.KeepsPersonalData
	var brief payload.Brief
	if err := r.settings.ExecuteActivity(ctx, AgentBriefBuilder+" · the reviewer's brief", payload.ActivityBuildBrief,
		&briefRequest.SettingsID, &briefRequest, &brief); err != nil {
		return nil, err
	}
	timeout := time.Duration(brief.Level.Deadline)
	if r.MaxTimeout > 0 {
		timeout = min(timeout, r.MaxTimeout)
	}
	number := 1 + len(slices.DeleteFunc(slices.Clone(r.status.Envelope.Audit),
		func(e run.AuditEntry) bool { return e.Event != run.EventOpened }))
	brief.Texts = nil // Clients read them from the history.
	pending := &pendingReview{brief: brief, Review: run.Review{
		ID:   fmt.Sprintf("review-%d-%s", number, run.Digest(workflow.GetInfo(ctx).OriginalRunID)[:6]),
		Type: highestTrigger.Type, Severity: highestTrigger.Severity, Reason: strings.Join(reasons, " "),
		Brief: brief.Markdown, OnApprove: request.OnApprove,
		Options: []run.Ruling{run.Approve, run.Reject}, Deadline: workflow.Now(ctx).Add(timeout).UTC(),
		Assignee:        brief.Level.Assignee,
		ProposedMaxCost: request.ProposedCap, Signed: len(brief.Reviewers) > 0, Approvals: brief.Level.Approvals,
		Subject: brief.Subject, OpenedAt: workflow.Now(ctx).UTC(), Summary: brief.Summary, Exhibits: brief.Exhibits,
		Redactions: brief.Redactions, SessionRules: request.SessionRules,
	}}
	if request.ProposedCap != nil {
		pending.OnApprove = strings.TrimSpace(fmt.Sprintf("The cap becomes %s, or the amount that you give. %s",
			text.FormatUSD(*request.ProposedCap), request.OnApprove))
	}
	if request.IsRevisable {
		pending.Options = append(pending.Options, run.Revise)
	}
	signed := append(keys, r.status.Envelope.RunID, workflow.GetInfo(ctx).OriginalRunID, pending.ID, pending.Brief)
	for _, exhibit := range pending.Exhibits {
		signed = append(signed, exhibit.Ref)
	}
	pending.Digest = run.Digest(signed...)
	r.pending, r.LastEscalation = pending,
		run.Escalation{Required: true, Reason: pending.Reason, ReviewID: pending.ID, Severity: pending.Severity,
			Deadline: pending.Deadline}
	r.status.AppendAuditEntry(ctx, run.AuditEntry{Actor: AgentTriage, Event: run.EventOpened, ReviewID: pending.ID,
		Detail:  strings.ToUpper(string(pending.Severity)) + ": " + pending.Reason,
		Summary: pending.Summary, OnApprove: pending.OnApprove,
		Exhibits: payload.TruncateExhibits(pending.Exhibits, auditPreviewBytes)})
	return pending, nil
}

// FormatBullets writes plain texts as a Markdown list.
func FormatBullets(items []string) string {
	var lines []string
	for _, item := range items {
		lines = append(lines, "- "+text.EscapeMarkdown(item))
	}
	return strings.Join(lines, "\n")
}

// awaitDecision returns when the review has been decided or its deadline has passed.
func (r *Reviews) awaitDecision(ctx workflow.Context, pending *pendingReview) error {
	defer r.status.MarkWaiting(ctx, &run.Wait{Need: run.NeedReview, Reason: pending.Reason, Review: &pending.Review})()
	notifyCtx, stop := workflow.WithCancel(ctx)
	defer stop()
	notification := notify.Notification{RunID: r.status.Envelope.RunID, ReviewID: pending.ID, Type: pending.Type,
		Severity: pending.Severity, Deadline: pending.Deadline, Assignee: pending.Assignee}
	r.sendNotification(notifyCtx, notification)
	isDecided := func() bool { return pending.decision != nil }
	getRemainingTime := func() time.Duration { return pending.Deadline.Sub(workflow.Now(ctx)) }
	ok, err := AwaitWithTimeout(ctx, "Wait for a person", getRemainingTime()*3/4, isDecided)
	if ok || err != nil || getRemainingTime() <= 0 {
		return err
	}
	notification.Reminder, notification.Assignee = true, cmp.Or(pending.brief.Level.SecondAssignee, pending.Assignee)
	r.sendNotification(notifyCtx, notification)
	_, err = AwaitWithTimeout(ctx, "Wait for a person, after the reminder", getRemainingTime(), isDecided)
	return err
}

// sendNotification does not block the review: the inbox lists it even if the notification is not delivered.
func (r *Reviews) sendNotification(ctx workflow.Context, notification notify.Notification) {
	notifyFuture := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: "Notify the reviewer", StartToCloseTimeout: 30 * time.Second,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 5 * time.Minute,
			MaximumAttempts: 12},
	}), payload.ActivityNotify, r.settings.id, notification)
	workflow.Go(ctx, func(ctx workflow.Context) {
		if err := notifyFuture.Get(ctx, nil); err != nil && ctx.Err() == nil {
			r.status.AddWarning("The review notification may not have been delivered: %s", GetErrorMessage(err))
		}
	})
}

// applyDecision applies a decision, and records it in the history for retries.
func (r *Reviews) applyDecision(ctx workflow.Context, request ReviewRequest,
	pending *pendingReview) (RecordedDecision, error) {
	outcome := RecordedDecision{Decision: *pending.decision, Review: r.LastEscalation,
		AmendsRequest: request.AmendsRequest && pending.decision.Decision == run.Revise,
		LocalOnly:     request.LocalOnly, Providers: request.Providers, Estimate: request.Estimate,
		NeedsMultipleApprovals: pending.Approvals > 1, RequestedCap: r.options.MaxCost}
	outcome.Decision.Signature, outcome.Decision.MaxCost = "", nil
	if pending.decision.Decision == run.Approve {
		outcome.Decision.MaxCost = cmp.Or(pending.approvedCap, request.ProposedCap)
	}
	for _, t := range request.Triggers {
		outcome.Keys = append(outcome.Keys, t.Key)
	}
	r.recordEffect(request, pending, outcome.Decision.MaxCost)
	// The decision must be recorded even if the run is cancelled.
	recordCtx, _ := workflow.NewDisconnectedContext(ctx)
	// A review that an earlier release opened has no summary, and its history has neither activity.
	if pending.decision.Decision == run.Revise && pending.Summary != "" {
		err := r.recordRevision(recordCtx, request, pending)
		if err == nil && request.RestorePlaceholders != nil {
			err = request.RestorePlaceholders(recordCtx, &outcome.Decision)
		}
		if err != nil {
			return outcome, err
		}
	}
	r.Decisions = append(r.Decisions, outcome)
	if limit := outcome.Decision.MaxCost; limit != nil {
		r.budget.LimitUSD = *limit
	}
	body, err := json.Marshal(outcome)
	if err != nil {
		return outcome, err
	}
	return outcome, ExecuteShortActivity(recordCtx, AgentTracker+" · "+string(pending.decision.Decision),
		payload.ActivityRecordDecision,
		payload.Reply{Key: decisionKeyPrefix + pending.ID,
			Text: payload.Text{Body: string(body)}}).Get(recordCtx, nil)
}

// restoreDecisions loads the decisions that previous executions recorded.
func (r *Reviews) restoreDecisions(replies []payload.Reply) {
	for _, reply := range replies {
		var previous RecordedDecision
		if strings.HasPrefix(reply.Key, decisionKeyPrefix) &&
			json.Unmarshal([]byte(reply.Text.Body), &previous) == nil {
			r.Decisions, r.LastEscalation = append(r.Decisions, previous), previous.Review
		}
	}
}
