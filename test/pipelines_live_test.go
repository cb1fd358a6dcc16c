//go:build live

package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
)

func getThirdPartyPath(elements ...string) string {
	return filepath.Join(append([]string{harness.GetRepoRoot(), ".cache", "third-party"}, elements...)...)
}

func runInstaller(args ...string) error {
	if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", args[0], err, output)
	}
	return nil
}

var installFromNPM = sync.OnceValue(func() error {
	return runInstaller("npm", "install", "--prefix", getThirdPartyPath(), "--ignore-scripts", "--prefer-offline",
		"--no-audit", "--no-fund",
		"@modelcontextprotocol/server-everything", "@modelcontextprotocol/server-filesystem", "husky@9", "lefthook")
})

func newRepositoryWithNodeTools(t *testing.T) repository {
	skipUnlessInstalled(t, "npm")
	require.NoError(t, installFromNPM())
	r := newRepository(t)
	return repository{r.WithEnv("PATH=" + getThirdPartyPath("node_modules",
		".bin") + string(os.PathListSeparator) + r.Getenv("PATH"))}
}

func TestLiveSequenceRecoversFromServerKill(t *testing.T) {
	r := newRepositoryWithNodeTools(t)
	r.WriteConfig(`mcpServers:
  everything: {command: sh, args: [-c, "echo $$ >everything.pid; exec mcp-server-everything"]}
  files: {command: mcp-server-filesystem, args: [.]}
`)
	running := r.StartProcess(buildSequenceYAML(
		"name: sum, mcp: everything, tool: get-sum, params: {a: 2, b: 40}",
		"name: image, mcp: everything, tool: get-tiny-image",
		"name: save, mcp: files, tool: write_file, "+
			"params: {path: '${{ project }}/sum.txt', content: '${{ steps.sum.data.text }}'}, dependsOn: [image]",
		"name: long, mcp: everything, tool: trigger-long-running-operation, idempotent: true, "+
			"params: {duration: 6, steps: 3}, dependsOn: [sum]",
		"name: read, mcp: files, tool: read_text_file, params: {path: '${{ project }}/sum.txt'}, "+
			"dependsOn: [save, long]",
		"name: echo, mcp: everything, tool: echo, params: {message: '${{ steps.read.data.content }}'}",
	), r.Binary, "sequence", "-", "--json")
	r.waitForFile("sum.txt")
	pid, err := strconv.Atoi(strings.TrimSpace(r.readFile("everything.pid")))
	require.NoError(t, err)
	serverProcess, err := os.FindProcess(pid)
	require.NoError(t, err)
	require.NoError(t, serverProcess.Kill())

	result := decodePipelineRun(t, running.WaitForExit().RequireSuccess().DecodeEnvelope())

	assert.Contains(t, string(result.Steps[1].Data), "image/png")
	assert.Equal(t, 2, result.Steps[3].Attempts)
	assert.Regexp(t, "Echo: .*42", string(result.Steps[5].Data))
	assert.Contains(t, r.Run("tool", "files", "read_text_file", `{"path":"missing.txt"}`).RequireExit(3).Stderr,
		"ENOENT")
}

// Each manager's setup runs again after the hook is installed, as it does after an upgrade or a config change.
func TestLiveHookWithHookManagers(t *testing.T) {
	baseRepo := newRepositoryWithNodeTools(t)
	skipUnlessInstalled(t, "python3")
	if _, err := os.Stat(getThirdPartyPath("python", "bin", "pre-commit")); err != nil {
		require.NoError(t, runInstaller("python3", "-m", "venv", getThirdPartyPath("python")))
		require.NoError(t, runInstaller(getThirdPartyPath("python", "bin", "pip"), "install", "pre-commit"))
	}
	for name, manager := range map[string]struct{ file, config, setUp string }{
		"husky": {".husky/pre-commit", "echo >>ran\n", "husky"},
		"lefthook": {"lefthook.yml", "pre-commit:\n  commands:\n    mine:\n      run: echo >>ran\n",
			"lefthook install"},
		"pre-commit": {".pre-commit-config.yaml", "repos:\n- repo: local\n  hooks:\n" +
			"  - {id: mine, name: mine, language: system, entry: sh -c 'echo >>ran'}\n",
			getThirdPartyPath("python", "bin", "pre-commit") + " install"},
	} {
		for _, managerFirst := range []bool{true, false} {
			if name == "husky" && !managerFirst {
				continue // Husky changes core.hooksPath, which disables every hook installed before it.
			}
			t.Run(fmt.Sprint(name, " first: ", managerFirst), func(t *testing.T) {
				r := baseRepo.newSiblingRepo(t)
				r.commitFiles(manager.file, manager.config)
				setUp := func() { r.StartProcess("", "sh", "-c", manager.setUp).WaitForExit().RequireSuccess() }
				if managerFirst {
					setUp()
				}
				r.Run("hook", "install").RequireSuccess()
				setUp()
				r.requireHookActive()
				assert.NotEmpty(t, r.readFile("ran"))
				r.Run("hook", "uninstall").RequireSuccess()
				r.requireHookInactive()
				assert.Equal(t, "?? ran\n", r.runGit("status", "--porcelain"))
			})
		}
	}
}
