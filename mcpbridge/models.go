package mcpbridge

import (
	"context"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/server"

	"github.com/conclave/conclave/internal/controls"
	"github.com/conclave/conclave/starter"
)

// newListModelsTool takes a filter, because one provider can offer more models than fit in a reply.
func (b *Bridge) newListModelsTool() server.ServerTool {
	return newTool(b, toolSpec{
		name: "list_models", readOnly: true, description: "List the usable models, with prices per million tokens.",
		properties: properties{
			"search": newString("Text in provider/id"),
		},
	}, func(ctx context.Context, _ toolCall, arguments struct{ Search string }) (any, error) {
		list, err := b.client.Models(ctx)
		list.Models = slices.DeleteFunc(list.Models, func(model starter.ModelInfo) bool {
			return !strings.Contains(strings.ToLower(model.Provider+"/"+model.ID),
				strings.ToLower(strings.TrimSpace(arguments.Search)))
		})
		list.Warnings = controls.TranslateAll(list.Warnings, controls.MCP)
		return truncateReply(list, err)
	})
}
