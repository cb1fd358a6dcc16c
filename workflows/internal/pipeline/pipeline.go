// Package pipeline holds the workflows of checks and sequences.
package pipeline

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// maxTotalOutputBytes is divided among a run's outputs and every reference to them, so that neither the
// envelope nor the commands of one workflow task exceed Temporal's limits.
const maxTotalOutputBytes = 768 << 10

// maxStepErrorBytes bounds a step's error, which the envelope holds three times.
const maxStepErrorBytes = 4100

// Check runs a pre-built workflow or a saved sequence.
func Check(ctx workflow.Context, request run.CheckRequest) (run.Envelope, error) {
	return runPipeline(ctx, &request, &request.Scope, func(ctx workflow.Context) workflow.Future {
		return workflow.ExecuteLocalActivity(ctx, payload.ActivityPlanCheck, request)
	})
}

// Sequence runs a graph of tool calls, programs, strategies and approvals.
func Sequence(ctx workflow.Context, request run.SequenceRequest) (run.Envelope, error) {
	return runPipeline(ctx, &request, &request.Scope, func(ctx workflow.Context) workflow.Future {
		return workflow.ExecuteLocalActivity(ctx, payload.ActivityPlanSequence, request)
	})
}

// scheduler runs each step of a check or a sequence once its dependencies have ended.
type scheduler struct {
	options  *run.Common
	status   *execution.Status
	retry    *execution.RetryState
	settings *execution.Settings
	budget   *execution.Budget
	plan     *payload.PipelinePlan
	result   *run.PipelineResult
	steps    *stepRunner
	// blockingAncestors maps a step's name to the step with blocking findings that it is, or transitively depends on.
	blockingAncestors map[string]string
	// undecidedGates maps a step's name to the undecided gate that it is, or transitively depends on.
	undecidedGates map[string]string
}

// planFunc schedules the local activity that returns the run's payload.PipelinePlan.
type planFunc func(workflow.Context) workflow.Future

func runPipeline(ctx workflow.Context, request run.Request, scope *run.Scope,
	startPlan planFunc) (run.Envelope, error) {
	result := &run.PipelineResult{Steps: []run.StepResult{}, Errors: []string{}, Findings: []run.Finding{}}
	return execution.Execute(ctx, request, result, func(r *execution.Run) error {
		s := &scheduler{options: r.Options, status: r.Status, retry: r.Retry, settings: r.Settings, budget: r.Budget,
			plan: &payload.PipelinePlan{}, result: result, blockingAncestors: map[string]string{},
			undecidedGates: map[string]string{}}
		s.steps = &stepRunner{options: r.Options, status: r.Status, settings: r.Settings, reviews: r.Reviews,
			models: r.Models, children: r.Children, plan: s.plan, result: result, scope: *scope}
		startTime := workflow.Now(ctx)
		if err := s.prepareRun(ctx, startPlan); err != nil {
			result.Errors = []string{execution.GetErrorMessage(err)}
			return err
		}
		execution.RunInParallel(ctx, len(s.plan.Steps), s.runStep)
		result.Duration = workflow.Now(ctx).Sub(startTime).Milliseconds()
		return cmp.Or(ctx.Err(), s.computeOutcome())
	})
}

func getStepResult(result *run.PipelineResult, name string) *run.StepResult {
	return &result.Steps[slices.IndexFunc(result.Steps, func(step run.StepResult) bool { return step.Name == name })]
}

