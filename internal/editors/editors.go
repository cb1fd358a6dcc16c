package editors

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/text"
)

// forwarding is how an editor passes its environment to the servers that it starts.
type forwarding int

const (
	notForwarded     forwarding = iota
	inherited                   // the whole environment, with no setting in the entry
	byReference                 // "NAME": "${env:NAME}" in the entry's env
	byList                      // NAME in the entry's env_vars
	byShellReference            // "NAME": "${NAME}" in the entry's env
)

// editor describes one MCP client's config location and format.
type editor struct {
	name, title string
	aliases     []string
	userFile    func(pathResolver) string
	// projectFiles are relative to the project. The first that exists is used, or else the first.
	projectFiles []string
	format       format
	serversKey   string
	// transport is the entry's "type", if the editor requires one.
	transport string
	// usesOpenCodeSchema has the arguments inside "command", and "environment" for "env".
	usesOpenCodeSchema bool
	forwarding         forwarding
	nextSteps          string
	// hook is nil if the editor has no pre-tool hook that the guard supports.
	hook *hookFormat
}

func listEditors() []editor {
	return []editor{{
		name: "claude-code", title: "Claude Code", aliases: []string{"claude", "claude cli"},
		userFile: pathResolver.getClaudeCodePath, projectFiles: []string{".mcp.json"},
		format: jsonFormat{}, serversKey: "mcpServers", transport: "stdio", forwarding: inherited,
		nextSteps: "Restart Claude Code, and look for conclave under /mcp.",
		hook: &hookFormat{userFile: pathResolver.getClaudeHookPath, projectFile: ".claude/settings.json",
			event: "PreToolUse", isGrouped: true, timeoutUnit: time.Second, failClosed: object{{"onFailure", "block"}},
			nextSteps: "Restart Claude Code, and look for the hook under /hooks."},
	}, {
		name: "claude-desktop", title: "Claude Desktop", aliases: []string{"claude app"},
		userFile: pathResolver.getClaudeDesktopPath,
		format:   jsonFormat{}, serversKey: "mcpServers",
		nextSteps: "Quit Claude Desktop (closing its window is not enough), and open it again.",
	}, {
		name: "cursor", title: "Cursor",
		userFile: pathResolver.getCursorPath, projectFiles: []string{".cursor/mcp.json"},
		format: jsonFormat{}, serversKey: "mcpServers", transport: "stdio", forwarding: byReference,
		nextSteps: "Restart Cursor, and switch conclave on in its MCP settings.",
		hook: &hookFormat{userFile: pathResolver.getCursorHookPath, projectFile: ".cursor/hooks.json",
			event: "preToolUse", timeoutUnit: time.Second, failClosed: object{{"failClosed", true}},
			nextSteps: "Restart Cursor, and look for the hook in its Hooks settings."},
	}, {
		name: "vscode", title: "VS Code", aliases: []string{"code", "visual studio code", "copilot", "github copilot",
			"vscode copilot"},
		userFile: pathResolver.getVSCodePath, projectFiles: []string{".vscode/mcp.json"},
		format: jsonFormat{}, serversKey: "servers", transport: "stdio", forwarding: byReference,
		nextSteps: `In VS Code, run "MCP: List Servers" and start conclave.`,
	}, {
		name: "windsurf", title: "Windsurf", aliases: []string{"devin", "devin desktop"},
		userFile: pathResolver.getWindsurfPath, projectFiles: []string{".devin/mcp_config.json"},
		format: jsonFormat{}, serversKey: "mcpServers", forwarding: byReference,
		nextSteps: "Restart Windsurf (Devin Desktop), and look for conclave in its MCP list.",
	}, {
		name: "cline", title: "Cline",
		userFile: pathResolver.getClinePath,
		format:   jsonFormat{}, serversKey: "mcpServers", forwarding: byReference,
		nextSteps: "Look for conclave in Cline's MCP Servers panel.",
	}, {
		name: "continue", title: "Continue", aliases: []string{"continue.dev"},
		userFile: pathResolver.getContinuePath, projectFiles: []string{".continue/mcpServers/conclave.json"},
		format: jsonFormat{}, serversKey: "mcpServers",
		nextSteps: "Reload the editor's window, and put Continue in agent mode.",
	}, {
		name: "opencode", title: "OpenCode",
		userFile: pathResolver.getOpenCodePath, projectFiles: []string{"opencode.json", "opencode.jsonc"},
		format: jsonFormat{}, serversKey: "mcp", transport: "local", usesOpenCodeSchema: true, forwarding: inherited,
		nextSteps: "Restart OpenCode, and look for conclave in `opencode mcp list`.",
	}, {
		name: "codex", title: "Codex", aliases: []string{"codex cli", "openai codex"},
		userFile: pathResolver.getCodexPath, projectFiles: []string{".codex/config.toml"},
		format: tomlFormat{}, serversKey: "mcp_servers", forwarding: byList,
		nextSteps: "Restart Codex, and look for conclave under /mcp.",
		hook: &hookFormat{userFile: pathResolver.getCodexHookPath, projectFile: ".codex/hooks.json",
			event: "PreToolUse", isGrouped: true, timeoutUnit: time.Second, failClosed: object{{"onFailure", "block"}},
			nextSteps: "Restart Codex, and trust the hook under /hooks: Codex does not run it until you do."},
	}, {
		name: "gemini", title: "Gemini CLI", aliases: []string{"gemini cli"},
		userFile: pathResolver.getGeminiPath, projectFiles: []string{".gemini/settings.json"},
		format: jsonFormat{}, serversKey: "mcpServers", forwarding: byShellReference,
		nextSteps: "Restart Gemini CLI, and look for conclave under /mcp.",
		hook: &hookFormat{userFile: pathResolver.getGeminiPath, projectFile: ".gemini/settings.json",
			event: "BeforeTool", isGrouped: true, timeoutUnit: time.Millisecond,
			nextSteps: "Restart Gemini CLI, and look for the hook under /hooks."},
	}}
}

// ListNames returns the names of the supported editors.
func ListNames() []string {
	var names []string
	for _, e := range listEditors() {
		names = append(names, e.name)
	}
	return names
}

func findEditor(input string) (editor, error) {
	matches := func(name string) bool { return text.FoldName(name) == text.FoldName(input) }
	for _, e := range listEditors() {
		if matches(e.name) || slices.ContainsFunc(e.aliases, matches) {
			return e, nil
		}
	}
	return editor{}, fmt.Errorf("unknown editor %q: choose one of %s", input, strings.Join(ListNames(), ", "))
}
