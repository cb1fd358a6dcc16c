//go:build live && linux

package faults

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
)

const namespace = "team"

// testCluster runs the services of docker-compose.yml as local processes, except the workers and the UI.
type testCluster struct {
	postgres, server *daemon
	// address is the server's frontend address. temporalCLI and postgresBin are the paths of the programs.
	address, temporalCLI, postgresBin string
	// databaseEnv holds the connection variables for PostgreSQL clients.
	databaseEnv []string
}

func newTestCluster(t *testing.T) *testCluster {
	// PostgreSQL refuses to run as root, and another user cannot enter t.TempDir.
	dir, err := os.MkdirTemp("", "conclave-faults-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))

	c := &testCluster{temporalCLI: findOrInstall(t, dir, "temporal", "temporalio-cli")}
	port := c.startPostgres(t, dir)
	bin, source := buildTemporal(t)
	deploy := filepath.Join(harness.GetRepoRoot(), "deploy")
	path := "PATH=" + strings.Join([]string{bin, filepath.Dir(c.temporalCLI), os.Getenv("PATH")}, ":")
	script := func(name string, env ...string) {
		runProgram(
			t,
			dir,
			nil,
			"env",
			append(append([]string{"-i", path, "HOME=" + dir}, env...), "sh", filepath.Join(deploy, "setup", name))...)
	}
	for range 2 { // Compose runs it at every start.
		script(
			"schema.sh",
			"SCHEMA_DIR="+filepath.Join(source, "schema"),
			"SQL_HOST=127.0.0.1",
			"SQL_PORT="+port,
			"SQL_USER=temporal",
			"SQL_PASSWORD=temporal",
		)
	}

	frontend := findFreePort(t)
	c.address = "127.0.0.1:" + frontend
	env := []string{
		"DB=postgres12",
		"DB_PORT=" + port,
		"POSTGRES_SEEDS=127.0.0.1",
		"POSTGRES_USER=temporal",
		"POSTGRES_PWD=temporal",
		"BIND_ON_IP=127.0.0.1",
		"DYNAMIC_CONFIG_FILE_PATH=" + filepath.Join(deploy, "temporal.yaml"),
		"FRONTEND_GRPC_PORT=" + frontend,
	}
	for name := range strings.FieldsSeq("FRONTEND_HTTP FRONTEND_MEMBERSHIP MATCHING_GRPC MATCHING_MEMBERSHIP HISTORY_GRPC HISTORY_MEMBERSHIP WORKER_GRPC WORKER_MEMBERSHIP") {
		env = append(env, name+"_PORT="+findFreePort(t))
	}
	c.server = startDaemon(t, "the Temporal server", nil, env, filepath.Join(bin, "temporal-server"), "start")
	c.server.waitUntilReady(c.isServerReady)
	script("namespace.sh", "TEMPORAL_ADDRESS="+c.address, "TEMPORAL_NAMESPACE="+namespace, "RETENTION=876000h")
	t.Logf("%s; %s", runProgram(t, "", nil, filepath.Join(c.postgresBin, "postgres"), "--version"), filepath.Base(source))
	return c
}

// findOrInstall returns the last path that matches pattern, or the program on PATH, or installs pkg from conda-forge.
func findOrInstall(t *testing.T, dir, pattern, pkg string) string {
	if matches, _ := filepath.Glob(pattern); len(matches) > 0 {
		return matches[len(matches)-1]
	}
	if program, err := exec.LookPath(pattern); err == nil {
		return program
	}
	prefix := filepath.Join(dir, "conda-"+filepath.Base(pattern))
	runProgram(t, dir, nil, "micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", pkg)
	return filepath.Join(prefix, "bin", filepath.Base(pattern))
}

func (c *testCluster) startPostgres(t *testing.T, dir string) (port string) {
	c.postgresBin = filepath.Dir(findOrInstall(t, dir, "/usr/lib/postgresql/*/bin/initdb", "postgresql"))
	data, password := filepath.Join(dir, "data"), filepath.Join(dir, "password")
	require.NoError(t, os.Mkdir(data, 0o700))
	require.NoError(t, os.WriteFile(password, []byte("temporal"), 0o644))
	var credential *syscall.Credential
	if os.Getuid() == 0 {
		nobody, err := user.Lookup("nobody")
		require.NoError(t, err)
		id, err := strconv.Atoi(nobody.Uid)
		require.NoError(t, err)
		require.NoError(t, os.Chown(data, id, id))
		credential = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
	}
	port = findFreePort(t)
	c.databaseEnv = []string{"PGHOST=127.0.0.1", "PGPORT=" + port, "PGUSER=temporal", "PGPASSWORD=temporal"}
	require.Zero(t, startDaemon(t, "initdb", credential, c.databaseEnv, filepath.Join(c.postgresBin, "initdb"),
		"-D", data, "-U", "temporal", "-E", "UTF8", "-A", "scram-sha-256", "--pwfile", password).wait())
	c.postgres = startDaemon(
		t,
		"PostgreSQL",
		credential,
		c.databaseEnv,
		filepath.Join(c.postgresBin, "postgres"),
		"-D",
		data,
		"-h",
		"127.0.0.1",
		"-k",
		"",
	)
	c.postgres.waitUntilReady(c.isPostgresReady)
	return port
}

func isCommandSuccessful(env []string, program string, args ...string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.Env = env
	return command.Run() == nil
}

func (c *testCluster) isPostgresReady() bool {
	return isCommandSuccessful(c.databaseEnv, filepath.Join(c.postgresBin, "pg_isready"))
}

func (c *testCluster) isServerReady() bool {
	return isCommandSuccessful(
		[]string{"TEMPORAL_ADDRESS=" + c.address},
		c.temporalCLI,
		"operator",
		"cluster",
		"health",
		"--disable-config-file",
	)
}

// buildTemporal builds the server and its schema tool at the version in go.mod. It uses a
// copy of go.mod, which gains their extra dependencies and keeps the other
// versions, so that most packages are already in Go's build cache.
func buildTemporal(t *testing.T) (bin, source string) {
	const module = "go.temporal.io/server"
	bin, scratch := filepath.Join(harness.GetRepoRoot(), ".cache", "temporal"), t.TempDir()
	runProgram(t, harness.GetRepoRoot(), nil, "cp", "go.mod", "go.sum", scratch)
	for program, path := range map[string]string{"temporal-server": "/cmd/server", "temporal-sql-tool": "/cmd/tools/sql"} {
		runProgram(
			t,
			scratch,
			nil,
			"go",
			"build",
			"-mod=mod",
			"-ldflags=-s -w",
			"-o",
			filepath.Join(bin, program),
			module+path,
		)
	}
	return bin, runProgram(t, scratch, nil, "go", "list", "-m", "-f", "{{.Dir}}", module)
}

// newEnv creates a test environment that connects to the cluster.
func (c *testCluster) newEnv(t *testing.T, config string) *harness.TestEnv {
	return newTestEnv(t, config).WithEnv("TEMPORAL_ADDRESS="+c.address, "TEMPORAL_NAMESPACE="+namespace)
}

// withoutProviders returns a copy of env without provider variables. On a cluster, only workers need them.
func withoutProviders(env *harness.TestEnv) *harness.TestEnv {
	return env.WithEnv("OPENAI_API_KEY=", "OPENAI_BASE_URL=", "ANTHROPIC_API_KEY=", "ANTHROPIC_BASE_URL=")
}

// workerProcess is a `conclave worker` process.
type workerProcess struct {
	*daemon
	address string
}

func startWorker(t *testing.T, env *harness.TestEnv) workerProcess {
	address := "127.0.0.1:" + findFreePort(t)
	started := workerProcess{startDaemon(t, "a worker", nil, env.Env, env.Binary, "worker", "--listen", address), address}
	started.waitUntilReady(started.isHealthy)
	return started
}

func (p workerProcess) get(path string) (status int, body string) {
	response, err := (&http.Client{Timeout: 30 * time.Second}).Get(fmt.Sprint("http://", p.address, path))
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(content)
}

func (p workerProcess) isHealthy() bool {
	status, _ := p.get("/healthz")
	return status == http.StatusOK
}
