package snapshot

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/conclave/conclave/run"
)

// Ref names a stored snapshot. It is what a history holds.
type Ref struct {
	// RunID is the run whose deletion deletes the snapshot.
	RunID     string `json:"runId"`
	Key       string `json:"key"`
	FileCount int    `json:"fileCount"`
}

// Storage holds values for a run. outputs.Store implements it.
type Storage interface {
	PutKeyed(runID, key string, value any) error
	GetKeyed(runID, key string, target any) error
}

// maxOpenSnapshots bounds the manifests that a Store keeps in memory.
const maxOpenSnapshots = 8

// Store saves snapshots, and opens them through a cache. It is safe for concurrent use.
type Store struct {
	storage       Storage
	openSnapshots *lru.Cache[string, *Snapshot]
	loads         singleflight.Group
}

// NewStore returns a Store on storage.
func NewStore(storage Storage) *Store {
	openSnapshots, _ := lru.New[string, *Snapshot](maxOpenSnapshots) // It fails only for a size below 1.
	return &Store{storage: storage, openSnapshots: openSnapshots}
}

// Save stores manifest for a run. The same content gives the same Ref.
func (s *Store) Save(runID string, manifest *Manifest) (Ref, error) {
	digest := sha256.New()
	if err := json.NewEncoder(digest).Encode(manifest); err != nil {
		return Ref{}, err
	}
	ref := Ref{RunID: runID, Key: fmt.Sprintf("snapshot-%x", digest.Sum(nil)[:16]), FileCount: len(manifest.Files)}
	return ref, s.storage.PutKeyed(runID, ref.Key, manifest)
}

// Load opens a saved snapshot. keys are as for Open.
func (s *Store) Load(ref Ref, keys []string) (*Snapshot, error) {
	cacheKey := run.Digest(fmt.Sprintf("%q%q%q", ref.RunID, ref.Key, keys))
	if snapshot, isCached := s.openSnapshots.Get(cacheKey); isCached {
		return snapshot, nil
	}
	// The calls of a stage start together, and a large manifest is slow to decode.
	loaded, err, _ := s.loads.Do(cacheKey, func() (any, error) {
		var manifest Manifest
		if err := s.storage.GetKeyed(ref.RunID, ref.Key, &manifest); err != nil {
			return nil, err
		}
		snapshot := Open(&manifest, keys)
		s.openSnapshots.Add(cacheKey, snapshot)
		return snapshot, nil
	})
	if err != nil {
		return nil,
			fmt.Errorf("load the project's snapshot (a cluster's workers must share one CONCLAVE_HOME): %w", err)
	}
	return loaded.(*Snapshot), nil
}
