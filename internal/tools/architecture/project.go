package architecture

import (
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"path"
	"path/filepath"

	"github.com/tailscale/hujson"

	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/workspace"
)

// project resolves imports to modules. Its paths are absolute and slash-separated, because the applicable config files
// may be above the analysed directory.
type project struct {
	env               toolkit.Env
	base, root        string // Env.Project and the analysed directory
	modules           map[string]bool
	moduleDirectories map[string]bool
	// namespacePackages holds the directories that Python imports as packages although they have no __init__.py.
	namespacePackages map[string]bool
	// The next three fields index the directories that contain a manifest.
	hasManifest     map[string]bool
	pythonProjects  []string
	scriptPackages  map[string][]string // by package name
	configCache     map[string]any      // by file path; see loadConfigFile
	unreadableFiles []toolkit.Skipped
}

func newProject(env toolkit.Env, dir string, files, sourcePaths []string) *project {
	base := filepath.ToSlash(env.Project)
	p := &project{
		env: env, base: base, root: path.Join(base, dir),
		modules: map[string]bool{}, moduleDirectories: map[string]bool{}, hasManifest: map[string]bool{},
		scriptPackages: map[string][]string{}, configCache: map[string]any{},
	}
	for _, file := range sourcePaths {
		p.modules[path.Join(base, file)] = true
		if findAdapter(file).isModuleDirectory {
			p.moduleDirectories[path.Join(base, path.Dir(file))] = true
		}
	}
	for _, file := range files {
		switch directory := path.Join(base, path.Dir(file)); path.Base(file) {
		case "pyproject.toml", "setup.py":
			p.pythonProjects = append(p.pythonProjects, directory)
		case "package.json":
			if m := p.loadManifest(directory); m != nil {
				p.hasManifest[directory] = true
				p.scriptPackages[m.Name] = append(p.scriptPackages[m.Name], directory)
			}
		}
	}
	return p
}

// loadConfigFile reads, parses and caches file. It returns nil if the file is missing, outside the project or invalid.
// An invalid file is recorded in unreadableFiles.
func loadConfigFile[T any](p *project, file string, parse func(content []byte) (*T, error)) *T {
	if cached, ok := p.configCache[file]; ok {
		parsed, _ := cached.(*T)
		return parsed
	}
	p.configCache[file] = nil // Terminates recursion on circular references.
	content, err := p.env.Read(file)
	if err == nil {
		var parsed *T
		if parsed, err = parse([]byte(content)); err == nil {
			p.configCache[file] = parsed
			return parsed
		}
	}
	// The parser's error is omitted, because it may quote the file's content.
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, workspace.ErrOutsideProject) {
		p.unreadableFiles = append(p.unreadableFiles, toolkit.Skipped{File: p.env.Rel(file),
			Reason: "cannot be read, so imports that depend on it were not followed"})
	}
	return nil
}

// parseJSON accepts comments and trailing commas, as tsconfig.json does, and ignores fields of an unexpected type.
func parseJSON[T any](content []byte) (*T, error) {
	standard, err := hujson.Standardize(append(content, '\n'))
	if err != nil {
		return nil, err
	}
	parsed := new(T)
	err = json.Unmarshal(standard, parsed)
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = nil
	}
	return parsed, err
}

// iterateAncestors yields the ancestor directories of file, nearest first.
func iterateAncestors(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := path.Dir(file); dir != file && dir != "." && yield(dir); {
			file, dir = dir, path.Dir(dir)
		}
	}
}

// findNearest returns the nearest ancestor directory of file for which find returns non-nil, and that result.
func findNearest[T any](file string, find func(dir string) *T) (string, *T) {
	for dir := range iterateAncestors(file) {
		if found := find(dir); found != nil {
			return dir, found
		}
	}
	return "", nil
}
