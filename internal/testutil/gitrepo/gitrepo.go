// Package gitrepo builds git repositories for tests.
package gitrepo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Repo is a repository that ignores the machine's git configuration.
type Repo struct {
	T   testing.TB
	Dir string
}

// New creates a repository in directory, with the branch main. It skips the test if git is missing.
func New(t testing.TB, directory string) Repo {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	repo := Repo{t, directory}
	repo.RunGit("init", "--quiet", "--initial-branch=main")
	return repo
}

// GetEnviron returns the environment of the repository's git commands.
func GetEnviron() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com"}
}

// RunGit requires a git command to succeed, and returns its trimmed output.
func (r Repo) RunGit(args ...string) string {
	r.T.Helper()
	return r.runGitWithInput("", args...)
}

func (r Repo) runGitWithInput(input string, args ...string) string {
	r.T.Helper()
	var stderr strings.Builder
	command := exec.Command("git", args...)
	command.Dir, command.Env, command.Stdin, command.Stderr = r.Dir, GetEnviron(), strings.NewReader(input), &stderr
	output, err := command.Output()
	require.NoError(r.T, err, "git %s: %s\n%s", args, &stderr, input)
	return strings.TrimSpace(string(output))
}

// ApplyPatch requires git apply to accept patch.
func (r Repo) ApplyPatch(patch string) {
	r.T.Helper()
	r.runGitWithInput(patch, "apply", "-")
}

// WriteFiles writes each content to its slash-separated path.
func (r Repo) WriteFiles(contentByPath map[string]string) {
	for name, content := range contentByPath {
		path := filepath.Join(r.Dir, name)
		require.NoError(r.T, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(r.T, os.WriteFile(path, []byte(content), 0o644))
	}
}

// ReadFile returns a file of the working tree.
func (r Repo) ReadFile(name string) string {
	content, err := os.ReadFile(filepath.Join(r.Dir, name))
	require.NoError(r.T, err)
	return string(content)
}

// CommitFiles writes files, commits the whole working tree, and returns the commit's id.
func (r Repo) CommitFiles(contentByPath map[string]string) string {
	r.T.Helper()
	r.WriteFiles(contentByPath)
	r.RunGit("add", "--all")
	r.RunGit("commit", "--quiet", "--allow-empty", "--message=Change files")
	return r.RunGit("rev-parse", "HEAD")
}
