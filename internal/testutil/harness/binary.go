// Package harness runs the conclave binary for tests and benchmarks, with a clean
// environment, a temporary home directory and fake providers.
package harness

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// GetRepoRoot returns the repository's root directory.
func GetRepoRoot() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// The binary is kept in .cache between test runs, so that Go relinks it only when the source changes.
var buildBinaryOnce = sync.OnceValues(func() (string, error) {
	path := filepath.Join(GetRepoRoot(), ".cache", "conclave")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	command := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, ".")
	command.Dir = GetRepoRoot()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build conclave: %w\n%s", err, output)
	}
	return path, filepath.WalkDir(GetRepoRoot(), statSourceFile)
})

// statSourceFile stats path, which makes Go's test cache depend on source files that only the binary is built from.
func statSourceFile(path string, entry fs.DirEntry, err error) error {
	if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") && path != GetRepoRoot() {
		return filepath.SkipDir
	}
	if err == nil {
		_, err = os.Lstat(path)
	}
	return err
}

// BuildBinary builds conclave once per process and returns the binary's path.
func BuildBinary(t testing.TB) string {
	t.Helper()
	path, err := buildBinaryOnce()
	require.NoError(t, err)
	return path
}
