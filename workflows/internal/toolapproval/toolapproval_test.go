package toolapproval

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/workflowtest"
)

func newRequest() run.ToolApprovalRequest {
	return run.ToolApprovalRequest{Call: run.HeldCall{Agent: "Codex", Session: "s1", Directory: "/project",
		Tool:  "Bash",
		Input: "git push -f", Matches: []run.RuleMatch{{Rule: "git-force-push", Severity: run.Critical}}}}
}

func prepareEnvironment(env *workflowtest.Environment) *workflowtest.Environment {
	env.RegisterWorkflowWithOptions(Execute, workflow.RegisterOptions{Name: run.ToolApproval.WorkflowType()})
	env.MockActivity(payload.ActivityIdentifyRequester, func(payload.RequesterQuery) (string, error) { return "", nil })
	return env
}

func claimAfter(env *workflowtest.Environment, delay time.Duration, nonces ...string) {
	env.RegisterDelayedCallback(func() {
		for _, nonce := range nonces {
			env.SignalWorkflowSkippingWorkflowTask(run.SignalClaim, run.Claim{Nonce: nonce})
		}
		env.SignalWorkflow(run.SignalClaim, run.Claim{})
	}, delay)
}

func TestToolApproval(t *testing.T) {
	approve := run.Decision{Decision: run.Approve}
	execute := func(
		t *testing.T, env *workflowtest.Environment, request run.ToolApprovalRequest,
	) (run.Envelope, run.ToolApprovalResult) {
		envelope := env.Run(run.ToolApproval.WorkflowType(), request)
		return envelope, workflowtest.DecodeResult[run.ToolApprovalResult](t, envelope)
	}

	t.Run("the first claim after the approval wins", func(t *testing.T) {
		env := prepareEnvironment(workflowtest.New(t))
		claimAfter(env, time.Minute, "early")
		env.DecideAfter(2*time.Minute, approve)
		claimAfter(env, 3*time.Minute, "first", "second")

		envelope, result := execute(t, env, newRequest())

		assert.Equal(t, run.Completed, envelope.Status)
		assert.Equal(t, &run.Claim{Nonce: "first"}, result.Claim)
		assert.Equal(t, []string{run.EventOpened, run.EventApproved, run.EventApprovalUsed},
			workflowtest.ListAuditEvents(envelope))
		assert.Len(t, env.ListNotifications(), 1)
	})

	t.Run("an unused approval expires", func(t *testing.T) {
		env := prepareEnvironment(workflowtest.New(t))
		env.DecideAfter(time.Minute, approve)
		claimAfter(env, 2*time.Minute+run.DefaultApprovalLifetime, "late")

		envelope, result := execute(t, env, newRequest())

		assert.Equal(t, run.Rejected, envelope.Status)
		assert.Equal(t, run.ApprovalExpired, result.State)
		assert.Nil(t, result.Claim)
	})

	t.Run("an unanswered review expires", func(t *testing.T) {
		envelope, result := execute(t, prepareEnvironment(workflowtest.New(t)), newRequest())

		assert.True(t, envelope.Expired)
		assert.Equal(t, run.ApprovalExpired, result.State)
	})

	t.Run("a rejection keeps its comment", func(t *testing.T) {
		env := prepareEnvironment(workflowtest.New(t))
		env.DecideAfter(time.Minute, run.Decision{Decision: run.Reject, Comment: "Rebase instead."})

		envelope, result := execute(t, env, newRequest())

		assert.Equal(t, run.Rejected, envelope.Status)
		assert.Equal(t, run.ApprovalRejected, result.State)
		assert.Equal(t, "Rebase instead.", result.Comment)
	})

	t.Run("a retry does not reuse a revoked approval", func(t *testing.T) {
		env := prepareEnvironment(workflowtest.New(t))
		env.DecideAfter(time.Minute, approve)
		env.RegisterDelayedCallback(env.CancelWorkflow, 2*time.Minute)
		cancelled, _ := execute(t, env, newRequest())
		require.Equal(t, run.Cancelled, cancelled.Status)
		retry, request := prepareEnvironment(env.NewRetry(cancelled)), newRequest()
		request.Resumes = "first-execution"
		claimAfter(retry, time.Minute, "unapproved")

		envelope, result := execute(t, retry, request)

		assert.True(t, envelope.Expired)
		assert.Nil(t, result.Claim)
	})

	t.Run("a call without a session cannot be allowed for one", func(t *testing.T) {
		env, request := prepareEnvironment(workflowtest.New(t)), newRequest()
		request.Call.Session = ""
		env.DecideAfter(time.Minute, run.Decision{Decision: run.Approve, ForSession: true})

		envelope, _ := execute(t, env, request)

		assert.Equal(t, []string{run.EventOpened, run.EventIgnored, run.EventExpired},
			workflowtest.ListAuditEvents(envelope))
	})

	t.Run("an allowance cannot be started directly", func(t *testing.T) {
		request := newRequest()
		request.AllowedBy = []string{"the agent"}

		envelope, _ := execute(t, prepareEnvironment(workflowtest.New(t)), request)

		assert.Equal(t, run.Failed, envelope.Status)
	})
}
