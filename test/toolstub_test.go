package test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"
)

// stubRoleVariable makes the test binary run as a stdio MCP server, or as that server's child process.
const stubRoleVariable = "CONCLAVE_TEST_STUB"

func init() {
	switch os.Getenv(stubRoleVariable) {
	case "server":
		_ = server.ServeStdio(newStubServer(), server.WithWorkerPoolSize(50))
		os.Exit(0)
	case "child":
		time.Sleep(10 * time.Minute)
		os.Exit(0)
	case "broken":
		fmt.Fprintln(os.Stderr, "no licence for", os.Getenv("STUB_TOKEN"))
		os.Exit(7)
	}
}

// buildStubConfig returns a user config that registers the stub server under each of names.
func (r repository) buildStubConfig(role string, names ...string) string {
	program, err := os.Executable()
	require.NoError(r.T, err)
	config := "mcpServers:\n"
	for _, name := range names {
		config += fmt.Sprintf(
			"  %s:\n    command: %q\n    env: {%s: %s, STUB_TOKEN: '${STUB_TOKEN:-}'}\n",
			name,
			program,
			stubRoleVariable,
			role,
		)
	}
	return config
}

// newStubServer returns a server whose "act" tool is controlled by its arguments. "look" is the same, annotated read-only.
func newStubServer() *server.MCPServer {
	stub := server.NewMCPServer("stub", "1")
	stub.AddTool(mcp.NewTool("act"), handleStubCall)
	stub.AddTool(mcp.NewTool("look", mcp.WithReadOnlyHintAnnotation(true)), handleStubCall)
	stub.AddTool(
		mcp.NewTool("scan_file", mcp.WithReadOnlyHintAnnotation(true)),
		func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			path, findings := request.GetString("filePath", ""), []any{}
			content, err := os.ReadFile(path)
			if strings.Contains(string(content), "shapeless") {
				return mcp.NewToolResultText("looks fine to me"), err
			}
			if strings.Contains(string(content), "forbidden") {
				findings = append(
					findings,
					map[string]any{"file": path, "line": 1, "rule": "house-rule", "severity": "ERROR", "message": "no"},
				)
			}
			return mcp.NewToolResultStructuredOnly(map[string]any{"findings": findings}), err
		},
	)
	return stub
}

func handleStubCall(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	calls := 0
	if log := request.GetString("log", ""); log != "" {
		before, _ := os.ReadFile(log)
		calls = len(before) + 1
		if err := os.WriteFile(log, append(before, 'x'), 0o600); err != nil {
			return nil, err
		}
	}
	for awaitedPath := request.GetString("await", ""); awaitedPath != "" && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(awaitedPath); err == nil {
			break
		}
	}
	if calls > 0 && calls <= request.GetInt("crashes", 0) {
		os.Exit(9)
	}
	if calls > 0 && calls <= request.GetInt("errors", 0) {
		return mcp.NewToolResultError("not today"), nil
	}
	result := map[string]any{
		"pid":    os.Getpid(),
		"echo":   request.GetArguments()["echo"],
		"length": len(request.GetString("measure", "")),
		"big":    strings.Repeat("0123456789 ", request.GetInt("big", 0)),
	}
	if request.GetBool("environ", false) {
		result["environ"] = os.Environ()
	}
	if request.GetBool("spawn", false) {
		child := exec.Command(os.Args[0])
		child.Env = []string{stubRoleVariable + "=child"}
		if err := child.Start(); err != nil {
			return nil, err
		}
		result["child"] = child.Process.Pid
	}
	return mcp.NewToolResultStructuredOnly(result), nil
}
