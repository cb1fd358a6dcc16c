package config

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/conclave/conclave/internal/workspace"
	"github.com/conclave/conclave/run"
)

// ResolveProjectPath resolves a request's project directory from base, the caller's directory. If confined is set, it
// returns "" when path is empty and base is not a project.
func ResolveProjectPath(base, path string, confined bool) (string, error) {
	project := workspace.Workspace{Project: base}
	dir, _ := project.ResolvePath(path) // It fails only when confined.
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", run.Invalid("the project %s is not a directory", dir)
	}
	if !confined {
		return dir, nil
	}
	// Path confinement is ineffective if the project can be an arbitrary directory.
	project.Confined = true
	_, resolveErr := project.ResolvePath(dir)
	switch {
	case containsUserHome(dir) && path == "":
		return "", nil
	case containsUserHome(dir), (resolveErr != nil || containsUserHome(project.Project)) && !hasProjectMarker(dir):
		return "", run.Invalid("projectPath must be the editor's working directory, a subdirectory of it, "+
			"or the root of another project, got %s", dir)
	}
	return dir, nil
}

// containsUserHome reports whether dir is the user's home directory or an ancestor of it.
func containsUserHome(dir string) bool {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return dir == filepath.Dir(dir)
	}
	_, err = workspace.Workspace{Project: dir, Confined: true}.ResolvePath(userHome)
	return err == nil
}

func hasProjectMarker(dir string) bool {
	markers := []string{".git", ProjectFile, "go.mod", "package.json", "pyproject.toml"}
	return slices.ContainsFunc(markers, func(marker string) bool {
		_, err := os.Lstat(filepath.Join(dir, marker))
		return err == nil
	})
}
