package pipeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// stepRunner runs the action of one step: a tool, a program, a strategy or an approval.
type stepRunner struct {
	options  *run.Common
	status   *execution.Status
	settings *execution.Settings
	reviews  *execution.Reviews
	models   *execution.ModelCaller
	children *execution.ChildRunner
	plan     *payload.PipelinePlan
	result   *run.PipelineResult
	scope    run.Scope
	// maxInlineOutputBytes is each output's share of maxTotalOutputBytes.
	maxInlineOutputBytes int
	limiter              historyLimiter
}

func (r *stepRunner) executeStep(ctx workflow.Context, step plan.Step, state *run.StepResult) error {
	call := payload.StepCall{ToolContext: payload.ToolContext{Project: r.plan.Project}, Step: step, Scope: r.scope,
		Language: r.plan.Language, MaxInlineOutputBytes: r.maxInlineOutputBytes,
		ModelOptions: run.Common{Provider: r.options.Provider, Model: r.options.Model,
			Models: r.options.Models, Effort: r.options.Effort,
			MaxCost: r.options.MaxCost, LocalOnly: r.options.LocalOnly},
		Inputs: map[string]run.Output{}, Statuses: map[string]run.Status{}}
	sources, err := step.Spec.Sources()
	if err != nil {
		return err
	}
	for _, name := range sources {
		source := getStepResult(r.result, name)
		call.Inputs[name] = source.Output
		if source.Status == run.Skipped {
			call.Statuses[name] = source.Status
		}
	}
	evaluation, err := r.evaluateStep(ctx, call)
	if err != nil {
		return err
	}
	if step.Spec.ForEach != "" {
		return r.runForEach(ctx, call, evaluation, state)
	}
	return r.runAction(ctx, call, state)
}

// runAction runs the action of a step, or of one of its items.
func (r *stepRunner) runAction(ctx workflow.Context, call payload.StepCall, state *run.StepResult) error {
	step := call.Step
	if step.Spec.MCP != "" {
		return r.runToolStep(ctx, call, state)
	} else if step.Spec.IsCommand() {
		return r.runCommandStep(ctx, call, state)
	}
	if err := r.limiter.reserveBytes(ctx, estimateCallBytes(call)); err != nil {
		return err
	}
	var params json.RawMessage
	if err := r.settings.ExecuteActivity(ctx, "Fill in the params of "+step.Spec.Name, payload.ActivityFillParams,
		&call.SettingsID, &call, &params); err != nil {
		return err
	}
	if err := r.limiter.reserveBytes(ctx, len(params)); err != nil {
		return err
	}
	if step.Spec.Strategy != "" {
		return r.runStrategyStep(ctx, call, params, state)
	}
	return r.runApprovalStep(ctx, params, state)
}

// runChild runs the child run of a strategy step. It inherits the sequence's models unless params names its own.
func (r *stepRunner) runChild(ctx workflow.Context, spec run.SequenceStep,
	filled json.RawMessage) (run.Envelope, error) {
	params, storedKey, err := payload.CutStoredParamsKey(filled)
	if err != nil {
		return run.Envelope{}, err
	}
	request, err := spec.BuildChildRequest(params)
	if err != nil {
		return run.Envelope{}, err
	}
	options := request.Base()
	if options.Provider == "" && len(options.GetModels()) == 0 {
		options.Provider, options.Model, options.Models = r.options.Provider, r.options.Model, r.options.Models
	}
	options.Effort = cmp.Or(options.Effort, r.options.Effort)
	deliberation, isDeliberation := request.(*run.Deliberation)
	if !isDeliberation {
		return r.children.RunGovernance(ctx, spec.Name, *request.(*run.Govern))
	}
	if storedKey != "" {
		deliberation.ParentTexts = []run.ParentText{{Name: "params", Ref: storedKey}}
	}
	return r.children.RunStrategy(ctx, spec.Name, *deliberation)
}

func (r *stepRunner) runStrategyStep(ctx workflow.Context, call payload.StepCall, params json.RawMessage,
	state *run.StepResult) error {
	child, err := r.runChild(ctx, call.Step.Spec, params)
	state.RunID = child.RunID
	if err != nil && child.Status != run.Rejected {
		return err
	}
	if len(child.Result) <= call.MaxInlineOutputBytes {
		state.Data = child.Result
	} else if err := storeChildResult(execution.WithShortActivityOptions(ctx, "Store the result of "+state.Name),
		child).Get(ctx, &state.Output); err != nil {
		return err
	}
	if child.Status == run.Rejected {
		// A retry reopens an expired review, but not a rejected one.
		r.status.Envelope.Expired = r.status.Envelope.Expired || child.Expired
		state.Final = call.Step.Spec.IsGoverned() && !child.Expired
		return execution.RejectionError{Reason: child.Error}
	}
	return nil
}

const changeStoreChildResult = "store-child-result"

func storeChildResult(ctx workflow.Context, child run.Envelope) workflow.Future {
	if execution.IsChangeEnabled(ctx, changeStoreChildResult) {
		return workflow.ExecuteActivity(ctx, payload.ActivityStoreChildResult, child.RunID)
	}
	return workflow.ExecuteActivity(ctx, payload.ActivityStoreOutput, child.Result)
}

// runApprovalStep opens a review, and returns a RejectionError unless it is approved.
func (r *stepRunner) runApprovalStep(ctx workflow.Context, params json.RawMessage, state *run.StepResult) error {
	key, err := getApprovalKey(state.Name, params)
	if err != nil {
		return err
	}
	const maxSubjectFiles = 10
	state.Status = run.Waiting
	_, err = r.reviews.Request(ctx, execution.ReviewRequest{
		Triggers: []execution.ReviewTrigger{{Key: key, Type: "approval", Severity: run.Medium,
			Reason: "The step " + state.Name + " asks for approval."}},
		ApprovalParams: params,
		Subject:        strings.Join(r.scope.Files[:min(len(r.scope.Files), maxSubjectFiles)], ", "),
		OnApprove:      "The run continues with the steps that depend on " + state.Name + ".",
	})
	if err == nil {
		state.Data = json.RawMessage(`{"approved":true}`)
	}
	return err
}

// getApprovalKey returns a digest of the step's name and params. Recorded
// decisions and signatures depend on its exact input.
func getApprovalKey(stepName string, filled json.RawMessage) (string, error) {
	params, storedKey, err := payload.CutStoredParamsKey(filled)
	if err != nil || storedKey != "" {
		return run.Digest(stepName, storedKey), err
	}
	var request struct {
		Question any
		Params   map[string]json.RawMessage
	}
	if err := json.Unmarshal(params, &request); err != nil {
		return "", err
	}
	var content []byte
	for _, name := range workflow.DeterministicKeys(request.Params) {
		value := string(request.Params[name])
		_ = json.Unmarshal(request.Params[name], &value) // A value that is not a string stays JSON.
		content = fmt.Appendf(content, "%s:\n%s\n\n", name, value)
	}
	return run.Digest(stepName, fmt.Sprint(request.Question), string(content)), nil
}
