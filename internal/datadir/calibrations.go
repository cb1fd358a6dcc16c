package datadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/conclave/conclave/run"
)

// calibrationDirectory has one file for each set of models.
const calibrationDirectory = "calibrations"

type savedCalibration struct {
	SavedAt time.Time       `json:"savedAt"`
	Weights run.VoteWeights `json:"weights"`
}

// SaveCalibration stores weights, and replaces any earlier calibration of the same models.
func (h Home) SaveCalibration(weights run.VoteWeights) error {
	if err := h.Prepare(); err != nil {
		return err
	}
	if err := os.MkdirAll(h.path(calibrationDirectory), 0o700); err != nil {
		return h.WrapWriteError(err)
	}
	data, err := json.MarshalIndent(savedCalibration{time.Now().UTC(), weights}, "", "  ")
	if err != nil {
		return err
	}
	digest := run.Digest(fmt.Sprintf("%q", slices.Sorted(slices.Values(weights.Models))))
	return h.writeFile(filepath.Join(calibrationDirectory, digest[:12]+".json"), data)
}

// LoadCalibrations returns the saved calibrations, newest first.
func (h Home) LoadCalibrations() (calibrations []run.VoteWeights, err error) {
	entries, err := os.ReadDir(h.path(calibrationDirectory))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the saved calibrations: %w", err)
	}
	var files []savedCalibration
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		path := h.path(filepath.Join(calibrationDirectory, entry.Name()))
		var file savedCalibration
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &file)
		}
		if err == nil {
			err = file.Weights.Validate()
		}
		if err != nil {
			return nil,
				run.Invalid("cannot read the saved calibration %s: %v; delete the file, or use --majority", path, err)
		}
		files = append(files, file)
	}
	slices.SortFunc(files, func(a, b savedCalibration) int { return b.SavedAt.Compare(a.SavedAt) })
	for _, file := range files {
		calibrations = append(calibrations, file.Weights)
	}
	return calibrations, nil
}

// AttachCalibrations gives a vote that has no calibrations of its own the saved ones.
func (h Home) AttachCalibrations(request *run.Deliberation) (err error) {
	if request.Strategy == run.Vote && !request.Majority && len(request.Calibrations) == 0 {
		request.Calibrations, err = h.LoadCalibrations()
	}
	return err
}
