package editors

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newTestOptions returns options whose home and project are empty temporary directories.
func newTestOptions(t *testing.T) Options {
	home := t.TempDir()
	env := map[string]string{"HOME": home, "USERPROFILE": home, "OPENAI_API_KEY": "the-key's-value"}
	return Options{
		Binary: filepath.Join(home, "my tools", "conclave"), ProjectDir: t.TempDir(),
		Getenv: func(name string) string { return env[name] }, ForwardEnv: []string{"OPENAI_API_KEY"},
	}
}

func mustPreparePlan(t *testing.T, editor string, o Options) Plan {
	t.Helper()
	plan, err := NewPlan(editor, o)
	require.NoError(t, err)
	return plan
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestInstallIsIdempotent(t *testing.T) {
	for _, e := range listEditors() {
		for _, project := range []bool{false, true} {
			o := newTestOptions(t)
			o.Project = project
			if project && len(e.projectFiles) == 0 {
				_, err := NewPlan(e.name, o)
				assert.ErrorContains(t, err, "omit --project")
				continue
			}
			plan := mustPreparePlan(t, e.name, o)
			assert.NoFileExists(t, plan.Path)
			assert.Equal(t, project, strings.HasPrefix(plan.Path, o.ProjectDir))
			for _, expectedChanged := range []bool{true, false} {
				changed, err := plan.Apply()
				require.NoError(t, err)
				assert.Equal(t, expectedChanged, changed, e.name)
				assert.Equal(t, plan.Entry, readFile(t, plan.Path))
			}
			assert.Contains(t, plan.Entry, quoteString(o.Binary))
			assert.NotContains(t, plan.Entry, o.Getenv("OPENAI_API_KEY"))
			assert.Equal(t, len(plan.Forwarded) > 0, strings.Contains(plan.Entry, "OPENAI_API_KEY"), e.name)
		}
	}
}

func TestEditorNameAliases(t *testing.T) {
	for input, expected := range map[string]string{
		"VS Code": "VS Code", "copilot": "VS Code", "VS Code (Copilot)": "VS Code", "claude": "Claude Code",
		"Claude_Desktop": "Claude Desktop", " open-code ": "OpenCode", "Devin Desktop": "Windsurf",
	} {
		assert.Equal(t, expected, mustPreparePlan(t, input, newTestOptions(t)).Editor)
	}
	_, err := NewPlan("emacs", newTestOptions(t))
	assert.ErrorContains(t, err, strings.Join(ListNames(), ", "))
}

func TestTemporaryBinariesAreRefused(t *testing.T) {
	o := newTestOptions(t)
	for _, o.Binary = range []string{
		"/tmp/go-build2831/b001/exe/conclave",
		`C:\Temp\go-build77\b001\exe\conclave.exe`,
		"/any/cache/3f/" + strings.Repeat("3f", 32) + "-d/conclave",
	} {
		_, err := NewPlan("cursor", o)
		assert.ErrorContains(t, err, "go install .")
	}
	o.Binary = "/src/go-builder/bin/conclave"
	mustPreparePlan(t, "cursor", o)
}

func TestInvalidOptions(t *testing.T) {
	for expected, mutate := range map[string]func(*Options){
		"letters, digits":      func(o *Options) { o.ForwardEnv = []string{"OPENAI_API_KEY=hidden"} },
		"not an absolute path": func(o *Options) { o.Getenv = func(string) string { return "" } },
		"find the project":     func(o *Options) { o.Project, o.ProjectDir = true, filepath.Join(o.ProjectDir, "typo") },
		"is not known":         func(o *Options) { o.Binary = "" },
	} {
		o := newTestOptions(t)
		mutate(&o)
		_, err := NewPlan("cursor", o)
		require.ErrorContains(t, err, expected)
		assert.NotContains(t, err.Error(), "hidden")
	}
}

func TestInvalidFilesAreUnchanged(t *testing.T) {
	for _, c := range []struct{ editor, content, want string }{
		{"cursor", "{\n  \"a\": 1\n  \"b\": 2\n}", "line 3"},
		{"cursor", "\n[]", "line 2: the top level should be an object"},
		{"cursor", "{\n\"mcpServers\": []}", "line 2: mcpServers should be an object"},
		{"cursor", `{"mcpServers": {"conclave": true}}`, "mcpServers.conclave should be an object"},
		{"cursor", `{"mcpServers": {"conclave": {"env": "A=b"}}}`, "mcpServers.conclave.env should be an object"},
		{"cursor", `{"mcpServers": {"conclave": {"args": "mcp"}}}`, "args should be a list"},
		{"cursor", `{"mcpServers": {"conclave": {"url": "http://127.0.0.1:1"}}}`, "remove or rename"},
		{"cursor", `{"mcpServers": {"conclave": {"command": "op", "args": ["run", "conclave", "mcp"]}}}`,
			"remove or rename"},
		{"cursor", "\xff\xfe{\x00}\x00", "save it as UTF-8"},
		{"codex", "a = 1\nb = = 2\n", "line 2"},
		{"codex", "a = 1\n\na = 2\n", "line 3"},
		{"codex", "\nmcp_servers = 3\n", "line 2: mcp_servers should be a table"},
		{"codex", "[[mcp_servers]]\n", "line 1: mcp_servers should be a table"},
	} {
		plan := mustPreparePlan(t, c.editor, newTestOptions(t))
		writeFile(t, plan.Path, c.content)
		changed, err := plan.Apply()
		assert.False(t, changed)
		assert.ErrorContains(t, err, plan.Path)
		assert.ErrorContains(t, err, c.want)
		assert.Equal(t, c.content, readFile(t, plan.Path))
	}
}

func TestLinksAndPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix links and permissions")
	}
	o := newTestOptions(t)
	plan := mustPreparePlan(t, "claude-code", o)
	dotfile := filepath.Join(o.Getenv("HOME"), "dotfiles", "claude.json")
	require.NoError(t, os.Symlink("dotfiles/claude.json", plan.Path))
	applyAndCheck := func(expected os.FileMode) {
		_, err := plan.Apply()
		require.NoError(t, err)
		assert.Contains(t, readFile(t, dotfile), `"conclave"`)
		info, err := os.Stat(dotfile)
		require.NoError(t, err)
		assert.Equal(t, expected, info.Mode())
		files, err := os.ReadDir(filepath.Dir(dotfile))
		require.NoError(t, err)
		assert.Len(t, files, 1)
	}
	applyAndCheck(0o600)

	writeFile(t, dotfile, "{}")
	require.NoError(t, os.Chmod(dotfile, 0o440))
	_, err := plan.Apply()
	assert.ErrorContains(t, err, "read-only")
	require.NoError(t, os.Chmod(dotfile, 0o664))
	applyAndCheck(0o664)

	o.Project = true
	plan = mustPreparePlan(t, "cursor", o)
	outside := t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Dir(plan.Path)))
	_, err = plan.Apply()
	assert.ErrorContains(t, err, "outside the project")
	assert.NoFileExists(t, filepath.Join(outside, "mcp.json"))
}

func TestUnsetUnexpanded(t *testing.T) {
	t.Setenv("A_KEY", "${env:A_KEY}")
	t.Setenv("B_KEY", "expanded")
	UnsetUnexpanded()
	assert.Empty(t, os.Getenv("A_KEY"))
	assert.Equal(t, "expanded", os.Getenv("B_KEY"))
}

func TestNetworkVariablesAreListedOnlyForCodex(t *testing.T) {
	options := newTestOptions(t)
	options.NetworkEnv = []string{"SSL_CERT_FILE", "https_proxy"}
	assert.Contains(t, mustPreparePlan(t, "codex", options).Entry,
		`env_vars = ["OPENAI_API_KEY", "SSL_CERT_FILE", "https_proxy"]`)
	assert.NotContains(t, mustPreparePlan(t, "cursor", options).Entry, "https_proxy")
}
