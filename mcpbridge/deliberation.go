package mcpbridge

import (
	"context"

	"github.com/mark3labs/mcp-go/server"

	"github.com/conclave/conclave/internal/controls"
	"github.com/conclave/conclave/run"
)

func (b *Bridge) newDeliberationTools() []server.ServerTool {
	return []server.ServerTool{
		newTool(b, toolSpec{
			name: "orchestrate",
			description: "Put a hard question to several models. " + describeStrategies() +
				"The models see only what you pass. Costs money.",
			properties: mergeProperties(getStrategyProperties(), properties{
				"question": newString("For spec-review, the specification, or what to look for in the files"),
				"council":  newString("An id from list_councils"),
				"fastMode": newBoolean("Seat only three"),
				"advisors": newList("Add personas, or set a seat's model", newObject("", properties{
					"id":       newString(""),
					"provider": newString(""),
					"model":    newString(""),
				}, "id")),
				"followUpTo": newString("The runId of a verdict to continue from"),
				"estimate":   newBoolean("Only price the run"),
			}, materialProperties, startProperties),
		}, b.handleOrchestrate),

		newTool(b, toolSpec{
			name: "submit_answers", local: true, required: []string{"runId", "answers"},
			description: "Answer the prompts of a simulated run. Returns the next prompts, or the result.",
			properties: mergeProperties(runIDProperty, properties{
				"answers": newList("", newObject("", properties{
					"id":   newString(""),
					"text": newString(""),
				}, "id", "text")),
			}),
		}, func(ctx context.Context, c toolCall, arguments struct {
			RunID   string
			Answers []run.Answer
		}) (any, error) {
			return b.followRun(ctx, c, run.Envelope{RunID: arguments.RunID, Status: run.Running},
				b.client.Answer(ctx, arguments.RunID, arguments.Answers))
		}),

		newTool(b, toolSpec{name: "list_councils", description: "List the councils and their seats.", readOnly: true},
			func(context.Context, toolCall, struct{}) (any, error) {
				roster, err := b.client.Roster()
				return map[string]any{"councils": roster.Councils}, err
			}),

		b.newListModelsTool(),
		b.newCalibrationTool(),

		newTool(b, toolSpec{name: "list_personas", description: "List the personas that can be advisors.", readOnly: true},
			func(context.Context, toolCall, struct{}) (any, error) {
				roster, err := b.client.Roster()
				for i := range roster.Personas {
					roster.Personas[i].Prompt = ""
				}
				return map[string]any{"personas": roster.Personas}, err
			}),
	}
}

type orchestrateArguments struct {
	run.Deliberation
	Criteria []run.CriterionInput `json:"criteria"`
	Estimate bool                 `json:"estimate"`
}

func (b *Bridge) handleOrchestrate(ctx context.Context, c toolCall, arguments orchestrateArguments) (_ any, err error) {
	request := arguments.Deliberation
	request.ID = c.getString("runId")
	if request.Criteria, err = run.ParseCriteria(arguments.Criteria); err != nil {
		return nil, err
	}
	if arguments.Estimate {
		estimate, err := b.client.Estimate(ctx, request)
		estimate.Warnings = controls.TranslateAll(estimate.Warnings, controls.MCP)
		return estimate, err
	}
	started, err := b.client.Deliberate(ctx, request)
	return b.followRun(ctx, c, started, err)
}
