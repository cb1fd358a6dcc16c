package workspace_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/tools/tooltest"
	"github.com/conclave/conclave/internal/workspace"
)

func createSymlink(t *testing.T, target string, env toolkit.Env, name string) {
	t.Helper()
	if err := os.Symlink(target, filepath.Join(env.Project, name)); err != nil {
		t.Skipf("cannot create a symlink: %v", err)
	}
}

func TestRead(t *testing.T) {
	env := tooltest.CreateProject(t,
		map[string]string{"a.txt": "\ufeffone\r\n", "b.txt": "disk", "c.bin": "\x00\x01", "d/e": ""})
	env.Staged = func(path string) ([]byte, bool, error) {
		switch path {
		case "b.txt", "gone.txt":
			return []byte("staged"), true, nil
		case "large.txt":
			return []byte(strings.Repeat("a", workspace.MaxFileSize+1)), true, nil
		case "large.bin":
			return make([]byte, workspace.MaxFileSize+1), true, nil
		}
		return nil, false, nil
	}
	for path, expected := range map[string]string{"a.txt": "one\n", "./b.txt": "staged",
		filepath.Join(env.Project, "gone.txt"): "staged", "d/e": ""} {
		actual, err := env.Read(path)
		require.NoError(t, err)
		assert.Equal(t, expected, actual)
	}
	for path, expected := range map[string]error{"none": fs.ErrNotExist, "c.bin": text.ErrBinary,
		"large.bin": text.ErrBinary, "large.txt": workspace.ErrTooLarge} {
		_, err := env.Read(path)
		assert.ErrorIs(t, err, expected)
		assert.ErrorContains(t, err, path)
	}
	_, err := env.Read("d")
	assert.ErrorContains(t, err, "directory")
}

func TestPathConfinement(t *testing.T) {
	env := tooltest.CreateProject(t, map[string]string{"in.txt": "in"})
	outside := tooltest.CreateProject(t, map[string]string{"out.txt": "out"}).Project
	createSymlink(t, outside, env, "away")
	createSymlink(t, filepath.Join(outside, "new.txt"), env, "dangling")
	createSymlink(t, "in.txt", env, "near")

	for _, path := range []string{"../x", "away/out.txt", "away/new/deep.txt", filepath.Join(outside, "out.txt")} {
		_, err := env.Read(path)
		assert.ErrorIs(t, err, workspace.ErrOutsideProject, path)
	}
	_, err := env.Read("near")
	assert.NoError(t, err)

	env.Confined = false
	_, err = env.Read("away/out.txt")
	assert.NoError(t, err)
	for _, path := range []string{"away/new.txt", "dangling", "../new.txt", ".git/hooks/pre-commit"} {
		_, err := env.WriteNewFile(path, "x")
		assert.Error(t, err, path)
	}
	assert.NoFileExists(t, filepath.Join(outside, "new.txt"))
}

func TestWritePreservesExistingFiles(t *testing.T) {
	env := tooltest.CreateProject(t, map[string]string{"README.md": "mine"})
	_, err := env.WriteNewFile("README.md", "new")
	assert.ErrorIs(t, err, workspace.ErrExists)
	_, err = env.WriteReport("README.md", "new")
	assert.ErrorIs(t, err, workspace.ErrExists)

	name, err := env.WriteReport(filepath.Join(env.Project, "reports", "r.md"), "first")
	require.NoError(t, err)
	assert.Equal(t, "reports/r.md", name)
	rewrite := func(old, replacement string) {
		content, err := env.Read(name)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(env.Project, name),
			[]byte(strings.ReplaceAll(content, old, replacement)), 0o644))
	}
	rewrite("\n", "\r\n")
	_, err = env.WriteReport(name, "second")
	require.NoError(t, err, "a checkout with CRLF is not an edit")
	rewrite("second", "edited")
	_, err = env.WriteReport(name, "third")
	assert.ErrorIs(t, err, workspace.ErrExists)

	for path, expected := range map[string]string{"README.md": "mine", name: "edited"} {
		content, err := env.Read(path)
		require.NoError(t, err)
		assert.True(t, strings.HasPrefix(content, expected), content)
	}
}

func TestListFilesWithAndWithoutGit(t *testing.T) {
	env := tooltest.CreateProject(t, map[string]string{
		".gitignore": "\ufeff*.log\r\n/build/\r\n!keep.log\r\n", "a b.md": "", "KO é.json": "", "x.log": "",
		"keep.log":     "",
		"build/out.js": "", "src/build/in.js": "", "src/.gitignore": "gen*\n", "src/gen.go": "", "gen.go": "",
	})
	createSymlink(t, "gen.go", env, "link.go")
	check := func() {
		for dir, expected := range map[string][]string{
			"":      {".gitignore", "KO é.json", "a b.md", "gen.go", "keep.log", "src/.gitignore", "src/build/in.js"},
			"src":   {"src/.gitignore", "src/build/in.js"},
			"build": {"build/out.js"},
		} {
			files, err := env.ListFiles(t.Context(), dir)
			require.NoError(t, err)
			assert.Equal(t, expected, files)
		}
	}
	check()
	tooltest.RunGit(t, env, "init")
	tooltest.RunGit(t, env, "add", "src", "link.go")
	tooltest.RunGit(t, env, "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",submodule")
	check()

	require.NoError(t, os.WriteFile(filepath.Join(env.Project, ".git", "index"), []byte("broken"), 0o644))
	_, err := env.ListFiles(t.Context(), ".")
	assert.ErrorContains(t, err, "git ls-files")
}
