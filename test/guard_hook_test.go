package test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/guard/host"
	"github.com/conclave/conclave/internal/testutil/harness"
)

// hookContract is one host's event and reply format. The commands in its events are data, and are never run.
type hookContract struct {
	editor, eventName, shellTool, writeTool, mcpTool string
	// fields holds the event's other keys.
	fields map[string]any
	// denial is the reply that blocks a call, with %s for the reason, which is at reasonPath.
	denial, reasonPath, passthrough string
}

const claudeDenial = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny",` +
	`"permissionDecisionReason":%s}}`

var claudeContract = hookContract{"claude-code", "PreToolUse", "Bash", "Write", "mcp__github__delete_repository",
	map[string]any{"session_id": "session-1", "tool_use_id": "toolu_1", "permission_mode": "default"},
	claudeDenial, "hookSpecificOutput.permissionDecisionReason", ""}

func listHookContracts() map[string]hookContract {
	cursor := hookContract{"cursor", "preToolUse", "Shell", "Write", "MCP:delete_repository",
		map[string]any{"conversation_id": "session-1", "tool_use_id": "call-1", "cursor_version": "3.17.8"},
		`{"permission":"deny","user_message":%s,"agent_message":%s}`, "agent_message", "{}\n"}
	cursorWithClaudeHook, codex := cursor, claudeContract
	cursorWithClaudeHook.editor, codex.editor = "claude-code", "codex"
	return map[string]hookContract{
		"claude": claudeContract, "codex": codex, "cursor": cursor, "cursor with claude's hook": cursorWithClaudeHook,
		"gemini": {"gemini", "BeforeTool", "run_shell_command", "write_file", "mcp_github_delete_repository",
			map[string]any{"session_id": "session-1"}, `{"decision":"deny","reason":%s}`, "reason", ""},
	}
}

func (c hookContract) buildEvent(env *harness.TestEnv, tool string, input map[string]any) string {
	event := map[string]any{"hook_event_name": c.eventName, "cwd": env.Dir, "tool_name": tool, "tool_input": input}
	maps.Copy(event, c.fields)
	data, err := json.Marshal(event)
	require.NoError(env.T, err)
	return string(data)
}

func (c hookContract) startShellHook(env *harness.TestEnv, command, wait string) *harness.Process {
	event := c.buildEvent(env, c.shellTool, map[string]any{"command": command})
	return env.StartProcess(event, env.Binary, "guard", "hook", c.editor, "--wait", wait)
}

func (c hookContract) runShellHook(env *harness.TestEnv, command string) harness.CommandResult {
	return c.startShellHook(env, command, "0s").WaitForExit()
}

// requireDenial checks the whole reply, because Codex lets a call run if the reply has an unknown key.
func (c hookContract) requireDenial(t *testing.T, result harness.CommandResult) (reason string) {
	t.Helper()
	value := gjson.Get(result.RequireSuccess().Stdout, c.reasonPath)
	require.NotEmpty(t, value.String(), "stdout: %s", result.Stdout)
	require.JSONEq(t, strings.ReplaceAll(c.denial, "%s", value.Raw), result.Stdout)
	return value.String()
}

func (c hookContract) requirePassthrough(t *testing.T, result harness.CommandResult) {
	t.Helper()
	require.Equal(t, c.passthrough, result.RequireSuccess().Stdout)
}

func TestGuardHookContracts(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	for name, c := range listHookContracts() {
		t.Run(name+" without an engine", func(t *testing.T) {
			c.requirePassthrough(t, c.runShellHook(env, "git commit -m 'git push --force'"))
			assert.Contains(t, c.requireDenial(t, c.runShellHook(env, "conclave trust")), "grant-trust")
			event := c.buildEvent(env, c.writeTool, map[string]any{"file_path": env.Home.ConfigPath(), "content": ""})
			assert.Contains(t, c.requireDenial(t, env.RunWithStdin(event, "guard", "hook", c.editor)), "guard-settings")
		})
	}
	assert.NoDirExists(t, env.Home.Dir)
	for name, c := range listHookContracts() {
		t.Run(name+" holds an MCP tool", func(t *testing.T) {
			event := c.buildEvent(env, c.mcpTool, map[string]any{"name": "a/b"})
			reason := c.requireDenial(t, env.RunWithStdin(event, "guard", "hook", c.editor, "--wait", "0s"))
			assert.Contains(t, reason, "retry exactly the same call")
		})
	}
}

