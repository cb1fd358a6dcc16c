package host

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/conclave/conclave/internal/guard"
	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/text"
)

// MaxEventBytes bounds an event, which includes the content of a file that the agent writes.
const MaxEventBytes = 16 << 20

// Event is a host's announcement of a tool call.
type Event struct {
	// Host is the host that sent the event, which may differ from the one whose config ran the hook.
	Host               Host
	Session, ToolUseID string
	// WorkspaceDir is the directory that the host has open, or else the agent's working directory.
	WorkspaceDir string
	Call         guard.Call
	// shellOptions holds the arguments of a shell call, apart from the command, that affect how it runs.
	shellOptions map[string]any
}

// rawEvent is the union of the hosts' fields.
type rawEvent struct {
	EventName      string          `json:"hook_event_name"`
	SessionID      string          `json:"session_id"`
	ConversationID string          `json:"conversation_id"`
	Dir            string          `json:"cwd"`
	ToolName       string          `json:"tool_name"`
	ToolInput      json.RawMessage `json:"tool_input"`
	ToolUseID      string          `json:"tool_use_id"`

	// Cursor's fields. Command and FilePath belong to its events for one kind of tool.
	CursorVersion  string   `json:"cursor_version"`
	WorkspaceRoots []string `json:"workspace_roots"`
	MCPServerName  string   `json:"mcp_server_name"`
	Command        *string  `json:"command"`
	FilePath       string   `json:"file_path"`

	// Gemini CLI's field.
	MCPContext struct {
		ServerName string `json:"server_name"`
		ToolName   string `json:"tool_name"`
	} `json:"mcp_context"`

	// Copilot's fields.
	CopilotSessionID string          `json:"sessionId"`
	CopilotToolName  string          `json:"toolName"`
	CopilotToolArgs  json.RawMessage `json:"toolArgs"`
}

// ReadEvent reads the event that configured's hook receives. The result's Host is valid even with an error.
func ReadEvent(input io.Reader, configured Host, getenv func(string) string) (Event, error) {
	event := Event{Host: configured}
	data, err := io.ReadAll(io.LimitReader(input, MaxEventBytes+1))
	if err != nil {
		return event, fmt.Errorf("read the event: %w", err)
	}
	if len(data) > MaxEventBytes {
		return event, fmt.Errorf("the event exceeds %d MiB", MaxEventBytes>>20)
	}
	var raw rawEvent
	source, err := text.DecodeExactly(data)
	if err == nil {
		err = json.Unmarshal([]byte(source), &raw)
	}
	// Cursor and Copilot also run the hooks in Claude Code's settings.
	if configured == ClaudeCode && (raw.CursorVersion != "" || raw.EventName == "preToolUse") {
		event.Host = Cursor
	}
	if configured == ClaudeCode && raw.CopilotToolName != "" {
		event.Host = Copilot
	}
	if err != nil {
		return event, fmt.Errorf("invalid event: expected a JSON object: %w", err)
	}
	event.Session, event.ToolUseID = cmp.Or(raw.ConversationID, raw.SessionID, raw.CopilotSessionID), raw.ToolUseID
	workspace := getenv(map[Host]string{ClaudeCode: "CLAUDE_PROJECT_DIR", Gemini: "GEMINI_PROJECT_DIR",
		Cursor: "CURSOR_PROJECT_DIR"}[event.Host])
	for _, root := range raw.WorkspaceRoots {
		if workspace == "" || strings.HasPrefix(filepath.ToSlash(raw.Dir)+"/", filepath.ToSlash(root)+"/") {
			workspace = root
		}
	}
	if event.Call.Dir, err = filepath.Abs(cmp.Or(raw.Dir, workspace)); err != nil {
		return event, err
	}
	event.WorkspaceDir = cmp.Or(workspace, event.Call.Dir)
	err = event.decodeCall(raw)
	return event, err
}

