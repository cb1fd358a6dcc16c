package mcpbridge

import (
	"context"
	"errors"

	"github.com/mark3labs/mcp-go/server"

	"github.com/conclave/conclave/run"
)

func (b *Bridge) newPipelineTools() []server.ServerTool {
	return []server.ServerTool{
		newTool(b, toolSpec{
			name: "run_workflow",
			description: "Check code. pre-commit: review and security scan of files or what is staged. pre-merge: adds cycles and coverage. " +
				"quality-audit: writes reports/. If unsure pass only request; put a needs_clarification question to the user, and pass the answer as focus.",
			properties: mergeProperties(properties{
				"workflow":           newString(""),
				"focus":              newString("security, quality, performance, comprehensive, or a to d"),
				"request":            newString("The user's own words"),
				"files":              newStringList(""),
				"base":               newString("A git ref"),
				"noBaseline":         newBoolean(""),
				"minCoverage":        newNumber("Percent"),
				"minChangedCoverage": newNumber("Percent"),
				"language":           newEnum("", []string{"en", "es"}),
			}, omitDescriptions(startProperties)),
		}, func(ctx context.Context, c toolCall, request run.CheckRequest) (any, error) {
			request.ID = c.getString("runId")
			started, err := b.client.Check(ctx, request)
			if question, needsClarification := errors.AsType[*run.Clarification](err); needsClarification {
				return question, nil
			}
			return b.followRun(ctx, c, started, err)
		}),

		newTool(b, toolSpec{
			name: "run_sequence", required: []string{"steps"},
			description: "Run a graph of MCP tool calls; list_workflows with tools:true lists them. " +
				"params may hold ${{ steps.NAME.data.FIELD }}. A step may instead have a strategy (params as for orchestrate) or an approval.",
			properties: mergeProperties(properties{
				"steps": newList("", newObject("", properties{
					"name":        newString(""),
					"mcp":         newString(""),
					"tool":        newString(""),
					"params":      newObject("", nil),
					"dependsOn":   newStringList(""),
					"strategy":    newString(""),
					"approval":    newString("A question for a person"),
					"if":          newString("${{ CONDITION }}"),
					"forEach":     newString("${{ LIST }}; gives ${{ item }}"),
					"maxParallel": newInteger(""),
					"timeout":     newString("Such as 30s"),
					"retries":     newInteger(""),
					"idempotent":  newBoolean(""),
					"advisory":    newBoolean("Findings do not block"),
				}, "name")),
				"name":  newString(""),
				"files": newStringList(""),
			}, omitDescriptions(startProperties)),
		}, func(ctx context.Context, c toolCall, request run.SequenceRequest) (any, error) {
			request.ID = c.getString("runId")
			started, err := b.client.Sequence(ctx, request)
			return b.followRun(ctx, c, started, err)
		}),

		newTool(b, toolSpec{
			name: "list_workflows", readOnly: true,
			description: "List the checks and saved sequences that run_workflow takes.",
			properties: properties{
				"tools":       newBoolean(""),
				"projectPath": newString(""),
				"language":    newEnum("", []string{"en", "es"}),
			},
		}, func(ctx context.Context, _ toolCall, arguments struct {
			Tools                 bool
			ProjectPath, Language string
		}) (any, error) {
			catalog, err := b.client.Workflows(ctx, arguments.ProjectPath, arguments.Language)
			if !arguments.Tools {
				catalog.Servers = nil
			}
			return catalog, err
		}),
	}
}