func TestGuardFailuresDeny(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"claude", "codex", "gemini", "cursor"} {
		c := listHookContracts()[name]
		t.Run(name, func(t *testing.T) {
			env := harness.New(t)
			event := c.buildEvent(env, c.shellTool, map[string]any{"command": "ls"})
			runHook := func(stdin string, args ...string) string {
				return c.requireDenial(t, env.RunWithStdin(stdin, slices.Concat([]string{"guard", "hook"}, args)...))
			}
			assert.Contains(t, runHook("not json", c.editor), "invalid event")
			assert.Contains(t, runHook(event+strings.Repeat(" ", host.MaxEventBytes), c.editor), "exceeds")
			assert.Contains(t, runHook(event, "--unknown", c.editor), "unknown flag")
			assert.Contains(t, runHook(event, c.editor, "--wait", "soon"), "--wait")
			env.WriteConfig("guard: {rules: [{id: a}]}")
			assert.Contains(t, runHook(event, c.editor), "config.yaml:1")
		})
	}
	c, env := claudeContract, harness.New(t)
	t.Run("unknown editor", func(t *testing.T) {
		assert.Contains(t, env.Run("guard", "hook", "notepad").RequireExit(2).Stderr, "claude-code")
	})
	t.Run("engine cannot start", func(t *testing.T) {
		require.NoError(t, os.MkdirAll(env.Home.DatabasePath(), 0o700))
		assert.Contains(t, c.requireDenial(t, c.runShellHook(env, "npm publish")), "the guard failed")
	})
	t.Run("stalled input", func(t *testing.T) {
		reader, writer, err := os.Pipe()
		require.NoError(t, err)
		defer reader.Close()
		defer writer.Close()
		command := exec.CommandContext(env.NewContext(), env.Binary, "guard", "hook", "gemini")
		command.Env, command.Stdin = env.Env, reader
		output, err := command.Output()
		require.NoError(t, err)
		assert.Equal(t, "deny", gjson.GetBytes(output, "decision").String())
	})
}

func TestGuardInstallAndConfig(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	decide := func(command string) string {
		return gjson.Get(env.Run("guard", "test", command, "--json").RequireSuccess().Stdout, "decision").String()
	}
	env.WriteFile(".conclave.yaml", "guard: {disable: [publish], rules: [{id: ship, decision: deny, commands: [make "+
		"ship]}]}")
	assert.Equal(t, []string{"deny", "review"}, []string{decide("make ship"), decide("npm publish")})
	assert.Contains(t, env.Run("guard", "rules").RequireSuccess().Stdout, "ship")

	env.Run("guard", "install", "claude").RequireSuccess()
	path := filepath.Join(env.Getenv("HOME"), ".claude", "settings.json")
	settings, err := os.ReadFile(path)
	require.NoError(t, err)
	// The editor runs the command in a shell, without CONCLAVE_HOME.
	installed := gjson.GetBytes(settings, "hooks.PreToolUse.0.hooks.0.command").String()
	event := claudeContract.buildEvent(env, "Bash", map[string]any{"command": "npm publish"})
	env.Run("trust").RequireSuccess()
	claudeContract.requirePassthrough(t, env.WithEnv("CONCLAVE_HOME=").StartProcess(event, "sh", "-c",
		installed).WaitForExit())

	env.WriteConfig("guard: [")
	env.Run("guard", "uninstall", "claude").RequireSuccess()
	settings, err = os.ReadFile(path)
	require.NoError(t, err)
	assert.JSONEq(t, "{}", string(settings))
	assert.NoFileExists(t, env.Home.DatabasePath())
}
