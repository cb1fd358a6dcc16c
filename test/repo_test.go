package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

const (
	leakedToken = "ghp_" + "R8x2mQ7vLp4Zk9Tn3Wc6Yb1Hd5Fg0JsAeUiO"
	otherToken  = "ghp_" + "b7Kq1Zr5Xw9Nc3Vm8Lt2Hy6Gd4Fs0PaEuIoJ"
	validScript = "export const add = (a: number, b: number) => a + b;\n"
	buggyScript = "export function pick(a: number) {\n  if (a = 1) {\n    return 2;\n  }\n  return a;\n}\n"
)

// repository is a test environment whose project directory is a git repository.
type repository struct{ *harness.TestEnv }

func skipUnlessInstalled(t testing.TB, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(program + " is not installed")
	}
}

func newRepository(t *testing.T, providers ...string) repository {
	skipUnlessInstalled(t, "git")
	r := repository{harness.New(t, providers...).WithEnv("GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=test",
		"GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")}
	r.runGit("init", "-q", "-b", "main")
	return r
}

// newSiblingRepo creates a second repository that shares r's home directory, to avoid starting another engine.
func (r repository) newSiblingRepo(t *testing.T) repository {
	other := r.withDirectory(t.TempDir())
	other.T = t
	other.runGit("init", "-q", "-b", "main")
	return other
}

func (r repository) withDirectory(dir string) repository {
	other := repository{r.WithEnv()}
	other.Dir = dir
	return other
}

func (r repository) tryGit(args ...string) harness.CommandResult {
	return r.StartProcess("", "git", args...).WaitForExit()
}

func (r repository) runGit(args ...string) string {
	r.T.Helper()
	return r.tryGit(args...).RequireSuccess().Stdout
}

// stageFiles writes and stages files, given as alternating name and content arguments.
func (r repository) stageFiles(files ...string) {
	r.T.Helper()
	add := []string{"--literal-pathspecs", "add", "--force", "--"}
	for i := 0; i < len(files); i += 2 {
		r.WriteFile(files[i], files[i+1])
		add = append(add, files[i])
	}
	r.runGit(add...)
}

// commitFiles stages and commits files with --no-verify, which skips hooks.
func (r repository) commitFiles(files ...string) {
	r.T.Helper()
	r.stageFiles(files...)
	r.runGit("commit", "-q", "--no-verify", "-m", "work")
}

func (r repository) readFile(name string) string {
	content, err := os.ReadFile(filepath.Join(r.Dir, name))
	require.NoError(r.T, err)
	return string(content)
}

func (r repository) writeExecutable(name, content string) {
	require.NoError(r.T, os.Chmod(r.WriteFile(name, content), 0o755))
}

// pipelineRun is the envelope and decoded result of a check or sequence run.
type pipelineRun struct {
	run.Envelope
	run.PipelineResult
}

func decodePipelineRun(t testing.TB, envelope run.Envelope) pipelineRun {
	return pipelineRun{envelope, harness.DecodeResult[run.PipelineResult](t, envelope)}
}

func (r repository) runCheck(exitCode int, args ...string) pipelineRun {
	r.T.Helper()
	return decodePipelineRun(r.T, r.RunJSON(exitCode, append([]string{"check"}, args...)...))
}

// listBlockingFindings lists the blocking findings as "file:line rule", with every secret's rule as "secret".
func (c pipelineRun) listBlockingFindings() (found []string) {
	for _, finding := range c.Findings {
		if rule, _, _ := strings.Cut(finding.Rule, "/"); finding.Blocking {
			found = append(found, fmt.Sprintf("%s:%d %s", finding.File, finding.Line, rule))
		}
	}
	return found
}

// listStatuses lists the steps as "name status".
func (c pipelineRun) listStatuses() (steps []string) {
	for _, step := range c.Steps {
		steps = append(steps, step.Name+" "+string(step.Status))
	}
	return steps
}

// requireNotStored searches every file of the home, the engine's database included.
func requireNotStored(env *harness.TestEnv, texts ...string) {
	env.T.Helper()
	require.NoError(env.T, filepath.WalkDir(env.Home.Dir, func(path string, entry os.DirEntry, _ error) error {
		if entry == nil || !entry.Type().IsRegular() || path == env.Home.ConfigPath() {
			return nil
		}
		content, _ := os.ReadFile(path) // A temporary file may have been deleted since it was listed.
		for _, text := range texts {
			require.False(env.T, strings.Contains(string(content), text), "%s contains %s", path, text)
		}
		return nil
	}))
}
