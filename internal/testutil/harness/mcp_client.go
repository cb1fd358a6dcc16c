package harness

import (
	"context"
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

// MCPClient is an MCP client of `conclave mcp`, over stdio.
type MCPClient struct {
	*client.Client
	env *TestEnv
}

// NewMCPClient starts `conclave mcp` and completes the MCP initialization handshake.
func (e *TestEnv) NewMCPClient(options ...client.ClientOption) *MCPClient {
	e.T.Helper()
	stdio := transport.NewStdioWithOptions(e.Binary, nil, []string{"mcp"},
		transport.WithCommandFunc(func(_ context.Context, program string, _, args []string) (*exec.Cmd, error) {
			command := exec.Command(program, args...)
			command.Dir, command.Env = e.Dir, e.Env
			return command, nil
		}))
	mcpClient := &MCPClient{Client: client.NewClient(stdio, options...), env: e}
	require.NoError(e.T, mcpClient.Start(e.T.Context()))
	e.T.Cleanup(func() { _ = mcpClient.Close() })
	_, err := mcpClient.Initialize(
		e.NewContext(),
		mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "test", Version: "1"}}},
	)
	require.NoError(e.T, err)
	return mcpClient
}

// ToolResult is a tool's result.
type ToolResult struct {
	t       testing.TB
	IsError bool
	Text    string
}

// Call calls the named tool and requires exactly one content item in the result.
func (e *MCPClient) Call(name string, arguments map[string]any) ToolResult {
	e.env.T.Helper()
	result, err := e.CallTool(
		e.env.NewContext(),
		mcp.CallToolRequest{Params: mcp.CallToolParams{Name: name, Arguments: arguments}},
	)
	require.NoError(e.env.T, err)
	require.Len(e.env.T, result.Content, 1)
	return ToolResult{e.env.T, result.IsError, mcp.GetTextFromContent(result.Content[0])}
}

// Decode unmarshals the result's text as JSON into target.
func (r ToolResult) Decode(target any) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.Text), target), r.Text)
}

// DecodeEnvelope decodes the result's text as a run envelope.
func (r ToolResult) DecodeEnvelope() (envelope run.Envelope) {
	r.t.Helper()
	r.Decode(&envelope)
	return envelope
}
