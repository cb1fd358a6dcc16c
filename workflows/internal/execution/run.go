// Package execution holds the components that every workflow is built from: status, settings, budget, reviews,
// model calls, stages, child runs and retry state.
package execution

import (
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/run"
)

// Run holds the components of one workflow execution.
type Run struct {
	// Options holds the request fields that are common to all workflows.
	Options  *run.Common
	Status   *Status
	Retry    *RetryState
	Settings *Settings
	Budget   *Budget
	Reviews  *Reviews
	Models   *ModelCaller
	Stages   *StageRunner
	Children *ChildRunner

	validationErr error
}

// Execute runs body as a workflow. result points to the workflow's result, which body fills in, and which
// queries read while it is partial. The final envelope is the workflow's result or the details of its error.
func Execute(ctx workflow.Context, request run.Request, result any, body func(*Run) error) (run.Envelope, error) {
	r := NewRun(ctx, request, nil)
	return r.Execute(ctx, result, func() error { return body(r) })
}

// NewRun normalizes request and builds the components. If approver is nil, exceeding the budget fails the run.
func NewRun(ctx workflow.Context, request run.Request, approver BudgetApprover) *Run {
	r := &Run{validationErr: request.Normalize(), Options: request.Base(), Retry: &RetryState{}}
	r.Status = newStatus(ctx, request)
	r.Settings = &Settings{status: r.Status, id: r.Options.SettingsID}
	r.Budget = &Budget{options: r.Options, status: r.Status, approver: approver}
	r.Reviews = &Reviews{options: r.Options, status: r.Status, settings: r.Settings, budget: r.Budget}
	r.Models = &ModelCaller{status: r.Status, retry: r.Retry, settings: r.Settings, budget: r.Budget,
		unavailableModels: map[string]error{}}
	r.Stages = &StageRunner{status: r.Status, retry: r.Retry, budget: r.Budget, models: r.Models}
	r.Children = &ChildRunner{options: r.Options, status: r.Status, settings: r.Settings, budget: r.Budget,
		startedIDs: map[string]bool{}}
	return r
}

// Execute is like the function Execute, for a Run that the caller has built.
func (r *Run) Execute(ctx workflow.Context, result any, body func() error) (run.Envelope, error) {
	queryState := func() (run.Envelope, error) { return r.Status.buildEnvelope(result) }
	if err := workflow.SetQueryHandler(ctx, run.QueryState, queryState); err != nil {
		return run.Envelope{}, err
	}
	OnSignal(ctx, run.SignalRebind, func(id string) { r.Settings.fallbackID = id })
	r.Reviews.listenForDecisions(ctx)
	r.Settings.listenForChildSignals(ctx)
	if r.validationErr != nil {
		return r.Status.finishRun(ctx, result, r.validationErr)
	}
	if workflow.GetInfo(ctx).Memo.GetFields()[run.MemoSummary] == nil {
		r.Status.PublishSummary(ctx)
	}
	if r.Options.Resumes != "" {
		err := r.Retry.load(ctx, r.Options.Resumes)
		r.Status.inheritEnvelope(r.Retry.PreviousEnvelope)
		r.Reviews.restoreDecisions(r.Retry.Replies)
		if err != nil {
			return r.Status.finishRun(ctx, result, err)
		}
	}
	return r.Status.finishRun(ctx, result, body())
}
