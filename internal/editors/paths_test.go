package editors

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUserFiles(t *testing.T) {
	const (
		packaged = "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json"
		cline    = "settings/cline_mcp_settings.json"
	)
	for _, c := range []struct {
		editor, goos string
		// variable, if any, is set to the path "x" in the home.
		variable string
		exists   bool
		want     string
	}{
		{"claude-code", "windows", "", false, ".claude.json"},
		{"claude-code", "linux", "CLAUDE_CONFIG_DIR", false, "x/.claude.json"},
		{"claude-desktop", "darwin", "", false, "Library/Application Support/Claude/claude_desktop_config.json"},
		{"claude-desktop", "windows", "APPDATA", false, "x/Claude/claude_desktop_config.json"},
		{"claude-desktop", "windows", "", true, packaged},
		{"cursor", "darwin", "", false, ".cursor/mcp.json"},
		{"vscode", "linux", "XDG_CONFIG_HOME", false, "x/Code/User/mcp.json"},
		{"vscode", "windows", "", false, "AppData/Roaming/Code/User/mcp.json"},
		{"vscode", "linux", "", true, ".config/Code - Insiders/User/mcp.json"},
		{"vscode", "linux", "VSCODE_PORTABLE", false, "x/user-data/User/mcp.json"},
		{"windsurf", "darwin", "", false, ".config/devin/mcp_config.json"},
		{"windsurf", "windows", "", false, "AppData/Roaming/devin/mcp_config.json"},
		{"windsurf", "linux", "", true, ".codeium/windsurf/mcp_config.json"},
		{"cline", "linux", "", false, ".cline/data/" + cline},
		{"cline", "linux", "", true, ".config/Code/User/globalStorage/saoudrizwan.claude-dev/" + cline},
		{"cline", "linux", "CLINE_DIR", false, "x/data/" + cline},
		{"cline", "linux", "CLINE_DATA_DIR", false, "x/" + cline},
		{"cline", "linux", "CLINE_MCP_SETTINGS_PATH", false, "x"},
		{"continue", "linux", "CONTINUE_GLOBAL_DIR", false, "x/mcpServers/conclave.json"},
		{"opencode", "windows", "", false, ".config/opencode/opencode.json"},
		{"opencode", "darwin", "", true, ".config/opencode/opencode.jsonc"},
		{"opencode", "linux", "OPENCODE_CONFIG", false, "x"},
		{"codex", "linux", "", false, ".codex/config.toml"},
		{"codex", "linux", "CODEX_HOME", false, "x/config.toml"},
	} {
		home := t.TempDir()
		expected := filepath.Join(home, c.want)
		if c.exists {
			writeFile(t, expected, "")
		}
		env := map[string]string{pathResolver{goos: c.goos}.getHomeVariable(): home,
			c.variable: filepath.Join(home, "x")}
		e, err := findEditor(c.editor)
		require.NoError(t, err)
		assert.Equal(t, expected, e.userFile(pathResolver{c.goos, func(name string) string { return env[name] }}))
	}
}