func (s *scheduler) prepareRun(ctx workflow.Context, startPlan planFunc) error {
	previous, err := run.ResultOf[run.PipelineResult](s.retry.PreviousEnvelope)
	if err != nil {
		return err
	}
	// Copy the previous results first, so that the next retry has them if this execution fails here.
	s.result.Steps, s.result.Findings = append(s.result.Steps, previous.Steps...),
		append(s.result.Findings, previous.Findings...)
	if err := s.settings.WithID(ctx, func(settingsID string) error {
		s.options.SettingsID = settingsID
		return startPlan(execution.WithLocalActivityOptions(ctx, "Plan the steps", time.Minute)).Get(ctx, s.plan)
	}); err != nil {
		return err
	}
	s.status.AddWarnings(s.plan.Warnings)
	s.budget.LimitUSD, s.steps.scope = s.plan.MaxCost, *cmp.Or(s.plan.Scope, &s.steps.scope)
	s.result.Workflow, s.result.Language = s.plan.Workflow, string(s.plan.Language)
	s.initStepResults(s.selectReusableResult(previous))
	s.relinkRetriedSteps(ctx)
	return s.resolveServerTools(ctx)
}

// initStepResults initializes each step's result, and reuses the result of a step that succeeded in previous.
func (s *scheduler) initStepResults(previous run.PipelineResult) {
	// A terminated execution has no record of which tools it called.
	isHistoryUnknown := s.options.Resumes != "" && s.retry.PreviousEnvelope.Result == nil
	s.result.Steps, s.result.MoreFindings = nil, previous.MoreFindings
	s.result.Findings = slices.DeleteFunc(s.result.Findings, func(f run.Finding) bool { return f.Blocking })
	shareCount := len(s.plan.Steps)
	for _, step := range s.plan.Steps {
		sources, _ := step.Spec.Sources() // The steps have been validated.
		shareCount += len(sources)
		state := run.StepResult{Name: step.Spec.Name, Action: step.Spec.Action(), DependsOn: step.Spec.DependsOn,
			Status: run.Pending, Uncertain: isHistoryUnknown && (step.Configured || step.Spec.IsCommand())}
		for _, previousStep := range previous.Steps {
			if previousStep.Name == state.Name && previousStep.Action == state.Action {
				inheritStepResult(&state, previousStep, step)
			}
		}
		s.result.Steps = append(s.result.Steps, state)
	}
	s.steps.maxInlineOutputBytes = maxTotalOutputBytes / shareCount
}

// inheritStepResult continues previous, the result of the same step or item in the previous execution.
func inheritStepResult(state *run.StepResult, previous run.StepResult, step plan.Step) {
	// A skipped step's condition is evaluated again, because the steps that it reads may be repeated.
	if previous.Success && previous.Status != run.Skipped || previous.Final {
		*state = previous
		return
	}
	state.Failures, state.Attempts, state.Items = previous.Failures, previous.Attempts, previous.Items
	state.Uncertain = previous.Uncertain && (step.Configured || step.Spec.IsCommand())
}

func (s *scheduler) resolveServerTools(ctx workflow.Context) error {
	var indexes []int
	var steps []plan.Step
	for i, step := range s.plan.Steps {
		if step.Configured && !s.result.Steps[i].Success {
			step.Spec.Params = nil // They are in the history already.
			indexes, steps = append(indexes, i), append(steps, step)
		}
	}
	if len(steps) == 0 {
		return nil
	}
	s.status.SetStage(ctx, "Connecting to the servers")
	connectCtx := withRepeatableActivityOptions(ctx, "Connect to the servers")
	err := s.settings.WithID(ctx, func(settingsID string) error {
		return workflow.ExecuteActivity(connectCtx, payload.ActivityResolveServerTools,
			payload.ToolContext{SettingsID: settingsID, Project: s.plan.Project}, steps).Get(ctx, &steps)
	})
	for j, i := range indexes {
		steps[j].Spec.Params = s.plan.Steps[i].Spec.Params
		s.plan.Steps[i] = steps[j]
	}
	return err
}

