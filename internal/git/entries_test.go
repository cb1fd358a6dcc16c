package git

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/gitrepo"
)

func TestListIndexAndTree(t *testing.T) {
	directory := t.TempDir()
	fixture, repo := gitrepo.New(t, directory), Repo{Dir: directory, Environ: gitrepo.GetEnviron()}
	const oldName, racyName = " old\n  size: 1", "racy"
	fixture.WriteFiles(map[string]string{oldName: "old", racyName: "racy"})
	for name, age := range map[string]time.Duration{oldName: time.Hour, racyName: -time.Hour} {
		require.NoError(t, os.Chtimes(filepath.Join(directory, name), time.Time{}, time.Now().Add(-age)))
	}
	commit := fixture.CommitFiles(nil)
	isUnchanged := func(entry Entry) bool {
		info, err := os.Lstat(filepath.Join(directory, entry.Path))
		require.NoError(t, err)
		return entry.Stat.Matches(info)
	}

	entries, err := repo.ListIndex(t.Context(), filepath.Join(directory, ".git"))
	require.NoError(t, err)
	require.Len(t, entries, 2)
	assert.True(t, isUnchanged(entries[0]))
	assert.False(t, isUnchanged(entries[1]), "the file is not older than the index")
	fixture.WriteFiles(map[string]string{oldName: "new"})
	assert.False(t, isUnchanged(entries[0]))

	tree, err := repo.ListTree(t.Context(), commit)
	require.NoError(t, err)
	for i, name := range []string{oldName, racyName} {
		assert.Equal(t, Entry{Mode: "100644", Blob: fixture.RunGit("rev-parse", "HEAD:"+name), Path: name}, tree[i])
		assert.Equal(t, tree[i].Blob, entries[i].Blob)
	}
}
