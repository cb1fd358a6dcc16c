package editors

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// pathResolver locates each editor's per-user config.
type pathResolver struct {
	goos   string
	getenv func(string) string
}

func (e editor) getConfigPath(m pathResolver, o Options) (string, error) {
	if !o.Project {
		path := e.userFile(m)
		if !filepath.IsAbs(path) {
			return "", fmt.Errorf("cannot locate %s's config, because %s is not an absolute path: check %s and the "+
				"editor's own variables",
				e.title, path, m.getHomeVariable())
		}
		return path, nil
	}
	if len(e.projectFiles) == 0 {
		return "", fmt.Errorf("%s has no project config: omit --project", e.title)
	}
	if _, err := os.Stat(o.ProjectDir); err != nil {
		return "", fmt.Errorf("find the project: %w", err)
	}
	var candidates []string
	for _, file := range e.projectFiles {
		candidates = append(candidates, filepath.Join(o.ProjectDir, file))
	}
	return findFirstExisting(candidates...), nil
}

// findFirstExisting falls back on the first path when none exists.
func findFirstExisting(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			return path
		}
	}
	return paths[0]
}

func (m pathResolver) getHomeVariable() string {
	if m.goos == "windows" {
		return "USERPROFILE"
	}
	return "HOME"
}

func (m pathResolver) joinHome(relativePath string) string {
	return filepath.Join(m.getenv(m.getHomeVariable()), relativePath)
}

// getDirectory returns the value of variable, or else homeRelativePath under the user's home directory.
func (m pathResolver) getDirectory(variable, homeRelativePath string) string {
	return cmp.Or(m.getenv(variable), m.joinHome(homeRelativePath))
}

func (m pathResolver) getXDGConfigDirectory() string {
	return m.getDirectory("XDG_CONFIG_HOME", ".config")
}

// getAppConfigDirectory is where desktop applications keep their settings.
func (m pathResolver) getAppConfigDirectory() string {
	switch m.goos {
	case "windows":
		return m.getDirectory("APPDATA", "AppData/Roaming")
	case "darwin":
		return m.joinHome("Library/Application Support")
	}
	return m.getXDGConfigDirectory()
}

func (m pathResolver) getClaudeCodePath() string {
	return filepath.Join(m.getDirectory("CLAUDE_CONFIG_DIR", ""), ".claude.json")
}

func (m pathResolver) getClaudeDesktopPath() string {
	dir := filepath.Join(m.getAppConfigDirectory(), "Claude")
	if m.goos == "windows" {
		// The MSIX package has a private copy of the directory, which takes precedence.
		packaged := filepath.Join(m.getDirectory("LOCALAPPDATA", "AppData/Local"),
			"Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude")
		if _, err := os.Stat(packaged); err == nil {
			dir = packaged
		}
	}
	return filepath.Join(dir, "claude_desktop_config.json")
}

func (m pathResolver) getCursorPath() string { return m.joinHome(".cursor/mcp.json") }

func (m pathResolver) getVSCodeUserDirectory() string {
	if portable := m.getenv("VSCODE_PORTABLE"); portable != "" {
		return filepath.Join(portable, "user-data/User")
	}
	base := cmp.Or(m.getenv("VSCODE_APPDATA"), m.getAppConfigDirectory())
	return findFirstExisting(filepath.Join(base, "Code/User"), filepath.Join(base, "Code - Insiders/User"))
}

func (m pathResolver) getVSCodePath() string {
	return filepath.Join(m.getVSCodeUserDirectory(), "mcp.json")
}

func (m pathResolver) getWindsurfPath() string {
	base := m.getXDGConfigDirectory()
	if m.goos == "windows" {
		base = m.getAppConfigDirectory()
	}
	legacyDirectory := m.joinHome(".codeium/windsurf")
	return filepath.Join(findFirstExisting(filepath.Join(base, "devin"), legacyDirectory), "mcp_config.json")
}

func (m pathResolver) getClinePath() string {
	const file = "settings/cline_mcp_settings.json"
	if path := m.getenv("CLINE_MCP_SETTINGS_PATH"); path != "" {
		return path
	}
	if data := m.getenv("CLINE_DATA_DIR"); data != "" {
		return filepath.Join(data, file)
	}
	if root := m.getenv("CLINE_DIR"); root != "" {
		return filepath.Join(root, "data", file)
	}
	olderExtension := filepath.Join(m.getVSCodeUserDirectory(), "globalStorage/saoudrizwan.claude-dev", file)
	return findFirstExisting(filepath.Join(m.joinHome(".cline/data"), file), olderExtension)
}

func (m pathResolver) getContinuePath() string {
	return filepath.Join(m.getDirectory("CONTINUE_GLOBAL_DIR", ".continue"), "mcpServers/conclave.json")
}

func (m pathResolver) getOpenCodePath() string {
	dir := cmp.Or(m.getenv("OPENCODE_CONFIG_DIR"), filepath.Join(m.getXDGConfigDirectory(), "opencode"))
	return cmp.Or(m.getenv("OPENCODE_CONFIG"),
		findFirstExisting(filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc")))
}

func (m pathResolver) getCodexPath() string {
	return filepath.Join(m.getDirectory("CODEX_HOME", ".codex"), "config.toml")
}

func (m pathResolver) getGeminiPath() string {
	return filepath.Join(m.getDirectory("GEMINI_CLI_HOME", ""), ".gemini/settings.json")
}

func (m pathResolver) getClaudeHookPath() string {
	return filepath.Join(m.getDirectory("CLAUDE_CONFIG_DIR", ".claude"), "settings.json")
}

func (m pathResolver) getCursorHookPath() string { return m.joinHome(".cursor/hooks.json") }

func (m pathResolver) getCodexHookPath() string {
	return filepath.Join(m.getDirectory("CODEX_HOME", ".codex"), "hooks.json")
}
