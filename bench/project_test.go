package bench

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
)

const projectVariable = "CONCLAVE_BENCH_PROJECT"

// project is a git repository with a committed test secret.
type project struct {
	*harness.TestEnv
	// sources holds the text of its TypeScript files.
	sources []string
}

func newProject(b *testing.B) project {
	for _, program := range []string{"git", "gitleaks"} {
		if _, err := exec.LookPath(program); err != nil {
			resultRows = append(
				resultRows,
				[]string{formatRowName(b, ""), "skipped: no " + program + " on PATH", "", "", "", ""},
			)
			b.SkipNow()
		}
	}
	p := project{TestEnv: harness.New(b)}
	add := func(name, content string) {
		if p.WriteFile(name, content); filepath.Ext(name) == ".ts" {
			p.sources = append(p.sources, content)
		}
	}
	if dir := os.Getenv(projectVariable); dir != "" {
		for name := range strings.SplitSeq(p.runGit("-C", dir, "ls-files", "-z"), "\x00") {
			if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
				content, err := os.ReadFile(filepath.Join(dir, name))
				require.NoError(b, err)
				add(name, string(content))
			}
		}
	} else {
		for i := range 490 {
			add(generateModule(i))
		}
	}
	require.NotEmpty(b, p.sources, "%s must name a project with TypeScript files", projectVariable)
	p.WriteFile("deploy/settings.env", fmt.Sprintf("GITHUB_TOKEN=%s_%.18x\n", "ghp", sha256.Sum256(nil)))
	p.runGit("init", "-q")
	p.runGit("add", "--force", ".")
	p.runGit("-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-qm", "Start")
	return p
}

// generateModule generates a TypeScript file of about 5 KB. Each but the first imports an earlier one.
func generateModule(index int) (name, source string) {
	if index > 0 {
		source = fmt.Sprintf("import \"./module%d\";\n", index/2)
	}
	for i := range 18 {
		source += fmt.Sprintf(`
export function total%d_%d(orders: { price: number; paid: boolean }[], limit: number): number {
  let sum = 0;
  for (const order of orders) {
    if (order.paid && order.price < limit) {
      sum += order.price;
    }
  }
  return Math.round(sum) + orders.length;
}
`, index, i)
	}
	return fmt.Sprintf("src/module%d.ts", index), source
}

func (p project) runGit(args ...string) string {
	return p.StartProcess("", "git", args...).WaitForExit().RequireSuccess().Stdout
}

func (p project) runGitleaks(args ...string) string {
	return p.StartProcess(
		"",
		"gitleaks",
		append(args, "--no-banner", "--exit-code", "0")...).WaitForExit().RequireSuccess().Stdout
}

// runCheck runs conclave and returns its stdout. It accepts exit code 0 (passed) or 1 (blocked).
func (p project) runCheck(args ...string) string {
	outcome := p.Run(args...)
	if outcome.ExitCode != 1 {
		outcome.RequireSuccess()
	}
	return outcome.Stdout
}

// resetEngineCache restarts the engine and warms it up, so that it has no cached results for the project's files.
func (p project) resetEngineCache() {
	p.Run("stop").RequireSuccess()
	path := p.WriteFile("warm-up.ts", "export const ready = true;\n")
	p.runCheck("check", "pre-commit", path)
	require.NoError(p.T, os.Remove(path))
}
