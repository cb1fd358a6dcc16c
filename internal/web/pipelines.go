package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/render"
	"github.com/conclave/conclave/run"
)

type pipelineView struct {
	run.PipelineResult
	// Steps replaces PipelineResult.Steps.
	Steps []stepView
	Graph *graph
	// Blocking, NotReviewed and Suppressions are totals over the steps.
	Blocking, NotReviewed, Suppressions int
	SkippedCount                        int
	reviewStepName                      string
}

type stepView struct {
	run.StepResult
	// Items replaces StepResult.Items.
	Items []stepView
	// Command is the output of a run step without forEach, or of an item of a run step.
	Command *render.CommandOutput
}

func buildStepView(step run.StepResult) stepView {
	view := stepView{StepResult: step}
	for _, item := range step.Items {
		view.Items = append(view.Items, stepView{StepResult: item})
	}
	for i, output := range render.ListCommandOutputs(step) {
		view.Data = nil
		if len(view.Items) > 0 {
			view.Items[i].Command = output
		} else {
			view.Command = output
		}
	}
	if step.Status == run.Rejected || step.Status == run.Failed {
		// A step can have run.MaxItems items, so the unsuccessful ones come first.
		view.Items = slices.Concat(
			slices.DeleteFunc(slices.Clone(view.Items), func(item stepView) bool { return item.Success }),
			slices.DeleteFunc(view.Items, func(item stepView) bool { return !item.Success }))
	}
	return view
}

// FormatMetric returns the step's summary metric as "name: value", or "".
func (s stepView) FormatMetric() string {
	switch name, value := s.Figure(); {
	case name == "":
		return ""
	case value == nil:
		return name + ": not measured"
	case name == "coverage":
		return fmt.Sprintf("%s: %v%%", name, value)
	default:
		return name + ": " + strings.Trim(fmt.Sprint(value), "[]")
	}
}

// IsNotReviewed reports whether the step completed without analysing any of its files.
func (s stepView) IsNotReviewed() bool {
	_, value := s.Figure()
	return s.Status == run.Completed && s.NotReviewed > 0 && value == nil
}

// FormatData returns the step's data as indented JSON, or "".
func (s stepView) FormatData() string {
	var indented bytes.Buffer
	if string(s.Data) == "null" || json.Indent(&indented, run.UnescapeJSON(s.Data), "", "  ") != nil {
		return ""
	}
	return indented.String()
}

// markWaitingStep finds the running step or item whose child run is childID, marks it as waiting, and returns its
// name. A child run's id is "PARENT.NAME-DIGEST".
func markWaitingStep(steps []run.StepResult, parentID, childID string) (name string) {
	prefix, _, _ := strings.CutLast(childID, "-")
	for i := range steps {
		step := &steps[i]
		if name = markWaitingStep(step.Items, parentID, childID); name != "" {
			step.Status = run.Waiting
			return name
		}
		if step.Status == run.Running && prefix == parentID+"."+step.Name {
			step.Status, step.RunID = run.Waiting, childID
			return step.Name
		}
	}
	return ""
}

func buildPipelineView(envelope run.Envelope) (any, error) {
	result, err := run.ResultOf[run.PipelineResult](envelope)
	if err != nil {
		return nil, err
	}
	view := pipelineView{PipelineResult: result}
	if review := envelope.Review(); review != nil {
		view.reviewStepName = markWaitingStep(result.Steps, envelope.RunID, review.RunID)
	}
	var nodes []graphNode
	for _, step := range result.Steps {
		view.Steps = append(view.Steps, buildStepView(step))
		if step.Status == run.Skipped {
			view.SkippedCount++
		}
		detail := path.Base(step.Action)
		if len(step.Items) > 0 {
			detail = fmt.Sprint(len(step.Items), " × ", detail)
		}
		nodes = append(nodes, graphNode{Name: step.Name, Detail: detail, Status: step.Status,
			DependsOn: step.DependsOn})
		view.Blocking += step.Blocking
		view.NotReviewed += step.NotReviewed
		view.Suppressions += step.Suppressions
	}
	view.Graph = layOutGraph(nodes)
	return view, nil
}

type governanceView struct {
	run.GovernanceResult
	Steps []planStepView
	Graph *graph
}

type planStepView struct {
	run.PlanStep
	// Route is nil until the step is assigned, and StepOutput until it completes.
	Route      *run.Route
	StepOutput *run.StepOutput
}

func buildGovernanceView(result run.GovernanceResult) governanceView {
	view := governanceView{GovernanceResult: result}
	var nodes []graphNode
	for _, planned := range result.Plan.Steps {
		step := planStepView{PlanStep: planned,
			Route: findFirstMatch(result.Routing.Routes, func(r run.Route) bool { return r.Step == planned.ID }),
			StepOutput: findFirstMatch(result.Execution.Results,
				func(o run.StepOutput) bool { return o.Step == planned.ID && o.Model != "" })}
		stepNode := graphNode{
			Name:      planned.ID,
			Detail:    planned.Description,
			Status:    run.Pending,
			DependsOn: planned.DependsOn,
		}
		if step.StepOutput != nil {
			stepNode.Status = run.Completed
		}
		view.Steps, nodes = append(view.Steps, step), append(nodes, stepNode)
	}
	view.Graph = layOutGraph(nodes)
	return view
}

// ListTeamAgents lists a team's agents that are pending, running or completed.
func (v governanceView) ListTeamAgents(name string) []run.Agent {
	return slices.DeleteFunc(slices.Clone(v.Agents), func(agent run.Agent) bool {
		isUpcoming := agent.Status == run.Pending || agent.Status == run.Running
		return agent.Team != name || agent.Did == "" && !isUpcoming
	})
}
