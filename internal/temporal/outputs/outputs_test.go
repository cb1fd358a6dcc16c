package outputs

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/run"
)

func newTestStore(t *testing.T) Store {
	return Store{Home: datadir.Home{Dir: t.TempDir()}, Converter: converter.GetDefaultDataConverter()}
}

func TestPutGetRemove(t *testing.T) {
	store := newTestStore(t)
	assert.Empty(t, store.ListRunIDs())
	expected := FullOutput{Data: json.RawMessage(`{"a":1}`), Findings: []run.Finding{{File: "a.go", Line: 1}}}
	const childID = "parent/../child:1"
	removedName, err := store.Put(childID, expected)
	require.NoError(t, err)
	keptName, err := store.Put("other", expected)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{childID, "other"}, store.ListRunIDs())

	require.NoError(t, store.Remove(childID))
	require.NoError(t, store.Remove(childID))

	_, err = store.Get(removedName)
	assert.ErrorIs(t, err, os.ErrNotExist)
	actual, err := store.Get(keptName)
	require.NoError(t, err)
	assert.Equal(t, expected, actual)
	assert.Equal(t, []string{"other"}, store.ListRunIDs())
}

func TestGetRejectsInvalidOutput(t *testing.T) {
	store := newTestStore(t)
	t.Run("name outside the store", func(t *testing.T) {
		_, err := store.Get("../config.yaml")
		assert.ErrorContains(t, err, "invalid stored output name")
	})
	t.Run("corrupt file", func(t *testing.T) {
		name, err := store.Put("id", FullOutput{})
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(store.getRootDirectory(), name), []byte{0xff}, 0o600))
		_, err = store.Get(name)
		assert.ErrorContains(t, err, name)
	})
}

func TestKeyedValues(t *testing.T) {
	store := newTestStore(t)
	require.NoError(t, store.PutKeyed("id", "answer-1", "first"))
	require.NoError(t, store.PutKeyed("id", "answer-1", "second"))
	require.NoError(t, store.PutKeyed("id", "exhibit", "text"))

	var value string
	require.NoError(t, store.GetKeyed("id", "answer-1", &value))
	assert.Equal(t, "second", value)
	assert.Equal(t, []string{"answer-1"}, store.ListKeys("id", "answer-"))
	assert.Empty(t, store.ListKeys("other", ""))
	assert.ErrorIs(t, store.GetKeyed("other", "../"+getRunDirectory("id")+"/exhibit", &value), os.ErrNotExist)
}
