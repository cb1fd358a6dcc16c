package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/run"
)

// ProjectFile is the name of a project's config.
const ProjectFile = ".conclave.yaml"

// Project is a project directory and the state of its config.
type Project struct {
	// Root is the nearest directory that has a config or is a git repository, or else the starting directory.
	Root string
	// Trusted is true when the user has trusted Root with its present config.
	Trusted bool
	// Risky names the settings in the config that apply only with trust.
	Risky []string
	// BaseCommit is the commit whose config TrustBase recorded, or "". DiffersFromBase is true if the working copy
	// has another config.
	BaseCommit         string
	DiffersFromBase    bool
	source, baseSource string
}

// ConfigPath is where the project's config is, or would be.
func (p Project) ConfigPath() string { return filepath.Join(p.Root, ProjectFile) }

func findProject(h datadir.Home, dir string) (Project, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return Project{}, run.Invalid("resolve the project directory: %v", err)
	}
	project := Project{Root: findProjectRoot(dir)}
	if project.source, err = readConfigFile(project.ConfigPath()); err != nil {
		return Project{}, err
	}
	trusted, err := os.ReadFile(project.getTrustPath(h))
	project.Trusted = err == nil && string(trusted) == project.formatTrustRecord()
	project.applyBaseRecord(string(trusted))
	return project, nil
}

func findProjectRoot(start string) string {
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, marker := range []string{ProjectFile, ".git"} {
			if _, err := os.Lstat(filepath.Join(dir, marker)); err == nil {
				return dir
			}
		}
	}
	return start
}

// Trust records that the project, with its current config, may relax gates, run commands and set data
// destinations.
func (p Project) Trust(h datadir.Home) error { return p.writeTrustRecord(h, p.formatTrustRecord()) }

// RevokeTrust deletes the record that Trust wrote.
func (p Project) RevokeTrust(h datadir.Home) error {
	if err := os.Remove(p.getTrustPath(h)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (p Project) getTrustPath(h datadir.Home) string {
	return filepath.Join(h.Dir, "trusted", computeDigest([]byte(p.Root)))
}

func (p Project) formatTrustRecord() string {
	return computeDigest([]byte(p.source)) + " " + p.Root + "\n"
}

func computeDigest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