func (e *Event) decodeCall(raw rawEvent) (err error) {
	call := &e.Call
	call.Tool = cmp.Or(raw.ToolName, raw.CopilotToolName)
	switch raw.EventName {
	case "beforeShellExecution":
		call.Tool, call.Input = "Shell", map[string]any{}
		if raw.Command != nil {
			call.Input["command"] = *raw.Command
		}
	case "beforeReadFile":
		call.Tool, call.Input = "Read", map[string]any{"file_path": raw.FilePath}
	case "", "PreToolUse", "preToolUse", "BeforeTool", "beforeMCPExecution":
		if call.Tool == "" {
			return errors.New("invalid event: tool_name is missing")
		}
		if call.Input, err = decodeToolInput(append(raw.ToolInput, raw.CopilotToolArgs...)); err != nil {
			return err
		}
	default:
		return fmt.Errorf("unsupported hook_event_name %q: expected a pre-tool event",
			text.TruncateLine(raw.EventName, 60))
	}
	if name, isMCP := strings.CutPrefix(call.Tool, "mcp__"); isMCP {
		call.MCPServer, call.MCPTool, _ = strings.Cut(name, "__")
		call.MCPTool = cmp.Or(call.MCPTool, name)
	} else if name, isMCP := strings.CutPrefix(call.Tool, "mcp_"); isMCP || raw.MCPContext.ToolName != "" {
		server, tool, _ := strings.Cut(name, "_")
		call.MCPServer, call.MCPTool = cmp.Or(raw.MCPContext.ServerName, server),
			cmp.Or(raw.MCPContext.ToolName, tool, name)
	} else if name, isMCP := strings.CutPrefix(call.Tool, "MCP:"); isMCP || raw.EventName == "beforeMCPExecution" {
		call.MCPServer, call.MCPTool = raw.MCPServerName, name
	} else if shell.ContainsWord("bash powershell shell run_shell_command run_in_terminal",
		strings.ToLower(call.Tool)) {
		return e.decodeShellCall()
	}
	return nil
}

// decodeToolInput accepts an object, or a string that holds one. Any other string is a free-form tool's input.
func decodeToolInput(data []byte) (map[string]any, error) {
	decode := func(source string) (value any, err error) {
		decoder := json.NewDecoder(strings.NewReader(source))
		decoder.UseNumber() // A large id must reach the reviewer unchanged.
		err = decoder.Decode(&value)
		return value, err
	}
	value, err := decode(cmp.Or(string(data), "null"))
	if source, isString := value.(string); isString {
		if !strings.HasPrefix(strings.TrimSpace(source), "{") {
			return map[string]any{"input": source}, nil
		}
		value, err = decode(source)
	}
	input, isObject := value.(map[string]any)
	if err != nil || !isObject {
		return nil, errors.New("invalid event: tool_input must be a JSON object")
	}
	return input, nil
}

func (e *Event) decodeShellCall() error {
	call := &e.Call
	switch command := call.Input["command"].(type) {
	case string:
		call.Script = command
	case []any:
		var argv []string
		for _, arg := range command {
			argv = append(argv, fmt.Sprint(arg))
		}
		call.Script = shell.JoinArgs(argv)
	default:
		return fmt.Errorf("invalid event: the input of %s has no command string", call.Tool)
	}
	// On Windows, only Claude Code's Bash tool runs a POSIX shell.
	if strings.EqualFold(call.Tool, "PowerShell") || runtime.GOOS == "windows" && e.Host != ClaudeCode {
		call.Dialect = shell.PowerShell
	}
	for _, key := range []string{"cwd", "working_directory", "workdir", "dir_path", "directory"} {
		if dir, _ := call.Input[key].(string); dir != "" {
			call.Dir = filepath.FromSlash(shell.ResolvePath(filepath.ToSlash(call.Dir), dir))
			break
		}
	}
	// An agent rewords its description, and may change the timeout, when it retries the same call.
	e.shellOptions, call.Input = call.Input, nil
	maps.DeleteFunc(e.shellOptions, func(key string, value any) bool {
		return value == false || value == nil || shell.ContainsWord("command cwd working_directory workdir dir_path "+
			"directory description explanation justification timeout timeout_ms", key)
	})
	return nil
}

// FormatCall returns the tool and the input that a reviewer approves. Equal calls give equal text.
func (e Event) FormatCall() (tool, input string) {
	if e.Call.Input != nil {
		return e.Call.Tool, encodeJSON(e.Call.Input, "  ")
	}
	if len(e.shellOptions) > 0 {
		return e.Call.Tool + " " + encodeJSON(e.shellOptions, ""), e.Call.Script
	}
	return e.Call.Tool, e.Call.Script
}

func encodeJSON(value map[string]any, indent string) string {
	var output strings.Builder
	encoder := json.NewEncoder(&output)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(value) // The value was decoded from JSON.
	return strings.TrimSuffix(output.String(), "\n")
}
