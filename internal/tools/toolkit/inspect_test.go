package toolkit_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/memo"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/tools/tooltest"
)

func TestInspectChangedFilesCache(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the metadata cache is not used on Windows")
	}
	env, other := tooltest.CreateProject(t, map[string]string{"a": "one"}),
		tooltest.CreateProject(t, map[string]string{"a": "six"})
	file := filepath.Join(env.Project, "a")
	cache, readCount := memo.Cache[string]{MaxBytes: 1 << 20, Size: func(string) int { return 1 }}, 0
	inspectWith := func(env toolkit.Env) ([]string, error) {
		return toolkit.InspectChangedFiles(t.Context(), env, []string{"a"}, &cache, func(d toolkit.Document) string {
			readCount++
			return d.Content
		})
	}
	content := func(env toolkit.Env) string {
		contents, err := inspectWith(env)
		require.NoError(t, err)
		return contents[0]
	}
	waitUntilCached := func() {
		require.Eventually(t, func() bool {
			before := readCount
			return content(env) != "" && readCount == before
		}, time.Minute, 20*time.Millisecond)
	}

	waitUntilCached()
	assert.Equal(t, "one", content(env))
	assert.Equal(t, "six", content(other))
	staged := env
	staged.Staged = func(string) ([]byte, bool, error) { return []byte("ten"), true, nil }
	assert.Equal(t, "ten", content(staged))

	info, err := os.Stat(file)
	require.NoError(t, err)
	for _, written := range []string{"two", "won"} {
		require.NoError(t, os.WriteFile(file, []byte(written), 0o644))
		require.NoError(t, os.Chtimes(file, info.ModTime(), info.ModTime()))
		assert.Equal(t, written, content(env))
	}
	waitUntilCached()
	assert.Equal(t, "won", content(env))

	require.NoError(t, os.Remove(file))
	_, err = inspectWith(env)
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
