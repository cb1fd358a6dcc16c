package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/tools/mcpinput"
	"github.com/conclave/conclave/internal/tools/spec"
)

// CallFunc invokes the named tool with JSON arguments.
type CallFunc func(ctx context.Context, tool string, arguments json.RawMessage) (json.RawMessage, error)

// Serve serves tools over MCP stdio until input reaches EOF.
func Serve(ctx context.Context, tools spec.Server, call CallFunc, input io.Reader, output, errorLog io.Writer) error {
	mcpServer := server.NewMCPServer(tools.Name, datadir.Version(), server.WithInstructions(tools.Description),
		server.WithToolCapabilities(false), server.WithRecovery())
	for _, tool := range tools.Tools {
		definition := mcp.NewToolWithRawSchema(tool.Name, tool.Description, tool.GetInputSchema())
		definition.Annotations = mcp.ToolAnnotation{ReadOnlyHint: &tool.ReadOnly, IdempotentHint: &tool.Idempotent,
			DestructiveHint: new(false), OpenWorldHint: new(!tool.ReadOnly && !tool.Idempotent)}
		handle := func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			// Use the outer ctx: EOF on piped input cancels the request's context before the response is written.
			data, err := callWithCoercedArguments(ctx, call, tool, request)
			if err != nil {
				//nolint:nilerr // A model can read a result, but not a protocol error.
				return mcp.NewToolResultError(err.Error()), nil
			}
			return mcp.NewToolResultStructured(data, string(data)), nil
		}
		mcpServer.AddTool(definition, handle)
	}
	stdio := server.NewStdioServer(mcpServer)
	logger := log.New(errorLog, "", 0)
	stdio.SetErrorLogger(logger)
	if err := stdio.Listen(ctx, mcpinput.ReportMissingIDs(input, logger), output); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func callWithCoercedArguments(
	ctx context.Context, call CallFunc, tool spec.Tool, request mcp.CallToolRequest,
) (json.RawMessage, error) {
	var schema mcpinput.Schema
	if err := json.Unmarshal(tool.GetInputSchema(), &schema); err != nil {
		return nil, fmt.Errorf("parse the schema of %s: %w", tool.Name, err)
	}
	coerced, err := mcpinput.CoerceArguments(&schema, request.GetRawArguments())
	if err != nil {
		return nil, err
	}
	arguments, err := json.Marshal(coerced)
	if err != nil {
		return nil, err
	}
	return call(ctx, tool.Name, arguments)
}
