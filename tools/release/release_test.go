package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// writeStubModule writes a minimal module to build instead of Conclave, which takes minutes.
func writeStubModule(t *testing.T, variable string) string {
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, fstest.MapFS{
		"README.md":                          {Data: []byte("read me")},
		"internal/privacy/lexicon/README.md": {Data: []byte("notices")},
		"LICENSE":                            {Data: []byte("licence")},
		"go.mod":                             {Data: []byte("module github.com/conclave/conclave\n")},
		"internal/datadir/home.go": {Data: fmt.Appendf(nil,
			"package datadir\nvar %s = \"dev\"\nfunc Version() string { return %[1]s }", variable)},
		"main.go": {Data: []byte(`package main
import ("os"; "github.com/conclave/conclave/internal/datadir")
func main() {
	if os.Args[1] == "completion" {
		os.Stdout.WriteString("script for " + os.Args[2])
	} else {
		os.Stdout.WriteString(datadir.Version())
	}
}`)},
	}))
	return root
}

func runRelease(root string, args ...string) error {
	cmd := newReleaseCommand(root)
	cmd.SetArgs(args)
	cmd.SetOut(io.Discard)
	cmd.SetErr(io.Discard)
	return cmd.Execute()
}

func extractTar(t *testing.T, path string) fstest.MapFS {
	in, err := os.Open(path)
	require.NoError(t, err)
	defer in.Close()
	decompressed, err := gzip.NewReader(in)
	require.NoError(t, err)
	files := fstest.MapFS{}
	for archive := tar.NewReader(decompressed); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(t, err)
		data, err := io.ReadAll(archive)
		require.NoError(t, err)
		_, name, _ := strings.Cut(header.Name, "/")
		files[name] = &fstest.MapFile{Data: data, Mode: fs.FileMode(header.Mode)}
	}
}

func TestHostRelease(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the host's archive is a zip, which TestWindowsZipArchive covers")
	}
	root := writeStubModule(t, "version")
	require.NoError(t, runRelease(root, "1.2.3", "--target", hostTarget, "--target", hostTarget))

	name := fmt.Sprintf("conclave_1.2.3_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	dist := os.DirFS(filepath.Join(root, "dist"))
	written, err := fs.Glob(dist, "*")
	require.NoError(t, err)
	require.ElementsMatch(t, []string{name, "conclave_1.2.3_checksums.txt"}, written)
	archive, err := fs.ReadFile(dist, name)
	require.NoError(t, err)
	checksumLines, err := fs.ReadFile(dist, "conclave_1.2.3_checksums.txt")
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), name), string(checksumLines))

	files := extractTar(t, filepath.Join(root, "dist", name))
	require.Equal(t, []string{
		"LICENSE", "NOTICE.md", "README.md", "completions/_conclave", "completions/conclave.bash",
		"completions/conclave.fish", "completions/conclave.ps1", "conclave",
	}, slices.Sorted(maps.Keys(files)))
	assert.Equal(t, "script for zsh", string(files["completions/_conclave"].Data))
	unpacked := t.TempDir()
	require.NoError(t, os.CopyFS(unpacked, files))
	version, err := exec.Command(filepath.Join(unpacked, "conclave"), "--version").Output()
	require.NoError(t, err)
	assert.Equal(t, "v1.2.3", string(version))
}

func TestWindowsZipArchive(t *testing.T) {
	r := release{version: "v1.2.3", stagingDirectory: t.TempDir()}
	name, err := r.writeArchive("windows/arm64", []archiveFile{{"conclave.exe", 0o755, []byte("program")}})
	require.NoError(t, err)
	assert.Equal(t, "conclave_1.2.3_windows_arm64.zip", name)
	archive, err := zip.OpenReader(filepath.Join(r.stagingDirectory, name))
	require.NoError(t, err)
	defer archive.Close()
	content, err := fs.ReadFile(archive, "conclave_1.2.3_windows_arm64/conclave.exe")
	require.NoError(t, err)
	assert.Equal(t, "program", string(content))
}

func TestFailedReleaseWritesNoFiles(t *testing.T) {
	root := writeStubModule(t, "renamed")
	assert.ErrorContains(t, runRelease(root, "v1.2.3", "--target", hostTarget), versionVariable)
	assert.ErrorContains(t, runRelease(root, "latest", "--target", hostTarget), "invalid version")
	assert.ErrorContains(t, runRelease(root, "v1.2.3", "--target", "linux"), "linux/amd64")
	assert.ErrorContains(t, runRelease(t.TempDir(), "v1.2.3", "--target", hostTarget), "repository root")
	remainingEntries, err := os.ReadDir(filepath.Join(root, "dist"))
	require.NoError(t, err)
	assert.Empty(t, remainingEntries)
}
