package attachments_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/attachments"
	"github.com/conclave/conclave/run"
)

func loadDiff(t *testing.T, directory, base string, confined bool) run.Material {
	m := run.Material{Diff: true, DiffBase: base}
	require.NoError(t, attachments.Load(&m, directory, confined))
	require.Len(t, m.Attachments, 1)
	assert.False(t, m.NeedsProject())
	return m
}

func TestLoadDiff(t *testing.T) {
	directory := newRepository(t, map[string]string{".gitignore": "*.log\n", "a.txt": "old\n", "touched.txt": "same\n"})
	runGit(t, directory, "checkout", "-qb", "feature/x")
	commitFiles(t, directory, map[string]string{"committed.txt": "on the branch\n"})
	writeFiles(t, directory, map[string]string{"staged.txt": "staged\n"})
	runGit(t, directory, "add", ".")
	writeFiles(t, directory,
		map[string]string{"a.txt": "new\n", "sub/new file.txt": "one\ntwo", "debug.log": "ignored\n"})
	require.NoError(t, os.Chtimes(filepath.Join(directory, "touched.txt"), time.Time{}, time.Unix(1e9, 0)))
	runGit(t, directory, "config", "diff.external", "false")
	runGit(t, directory, "config", "color.ui", "always")
	readIndex := func() []byte {
		index, err := os.ReadFile(filepath.Join(directory, ".git", "index"))
		require.NoError(t, err)
		return index
	}
	indexBefore := readIndex()

	t.Run("uncommitted changes form a valid patch", func(t *testing.T) {
		attachment := loadDiff(t, directory, "", false).Attachments[0]
		assert.Equal(t, "uncommitted.diff", attachment.Name)
		for _, expected := range []string{"-old\n+new\n", "+staged\n", "+one\n+two\n"} {
			assert.Contains(t, attachment.Text, expected)
		}
		assert.NotRegexp(t, "ignored|on the branch|touched", attachment.Text)
		patchDirectory := t.TempDir()
		writeFiles(t, patchDirectory, map[string]string{"patch": attachment.Text})
		runGit(t, directory, "apply", "--check", "--reverse", filepath.Join(patchDirectory, "patch"))
	})
	t.Run("a base adds the commits of the branch", func(t *testing.T) {
		attachment := loadDiff(t, directory, "main", false).Attachments[0]
		assert.Equal(t, "since-main.diff", attachment.Name)
		assert.Contains(t, attachment.Text, "+on the branch\n")
		assert.Contains(t, attachment.Text, "+new\n")
	})
	t.Run("confinement limits it to the project", func(t *testing.T) {
		project := filepath.Join(directory, "sub")
		assert.Contains(t, loadDiff(t, project, "", false).Attachments[0].Text, "a.txt")
		assert.NotContains(t, loadDiff(t, project, "", true).Attachments[0].Text, "a.txt")
	})
	t.Run("the base is never an option", func(t *testing.T) {
		output := filepath.Join(t.TempDir(), "output")
		for _, base := range []string{"--output=" + output, "no-such-branch"} {
			assert.True(t, run.IsInvalid(attachments.Load(&run.Material{DiffBase: base}, directory, false)), base)
		}
		assert.NoFileExists(t, output)
	})
	assert.Equal(t, indexBefore, readIndex())
}

func TestLoadDiffBeforeFirstCommit(t *testing.T) {
	directory := newRepository(t, nil)
	writeFiles(t, directory, map[string]string{"a.txt": "first\n", "logo.png": pngContent})
	m := loadDiff(t, directory, "", false)
	assert.Contains(t, m.Attachments[0].Text, "+first\n")
	assert.Equal(t, []string{"Not attached (1 file with no readable text): logo.png (binary in the diff)."},
		m.LoadWarnings)
}

func TestLoadDiffRefusals(t *testing.T) {
	for expected, changes := range map[string]map[string]string{
		"no uncommitted changes":              nil,
		"a.txt has invalid UTF-8":             {"a.txt": windows1252Content},
		"untracked file b.txt: invalid UTF-8": {"b.txt": windows1252Content},
		"the limit is 1 MiB":                  {"a.txt": strings.Repeat("line\n", 1<<20)},
	} {
		directory := newRepository(t, map[string]string{"a.txt": "a\n"})
		writeFiles(t, directory, changes)
		assert.ErrorContains(t, attachments.Load(&run.Material{Diff: true}, directory, false), expected)
	}
	assert.ErrorContains(t, attachments.Load(&run.Material{Diff: true}, t.TempDir(), false), "not in a git repository")
	assert.ErrorContains(t, attachments.Load(&run.Material{Diff: true}, "", true), "projectPath")
}

func TestFingerprint(t *testing.T) {
	files := map[string]string{".gitignore": "*.log\n", "a.txt": "a\n"}
	plainDirectory := t.TempDir()
	writeFiles(t, plainDirectory, files)
	for _, directory := range []string{newRepository(t, files), plainDirectory} {
		getFingerprint := func() string {
			fingerprint, err := attachments.ComputeFingerprint(t.Context(), directory, run.Scope{})
			require.NoError(t, err)
			return fingerprint
		}
		seen := []string{getFingerprint()}
		writeFiles(t, directory, map[string]string{"a.txt": "a\n", "debug.log": "ignored", "conclave.sarif": "{}"})
		require.NoError(t, os.Chtimes(filepath.Join(directory, "a.txt"), time.Time{}, time.Unix(1e9, 0)))
		assert.Equal(t, seen[0], getFingerprint())

		for _, changes := range []map[string]string{{"a.txt": "b\n"}, {"a.txt": "c\n"}, {"new.txt": "d\n"}} {
			writeFiles(t, directory, changes)
			assert.NotContains(t, seen, getFingerprint())
			seen = append(seen, getFingerprint())
		}
		require.NoError(t, os.Remove(filepath.Join(directory, "a.txt")))
		assert.NotContains(t, seen, getFingerprint())
	}
}
