// Package governance holds the workflow of a governed run.
package governance

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/governance"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// Execute runs a request through compliance, planning, routing, execution and QA,
// and opens a human review when a trigger requires one.
func Execute(ctx workflow.Context, request run.Govern) (run.Envelope, error) {
	c, r := newCoordinator(ctx, &request)
	return r.Execute(ctx, c.tracker, func() error {
		r.Reviews.RelayToParent(ctx)
		startTime := workflow.Now(ctx)
		return c.finalizeResult(ctx, startTime, c.runStages(ctx))
	})
}

// coordinator runs the stages in order.
type coordinator struct {
	request    *run.Govern
	result     *run.GovernanceResult
	config     *payload.GovernanceConfig
	status     *execution.Status
	retry      *execution.RetryState
	settings   *execution.Settings
	budget     *execution.Budget
	reviews    *execution.Reviews
	tracker    *resultTracker
	pool       *modelPool
	pii        *piiScanner
	planner    *planner
	escalator  *escalator
	compliance *complianceChecker
	executor   *planExecutor
	quality    *qualityChecker
}

// newCoordinator builds the run and its components. Each depends only on those before it, except that the budget
// calls the escalator. prepareRun fills in config.
func newCoordinator(ctx workflow.Context, request *run.Govern) (*coordinator, *execution.Run) {
	escalations, config, result := new(escalator), new(payload.GovernanceConfig), newResult(ctx)
	r := execution.NewRun(ctx, request, escalations)
	tracker := &resultTracker{result: result, status: r.Status, reviews: r.Reviews}
	pool := &modelPool{config: config, models: r.Models}
	disclosure := &disclosureLog{result: result, status: r.Status, retry: r.Retry, reviews: r.Reviews, pool: pool,
		runningChildren: map[string]run.Call{}}
	pii := &piiScanner{result: result, config: config, status: r.Status, reviews: r.Reviews, models: r.Models,
		pool: pool, disclosure: disclosure, userRequest: request.UserRequest}
	planner := &planner{request: request, result: result, config: config, models: r.Models, tracker: tracker,
		pool: pool, pii: pii}
	*escalations = escalator{request: request, result: result, config: config, status: r.Status, retry: r.Retry,
		budget: r.Budget, reviews: r.Reviews, models: r.Models, pool: pool, disclosure: disclosure, pii: pii,
		planner: planner}
	compliance := &complianceChecker{request: request, result: result, config: config, reviews: r.Reviews,
		stages: r.Stages, models: r.Models, tracker: tracker, pool: pool, pii: pii, planner: planner,
		escalator: escalations}
	executor := &planExecutor{request: request, result: result, config: config, status: r.Status, reviews: r.Reviews,
		models: r.Models, children: r.Children, tracker: tracker, pool: pool, disclosure: disclosure, pii: pii,
		planner: planner}
	quality := &qualityChecker{request: request, result: result, config: config, status: r.Status, reviews: r.Reviews,
		stages: r.Stages, tracker: tracker, pool: pool, pii: pii, escalator: escalations, executor: executor}
	return &coordinator{request: request, result: result, config: config, status: r.Status, retry: r.Retry,
		settings: r.Settings, budget: r.Budget, reviews: r.Reviews, tracker: tracker, pool: pool, pii: pii,
		planner: planner, escalator: escalations, compliance: compliance, executor: executor, quality: quality}, r
}

func (c *coordinator) runStages(ctx workflow.Context) error {
	if err := c.prepareRun(ctx); err != nil {
		return err
	}
	if c.request.Only == run.StepCompliance {
		return c.compliance.runComplianceOnly(ctx)
	}
	for {
		err := c.runPreExecutionStages(ctx)
		var edit revisionError
		if errors.As(err, &edit) {
			c.pii.applyRevision(edit.Decision)
			c.pii.publishRevisedTitle(ctx, edit.Decision)
			continue
		}
		if err != nil || c.request.Only == run.StepPlanning {
			return err
		}
		answer, err := c.executor.executePlan(ctx)
		if err != nil {
			return err
		}
		return c.quality.runQALoop(ctx, answer)
	}
}

