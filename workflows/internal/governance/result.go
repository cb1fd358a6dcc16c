package governance

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/governance"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// Names of the agents outside the human gateway and QA.
const (
	agentPlanner      = "Planner"
	agentPersonalData = "Personal data checker"
	agentBusinessData = "Business data checker"
	agentEthics       = "Ethics checker"
	agentPolicy       = "Policy checker"
	agentSelector     = "Agent selector"
	agentDispatcher   = "Model dispatcher"
	agentMonitor      = "Performance monitor"
	agentOptimizer    = "Routing optimizer"
)

func newResult(ctx workflow.Context) *run.GovernanceResult {
	return &run.GovernanceResult{
		RequestID: workflow.GetInfo(ctx).WorkflowExecution.ID,
		Plan:      run.Plan{Steps: []run.PlanStep{}}, Compliance: run.Compliance{Issues: []string{}},
		Routing:   run.Routing{SelectedAgents: []string{}, Routes: []run.Route{}},
		Execution: run.Execution{Status: "pending", Results: []run.StepOutput{}},
		QA:        run.QA{Feedback: []string{}, Scores: map[string]float64{}},
		Agents:    []run.Agent{}, Errors: []string{},
	}
}

// resultTracker keeps the result's current step and agent list up to date.
type resultTracker struct {
	result  *run.GovernanceResult
	status  *execution.Status
	reviews *execution.Reviews

	currentStep run.Step
}

func (t *resultTracker) setStep(ctx workflow.Context, step run.Step, stage string) {
	t.currentStep = step
	t.status.SetStage(ctx, stage)
}

// MarshalJSON copies the run's current state into the result, and encodes it. Queries call it, so it must not block.
func (t *resultTracker) MarshalJSON() ([]byte, error) {
	r := t.result
	r.CurrentStep, r.Output.TotalCost = cmp.Or(t.currentStep, run.StepReceived), t.status.Envelope.Usage.CostUSD
	// The envelope's audit trail has the summaries and exhibits, so this copy leaves them out.
	r.Audit = append([]run.AuditEntry{}, t.status.Envelope.WithoutReviewContent().Audit...)
	if t.reviews.IsOpen() {
		r.CurrentStep = run.StepHumanReview
	}
	r.HumanEscalation = t.reviews.LastEscalation
	if r.HumanEscalation.Required {
		t.recordAgentAction(execution.AgentTriage, "", "rated the latest review %s", r.HumanEscalation.Severity)
		t.recordAgentAction(execution.AgentBriefBuilder, "", "wrote the brief for %s", r.HumanEscalation.ReviewID)
		t.recordAgentAction(execution.AgentTracker, "", "kept an audit trail of %s",
			text.Pluralize(len(r.Audit), "event"))
	}
	for i, agent := range r.Agents {
		r.Agents[i].Status = t.getAgentStatus(agent)
	}
	return json.Marshal(r)
}

func (t *resultTracker) getAgentStatus(agent run.Agent) run.Status {
	isCalling := func(call run.Call) bool {
		return call.Who == agent.Name && call.Status == run.Running && !call.Earlier
	}
	switch {
	case slices.ContainsFunc(t.status.Envelope.Trace, isCalling):
		return run.Running
	case agent.Did != "":
		return run.Completed
	case t.status.Envelope.Status.Open():
		return run.Pending
	}
	return run.Skipped
}

func (t *resultTracker) initAgents(prompts governance.Prompts) {
	var assessors []string
	for _, assessor := range prompts.Assessors {
		assessors = append(assessors, assessor.Name)
	}
	addAgents := func(team string, names ...string) {
		for _, name := range names {
			t.result.Agents = append(t.result.Agents, run.Agent{Name: name, Team: team})
		}
	}
	addAgents("planning", agentPlanner)
	addAgents("compliance", agentPersonalData, agentBusinessData, agentEthics, agentPolicy)
	addAgents("routing", agentSelector, agentDispatcher)
	addAgents("qa", assessors...)
	addAgents("meta", agentMonitor, agentOptimizer)
	addAgents("human gateway", execution.AgentTriage, execution.AgentBriefBuilder, execution.AgentTracker)
}

// recordAgentAction records an agent's latest action in the result.
func (t *resultTracker) recordAgentAction(name, model, format string, args ...any) {
	index := slices.IndexFunc(t.result.Agents, func(agent run.Agent) bool { return agent.Name == name })
	if index >= 0 {
		t.result.Agents[index].Model, t.result.Agents[index].Did = model, fmt.Sprintf(format, args...)
	}
}
