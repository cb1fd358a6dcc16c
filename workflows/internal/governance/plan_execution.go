package governance

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/governance"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

const agentAnswerWriter = "Answer writer"

// draftAnswer is an answer that has been scanned for personal data, and the model that generated it.
type draftAnswer struct {
	text  payload.Text
	model string
	// editedBy is the reviewer whose text has replaced the model's.
	editedBy string
}

var errDependencyFailed = errors.New("a dependency of the step failed")

// planExecutor runs the plan's steps, and writes the answer.
type planExecutor struct {
	request    *run.Govern
	result     *run.GovernanceResult
	config     *payload.GovernanceConfig
	status     *execution.Status
	reviews    *execution.Reviews
	models     *execution.ModelCaller
	children   *execution.ChildRunner
	tracker    *resultTracker
	pool       *modelPool
	disclosure *disclosureLog
	pii        *piiScanner
	planner    *planner

	// outputs holds each step's output, in the version that may be sent to models.
	outputs []payload.Text
}

// executePlan runs each step as soon as its dependencies complete, then combines the outputs into one answer.
func (e *planExecutor) executePlan(ctx workflow.Context) (draftAnswer, error) {
	e.tracker.setStep(ctx, run.StepExecution, "Execution")
	steps := e.result.Plan.Steps
	e.result.Execution = run.Execution{Status: "running", Results: make([]run.StepOutput, len(steps))}
	e.outputs = make([]payload.Text, len(steps))
	isDone := make([]bool, len(steps))
	for i, route := range e.result.Routing.Routes {
		e.result.Execution.Results[i] = run.StepOutput{Step: route.Step, Agent: route.Agent}
	}
	// A rejection also cancels the running steps.
	executionCtx, stop := execution.CancelWhen(ctx, func() bool { return e.reviews.RejectionErr != nil })
	defer stop()
	errs := execution.RunInParallel(executionCtx, len(steps), func(ctx workflow.Context, i int) error {
		defer func() { isDone[i] = true }()
		var inputParts []payload.Part
		for previous, step := range steps[:i] {
			if !slices.Contains(steps[i].DependsOn, step.ID) {
				continue
			}
			if err := workflow.Await(ctx, func() bool { return isDone[previous] }); err != nil {
				return err
			}
			if e.outputs[previous].Ref == "" {
				return errDependencyFailed
			}
			inputParts = append(inputParts, e.outputs[previous].ToPart("result", "step "+step.ID))
		}
		return e.executeStep(ctx, i, inputParts)
	})
	if e.reviews.RejectionErr != nil {
		return draftAnswer{}, e.reviews.RejectionErr
	}
	for i, err := range errs {
		if err != nil && !errors.Is(err, errDependencyFailed) {
			return draftAnswer{}, wrapAgentError(ctx, "step "+steps[i].ID, err)
		}
	}
	e.result.Execution.Status = "completed"
	if len(steps) == 1 {
		return draftAnswer{text: e.outputs[0], model: e.result.Execution.Results[0].Model}, nil
	}
	var results []payload.Part
	for i, step := range steps {
		results = append(results, e.outputs[i].ToPart("result", "step "+step.ID))
	}
	return e.generateAnswer(ctx, "answer/0", e.config.Prompts.Tasks.Compose, results)
}

func (e *planExecutor) executeStep(ctx workflow.Context, i int, inputParts []payload.Part) (err error) {
	step, route, output := e.result.Plan.Steps[i], e.result.Routing.Routes[i], &e.result.Execution.Results[i]
	var stepOutput payload.Text
	if strategy, ok := strings.CutPrefix(route.Agent, governance.StrategyPrefix); ok {
		stepOutput, err = e.executeStrategyStep(ctx, i, run.Kind(strategy), inputParts)
	} else {
		task := e.config.Prompts.Tasks.Work
		inputParts = append(inputParts, payload.Part{Tag: "step", Text: step.Description})
		for position, member := range e.listMembers(route.Agent) {
			request := execution.ModelRequest{Key: fmt.Sprintf("work/%s/%d", step.ID, position),
				Participant: e.pool.newParticipant(member.Name, member.Prompt, e.planner.choices[i].Models), Task: task,
				InputParts: inputParts}
			if position > 0 {
				stepOutput, err = e.pii.scanGeneratedText(ctx, "The draft of step "+step.ID, stepOutput, true)
				if err != nil {
					return err
				}
				// The scan may have changed the allowed models.
				request.Participant = e.pool.newParticipant(member.Name, member.Prompt, e.planner.choices[i].Models)
				request.Task = e.config.Prompts.Tasks.Improve
				request.InputParts = append(slices.Clone(inputParts), stepOutput.ToPart("draft", ""))
			}
			reply, err := e.models.Call(ctx, request)
			if err != nil {
				return err
			}
			stepOutput, output.Model = reply.Text, reply.Model
		}
	}
	if err == nil {
		stepOutput, err = e.pii.scanGeneratedText(ctx, "The work of step "+step.ID, stepOutput, len(e.outputs) > 1)
	}
	if err == nil {
		e.outputs[i] = stepOutput
	}
	return err
}

