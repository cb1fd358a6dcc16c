package governance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/governance"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/llm/replyschema"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// planner creates the plan, and selects each step's agent and models.
type planner struct {
	request *run.Govern
	result  *run.GovernanceResult
	config  *payload.GovernanceConfig
	models  *execution.ModelCaller
	tracker *resultTracker
	pool    *modelPool
	pii     *piiScanner

	preferences run.Preferences
	// plannedInputDigest is the digest of the input from which the plan was created.
	plannedInputDigest string
	// estimate is the estimated cost of executing the plan.
	estimate run.Usage
	// choices holds the dispatcher's models for each step of the plan.
	choices []governance.ModelChoice
}

func (p *planner) newParticipant() participants.Participant {
	ranked := slices.Clone(p.pool.getAllowedModels())
	slices.SortStableFunc(ranked,
		func(a, b llm.Model) int { return cmp.Compare(governance.GetStrength(b), governance.GetStrength(a)) })
	if p.config.Planner != nil {
		ranked = []llm.Model{*p.config.Planner}
	}
	for i := range ranked {
		ranked[i].Effort = cmp.Or(p.config.PlannerEffort, ranked[i].Effort)
	}
	return p.pool.newParticipant(agentPlanner, "", ranked)
}

func (p *planner) createPlan(ctx workflow.Context) error {
	var outline governance.Outline
	inputDigest := p.pii.getInputDigest()
	reply, err := p.models.Call(ctx, execution.ModelRequest{Key: "plan", Participant: p.newParticipant(),
		Task: p.config.Prompts.Tasks.Plan, ReplySchema: new(governance.NewOutlineSchema()), DecodeTarget: &outline,
		Validate: func() error { return outline.Validate() }})
	if err != nil {
		return wrapAgentError(ctx, agentPlanner, err)
	}
	p.plannedInputDigest, p.result.Plan, p.result.Routing.Routes = inputDigest, outline.BuildPlan(), []run.Route{}
	p.tracker.recordAgentAction(agentPlanner, reply.Model, "planned %s in %s",
		text.Pluralize(len(p.result.Plan.Steps), "step"), text.Pluralize(len(outline.Phases), "phase"))
	p.assignModels(ctx, nil)
	return nil
}

// wrapAgentError prefixes err with the agent's name, unless err is fatal to the run.
func wrapAgentError(ctx workflow.Context, agent string, err error) error {
	if execution.IsFatalError(ctx, err) {
		return err
	}
	return fmt.Errorf("%s: %s", agent, execution.GetErrorMessage(err))
}

// routeSteps has the selector choose each step's agent, and the dispatcher its model.
func (p *planner) routeSteps(ctx workflow.Context) error {
	p.tracker.setStep(ctx, run.StepRouting, "Routing")
	steps := p.result.Plan.Steps
	ids := execution.MakeNumberedLabels("S", len(steps))
	var lines []string
	for i, step := range steps {
		lines = append(lines, ids[i]+": "+step.Description)
	}
	agents, agentDescriptions := governance.DescribeAgents(p.config.Prompts.Teams, p.config.Personas, p.preferences)
	var selectedRoutes map[string]run.Route
	reply, err := p.models.Call(ctx, execution.ModelRequest{Key: "routing",
		Participant: p.pool.newParticipant(agentSelector, "", p.pool.getAllowedModels()),
		Task:        p.config.Prompts.Tasks.Select + "\n\n" + agentDescriptions,
		InputParts:  []payload.Part{{Tag: "plan", Text: strings.Join(lines, "\n")}}, DecodeTarget: &selectedRoutes,
		ReplySchema: new(replyschema.MapOf(ids,
			replyschema.Object(replyschema.NewField("rationale", replyschema.Text()),
				replyschema.NewField("agent", replyschema.Enum(agents...)),
				replyschema.NewField("options", replyschema.List(replyschema.OptionalText()))))),
		Validate: func() error {
			for _, id := range ids {
				if err := governance.ValidateRoute(selectedRoutes[id]); err != nil {
					return fmt.Errorf("%s: %w", id, err)
				}
			}
			return nil
		}})
	if err != nil {
		return wrapAgentError(ctx, agentSelector, err)
	}
	routing := run.Routing{SelectedAgents: []string{}}
	var rationales []string
	for i, id := range ids {
		route := selectedRoutes[id]
		route.Step = steps[i].ID
		if route.Agent != governance.EvaluationAgent {
			route.Options = nil
		}
		routing.Routes = append(routing.Routes, route)
		if !slices.Contains(routing.SelectedAgents, route.Agent) {
			routing.SelectedAgents = append(routing.SelectedAgents, route.Agent)
		}
		rationales = append(rationales, route.Step+": "+route.Rationale)
	}
	routing.Rationale = strings.Join(rationales, " ")
	p.result.Routing = routing
	p.tracker.recordAgentAction(agentSelector, reply.Model, "chose %s", strings.Join(routing.SelectedAgents, ", "))
	p.assignModels(ctx, routing.Routes)
	return nil
}

// assignModels selects each step's model and estimates the plan's cost. If routes is nil, it assumes a team per step.
func (p *planner) assignModels(ctx workflow.Context, routes []run.Route) {
	result := execution.RecordSideEffect(ctx, agentDispatcher+" · models and prices",
		func() (d payload.DispatchResult) {
			for _, step := range p.result.Plan.Steps {
				d.Choices = append(d.Choices, governance.RankModels(p.pool.getAllowedModels(), p.request.Priority,
					step.Complexity, p.preferences))
			}
			d.Plan, d.Estimate = governance.EstimatePlan(p.result.Plan, routes, d.Choices, p.config.Prompts.Teams,
				p.estimateInputTokens())
			return d
		})
	p.choices, p.result.Plan, p.estimate = result.Choices, result.Plan, result.Estimate
	for i := range routes {
		routes[i].Model, routes[i].Dispatch = p.choices[i].Models[0].String(), p.choices[i].Rationale
	}
	p.tracker.recordAgentAction(agentDispatcher, "", "chose models for %s, estimated at %s",
		text.Pluralize(len(p.choices), "step"),
		p.estimate.Cost())
}

func (p *planner) estimateInputTokens() int {
	const bytesPerToken = 3
	size := 0
	for _, part := range p.models.SharedParts {
		size += part.Size()
	}
	return size / bytesPerToken
}
