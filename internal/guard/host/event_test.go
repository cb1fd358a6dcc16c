package host

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readTestEvent(configured Host, source string) (Event, error) {
	return ReadEvent(strings.NewReader(source), configured, func(string) string { return "" })
}

func TestReadEvent(t *testing.T) {
	type summary struct {
		host                                 Host
		session, dir, script, server, toolID string
	}
	for name, test := range map[string]struct {
		configured Host
		source     string
		expected   summary
	}{
		"byte order mark": {ClaudeCode,
			"\ufeff" + `{"session_id":"s","cwd":"/p","tool_name":"Bash","tool_input":{"command":"ls"}}`,
			summary{ClaudeCode, "s", "/p", "ls", "", ""}},
		"argument list": {Codex,
			`{"cwd":"/p","tool_name":"shell","tool_input":{"command":["sh","-c","ls"],"workdir":"a"}}`,
			summary{Codex, "", "/p/a", "'sh' '-c' 'ls' ", "", ""}},
		"Gemini MCP tool": {Gemini, `{"cwd":"/p","tool_name":"mcp_db_drop_table","tool_input":{}}`,
			summary{Gemini, "", "/p", "", "db", "drop_table"}},
		"Cursor runs Claude's hook": {ClaudeCode,
			`{"cursor_version":"3","conversation_id":"c","workspace_roots":["/w"],` +
				`"tool_name":"Shell","tool_input":{"command":"ls","cwd":""}}`, summary{Cursor, "c", "/w", "ls", "", ""}},
		"Cursor shell event": {Cursor, `{"hook_event_name":"beforeShellExecution","cwd":"/p","command":"ls"}`,
			summary{Cursor, "", "/p", "ls", "", ""}},
		"Cursor MCP event": {Cursor, `{"hook_event_name":"beforeMCPExecution","cwd":"/p","tool_name":"drop",` +
			`"mcp_server_name":"db","tool_input":"{\"a\":1}"}`, summary{Cursor, "", "/p", "", "db", "drop"}},
		"Copilot runs Claude's hook": {ClaudeCode, `{"cwd":"/p","toolName":"bash","toolArgs":"{\"command\":\"ls\"}"}`,
			summary{Copilot, "", "/p", "ls", "", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			event, err := readTestEvent(test.configured, test.source)
			require.NoError(t, err)
			call := event.Call
			assert.Equal(t, test.expected, summary{event.Host, event.Session, call.Dir, call.Script, call.MCPServer,
				call.MCPTool})
		})
	}
}

func TestInvalidEvent(t *testing.T) {
	for _, source := range []string{"", "null", "[]", "{", "{} {}", "\xff", `{"tool_name":"Write"}`,
		`{"tool_name":"Bash","tool_input":{}}`, `{"tool_name":"Bash","tool_input":{"command":1}}`,
		`{"tool_name":"Bash","tool_input":"ls"}`, `{"hook_event_name":"Stop","tool_name":"A","tool_input":{}}`} {
		_, err := readTestEvent(Codex, source)
		assert.Error(t, err, source)
	}
}

func TestWorkspaceRootContainsDirectory(t *testing.T) {
	event, err := readTestEvent(Cursor, `{"tool_name":"Shell","tool_input":{"command":"ls"},"cwd":"/app2/src",`+
		`"workspace_roots":["/other","/app2","/app"]}`)

	require.NoError(t, err)
	assert.Equal(t, "/app2", event.WorkspaceDir)
}

func TestFormatCall(t *testing.T) {
	formatCall := func(tool, input string) string {
		event, err := readTestEvent(ClaudeCode, `{"tool_name":"`+tool+`","tool_input":`+input+`}`)
		require.NoError(t, err)
		name, arguments := event.FormatCall()
		return name + "\n" + arguments
	}

	assert.Equal(t, formatCall("Bash", `{"command":"a"}`), formatCall("Bash", `{"command":"a","description":"Retry"}`))
	assert.NotEqual(t, formatCall("Bash", `{"command":"a"}`),
		formatCall("Bash", `{"command":"a","dangerouslyDisableSandbox":true}`))
	assert.Equal(t, formatCall("mcp__a__b", `{"x":1,"y":2}`), formatCall("mcp__a__b", `{"y":2, "x":1}`))
	assert.Contains(t, formatCall("mcp__a__b", `{"id":9007199254740993}`), "9007199254740993")
}
