package execution_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
	"github.com/conclave/conclave/workflows/internal/workflowtest"
)

func newReviewRequest(key string) execution.ReviewRequest {
	return execution.ReviewRequest{
		Triggers: []execution.ReviewTrigger{{Key: key, Type: "approval", Severity: run.High, Reason: "Check it."}}}
}

func requestReview(ctx workflow.Context, r *execution.Run) error {
	_, err := r.Reviews.Request(ctx, newReviewRequest("key"))
	return err
}

func TestReviewDecisions(t *testing.T) {
	approve, reject := run.Decision{Decision: run.Approve}, run.Decision{Decision: run.Reject}
	for name, c := range map[string]struct {
		decisions      []run.Decision
		expectedStatus run.Status
		expectedEvents []string
	}{
		"approval":  {[]run.Decision{approve}, run.Completed, []string{run.EventApproved}},
		"rejection": {[]run.Decision{reject}, run.Rejected, []string{run.EventRejected}},
		"no answer": {nil, run.Rejected, []string{run.EventExpired}},
		"another review's id is ignored": {[]run.Decision{{ReviewID: "other", Decision: run.Approve}, reject},
			run.Rejected, []string{run.EventIgnored, run.EventRejected}},
		"an option that is not offered is ignored": {[]run.Decision{{Decision: run.Revise, Comment: "edit"}, approve},
			run.Completed, []string{run.EventIgnored, run.EventApproved}},
	} {
		t.Run(name, func(t *testing.T) {
			env := workflowtest.New(t)
			for i, decision := range c.decisions {
				env.DecideAfter(time.Duration(i+1)*time.Minute, decision)
			}

			envelope := runBody(env, run.Common{}, requestReview)

			assert.Equal(t, c.expectedStatus, envelope.Status)
			assert.Equal(t, append([]string{run.EventOpened}, c.expectedEvents...),
				workflowtest.ListAuditEvents(envelope))
			assert.Equal(t, c.decisions == nil, envelope.Expired)
		})
	}
}

func TestReviewDeadline(t *testing.T) {
	for name, c := range map[string]struct{ maxTimeout, expected time.Duration }{
		"the policy's":         {0, workflowtest.ReviewTimeout},
		"shortened by the run": {time.Hour, time.Hour},
		"never extended by it": {2 * workflowtest.ReviewTimeout, workflowtest.ReviewTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			env := workflowtest.New(t)

			envelope := runBody(env, run.Common{}, func(ctx workflow.Context, r *execution.Run) error {
				r.Reviews.MaxTimeout = c.maxTimeout
				return requestReview(ctx, r)
			})

			assert.Equal(t, c.expected, envelope.Audit[1].At.Sub(envelope.Audit[0].At))
			notifications := env.ListNotifications()
			require.Len(t, notifications, 2)
			assert.True(t, notifications[1].Reminder)
		})
	}
}

func TestApprovalSetsCostLimit(t *testing.T) {
	for name, c := range map[string]struct {
		approvedUSD *float64
		expectedUSD float64
	}{"the proposed limit": {nil, 20}, "the reviewer's limit": {new(15.0), 15}} {
		t.Run(name, func(t *testing.T) {
			env := workflowtest.New(t)
			env.DecideAfter(time.Minute, run.Decision{Decision: run.Approve, MaxCost: c.approvedUSD})
			var budget *execution.Budget

			runBody(env, run.Common{}, func(ctx workflow.Context, r *execution.Run) error {
				request := newReviewRequest("key")
				request.ProposedCap, budget = new(20.0), r.Budget
				_, err := r.Reviews.Request(ctx, request)
				return err
			})

			assert.Equal(t, c.expectedUSD, budget.LimitUSD)
		})
	}
}

func TestConcurrentReviewsOpenOneAtATime(t *testing.T) {
	env := workflowtest.New(t)
	env.DecideAfter(time.Minute, run.Decision{Decision: run.Approve})
	env.DecideAfter(2*time.Minute, run.Decision{Decision: run.Approve})
	keys := []string{"first", "second", "first"}

	envelope := runBody(env, run.Common{}, func(ctx workflow.Context, r *execution.Run) error {
		return errors.Join(execution.RunInParallel(ctx, len(keys), func(ctx workflow.Context, i int) error {
			_, err := r.Reviews.Request(ctx, newReviewRequest(keys[i]))
			return err
		})...)
	})

	assert.Equal(t, []string{run.EventOpened, run.EventApproved, run.EventOpened, run.EventApproved},
		workflowtest.ListAuditEvents(envelope))
}

func TestRetryReopensOnlyUndecidedReview(t *testing.T) {
	first := workflowtest.New(t)
	second := first.NewRetry(runBody(first, run.Common{}, requestReview))
	second.DecideAfter(time.Minute, run.Decision{Decision: run.Approve})
	approved := runBody(second, run.Common{Resumes: "first"}, requestReview)

	envelope := runBody(second.NewRetry(approved), run.Common{Resumes: "second"}, requestReview)

	assert.Equal(t, run.Completed, envelope.Status)
	assert.Equal(t, []string{run.EventOpened, run.EventExpired, run.EventOpened, run.EventApproved},
		workflowtest.ListAuditEvents(envelope))
}
