package harness

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/temporal/connection"
	"github.com/conclave/conclave/internal/temporal/history"
)

// DialTemporal connects a Temporal client directly to the running engine.
func (e *TestEnv) DialTemporal() history.Reader {
	engine, err := e.Home.FindEngine(e.NewContext())
	require.NoError(e.T, err)
	reader, err := connection.Dial(e.NewContext(), connection.NewEngineOptions(engine), codec.Codec{}, nil)
	require.NoError(e.T, err)
	e.T.Cleanup(reader.Client.Close)
	return reader
}

// SearchHomeFiles returns the files in the home directory that contain text, including the database and logs.
func (e *TestEnv) SearchHomeFiles(text string) (paths []string) {
	require.NoError(e.T, filepath.WalkDir(e.Home.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(text)) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}
