// Package outputs stores the step outputs that are too large for a run's history.
// They are files in the home, compressed and encrypted as payloads are.
package outputs

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/run"
)

// ownerFile holds the id of the run that a directory belongs to, since not every id is a valid file name.
const ownerFile = "run"

// FullOutput is a step's complete output.
type FullOutput struct {
	Data     json.RawMessage `json:"data"`
	Findings []run.Finding   `json:"findings"`
}

// Store is one home's outputs.
type Store struct {
	Home      datadir.Home
	Converter converter.DataConverter
}

func (s Store) getRootDirectory() string { return filepath.Join(s.Home.Dir, "outputs") }

func getRunDirectory(runID string) string { return run.Digest(runID)[:32] }

// Put stores an output of a run, and returns its name.
func (s Store) Put(runID string, output FullOutput) (string, error) {
	payload, err := s.Converter.ToPayload(output)
	if err != nil {
		return "", err
	}
	data, err := payload.Marshal()
	if err != nil {
		return "", err
	}
	name := getRunDirectory(runID) + "/" + rand.Text()
	path := filepath.Join(s.getRootDirectory(), name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700),
		os.WriteFile(filepath.Join(filepath.Dir(path), ownerFile), []byte(runID), 0o600),
		os.WriteFile(path, data, 0o600), datadir.SyncFile(path)); err != nil {
		return "", s.Home.WrapWriteError(err)
	}
	return name, nil
}

// Get returns the output with a name that Put returned.
func (s Store) Get(name string) (output FullOutput, err error) {
	if !filepath.IsLocal(name) {
		return output, fmt.Errorf("invalid stored output name %q", name)
	}
	data, err := os.ReadFile(filepath.Join(s.getRootDirectory(), name))
	if err != nil {
		return output, fmt.Errorf("read the stored output %s, "+
			"which exists only in the home of the worker that produced it: %w",
			name, err)
	}
	var payload commonpb.Payload
	if err := payload.Unmarshal(data); err != nil {
		return output, fmt.Errorf("read the stored output %s: %w", name, err)
	}
	err = s.Converter.FromPayload(&payload, &output)
	return output, err
}

// Remove deletes a run's outputs, if it has any.
func (s Store) Remove(runID string) error {
	return os.RemoveAll(filepath.Join(s.getRootDirectory(), getRunDirectory(runID)))
}

// ListRunIDs lists the runs that have outputs.
func (s Store) ListRunIDs() (ids []string) {
	entries, _ := os.ReadDir(s.getRootDirectory()) // Most homes have no such directory.
	for _, entry := range entries {
		if id, _ := os.ReadFile(filepath.Join(s.getRootDirectory(), entry.Name(), ownerFile)); len(id) > 0 {
			ids = append(ids, string(id))
		}
	}
	return ids
}
