package datadir

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newPreparedHome(t *testing.T) Home {
	h := Home{t.TempDir()}
	require.NoError(t, h.Prepare())
	return h
}

func TestBackupExcludesEngineFiles(t *testing.T) {
	h := newPreparedHome(t)
	writeTestFile(t, h.path("personas/critic.yaml"), "persona")
	if os.Symlink(writeTestFile(t, filepath.Join(t.TempDir(), "linked.yaml"), "config"), h.ConfigPath()) != nil {
		writeTestFile(t, h.ConfigPath(), "config")
	}
	for _, name := range []string{recordFile, logFile, "engine-2027-01-02T03-04-05.000.log",
		previousStatePrefix + "1/config.yaml"} {
		writeTestFile(t, h.path(name), "excluded")
	}
	file := h.path("backup.zip")
	require.NoError(t, h.Backup(t.Context(), file))
	assertMode(t, 0o600, file)

	target := newPreparedHome(t)
	writeTestFile(t, target.ConfigPath(), "earlier")
	require.NoError(t, target.Restore(t.Context(), file))
	assert.Equal(t, "config", readTestFile(t, target.ConfigPath()))
	assert.Equal(t, "persona", readTestFile(t, target.path("personas/critic.yaml")))
	previousState, err := filepath.Glob(target.path(previousStatePrefix + "*/" + configFile))
	require.NoError(t, err)
	require.Len(t, previousState, 1)
	assert.Equal(t, "earlier", readTestFile(t, previousState[0]))

	backup, err := zip.OpenReader(file)
	require.NoError(t, err)
	defer backup.Close()
	var names []string
	for _, entry := range backup.File {
		names = append(names, entry.Name)
	}
	assert.Equal(t, []string{configFile, formatFile, "personas/critic.yaml"}, names)
}

func TestBackupErrors(t *testing.T) {
	h, file := newPreparedHome(t), filepath.Join(t.TempDir(), "backup.zip")
	require.ErrorContains(t, Home{t.TempDir()}.Backup(t.Context(), file), "nothing to back up")

	writeTestFile(t, h.DatabasePath(), "this text is not a database")
	require.ErrorContains(t, h.Backup(t.Context(), file), "not a database")
	assert.NoFileExists(t, file)

	writeTestFile(t, file, "existing")
	require.ErrorContains(t, h.Backup(t.Context(), file), "already exists")
	assert.Equal(t, "existing", readTestFile(t, file))
}

func TestRestoreInvalidArchive(t *testing.T) {
	buildZip := func(pairs ...string) string {
		var data bytes.Buffer
		archive := zip.NewWriter(&data)
		for i := 0; i < len(pairs); i += 2 {
			entry, err := archive.CreateHeader(&zip.FileHeader{Name: pairs[i]})
			require.NoError(t, err)
			_, err = entry.Write([]byte(pairs[i+1]))
			require.NoError(t, err)
		}
		require.NoError(t, archive.Close())
		return data.String()
	}
	validArchive := buildZip(formatFile, "1", configFile, "setting")
	h := newPreparedHome(t)
	writeTestFile(t, h.ConfigPath(), "kept")
	for content, expected := range map[string]string{
		"":                                          "not a Conclave backup",
		validArchive[:len(validArchive)/2]:          "truncated",
		buildZip("photo.jpg", ""):                   "not a Conclave backup",
		buildZip(formatFile, "2"):                   "upgrade Conclave",
		buildZip(formatFile, "1", "../up", ""):      "outside the home",
		buildZip(formatFile, "1", databaseFile, ""): "database is corrupt",
		string(bytes.Replace([]byte(validArchive), []byte("setting"), []byte("SETTING"), 1)): "checksum",
	} {
		require.ErrorContains(t,
			h.Restore(t.Context(), writeTestFile(t, filepath.Join(t.TempDir(), "backup.zip"), content)), expected)
		entries, err := os.ReadDir(h.Dir)
		require.NoError(t, err)
		assert.Len(t, entries, 2)
		assert.Equal(t, "kept", readTestFile(t, h.ConfigPath()))
	}
}
