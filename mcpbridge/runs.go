package mcpbridge

import (
	"context"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/conclave/conclave/starter"
)

const maxListedRuns = 20

type runArguments struct{ RunID string }

func (b *Bridge) newRunTools() []server.ServerTool {
	return []server.ServerTool{
		newTool(b, toolSpec{
			name: "get_run", readOnly: true, required: []string{"runId"},
			description: "Get a run's state or result, or one section of it in full.",
			properties: mergeProperties(runIDProperty, properties{
				"waitSeconds": newNumber("Wait up to this long (at most 40) for it to end"),
				"section":     newString("A path in the result, such as synthesis or advisorResponses/0; or transcript, or trace"),
				"page":        newInteger("Of a long section, from 1"),
			}),
		}, func(ctx context.Context, c toolCall, arguments struct {
			RunID, Section string
			WaitSeconds    float64
			Page           int
		}) (any, error) {
			envelope, err := b.waitForRun(ctx, c, arguments.RunID,
				time.Duration(min(arguments.WaitSeconds, maxWaitTimeout.Seconds())*float64(time.Second)))
			if err != nil {
				return nil, err
			}
			if arguments.Section == "" {
				return buildRunResult(envelope, nil)
			}
			if envelope, err = b.client.LoadFullOutputs(ctx, envelope); err != nil {
				return nil, err
			}
			return getSection(envelope, arguments.Section, arguments.Page)
		}),

		newTool(b, toolSpec{
			name: "list_runs", readOnly: true, description: "List recent runs.",
			properties: properties{
				"kind":   newString(""),
				"status": newString("waiting lists the open reviews"),
				"search": newString("Words in a run's question, context, options or file names"),
				"local":  newBoolean("The local engine's runs, when a cluster is configured"),
				"limit":  newInteger(""),
				"cursor": newString("The next of the page before"),
			},
		}, func(ctx context.Context, c toolCall, options starter.ListOptions) (any, error) {
			list := b.client.List
			if c.arguments["local"] == true {
				list = b.client.ListLocalRuns
			}
			options.Limit = min(options.Limit, maxListedRuns)
			page, err := list(ctx, options)
			for i := range page.Runs {
				page.Runs[i].UsageByModel, page.Runs[i].Records = nil, nil
			}
			return page, err
		}),

		newTool(
			b,
			toolSpec{name: "cancel_run", description: "Stop a run. What it finished is kept.", properties: runIDProperty,
				required: []string{"runId"}, local: true},
			func(ctx context.Context, _ toolCall, arguments runArguments) (any, error) {
				envelope, err := b.client.Cancel(ctx, arguments.RunID)
				if err != nil {
					return nil, err
				}
				return buildRunResult(envelope, nil)
			},
		),

		newTool(b, toolSpec{
			name:        "retry_run",
			required:    []string{"runId"},
			properties:  mergeProperties(runIDProperty, modelProperties, detachProperty),
			description: "Resume a failed, cancelled or expired run, without repeating finished calls. An omitted argument keeps the run's value.",
		}, func(ctx context.Context, c toolCall, options starter.RetryOptions) (any, error) {
			started, err := b.client.Retry(ctx, c.getString("runId"), options)
			return b.followRun(ctx, c, started, err)
		}),

		newTool(b, toolSpec{name: "get_stats", description: "Show the cost and quality of stored runs.", readOnly: true},
			func(ctx context.Context, _ toolCall, _ struct{}) (any, error) {
				return truncateReply(b.client.Stats(ctx))
			}),

		newTool(b, toolSpec{name: "status", description: "Show the engine and the providers that are set up.",
			readOnly: true},
			func(ctx context.Context, _ toolCall, _ struct{}) (any, error) { return b.client.Status(ctx) }),
	}
}
