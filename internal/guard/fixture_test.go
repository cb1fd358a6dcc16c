package guard

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
)

// fixture is a git project with committed, modified, untracked and ignored files. Commands are evaluated, never run.
type fixture struct {
	testing.TB
	environment Environment
	policy      rules.Policy
}

func newFixture(t testing.TB) fixture {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	f := fixture{TB: t, environment: Environment{ProjectRoot: root + "/user/project", HomeDir: root + "/user",
		TempDir: os.TempDir(), DataDir: root + "/user/.conclave", Executable: root + "/bin/renamed",
		HookFiles: []string{root + "/moved/settings.json"}, Getenv: func(string) string { return "" }}}
	f.environment.RunGit = func(ctx context.Context, args ...string) (string, error) {
		command := exec.CommandContext(ctx, "git", args...)
		command.Dir, command.Env = f.environment.ProjectRoot, []string{"HOME=" + root}
		output, err := command.Output()
		return string(output), err
	}
	f.writeFiles("clean/a.go", "edited/a.go", "README.md")
	require.NoError(t, os.WriteFile(f.environment.ProjectRoot+"/.gitignore", []byte("generated/\ndata/\n.env\n"),
		0o644))
	for _, args := range [][]string{{"init", "-q"}, {"add", "."},
		{"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Initial"}} {
		_, err := f.environment.RunGit(t.Context(), args...)
		require.NoError(t, err)
	}
	f.writeFiles("notes/draft.md", "generated/a.js", "data/users.csv", "node_modules/a/index.js", "build/a.bin", ".env",
		"../documents/a.txt", "../.aws/credentials")
	require.NoError(t, os.WriteFile(f.environment.ProjectRoot+"/edited/a.go", []byte("changed"), 0o644))
	require.NoError(t, os.Symlink("../documents", f.environment.ProjectRoot+"/link"))
	require.NoError(t, os.Symlink("../.aws/credentials", f.environment.ProjectRoot+"/settings.txt"))
	return f
}

func (f fixture) writeFiles(names ...string) {
	for _, name := range names {
		path := filepath.Join(f.environment.ProjectRoot, name)
		require.NoError(f, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(f, os.WriteFile(path, []byte(name), 0o644))
	}
}

func (f fixture) evaluate(call Call) Verdict {
	call.Dir = f.environment.ProjectRoot
	return Evaluate(f.Context(), call, f.policy, f.environment)
}

func (f fixture) evaluateScript(script string, dialect shell.Dialect) Verdict {
	return f.evaluate(Call{Tool: "Bash", Script: script, Dialect: dialect})
}
