package outputs

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// PutKeyed stores value for a run under key, which must be a valid file name. It replaces an earlier value atomically.
func (s Store) PutKeyed(runID, key string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	name, err := s.Put(runID, FullOutput{Data: data})
	if err != nil {
		return err
	}
	return os.Rename(filepath.Join(s.getRootDirectory(), name),
		filepath.Join(s.getRootDirectory(), getRunDirectory(runID), key))
}

// GetKeyed decodes what PutKeyed stored into target. For an unknown key, the error wraps [os.ErrNotExist].
func (s Store) GetKeyed(runID, key string, target any) error {
	output, err := s.Get(path.Join(getRunDirectory(runID), path.Base(key)))
	if err != nil {
		return err
	}
	return json.Unmarshal(output.Data, target)
}

// ListKeys returns a run's keys that start with prefix.
func (s Store) ListKeys(runID, prefix string) (keys []string) {
	// Most runs have no such directory.
	entries, _ := os.ReadDir(filepath.Join(s.getRootDirectory(), getRunDirectory(runID)))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			keys = append(keys, entry.Name())
		}
	}
	return keys
}
