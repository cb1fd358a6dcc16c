package editors

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newHookRewriters(t *testing.T, editor string, o Options) (install, uninstall func(string) (string, error)) {
	home := t.TempDir()
	o.Getenv = func(name string) string { return map[string]string{"HOME": home, "USERPROFILE": home}[name] }
	installation, err := NewHookPlan(editor, o)
	require.NoError(t, err)
	removalPlan, err := NewHookRemovalPlan(editor, o)
	require.NoError(t, err)
	assert.Equal(t, home, filepath.Dir(filepath.Dir(installation.Path)))
	return installation.rewrite, removalPlan.rewrite
}

func TestHookEntries(t *testing.T) {
	grouped := func(event, fields string) string {
		return `{"hooks":{"` + event + `":[{"matcher":".*","hooks":[{"type":"command",` + fields + `}]}]}}`
	}
	formatCommand := func(editor string) string {
		return `"command":"/bin/conclave guard hook ` + editor + ` --wait 5m",`
	}
	for editor, expected := range map[string]string{
		"claude-code": grouped("PreToolUse", formatCommand("claude-code")+`"timeout":360,"onFailure":"block"`),
		"codex":       grouped("PreToolUse", formatCommand("codex")+`"timeout":360,"onFailure":"block"`),
		"gemini":      grouped("BeforeTool", formatCommand("gemini")+`"timeout":360000`),
		"cursor": `{"version":1,"hooks":{"preToolUse":[{"matcher":".*",` + formatCommand("cursor") +
			`"timeout":360,"failClosed":true}]}}`,
	} {
		t.Run(editor, func(t *testing.T) {
			install, _ := newHookRewriters(t, editor, Options{Binary: "/bin/conclave"})
			actual, err := install("")
			require.NoError(t, err)
			assert.JSONEq(t, expected, actual)
		})
	}
}

func TestUninstallRestoresTheFile(t *testing.T) {
	install, uninstall := newHookRewriters(t, "claude", Options{Binary: "/my tools/conclave", ConclaveHome: "/data"})
	for name, original := range map[string]string{
		"empty object":   "{}\n",
		"other settings": "\ufeff{\r\n\t\"model\": \"a\" // Keep this.\r\n}\r\n",
		"other event":    "{\n  \"hooks\": {\n    \"Stop\": [],\n  },\n}\n",
		"other hook":     `{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "lint"}]}]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			installed, err := install(original)
			require.NoError(t, err)
			assert.Contains(t, installed, `'/my tools/conclave' guard hook claude-code --wait 5m --home /data`)
			reinstalled, err := install(installed)
			require.NoError(t, err)
			assert.Equal(t, installed, reinstalled)
			restored, err := uninstall(installed)
			require.NoError(t, err)
			assert.Equal(t, original, restored)
		})
	}
}

func TestExistingHook(t *testing.T) {
	install, uninstall := newHookRewriters(t, "codex", Options{Binary: "/new/conclave"})
	const entry = `{"command": "/old/conclave guard hook codex --wait 1m", "timeout": 90}`
	const original = `{"hooks": {"PreToolUse": [{"hooks": [` + entry + `, {"command": "lint"}, ` + entry + `]}]}}`

	t.Run("keeps the user's wait and timeout", func(t *testing.T) {
		updated, err := install(original)
		require.NoError(t, err)
		assert.Equal(t, strings.NewReplacer("/old/", "/new/", "90", `90, "onFailure": "block"`).Replace(original),
			updated)
	})
	t.Run("raises a timeout that is below the wait", func(t *testing.T) {
		updated, err := install(strings.ReplaceAll(original, "--wait 1m", "--wait 10m"))
		require.NoError(t, err)
		assert.Equal(t, 2, strings.Count(updated, `"timeout": 660`))
	})
	t.Run("removal keeps its neighbors", func(t *testing.T) {
		remaining, err := uninstall(original)
		require.NoError(t, err)
		assert.JSONEq(t, `{"hooks": {"PreToolUse": [{"hooks": [{"command": "lint"}]}]}}`, remaining)
	})
	t.Run("unusable files are refused", func(t *testing.T) {
		for _, source := range []string{"{", `{"hooks": []}`, `{"hooks": {"PreToolUse": {}}}`,
			`{"disableAllHooks": true}`} {
			_, err := install(source)
			assert.Error(t, err, source)
		}
	})
}

func TestGeminiServerEntry(t *testing.T) {
	plan, err := NewPlan("Gemini CLI", Options{Binary: "/bin/conclave", ForwardEnv: []string{"OPENAI_API_KEY"},
		Getenv: func(name string) string { return map[string]string{"GEMINI_CLI_HOME": "/moved"}[name] }})

	require.NoError(t, err)
	assert.Equal(t, "/moved/.gemini/settings.json", plan.Path)
	assert.JSONEq(t, `{"mcpServers":{"conclave":{"command":"/bin/conclave","args":["mcp"],`+
		`"env":{"OPENAI_API_KEY":"${OPENAI_API_KEY}"}}}}`, plan.Entry)
}
