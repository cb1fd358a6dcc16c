// Package toolapproval implements the workflow behind the guard's held calls.
package toolapproval

import (
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

const reviewType = "tool_call"

// approval is the state of one held call, or of one session allowance.
type approval struct {
	request  *run.ToolApprovalRequest
	result   run.ToolApprovalResult
	status   *execution.Status
	settings *execution.Settings
	reviews  *execution.Reviews
}

// Execute runs a ToolApproval workflow.
func Execute(ctx workflow.Context, request run.ToolApprovalRequest) (run.Envelope, error) {
	a := &approval{request: &request, result: run.ToolApprovalResult{Call: request.Call, State: run.ApprovalPending}}
	return execution.Execute(ctx, &request, &a.result, func(r *execution.Run) error {
		a.status, a.settings, a.reviews = r.Status, r.Settings, r.Reviews
		if len(request.AllowedBy) > 0 {
			return a.runAllowance(ctx)
		}
		execution.OnSignal(ctx, run.SignalClaim, func(claim run.Claim) { a.acceptClaim(ctx, claim) })
		isForSession, err := a.awaitDecision(ctx)
		switch {
		case err != nil:
			return err
		case isForSession:
			return a.startAllowances(ctx)
		}
		return a.awaitClaim(ctx)
	})
}

func (a *approval) getLifetime() time.Duration {
	return time.Duration(a.request.LifetimeSeconds * float64(time.Second))
}

// awaitDecision returns an error unless the call is approved. isForSession requires every approver to have chosen it.
func (a *approval) awaitDecision(ctx workflow.Context) (isForSession bool, err error) {
	requester := payload.RequesterQuery{Statement: a.request.Statement(a.status.Envelope.RunID),
		Signature: a.request.Signature, Severity: a.request.Call.GetSeverity()}
	if err := a.settings.ExecuteActivity(ctx, "Identify the requester", payload.ActivityIdentifyRequester,
		&requester.SettingsID, &requester, &a.reviews.Requester); err != nil {
		return false, err
	}
	a.status.SetStage(ctx, "Review")
	_, err = a.reviews.Request(ctx, a.buildReviewRequest())
	isForSession = true
	for _, entry := range a.status.Envelope.Audit {
		if entry.ReviewID != a.reviews.LastEscalation.ReviewID {
			continue
		}
		switch entry.Event {
		case run.EventExpired:
			a.result.State = run.ApprovalExpired
		case run.EventRejected:
			a.result.State, a.result.Reviewers = run.ApprovalRejected, nil
			fallthrough
		case run.EventApproved:
			a.result.Reviewers, a.result.Comment = append(a.result.Reviewers, entry.Actor), entry.Detail
			a.result.ExpiresAt = entry.At.Add(a.getLifetime())
			isForSession = isForSession && entry.ForSession
		}
	}
	return isForSession, err
}

func (a *approval) buildReviewRequest() execution.ReviewRequest {
	call := a.request.Call
	request := execution.ReviewRequest{Subject: call.Agent + " in " + call.Directory, KeepsPersonalData: true,
		OnApprove: fmt.Sprintf("The agent may make this exact call once, within %s.", formatDuration(a.getLifetime()))}
	for _, exhibit := range call.ListExhibits() {
		request.Exhibits = append(request.Exhibits, payload.Part{Name: exhibit.Name, Text: exhibit.Text})
	}
	if call.Session != "" {
		request.SessionRules = call.ListRuleIDs()
	}
	for _, match := range call.Matches {
		request.Triggers = append(request.Triggers, execution.ReviewTrigger{
			// The key differs in each execution, so that a retry cannot reuse the approval of a cancelled run.
			Key:  run.Digest(a.request.Resumes, match.Rule),
			Type: reviewType, Severity: match.Severity, Reason: "Rule " + match.Rule + ": " + match.Describe(),
		})
	}
	return request
}

// formatDuration omits the zero minutes and seconds of a duration such as 1h0m0s.
func formatDuration(duration time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(duration.String())
}

// acceptClaim gives the approval to the first claim. Signals are handled in order, so racing claims have one winner.
func (a *approval) acceptClaim(ctx workflow.Context, claim run.Claim) {
	const maxFieldLength = 200
	if a.result.State != run.ApprovalGranted || claim.Nonce == "" || !workflow.Now(ctx).Before(a.result.ExpiresAt) {
		return
	}
	claim = run.Claim{Nonce: text.TruncateLine(claim.Nonce, maxFieldLength),
		ToolUseID:    text.TruncateLine(claim.ToolUseID, maxFieldLength),
		Registration: text.TruncateLine(claim.Registration, maxFieldLength)}
	a.result.State, a.result.Claim = run.ApprovalUsed, &claim
	a.status.AppendAuditEntry(ctx, run.AuditEntry{Actor: a.request.Call.Agent, Event: run.EventApprovalUsed,
		ReviewID: a.reviews.LastEscalation.ReviewID})
}

func (a *approval) awaitClaim(ctx workflow.Context) error {
	a.result.State = run.ApprovalGranted
	a.status.SetStage(ctx, "Approved; waiting for the agent to make the call")
	isUsed := func() bool { return a.result.State == run.ApprovalUsed }
	if remaining := a.result.ExpiresAt.Sub(workflow.Now(ctx)); remaining > 0 {
		if _, err := execution.AwaitWithTimeout(ctx, "Wait for the agent", remaining, isUsed); isUsed() {
			return nil
		} else if err != nil {
			a.result.State = run.ApprovalExpired
			return err
		}
	}
	a.result.State = run.ApprovalExpired
	a.status.AppendAuditEntry(ctx, run.AuditEntry{Actor: execution.AgentTracker, Event: run.EventApprovalExpired,
		ReviewID: a.reviews.LastEscalation.ReviewID})
	return execution.RejectionError{Reason: "The approval expired before the agent used it."}
}