// listMembers returns a step's participants in call order: a team's members, or one advisor.
func (e *planExecutor) listMembers(agent string) (members []governance.Member) {
	team, _ := governance.FindTeam(e.config.Prompts.Teams, agent)
	for _, member := range team.Members {
		members = append(members, governance.Member{Name: governance.FormatMemberName(agent, member.Name),
			Prompt: member.Prompt})
	}
	for _, persona := range e.config.Personas {
		if governance.AdvisorPrefix+persona.ID == agent {
			members = append(members, governance.Member{Name: agent, Prompt: participants.FormatPersonaPrompt(persona)})
		}
	}
	return members
}

// executeStrategyStep runs step i as a child run of strategy, on the model that the dispatcher selected.
func (e *planExecutor) executeStrategyStep(ctx workflow.Context, i int, strategy run.Kind,
	inputParts []payload.Part) (verdict payload.Text, err error) {
	step, participant := e.result.Plan.Steps[i], e.pool.newParticipant("", "", e.planner.choices[i].Models)
	model := e.models.ApplyLocalOnly(participant.Models)[0]
	// The step goes in Context, because Question becomes the title, which must not contain personal data.
	request := run.Deliberation{Strategy: strategy, Question: "What is the best response to the task in the context?",
		Options:  e.result.Routing.Routes[i].Options,
		Material: run.Material{Context: strings.TrimSpace(step.Description + "\n\n" + participant.PersonaPrompt)},
		Common: run.Common{Provider: model.Provider, Model: model.ID,
			Effort: cmp.Or(model.Effort, e.request.Effort), LocalOnly: model.Local}}
	for _, part := range slices.Concat(e.models.SharedParts, inputParts) {
		request.ParentTexts = append(request.ParentTexts,
			run.ParentText{Name: strings.TrimSpace("background " + part.Name), Ref: part.Ref})
	}
	mustRunLocally := func() bool { return e.models.IsLocalOnly() && !model.Local }
	childCtx, stop := execution.CancelWhen(ctx, mustRunLocally)
	defer stop()
	e.disclosure.runningChildren[step.ID] = run.Call{Model: model.String(), Local: model.Local,
		Stage: e.status.Envelope.Stage}
	child, err := e.children.RunStrategy(childCtx, "step-"+step.ID, request)
	delete(e.disclosure.runningChildren, step.ID)
	if err != nil && mustRunLocally() && ctx.Err() == nil {
		// The run became local-only while the child ran. It resumes on the local model after a reviewer approves.
		if err := e.reviews.WaitUntilIdle(ctx); err != nil {
			return verdict, err
		}
		return e.executeStrategyStep(ctx, i, strategy, inputParts)
	}
	e.result.Execution.Results[i].RunID, e.result.Execution.Results[i].Model = child.RunID, model.String()
	if err == nil {
		err = execution.ExecuteShortActivity(ctx, "Read the verdict of step "+step.ID,
			payload.ActivitySummarizeChildRun, child.RunID).Get(ctx, &verdict)
	}
	return verdict, err
}

// generateAnswer generates or revises the answer, and scans it for personal data.
func (e *planExecutor) generateAnswer(ctx workflow.Context, key, task string,
	inputParts []payload.Part) (draftAnswer, error) {
	ranked := execution.RecordSideEffect(ctx, agentDispatcher+" · the answer's model", func() []llm.Model {
		return governance.RankModels(e.pool.getAllowedModels(), e.request.Priority, e.result.Plan.Complexity,
			e.planner.preferences).Models
	})
	reply, err := e.models.Call(ctx,
		execution.ModelRequest{Key: key, Participant: e.pool.newParticipant(agentAnswerWriter, "", ranked),
			Task: task, InputParts: inputParts})
	if err != nil {
		return draftAnswer{}, wrapAgentError(ctx, agentAnswerWriter, err)
	}
	answer, err := e.pii.scanGeneratedText(ctx, "The answer", reply.Text, false)
	return draftAnswer{text: answer, model: reply.Model}, err
}
