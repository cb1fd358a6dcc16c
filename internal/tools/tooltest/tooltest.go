// Package tooltest sets up projects and calls tools, for the tool servers' tests.
package tooltest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

// CreateProject writes files to a temporary directory, and returns an Env confined to it.
func CreateProject(t testing.TB, files map[string]string) toolkit.Env {
	t.Helper()
	env := toolkit.Env{
		Project:  t.TempDir(),
		Confined: true,
		Environ:  []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"},
	}
	for name, content := range files {
		path := filepath.Join(env.Project, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return env
}

// SkipUnlessInstalled skips the test unless program is installed.
func SkipUnlessInstalled(t testing.TB, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not installed", program)
	}
}

// RunGit runs git in the project.
func RunGit(t testing.TB, env toolkit.Env, args ...string) {
	t.Helper()
	SkipUnlessInstalled(t, "git")
	command := exec.Command("git",
		append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir, command.Env = env.Project, env.Environ
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// CallTool calls a tool, and decodes its result from JSON as a client would.
func CallTool[Result any](
	t testing.TB, server toolkit.Server, env toolkit.Env, name, arguments string,
) (Result, error) {
	t.Helper()
	var result Result
	require.Contains(t, server, name)
	value, err := server[name](t.Context(), env, json.RawMessage(arguments))
	if err != nil {
		return result, err
	}
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &result))
	return result, nil
}

// MustCallTool is like CallTool, but fails the test on an error.
func MustCallTool[Result any](t testing.TB, server toolkit.Server, env toolkit.Env, name, arguments string) Result {
	t.Helper()
	result, err := CallTool[Result](t, server, env, name, arguments)
	require.NoError(t, err)
	return result
}

// FormatFindings formats each finding as "file:line rule severity".
func FormatFindings(findings []run.Finding) []string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%s:%d %s %s", f.File, f.Line, f.Rule, f.Severity))
	}
	return lines
}
