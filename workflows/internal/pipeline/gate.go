package pipeline

import (
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

const changeSkipAfterUndecidedGate = "skip-after-undecided-gate"

// isGate reports whether step approves the steps that depend on it.
func isGate(step run.SequenceStep) bool { return step.Approval != "" || step.IsGoverned() }

// recordUndecidedGate records step if it is a gate that stepErr skipped for a missing input. Such a gate has approved
// nothing, and no condition has waived it.
func (s *scheduler) recordUndecidedGate(ctx workflow.Context, step run.SequenceStep, stepErr error) {
	skip, _ := errors.AsType[skipError](stepErr)
	if skip.isInputMissing && isGate(step) && execution.IsChangeEnabled(ctx, changeSkipAfterUndecidedGate) {
		s.undecidedGates[step.Name] = step.Name
	}
}

// skipAfterUndecidedGate returns a skipError if step transitively depends on an undecided gate.
func (s *scheduler) skipAfterUndecidedGate(step run.SequenceStep) error {
	for _, name := range step.DependsOn {
		if gateName, exists := s.undecidedGates[name]; exists {
			s.undecidedGates[step.Name] = gateName
			return skipError{reason: s.plan.Language.Sprintf("skipped, because %s made no decision", gateName)}
		}
	}
	return nil
}
