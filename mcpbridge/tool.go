package mcpbridge

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/conclave/conclave/internal/controls"
	"github.com/conclave/conclave/internal/tools/mcpinput"
	"github.com/conclave/conclave/run"
)

// maxErrorChars bounds an error, which may quote an argument of any size.
const maxErrorChars = 2000

// toolSpec describes a tool.
type toolSpec struct {
	name, description string
	properties        properties
	required          []string
	// readOnly tools have no side effects; local tools send no data to a remote host.
	readOnly, local bool
}

// toolCall is one tool invocation.
type toolCall struct {
	mcp.CallToolRequest
	// arguments have the types of the tool's schema.
	arguments map[string]any
}

// getString returns a string argument, or "".
func (c toolCall) getString(name string) string {
	value, _ := c.arguments[name].(string)
	return value
}

// newTool builds a tool from a handler with typed arguments. The handler's return value is encoded as
// the reply, unless it is a *mcp.CallToolResult. Its error is shown to the model.
func newTool[Arguments any](
	b *Bridge,
	s toolSpec,
	handle func(context.Context, toolCall, Arguments) (any, error),
) server.ServerTool {
	var types mcpinput.Schema
	encoded, err := json.Marshal(newObject("", mergeProperties(s.properties), s.required...))
	if err = cmp.Or(err, json.Unmarshal(encoded, &types)); err != nil {
		panic("invalid input schema for tool " + s.name + ": " + err.Error())
	}
	definition := mcp.NewToolWithRawSchema(s.name, s.description, encoded)
	definition.Annotations = mcp.ToolAnnotation{ReadOnlyHint: &s.readOnly, DestructiveHint: new(false),
		OpenWorldHint: new(!s.readOnly && !s.local)}
	return server.ServerTool{Tool: definition,
		Handler: func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			rawArguments, err := mcpinput.CoerceArguments(&types, request.GetRawArguments())
			if err != nil {
				return nil, err
			}
			var arguments Arguments
			if err := decodeArguments(rawArguments, &types, s.required, &arguments); err != nil {
				return nil, err
			}
			c := toolCall{request, rawArguments}
			if err := cmp.Or(
				b.checkStepReleased(ctx, c.getString("runId")),
				b.checkStepReleased(ctx, c.getString("followUpTo")),
			); err != nil {
				return nil, err
			}
			reply, err := handle(ctx, c, arguments)
			if err != nil {
				return nil, err
			}
			if result, ok := reply.(*mcp.CallToolResult); ok {
				return result, nil
			}
			return newToolResult(reply)
		}}
}

// convertErrorsToResults converts a handler error to a tool result, because editors hide protocol errors from the model.
func convertErrorsToResults(next server.ToolHandlerFunc) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result, err := next(ctx, request)
		if err != nil {
			result = mcp.NewToolResultError(truncateText(controls.Translate(err.Error(), controls.MCP), maxErrorChars))
		}
		return result, nil
	}
}

// newToolResult returns reply as both text and structured content, because editors differ in which they use.
func newToolResult(reply any) (*mcp.CallToolResult, error) {
	encoded, err := encodeJSON(reply)
	return mcp.NewToolResultStructured(reply, encoded), err
}

func encodeJSON(value any) (string, error) {
	encoded, err := run.EncodeJSON(value)
	return string(encoded), err
}
