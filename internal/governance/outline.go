package governance

import (
	"fmt"

	"github.com/conclave/conclave/internal/llm/replyschema"
	"github.com/conclave/conclave/run"
)

// MaxSteps bounds a plan.
const MaxSteps = 12

// Dependency kinds of a step. None can reference a later step, so a plan is acyclic.
const (
	needsEarlierPhases = "earlier_phases"
	needsPreviousStep  = "previous_step"
	needsNothing       = "nothing"
)

// Outline is the planner's reply.
type Outline struct {
	Phases []struct {
		Title string
		Steps []struct{ Task, Complexity, Needs string }
	}
	Complexity string
}

// NewOutlineSchema returns the reply schema of an Outline.
func NewOutlineSchema() replyschema.Definition {
	complexity := replyschema.NewField("complexity", replyschema.Enum(run.Simple, run.Moderate, run.Complex))
	step := replyschema.Object(replyschema.NewField("task", replyschema.Text()), complexity,
		replyschema.NewField("needs", replyschema.Enum(needsEarlierPhases, needsPreviousStep, needsNothing)))
	return replyschema.Object(replyschema.NewField("phases",
		replyschema.NonEmptyList(replyschema.Object(replyschema.NewField("title", replyschema.Text()),
			replyschema.NewField("steps", replyschema.NonEmptyList(step))))), complexity)
}

// Validate returns an error if the outline has more than MaxSteps steps.
func (o Outline) Validate() error {
	if count := len(o.BuildPlan().Steps); count > MaxSteps {
		return fmt.Errorf("it has %d steps, and at most %d are allowed", count, MaxSteps)
	}
	return nil
}

// BuildPlan assigns step ids and resolves their dependencies.
func (o Outline) BuildPlan() run.Plan {
	plan := run.Plan{Complexity: o.Complexity}
	var ids []string
	for p, phase := range o.Phases {
		previousStepCount := len(ids)
		for s, outlineStep := range phase.Steps {
			step := run.PlanStep{ID: fmt.Sprintf("%d.%d", p+1, s+1), Phase: phase.Title, Description: outlineStep.Task,
				Complexity: outlineStep.Complexity, DependsOn: []string{}}
			switch outlineStep.Needs {
			case needsEarlierPhases:
				step.DependsOn = append(step.DependsOn, ids[:previousStepCount]...)
			case needsPreviousStep:
				step.DependsOn = append(step.DependsOn, ids[max(len(ids)-1, 0):]...)
			}
			plan.Steps, ids = append(plan.Steps, step), append(ids, step.ID)
		}
	}
	return plan
}
