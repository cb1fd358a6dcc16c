// Package generatetest provides test helpers for the generator tools.
package generatetest

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/tools/tooltest"
)

// Args are a tool's arguments, or any other JSON object.
type Args = map[string]any

// Model is a fake model that returns Replies in order and then repeats the last one. A reply that is
// not a string is encoded as JSON.
type Model struct {
	Replies []any
	Prompts []string
	mu      sync.Mutex
}

// NewModel returns a Model with the given replies.
func NewModel(replies ...any) *Model { return &Model{Replies: replies} }

// Complete implements toolkit.Model.
func (m *Model) Complete(_ context.Context, prompt, schema string) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !json.Valid([]byte(schema)) {
		return "", errors.New("reply schema is not valid JSON")
	}
	reply := m.Replies[min(len(m.Prompts), len(m.Replies)-1)]
	m.Prompts = append(m.Prompts, prompt)
	if literal, ok := reply.(string); ok {
		return literal, nil
	}
	data, err := json.Marshal(reply)
	return string(data), err
}

var getGoCacheDir = sync.OnceValue(func() string {
	dir, _ := exec.Command("go", "env", "GOCACHE").Output()
	return strings.TrimSpace(string(dir))
})

// NewProject writes files to a temporary directory and returns a confined Env with no model.
func NewProject(t testing.TB, files map[string]string) toolkit.Env {
	t.Helper()
	env := tooltest.CreateProject(t, files)
	env.Environ = []string{"GOCACHE=" + getGoCacheDir(), "GOPATH=" + t.TempDir(), "GOPROXY=off", "GOTOOLCHAIN=local",
		"CGO_ENABLED=0", "GIT_CONFIG_NOSYSTEM=1"}
	for _, name := range []string{"PATH", "SYSTEMROOT", "TMP", "TMPDIR"} {
		env.Environ = append(env.Environ, name+"="+os.Getenv(name))
	}
	return env
}

// ReadFiles returns the content of each regular file in the project, keyed by path.
func ReadFiles(t testing.TB, env toolkit.Env) map[string]string {
	t.Helper()
	files, root := map[string]string{}, os.DirFS(env.Project)
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(root, name)
		files[name] = string(data)
		return err
	}))
	return files
}

// CallTool runs the named tool and decodes its result from JSON, as a client would.
func CallTool[Result any](t testing.TB, server toolkit.Server, name string, env toolkit.Env,
	args any) (result Result, err error) {
	t.Helper()
	arguments, err := json.Marshal(args)
	require.NoError(t, err)
	return tooltest.CallTool[Result](t, server, env, name, string(arguments))
}

// SkipUnlessAvailable skips the test unless the command succeeds.
func SkipUnlessAvailable(t testing.TB, command ...string) {
	t.Helper()
	if err := exec.Command(command[0], command[1:]...).Run(); err != nil {
		t.Skipf("needs `%s`: %v", strings.Join(command, " "), err)
	}
}

// ApplyWithGit applies diff to the project with git apply and returns the new content of the named file.
func ApplyWithGit(t testing.TB, env toolkit.Env, diff, name string) string {
	t.Helper()
	SkipUnlessAvailable(t, "git", "version")
	apply := exec.Command("git", "apply", "-")
	apply.Dir, apply.Env, apply.Stdin = env.Project, env.Environ, strings.NewReader(diff)
	output, err := apply.CombinedOutput()
	require.NoError(t, err, "%s\n%s", output, diff)
	return ReadFiles(t, env)[name]
}

// GetEncodingVariants returns content with different line endings and byte order marks, keyed by variant name.
func GetEncodingVariants(content string) map[string]string {
	crlf := strings.ReplaceAll(content, "\n", "\r\n")
	return map[string]string{"lf": content, "crlf": crlf, "bom": "\ufeff" + crlf,
		"no final newline": strings.TrimSuffix(content, "\n")}
}
