package outputs

import (
	"os"
	"path/filepath"
	"slices"
	"time"
)

// FindRunsWithKey returns the ids of at most maxCount runs that have a value under key, most recently stored first.
func (s Store) FindRunsWithKey(key string, maxCount int) (runIDs []string) {
	type storedValue struct {
		directory string
		storedAt  time.Time
	}
	var values []storedValue
	entries, _ := os.ReadDir(s.getRootDirectory()) // Most homes have no such directory.
	for _, entry := range entries {
		directory := filepath.Join(s.getRootDirectory(), entry.Name())
		if info, err := os.Stat(filepath.Join(directory, key)); err == nil {
			values = append(values, storedValue{directory, info.ModTime()})
		}
	}
	slices.SortStableFunc(values, func(a, b storedValue) int { return b.storedAt.Compare(a.storedAt) })
	for _, value := range values[:min(len(values), maxCount)] {
		if id, _ := os.ReadFile(filepath.Join(value.directory, ownerFile)); len(id) > 0 {
			runIDs = append(runIDs, string(id))
		}
	}
	return runIDs
}