// runStep waits for the dependencies of step i, runs it, and stores the outcome in its StepResult.
func (s *scheduler) runStep(ctx workflow.Context, i int) error {
	step, state := s.plan.Steps[i], &s.result.Steps[i]
	if state.Status != run.Pending {
		return nil
	}
	blockingStep, err := s.awaitDependencies(ctx, step)
	if err == nil && blockingStep != "" {
		state.Status, state.Error = run.Skipped,
			s.plan.Language.Sprintf("skipped, because %s did not succeed", blockingStep)
		return nil
	}
	if err == nil {
		err = s.skipAfterUndecidedGate(step.Spec)
	}
	if err == nil {
		startTime := workflow.Now(ctx)
		state.Status = run.Running
		s.publishRunningSteps(ctx)
		err = s.steps.executeStep(ctx, step, state)
		state.Duration = workflow.Now(ctx).Sub(startTime).Milliseconds()
		s.recordUndecidedGate(ctx, step.Spec, err)
	}
	recordOutcome(ctx, state, err)
	if state.Blocking > 0 {
		s.blockingAncestors[state.Name] = state.Name
	}
	s.publishRunningSteps(ctx)
	return nil
}

// recordOutcome sets the final status of a step or an item, given the error that its action returned.
func recordOutcome(ctx workflow.Context, state *run.StepResult, err error) {
	var rejectionErr execution.RejectionError
	switch {
	case err == nil:
		state.Status, state.Success = run.Completed, true
	case errors.As(err, &skipError{}):
		state.Status, state.Success, state.Error = run.Skipped, true, err.Error()
	case errors.As(err, &rejectionErr):
		state.Status, state.Error = run.Rejected, rejectionErr.Reason
	case ctx.Err() != nil:
		state.Status = run.Cancelled
	default:
		state.Status, state.Invalid = run.Failed, execution.GetErrorType(err) == payload.ErrInvalid
		state.Error = text.TruncateBytes(execution.GetErrorMessage(err), maxStepErrorBytes)
	}
}

// awaitDependencies returns the name of the step that blocks step, or "". Blocking findings block only a step
// that has side effects, because other steps review and fix findings.
func (s *scheduler) awaitDependencies(ctx workflow.Context, step plan.Step) (blockingStep string, err error) {
	for _, name := range step.Spec.DependsOn {
		dependency := getStepResult(s.result, name)
		hasEnded := func() bool { return dependency.Status != run.Pending && !dependency.Status.Open() }
		if err := workflow.Await(ctx, hasEnded); err != nil {
			return "", err
		}
		if !dependency.Success && dependency.Blocking == 0 {
			return name, ctx.Err()
		}
		s.blockingAncestors[step.Spec.Name] = cmp.Or(s.blockingAncestors[step.Spec.Name], s.blockingAncestors[name])
	}
	if step.HasSideEffects() {
		blockingStep = s.blockingAncestors[step.Spec.Name]
	}
	return blockingStep, ctx.Err()
}

func (s *scheduler) publishRunningSteps(ctx workflow.Context) {
	var names []string
	for _, step := range s.result.Steps {
		if step.Status.Open() {
			names = append(names, step.Name)
		}
	}
	if len(names) > 0 {
		s.status.SetStage(ctx, strings.Join(names, ", "))
	}
}

// computeOutcome gives a rejection precedence over a failure, because no result of the failed step could reverse it.
func (s *scheduler) computeOutcome() error {
	s.result.Findings = run.SortFindings(s.result.Findings)
	rejected, firstFailedStep := false, ""
	for _, step := range s.result.Steps {
		if step.Status == run.Failed || step.Status == run.Rejected {
			s.result.Errors = append(s.result.Errors, step.Name+": "+step.Error)
			rejected, firstFailedStep = rejected || step.Status == run.Rejected, cmp.Or(firstFailedStep, step.Name)
		}
	}
	s.status.Envelope.Stage = firstFailedStep
	switch reason := strings.Join(s.result.Errors, "; "); {
	case rejected:
		return execution.RejectionError{Reason: reason}
	case reason != "":
		return errors.New(reason)
	}
	s.result.Success = true
	return nil
}
