package config

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEditorServerEntries(t *testing.T) {
	h, dir := writeConfigFiles(t, `{"mcpServers": {
		"cline": {"command": "a", "disabled": false, "autoApprove": ["x"], "timeout": 60, "transportType": "stdio"},
		"roo": {"command": "a", "alwaysAllow": [], "disabledTools": ["drop"], "watchPaths": ["a.js"], "env": {"PORT": 80}},
		"gemini": {"httpUrl": "http://127.0.0.1:1/mcp", "trust": true, "includeTools": ["read"], "description": "d"},
		"windsurf": {"serverUrl": "http://127.0.0.1:1/${PART:-sse}", "transport": "sse"},
		"vscode": {"type": "stdio", "command": "a", "dev": {"watch": "*.ts"}, "gallery": true, "version": "1.0"},
		"off": {"command": "a", "args": ["${UNREAD}"], "disabled": true},
		"incomplete": {"enabled": false}}}`, "")
	settings, err := readFiles(h, dir)
	require.NoError(t, err)
	servers := settings.Config.MCPServers
	resolveServers(servers, func(name string) string {
		assert.NotEqual(t, "UNREAD", name)
		return ""
	})

	assert.Equal(t, []string{"cline", "gemini", "roo", "vscode", "windsurf"}, slices.Sorted(maps.Keys(servers)))
	assert.Equal(t, "http://127.0.0.1:1/sse", servers["windsurf"].URL)
	assert.Equal(t, "sse", servers["windsurf"].Type)
	assert.True(t, servers["roo"].AllowsTool("read"))
	assert.False(t, servers["roo"].AllowsTool("drop"))
	assert.True(t, servers["gemini"].AllowsTool("read"))
	assert.False(t, servers["gemini"].AllowsTool("write"))

	h, dir = writeConfigFiles(t, "mcpServers: {a: {command: x, disabeld: true}}", "")
	_, err = Read(h, dir)
	assert.ErrorContains(t, err, `unknown setting "disabeld"`)
}

func TestWebhookVariables(t *testing.T) {
	getenv := func(name string) string { return map[string]string{"USER_HOOK": "u", "PROJECT_HOOK": "p"}[name] }
	h, dir := writeConfigFiles(t, "governance: {webhook: 'https://${HOST}/${USER_HOOK}'}",
		"governance: {webhook: $PROJECT_HOOK}")
	settings, err := Read(h, dir)
	require.NoError(t, err)
	assert.Empty(t, CollectProjectWebhookVariables(h, getenv), "an untrusted project reads no variable")
	require.NoError(t, settings.Project.Trust(h))
	assert.Equal(t, map[string]string{"PROJECT_HOOK": "p"}, CollectProjectWebhookVariables(h, getenv))

	var store SettingsStore
	store.PutWebhookVariables(settings.Config.CollectWebhookVariables(getenv))
	address, missing := store.ExpandWebhook(settings.Config.Governance.Webhook)
	assert.Equal(t, "https://$HOST/u", address)
	assert.Equal(t, []string{"HOST"}, missing)
}
