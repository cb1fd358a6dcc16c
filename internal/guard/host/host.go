// Package host implements the pre-tool hook contract of each coding agent: its event and its reply.
package host

import (
	"encoding/json"
	"time"
)

// Host is a coding agent. Its value is the editor's name on the command line.
type Host string

// Hosts. Copilot has no installer; it runs the hooks in Claude Code's settings.
const (
	ClaudeCode Host = "claude-code"
	Codex      Host = "codex"
	Gemini     Host = "gemini"
	Cursor     Host = "cursor"
	Copilot    Host = "copilot"
)

// GetTitle returns the host's display name.
func (h Host) GetTitle() string {
	return map[Host]string{ClaudeCode: "Claude Code", Codex: "Codex", Gemini: "Gemini CLI", Cursor: "Cursor",
		Copilot: "Copilot"}[h]
}

// GetDefaultWait returns a wait that ends before the host's default hook timeout.
func (h Host) GetDefaultWait() time.Duration {
	switch h {
	case ClaudeCode, Codex:
		return 5 * time.Minute
	case Gemini:
		return 45 * time.Second
	}
	return 20 * time.Second
}

// EncodePassthrough returns the reply that leaves a call to the host's own permission checks.
func (h Host) EncodePassthrough() []byte {
	if h == Cursor {
		// Cursor treats empty output as a failure, and "allow" might skip its prompt.
		return []byte("{}\n")
	}
	return nil
}

// EncodeDenial returns the reply that blocks a call. Codex lets the call run if reason is empty or a key is unknown.
func (h Host) EncodeDenial(reason string) []byte {
	var reply any
	switch h {
	case Gemini:
		reply = map[string]string{"decision": "deny", "reason": reason}
	case Cursor:
		reply = map[string]string{"permission": "deny", "user_message": reason, "agent_message": reason}
	case Copilot:
		reply = map[string]string{"permissionDecision": "deny", "permissionDecisionReason": reason}
	default:
		reply = map[string]any{"hookSpecificOutput": map[string]string{"hookEventName": "PreToolUse",
			"permissionDecision": "deny", "permissionDecisionReason": reason}}
	}
	data, _ := json.Marshal(reply) // Maps of strings always encode.
	return append(data, '\n')
}
