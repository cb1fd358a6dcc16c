package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/guard"
	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// approvalPollInterval is how often a waiting call checks for what its run's history does not show: a session
// allowance that another review granted, or a missing worker.
const approvalPollInterval = 2 * time.Second

// ToolApprovalOptions configures one attempt at a held call.
type ToolApprovalOptions struct {
	// Wait is how long to wait for a decision. With zero, the call returns once its review is open.
	Wait time.Duration
	// ToolUseID and Registration are as in [run.Claim].
	ToolUseID, Registration string
	// IsPowerShell selects PowerShell's syntax for masking the call's input, as the tool name "PowerShell" also does.
	IsPowerShell bool
}

// ToolApproval is the outcome of one attempt at a held call.
type ToolApproval struct {
	// IsAllowed is true if the caller may make the call now. It has then used up a single-use approval.
	IsAllowed bool
	// Run is the call's run, and Result is its result. They are empty if a session allowance covered a new call.
	Run    run.Envelope
	Result run.ToolApprovalResult
	// EarlierRejection is the result of the previous review of the same call, if that was rejected.
	EarlierRejection *run.ToolApprovalResult
}

// RequestToolApproval holds a tool call for review, and waits for the decision. The run's id is derived from the call,
// so a later attempt at the same call finds the same review. request.ID is ignored.
func (c *Client) RequestToolApproval(
	ctx context.Context, request run.ToolApprovalRequest, options ToolApprovalOptions,
) (ToolApproval, error) {
	attempt := &approvalAttempt{client: c, request: request, deadline: time.Now().Add(options.Wait),
		claim:        run.Claim{Nonce: rand.Text(), ToolUseID: options.ToolUseID, Registration: options.Registration},
		isPowerShell: options.IsPowerShell}
	if err := attempt.prepare(ctx); err != nil {
		return ToolApproval{}, err
	}
	err := c.runWithConnection(ctx, c.engine.UsesCluster(), attempt.run)
	return attempt.outcome, err
}

// approvalAttempt keeps its state across reconnections, so that a claim survives an engine restart.
type approvalAttempt struct {
	client *Client
	// request is not masked.
	request      run.ToolApprovalRequest
	isPowerShell bool
	settings     config.Settings
	claim        run.Claim
	deadline     time.Time
	// callDigest identifies the session, the directory, the exact call and its rules.
	callDigest string
	// sequence numbers the runs of one call. isJoined is set once that run is known to exist and to apply.
	sequence int
	isJoined bool
	outcome  ToolApproval
}

func (t *approvalAttempt) prepare(ctx context.Context) (err error) {
	request, call := &t.request, &t.request.Call
	if t.settings, err = t.client.loadRequestSettings(ctx, &request.Common); err != nil {
		return err
	}
	request.ID, request.AllowedBy = "", nil
	request.LifetimeSeconds = cmp.Or(request.LifetimeSeconds, t.settings.Config.Guard.GetApprovalLifetime().Seconds())
	if err := request.Normalize(); err != nil {
		return err
	}
	// The digest precedes masking, so that calls which differ only in a secret have separate approvals.
	t.callDigest = run.Digest(append(call.ListRuleIDs(), call.Machine, call.Agent, call.Session, call.Directory,
		call.Tool, call.Input)...)
	if t.client.engine.UsesCluster() && !t.settings.Config.WorkersShareFiles {
		request.ProjectPath = ""
	}
	t.sequence = 1
	return nil
}

// getMaskedRequest returns the only form of the request that may leave this process. A retry that joins an open run
// sends none, and so needs no scan for secrets.
func (t *approvalAttempt) getMaskedRequest() run.ToolApprovalRequest {
	request, dialect := t.request, shell.POSIX
	if t.isPowerShell || strings.EqualFold(request.Call.Tool, "PowerShell") {
		dialect = shell.PowerShell
	}
	request.Call = guard.MaskCall(request.Call, dialect, t.settings.ListSecrets())
	return request
}

func (t *approvalAttempt) getRunID() string {
	return fmt.Sprintf("%s-%s-%d", run.ToolApproval, t.callDigest[:16], t.sequence)
}

func (t *approvalAttempt) run(ctx context.Context, conn *serverConnection) error {
	for {
		if !t.isJoined {
			if isDone, err := t.joinRun(ctx, conn); isDone || err != nil {
				return err
			}
		}
		if err := t.awaitDecision(ctx, conn); err != nil {
			return err
		}
		if t.outcome.IsAllowed || t.outcome.Result.State != run.ApprovalUsed {
			return nil
		}
		// Another attempt has used the approval, so this one needs its own review.
		t.isJoined = false
	}
}

// readRun updates the outcome from the current run.
func (t *approvalAttempt) readRun(ctx context.Context, conn *serverConnection) error {
	envelope, err := conn.getEnvelope(ctx, t.getRunID())
	if err != nil {
		return err
	}
	result, err := run.ResultOf[run.ToolApprovalResult](envelope)
	t.outcome.Run, t.outcome.Result = envelope, result
	t.outcome.IsAllowed = err == nil && result.State == run.ApprovalUsed && result.Claim != nil &&
		result.Claim.Covers(t.claim)
	return err
}

