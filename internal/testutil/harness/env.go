package harness

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// DefaultTimeout limits every wait. It detects hangs and is not a performance assertion.
const DefaultTimeout = 3 * time.Minute

// TestEnv is an isolated test environment: a home directory, a project directory and fake providers.
type TestEnv struct {
	T      testing.TB
	Binary string
	Home   datadir.Home
	// Dir is the project directory, and the working directory of commands.
	Dir string
	// Env holds all environment variables of commands; a later entry overrides an earlier one.
	Env    []string
	Models *fakeprovider.Server
	// Timeout limits the duration of each command.
	Timeout time.Duration
}

// New creates a TestEnv with the named fake providers enabled. Its engine is killed when the test ends.
func New(t testing.TB, providers ...string) *TestEnv {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	e := &TestEnv{
		T:       t,
		Binary:  BuildBinary(t),
		Home:    datadir.Home{Dir: filepath.Join(root, "home")},
		Dir:     filepath.Join(root, "project"),
		Models:  fakeprovider.New(),
		Timeout: DefaultTimeout,
	}
	userHome := filepath.Join(root, "user")
	require.NoError(t, errors.Join(os.Mkdir(e.Dir, 0o755), os.Mkdir(userHome, 0o755)))
	e.Env = append(
		[]string{
			"PATH=" + os.Getenv("PATH"),
			"SYSTEMROOT=" + os.Getenv("SYSTEMROOT"),
			"HOME=" + userHome,
			"USERPROFILE=" + userHome,
			"LANG=C.UTF-8",
			"CONCLAVE_HOME=" + e.Home.Dir,
		},
		e.Models.Env(providers...)...)
	t.Cleanup(func() {
		e.recordHistories()
		e.KillEngine()
		e.Models.Close()
		if log, _ := os.ReadFile(e.Home.LogPath()); t.Failed() && len(log) > 0 {
			t.Logf("end of the engine log:\n%s", log[max(0, len(log)-4000):])
		}
	})
	return e
}

// WithEnv returns a copy of the environment with additional NAME=value variables.
func (e *TestEnv) WithEnv(variables ...string) *TestEnv {
	clone := *e
	clone.Env = slices.Concat(e.Env, variables)
	return &clone
}

// Getenv returns the value of the variable name in Env.
func (e *TestEnv) Getenv(name string) string {
	for _, entry := range slices.Backward(e.Env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// NewContext returns a context that is cancelled when the test ends or after Timeout.
func (e *TestEnv) NewContext() context.Context {
	ctx, cancel := context.WithTimeout(e.T.Context(), e.Timeout)
	e.T.Cleanup(cancel)
	return ctx
}

// WriteFile writes a file in the project directory and returns its path.
func (e *TestEnv) WriteFile(name, content string) string {
	path := filepath.Join(e.Dir, name)
	require.NoError(e.T, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(e.T, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// WriteConfig writes the user's config file.
func (e *TestEnv) WriteConfig(yaml string) {
	require.NoError(e.T, e.Home.Prepare())
	require.NoError(e.T, os.WriteFile(e.Home.ConfigPath(), []byte(yaml), 0o600))
}

// NewClient returns a Go API client. It starts the engine through the binary, so that the engine inherits Env.
func (e *TestEnv) NewClient() *starter.Client {
	if e.Getenv("TEMPORAL_ADDRESS") == "" {
		e.Run("show", "start-the-engine")
	}
	client, err := starter.New(starter.Options{Home: e.Home.Dir, Project: e.Dir, Binary: e.Binary, Getenv: e.Getenv})
	require.NoError(e.T, err)
	e.T.Cleanup(client.Close)
	return client
}

// KillEngine sends SIGKILL to the engine and waits for it to exit. It is a no-op if no engine is running.
func (e *TestEnv) KillEngine() {
	ctx := context.Background()
	engine, err := e.Home.FindEngine(ctx)
	if err != nil {
		return
	}
	if process, err := os.FindProcess(engine.PID); err == nil {
		_ = process.Kill()
	}
	e.WaitUntil("the engine to exit", func() bool {
		current, err := e.Home.FindEngine(ctx)
		return err != nil || current.PID != engine.PID
	})
}

// WaitUntil polls condition until it is true, and fails the test after DefaultTimeout.
func (e *TestEnv) WaitUntil(description string, condition func() bool) {
	e.T.Helper()
	for deadline := time.Now().Add(DefaultTimeout); !condition(); time.Sleep(20 * time.Millisecond) {
		require.True(e.T, time.Now().Before(deadline), "timed out waiting for %s", description)
	}
}

// GetCalls returns the provider requests with the given schema names, or all if none is given. "" selects free text.
func (e *TestEnv) GetCalls(schemas ...string) []fakeprovider.Call {
	return slices.DeleteFunc(e.Models.Calls(), func(call fakeprovider.Call) bool {
		return len(schemas) > 0 && !slices.Contains(schemas, call.SchemaName)
	})
}

// DecodeResult decodes an envelope's result.
func DecodeResult[T any](t testing.TB, envelope run.Envelope) T {
	t.Helper()
	result, err := run.ResultOf[T](envelope)
	require.NoError(t, err)
	return result
}
