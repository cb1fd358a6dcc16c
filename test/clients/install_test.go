//go:build live

// Package clients tests Conclave with third-party clients: the official
// TypeScript and Python MCP clients, the MCP conformance suite and the temporal CLI.
// It needs npm and python3, and installs the rest on first use:
//
//	go test -tags live ./test/clients
//
// CONCLAVE_LIVE_CACHE overrides the download directory, which defaults to the user's cache directory.
package clients

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// prepareWorkDirectory copies programs/ to a cache directory and returns it, so that nothing is installed in the checkout.
var prepareWorkDirectory = sync.OnceValues(func() (dir string, err error) {
	if dir = os.Getenv("CONCLAVE_LIVE_CACHE"); dir == "" {
		if dir, err = os.UserCacheDir(); err != nil {
			return "", err
		}
		dir = filepath.Join(dir, "conclave-live")
	}
	if dir, err = filepath.Abs(filepath.Join(dir, "clients")); err != nil {
		return "", err
	}
	programs, err := os.ReadDir("programs")
	for _, program := range programs {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, program.Name())))
	}
	return dir, errors.Join(err, os.CopyFS(dir, os.DirFS("programs")))
})

func runInWorkDirectory(commands ...[]string) error {
	dir, err := prepareWorkDirectory()
	if err != nil {
		return err
	}
	for _, args := range commands {
		command := exec.Command(args[0], args[1:]...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w\n%s", args, err, output)
		}
	}
	return nil
}

// newInstaller returns a function that runs commands once and returns the path of a file in the work directory.
func newInstaller(commands ...[]string) func(t *testing.T, file string) string {
	install := sync.OnceValue(func() error { return runInWorkDirectory(commands...) })
	return func(t *testing.T, file string) string {
		t.Helper()
		require.NoError(t, install())
		dir, _ := prepareWorkDirectory()
		return filepath.Join(dir, file)
	}
}

var (
	getNPMFile = newInstaller(
		[]string{"npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"},
		[]string{"node_modules/.bin/tsc"},
	)
	getPyPIFile = newInstaller(
		[]string{"python3", "-m", "venv", "venv"},
		[]string{"venv/bin/pip", "install", "-q", "-r", "requirements.txt"},
	)
)

// newCondaResolver returns a function that finds a program that succeeds with probeArgs: on PATH, or else from conda-forge.
func newCondaResolver(program, specification string, probeArgs ...string) func(*testing.T) string {
	installed := filepath.Join("conda-"+program, "bin", program)
	install := newInstaller(
		[]string{"micromamba", "create", "-y", "-p", "./conda-" + program, "-c", "conda-forge", specification},
	)
	return func(t *testing.T) string {
		dir, err := prepareWorkDirectory()
		require.NoError(t, err)
		for _, candidate := range []string{program, filepath.Join(dir, installed)} {
			if exec.Command(candidate, probeArgs...).Run() == nil {
				return candidate
			}
		}
		return install(t, installed)
	}
}

var (
	findTemporalCLI = newCondaResolver("temporal", "temporalio-cli", "--version")
	// The conformance suite needs Node 22.
	findRecentNode = newCondaResolver("node", "nodejs>=22", "-e", "fs.globSync('')")
)

func TestProgramsPassStaticChecks(t *testing.T) {
	t.Parallel()
	ruff := getPyPIFile(t, "venv/bin/ruff")
	assert.NoError(t, runInWorkDirectory([]string{getNPMFile(t, "node_modules/.bin/eslint"), "client.ts"}))
	assert.NoError(t, runInWorkDirectory([]string{getPyPIFile(t, "venv/bin/mypy"), "--strict", "client.py"},
		[]string{ruff, "check", "client.py"}, []string{ruff, "format", "--check", "client.py"}))
}
