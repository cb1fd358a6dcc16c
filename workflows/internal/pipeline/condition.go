package pipeline

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

const changeAskDespiteSkippedSource = "ask-despite-skipped-source"

// skipError ends a step as skipped, which is not a failure.
type skipError struct {
	reason string
	// isInputMissing is set if the step read the data of a skipped step.
	isInputMissing bool
}

func (e skipError) Error() string { return e.reason }

// evaluateStep evaluates the step's if and forEach. It returns a skipError if the step must not run.
func (r *stepRunner) evaluateStep(ctx workflow.Context, call payload.StepCall) (payload.StepEvaluation, error) {
	var evaluation payload.StepEvaluation
	step := call.Step.Spec
	for _, name := range step.ListParamSources() {
		if getStepResult(r.result, name).Status == run.Skipped {
			evaluation.SkippedSource = name
		}
	}
	// An approval only shows its params, so a reviewer can decide without them.
	if evaluation.SkippedSource != "" && step.Approval != "" &&
		execution.IsChangeEnabled(ctx, changeAskDespiteSkippedSource) {
		evaluation.SkippedSource = ""
	}
	if evaluation.SkippedSource == "" && (step.If != "" || step.ForEach != "") {
		call.Statuses = map[string]run.Status{}
		for _, name := range step.DependsOn {
			call.Statuses[name] = getStepResult(r.result, name).Status
		}
		if err := r.limiter.reserveBytes(ctx, estimateCallBytes(call)); err != nil {
			return evaluation, err
		}
		if err := r.settings.WithID(ctx, func(settingsID string) error {
			call.SettingsID = settingsID
			return workflow.ExecuteActivity(withRepeatableActivityOptions(ctx,
				"Evaluate the expressions of "+step.Name),
				payload.ActivityEvaluateStep, call).Get(ctx, &evaluation)
		}); err != nil {
			return evaluation, err
		}
	}
	switch {
	case evaluation.IsConditionFalse:
		return evaluation, skipError{reason: r.plan.Language.Sprintf("skipped, because its condition is false")}
	case evaluation.SkippedSource != "":
		return evaluation, skipError{isInputMissing: true, reason: r.plan.Language.Sprintf(
			"skipped, because it reads %s, which was skipped", evaluation.SkippedSource)}
	}
	return evaluation, nil
}

// withRepeatableActivityOptions sets the options of an activity that heartbeats, and that a crash may repeat.
func withRepeatableActivityOptions(ctx workflow.Context, summary string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{Summary: summary,
		StartToCloseTimeout: 5 * time.Minute, HeartbeatTimeout: execution.HeartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumAttempts: crashRetries}})
}
