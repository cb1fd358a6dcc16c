package cli

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/controls"
	"github.com/conclave/conclave/mcpbridge"
	"github.com/conclave/conclave/run"
)

// toolByCommand maps each command, other than a strategy, to the equivalent MCP tool.
var toolByCommand = map[string]string{
	"ask": "orchestrate", "govern": "govern", "reviews": "list_runs",
	"check": "run_workflow", "sequence": "run_sequence", "tool": "run_sequence", "output": "get_run",
	"workflows": "list_workflows", "tools": "list_workflows", "runs": "list_runs", "show": "get_run",
	"cancel": "cancel_run", "retry": "retry_run", "stats": "get_stats", "councils": "list_councils",
	"personas": "list_personas", "models": "list_models", "status": "status", "calibrate": "calibrate",
}

// commandsWithoutTool lists, by reason, the commands that an editor's model must not have.
var commandsWithoutTool = map[string][]string{
	"a person's decision; request_review asks for it": {"approve", "reject", "revise"},
	"loosens a gate or erases an audit trail":         {"trust", "guard", "baseline", "hook", "delete", "restore"},
	"handles keys or tokens":                          {"login", "logout", "doctor", "env", "ui", "codec", "backup"},
	"manages a process":                               {"install", "mcp", "serve", "stop", "worker"},
	"screens text before any model has seen it":       {"pii"},
}

// flagsWithoutArgument gives the reason why a flag has no MCP argument.
var flagsWithoutArgument = map[string]string{
	"--json":   "every reply is JSON",
	"--format": "the section transcript is the Markdown record",
	"--sarif":  "writes a file for CI; the reply has the findings",
	"--key":    "a model must not choose a signing key",
}

func TestMCPParity(t *testing.T) {
	var reply strings.Builder
	request := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}` + "\n")
	require.NoError(t, mcpbridge.New(nil).ServeStdio(t.Context(), request, &reply, io.Discard))
	isExempt := map[string]bool{}
	for _, names := range commandsWithoutTool {
		for _, name := range names {
			isExempt[name] = true
		}
	}

	for _, command := range (&app{}).newRootCommand().Commands() {
		if isExempt[command.Name()] {
			continue
		}
		t.Run(command.Name(), func(t *testing.T) {
			toolName := toolByCommand[command.Name()]
			if run.Kind(command.Name()).IsStrategy() {
				toolName = "orchestrate"
			}
			tool := gjson.Get(reply.String(), `result.tools.#(name=="`+toolName+`")`)
			require.True(t, tool.Exists(), "add an MCP tool to toolByCommand, or a reason to commandsWithoutTool")
			for _, flag := range listFlags(command) {
				if flagsWithoutArgument[flag] == "" {
					assert.Contains(t, tool.Get("inputSchema.properties").Map(), controls.GetName(flag, controls.MCP),
						"%s needs a row in internal/controls and an argument of %s", flag, tool.Get("name"))
				}
			}
		})
	}
}

func listFlags(command *cobra.Command) (flags []string) {
	for _, match := range regexp.MustCompile(`(?m)^ {2,6}(?:-\w, )?(--[a-z-]+)`).FindAllStringSubmatch(command.Flags().FlagUsages(), -1) {
		flags = append(flags, match[1])
	}
	return flags
}
