package execution_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
	"github.com/conclave/conclave/workflows/internal/workflowtest"
)

func chargeMaximum(call payload.Call) workflowtest.Response {
	return workflowtest.Response{CostUSD: call.MaxRequestCostUSD}
}

func runParallelCalls(ctx workflow.Context, r *execution.Run, count int) error {
	var requests []execution.ModelRequest
	for _, id := range execution.MakeNumberedLabels("P", count) {
		requests = append(requests, newRequest(id, "primary"))
	}
	_, err := r.Stages.RunRequired(ctx, "Opinions", requests...)
	return err
}

func TestBudgetLimitsParallelCalls(t *testing.T) {
	body := func(ctx workflow.Context, r *execution.Run) error { return runParallelCalls(ctx, r, 20) }
	t.Run("worst-case calls stop at the limit", func(t *testing.T) {
		env := workflowtest.New(t)
		env.HandleCall = chargeMaximum

		envelope := runBody(env, run.Common{}, body)

		assert.Equal(t, run.Failed, envelope.Status)
		assert.InDelta(t, 9.5, envelope.Usage.KnownCostUSD, 0.5+1e-9)
		assert.Positive(t, envelope.Shortfall)
		assert.Contains(t, envelope.Error, "retry with --max-cost")
	})
	t.Run("unspent reservations are reused", func(t *testing.T) {
		env := workflowtest.New(t)

		envelope := runBody(env, run.Common{}, body)

		assert.Equal(t, run.Completed, envelope.Status)
		assert.Equal(t, 20, envelope.Usage.Calls)
	})
}

func TestForecastOverLimitFailsBeforeFirstCall(t *testing.T) {
	env := workflowtest.New(t)

	envelope := runBody(env, run.Common{}, func(ctx workflow.Context, r *execution.Run) error {
		plan := routing.Plan{Stages: []strategy.Stage{{LeadCallCount: 1}, {LeadCallCount: 100}}}
		plan.Lead = workflowtest.NewParticipant("chair", "primary")
		r.Budget.Forecast = plan.NewForecast()
		return runParallelCalls(ctx, r, 1)
	})

	assert.Greater(t, envelope.Shortfall, 10.0)
	assert.Empty(t, env.ListCalls(""))
}

// exactApprover raises the limit to what each request requires.
type exactApprover struct {
	budget       *execution.Budget
	requestCount int
}

func (a *exactApprover) RequestIncrease(_ workflow.Context, requiredUSD float64) error {
	a.requestCount++
	a.budget.LimitUSD = requiredUSD + 0.01
	return nil
}

func TestBudgetApproverRaisesLimit(t *testing.T) {
	env, approver := workflowtest.New(t), &exactApprover{}
	env.HandleCall = chargeMaximum

	envelope := env.Run(func(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
		r := execution.NewRun(ctx, &request, approver)
		approver.budget = r.Budget
		return r.Execute(ctx, nil, func() error { return runParallelCalls(ctx, r, 2) })
	}, run.Deliberation{Question: "Question?"})

	assert.Equal(t, run.Completed, envelope.Status)
	assert.Equal(t, 2, approver.requestCount)
	assert.LessOrEqual(t, envelope.Usage.KnownCostUSD, approver.budget.LimitUSD)
}
