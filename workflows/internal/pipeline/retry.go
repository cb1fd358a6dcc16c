package pipeline

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

const (
	changeRelinkRetriedSteps = "relink-retried-steps"
	changeRepeatGovernStep   = "repeat-govern-step"
)

// selectReusableResult returns previous. If the checked files have changed, it discards previous and its findings.
func (s *scheduler) selectReusableResult(previous run.PipelineResult) run.PipelineResult {
	if !s.plan.RepeatsSteps {
		return previous
	}
	s.result.Findings = []run.Finding{}
	return run.PipelineResult{}
}

// relinkRetriedSteps handles a retry that keeps a successful step but repeats one of its
// dependencies, which happens after blocking findings. Steps after the kept one must still
// wait for that dependency, and a gate must cover the dependency's new output.
func (s *scheduler) relinkRetriedSteps(ctx workflow.Context) {
	isRepeated := func(name string) bool { return getStepResult(s.result, name).Status == run.Pending }
	dependencies := map[string][]string{}
	hasRepeatedDependency := false
	for _, step := range s.plan.Steps {
		name := step.Spec.Name
		dependencies[name] = step.Spec.DependsOn
		hasRepeatedDependency = hasRepeatedDependency ||
			!isRepeated(name) && slices.ContainsFunc(step.Spec.DependsOn, isRepeated)
	}
	if !hasRepeatedDependency || !execution.IsChangeEnabled(ctx, changeRelinkRetriedSteps) {
		return
	}
	for i, step := range s.plan.Steps {
		sources, _ := step.Spec.Sources() // The steps have been validated.
		state := &s.result.Steps[i]
		if !isGate(step.Spec) || !slices.ContainsFunc(sources, isRepeated) {
			continue
		}
		if step.Spec.IsGoverned() {
			if state.Status != run.Completed || !execution.IsChangeEnabled(ctx, changeRepeatGovernStep) {
				continue
			}
			state.Items = nil
		}
		// The recorded decision, or the child run, is reused if the step's params are unchanged.
		state.Status, state.Success, state.Output = run.Pending, false, run.Output{}
	}
	for i := range s.plan.Steps {
		names := slices.Clone(s.plan.Steps[i].Spec.DependsOn)
		for index := 0; index < len(names); index++ {
			if isRepeated(names[index]) {
				continue
			}
			for _, ancestor := range dependencies[names[index]] {
				if !slices.Contains(names, ancestor) {
					names = append(names, ancestor)
				}
			}
		}
		s.plan.Steps[i].Spec.DependsOn = names
	}
}