func (c *coordinator) prepareRun(ctx workflow.Context) error {
	preferencesFuture := execution.ExecuteShortActivity(ctx, agentOptimizer+" · preferences from the track record",
		payload.ActivityLoadRoutingPreferences)
	c.result.UserID, c.result.Priority = c.request.UserID, c.request.Priority
	if err := c.settings.ExecuteActivity(ctx, "Load the governance config", payload.ActivityPrepareGovernance,
		&c.request.SettingsID, c.request, c.config); err != nil {
		return err
	}
	c.status.AddWarnings(c.config.Warnings)
	c.result.UserID, c.reviews.Requester = c.config.Requester, c.config.Requester
	c.reviews.MaxTimeout, _ = run.ParseDuration(c.request.Deadline) // An empty deadline yields zero: no limit.
	c.budget.LimitUSD = c.config.MaxCost
	c.pii.plaintextParts = execution.ToParts(c.config.Sources)
	c.status.Envelope.Inputs = execution.ListInputs(c.config.Sources)
	c.tracker.initAgents(c.config.Prompts)
	if err := preferencesFuture.Get(ctx, &c.planner.preferences); err != nil {
		c.status.AddWarning("Routing preferences could not be loaded: %s", execution.GetErrorMessage(err))
	}
	c.tracker.recordAgentAction(agentOptimizer, "", "drew preferences for %s and %s from earlier runs",
		text.Pluralize(len(c.planner.preferences.Models), "model"),
		text.Pluralize(len(c.planner.preferences.Agents), "agent"))
	return c.applyPreviousDecisions(ctx)
}

// applyPreviousDecisions applies the decisions and local-only guarantees of previous executions to a retry.
func (c *coordinator) applyPreviousDecisions(ctx workflow.Context) error {
	hadLocalModel := c.retry.HadLocalModel ||
		slices.ContainsFunc(c.reviews.Decisions, func(d execution.RecordedDecision) bool { return d.LocalOnly })
	if hadLocalModel && len(c.config.Local) == 0 {
		return errors.New("the run started with a local model, and no local model is available; " +
			"start Ollama, then retry")
	}
	for i, previous := range c.reviews.Decisions {
		isUnapproved := func(model llm.Model) bool {
			return !model.Local && !slices.Contains(previous.Providers, model.Provider)
		}
		if previous.Decision.Decision == run.Approve && previous.Providers != nil &&
			slices.ContainsFunc(c.pool.listCallableModels(), isUnapproved) {
			c.reviews.Decisions[i].Keys = nil // Its triggers open a new review, which names the new provider.
		}
		if previous.LocalOnly {
			c.pool.restrictToLocal()
		}
		if approved := previous.Decision.MaxCost; approved != nil &&
			*cmp.Or(previous.RequestedCap, new(-1.0)) == *cmp.Or(c.request.MaxCost, new(-1.0)) {
			c.budget.LimitUSD = *approved
		}
		if previous.AmendsRequest {
			// Scanning the previous text assigns each value the same placeholder as before.
			if _, err := c.pii.scanRequest(ctx, nil); err != nil {
				return err
			}
			c.pii.applyRevision(previous.Decision)
			c.pii.publishRevisedTitle(ctx, previous.Decision)
		}
	}
	return nil
}

// runPreExecutionStages runs every stage before plan execution. It returns a revisionError if a
// reviewer revises the request, and the caller then runs it again.
func (c *coordinator) runPreExecutionStages(ctx workflow.Context) error {
	if err := c.compliance.runPIIStage(ctx); err != nil {
		return err
	}
	if err := c.compliance.runComplianceStage(ctx); err != nil {
		return err
	}
	if c.planner.plannedInputDigest != c.pii.getInputDigest() {
		c.tracker.setStep(ctx, run.StepPlanning, "Planning")
		if err := c.planner.createPlan(ctx); err != nil {
			return err
		}
	}
	if c.request.Only == run.StepPlanning {
		return nil
	}
	if err := c.planner.routeSteps(ctx); err != nil {
		return err
	}
	return c.escalator.reviewBeforeExecution(ctx)
}

// finalizeResult records the run's performance metrics and final step, for every outcome.
func (c *coordinator) finalizeResult(ctx workflow.Context, startTime time.Time, err error) error {
	c.status.Records = execution.RecordSideEffect(ctx, agentMonitor+" · cost, latency, failures and scores",
		func() []run.Record {
			return governance.AggregateRecords(c.status.Envelope.Trace, c.quality.verdicts)
		})
	c.tracker.recordAgentAction(agentMonitor, "", "recorded %s of agent and model",
		text.Pluralize(len(c.status.Records), "pair"))
	c.result.Output.TotalTime = workflow.Now(ctx).Sub(startTime).Milliseconds()
	if c.tracker.currentStep = run.StepCompleted; err != nil {
		c.tracker.currentStep, c.result.Errors = run.StepFailed, append(c.result.Errors, execution.GetErrorMessage(err))
		if c.result.Execution.Status == "running" {
			c.result.Execution.Status = "failed"
		}
	}
	return err
}