// joinRun finds the call's open run, or starts one. isDone is set if a closed run or an allowance decides the call.
func (t *approvalAttempt) joinRun(ctx context.Context, conn *serverConnection) (isDone bool, err error) {
	for ; ; t.sequence++ {
		err := t.readRun(ctx, conn)
		if errors.Is(err, run.ErrUnknownRun) {
			break
		}
		result := t.outcome.Result
		if err != nil || t.outcome.Run.Status.Open() {
			t.isJoined = err == nil
			return false, err
		}
		isInForce := time.Now().Before(result.ExpiresAt)
		if isInForce && (t.outcome.IsAllowed || result.State == run.ApprovalRejected) {
			return true, nil
		}
		t.outcome = ToolApproval{}
		if result.State == run.ApprovalRejected {
			t.outcome.EarlierRejection = &result
		}
	}
	if t.outcome.IsAllowed, err = t.useAllowances(ctx, conn); t.outcome.IsAllowed || err != nil {
		return true, err
	}
	err = t.startRun(ctx, conn)
	t.isJoined = err == nil
	return false, err
}

func (t *approvalAttempt) startRun(ctx context.Context, conn *serverConnection) (err error) {
	request := t.getMaskedRequest()
	if request.SettingsID, err = conn.SendSettings(ctx, config.PutSettingsRequest{Settings: t.settings}); err != nil {
		return err
	}
	if key := t.client.getSigningKey(t.settings); key.Path != "" {
		// A locked key must not block every held call. The run fails if its policy requires the signature.
		request.Signature, _ = key.Sign(request.Statement(t.getRunID()))
	}
	summary := run.Summary{RunID: t.getRunID(), Kind: run.ToolApproval, Status: run.Running, Title: request.Title(),
		Usage: run.NoUsage()}
	_, err = conn.startWorkflow(ctx, summary, newOrigin(ctx, &request), &request,
		enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE)
	if isAlreadyStarted(err) {
		return nil
	}
	return err
}

// awaitDecision returns when the run has closed, the call is allowed, or the wait has ended with the review open.
func (t *approvalAttempt) awaitDecision(ctx context.Context, conn *serverConnection) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	id := t.getRunID()
	changes := conn.WatchTasks(ctx, id)
	for {
		if err := t.readRun(ctx, conn); err != nil || t.outcome.IsAllowed {
			return err
		}
		envelope, state := t.outcome.Run, t.outcome.Result.State
		var err error
		switch {
		case state == run.ApprovalSession:
			t.outcome.IsAllowed, err = t.useAllowances(ctx, conn)
			return err
		case !envelope.Status.Open():
			return nil
		case state == run.ApprovalGranted:
			if err = conn.Client.SignalWorkflow(ctx, id, "", run.SignalClaim, t.claim); history.IsNotFound(err) {
				continue
			}
		case envelope.WaitingFor == nil:
		case envelope.WaitingFor.Need == run.NeedSettings:
			_, err = t.client.resendSettings(ctx, conn, id, true)
		default:
			if t.outcome.IsAllowed, err = t.useAllowances(ctx, conn); t.outcome.IsAllowed {
				// The review is no longer needed. If it cannot be cancelled, it expires.
				_ = conn.Client.SignalWorkflow(ctx, id, "", payload.SignalCancelledBy, "a session allowance")
				_ = conn.Client.CancelWorkflow(ctx, id, "")
			}
			if t.outcome.IsAllowed || !time.Now().Before(t.deadline) {
				return err
			}
		}
		if err != nil {
			return err
		}
		interval := approvalPollInterval
		if remaining := time.Until(t.deadline); remaining > 0 {
			interval = min(interval, remaining)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changes:
		case <-time.After(interval):
		}
	}
}

// useAllowances reports whether every rule of the call is allowed for its session, and then logs the call.
func (t *approvalAttempt) useAllowances(ctx context.Context, conn *serverConnection) (bool, error) {
	call := t.request.Call
	if call.Session == "" {
		return false, nil
	}
	for _, rule := range call.ListRuleIDs() {
		description, err := conn.DescribeRun(ctx, call.GetAllowanceID(rule))
		if errors.Is(err, run.ErrUnknownRun) {
			return false, nil
		}
		// The start time is checked because a stopped engine or worker leaves an expired allowance open.
		info := description.GetWorkflowExecutionInfo()
		if err != nil || info.GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING ||
			info.GetParentExecution() == nil ||
			time.Since(info.GetStartTime().AsTime()) >= run.SessionAllowanceLifetime {
			return false, err
		}
	}
	request := t.getMaskedRequest()
	claim := run.Claim{Nonce: t.claim.Nonce, Call: request.Title()}
	for _, rule := range call.ListRuleIDs() {
		if err := conn.Client.SignalWorkflow(ctx, call.GetAllowanceID(rule), "", run.SignalClaim, claim); err != nil {
			return false, fmt.Errorf("log the call in its session allowance: %w", err)
		}
	}
	return true, nil
}
