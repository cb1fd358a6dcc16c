// Package editors adds Conclave's MCP server or guard hook to an editor's own config file,
// and leaves every other byte of that file as it was.
package editors

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// Options configures the entry and its location.
type Options struct {
	// Binary is the path of the conclave program that the editor will start.
	Binary     string
	ProjectDir string
	// Project chooses the project's file rather than the user's.
	Project bool
	// Getenv locates the user's files. It defaults to os.Getenv.
	Getenv func(string) string
	// ConclaveHome is recorded in the entry's environment, unless it is empty.
	ConclaveHome string
	// ForwardEnv names variables for the editor to pass on. Their values are never read.
	ForwardEnv []string
	// NetworkEnv names proxy and certificate variables, for an editor that passes on only those that are listed.
	NetworkEnv []string
}

// Plan is an installation that has not been written yet.
type Plan struct {
	// Editor is the editor's display name.
	Editor string
	Path   string
	// Entry is a whole config file that holds Conclave's entry alone.
	Entry string
	// Forwarded names the variables that the entry asks the editor to pass on.
	Forwarded []string
	// InheritsShell is true if the editor forwards its whole environment by default.
	InheritsShell bool
	// NextSteps tells the user what to do once the plan is applied.
	NextSteps string

	options Options
	// rewrite returns the file's new text.
	rewrite func(src string) (string, error)
}

// NewPlan builds the installation plan for an editor. It writes no files.
func NewPlan(editor string, o Options) (Plan, error) {
	e, err := findEditor(editor)
	if err != nil {
		return Plan{}, err
	}
	if o, err = o.normalize(); err != nil {
		return Plan{}, err
	}
	path, err := e.getConfigPath(pathResolver{runtime.GOOS, o.Getenv}, o)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Editor: e.title, Path: path, InheritsShell: e.forwarding == inherited, NextSteps: e.nextSteps,
		options: o, rewrite: entry{e, o}.mergeInto}
	if e.forwarding != notForwarded && e.forwarding != inherited {
		plan.Forwarded = o.ForwardEnv
	}
	if o.Project {
		plan.NextSteps += " The editor may ask you to trust the project first."
	}
	plan.Entry, err = plan.rewrite("")
	return plan, err
}

// Apply merges the entry into the file's current content. On error the file is unchanged.
func (p Plan) Apply() (changed bool, err error) {
	if changed, err = p.apply(); err != nil {
		return false, fmt.Errorf("%s was not changed: %w", p.Path, err)
	}
	return changed, nil
}

func (p Plan) apply() (bool, error) {
	target, err := resolveSymlinks(p.Path)
	if err != nil {
		return false, err
	}
	mode := os.FileMode(0o600)
	if p.options.Project {
		mode = 0o644
		if err := validateInsideProject(p.options.ProjectDir, target); err != nil {
			return false, err
		}
	}
	return rewriteFile(target, mode, p.rewrite)
}

// normalize validates the options and makes their paths absolute, because the editor chooses the server's working
// directory.
func (o Options) normalize() (Options, error) {
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	if o.Binary == "" {
		return o, errors.New("the path of the conclave program is not known")
	}
	paths := []*string{&o.Binary, &o.ProjectDir}
	if o.ConclaveHome != "" {
		paths = append(paths, &o.ConclaveHome)
	}
	for _, path := range paths {
		var err error
		if *path, err = filepath.Abs(*path); err != nil {
			return o, err
		}
	}
	if isGoRunBinary(o.Binary) {
		return o, fmt.Errorf("%s is a temporary build that Go will delete: run `go install .`, then use the "+
			"installed conclave", o.Binary)
	}
	variableName := regexp.MustCompile(`^[A-Za-z_]\w*$`)
	for _, name := range o.ForwardEnv {
		if !variableName.MatchString(name) {
			// It may be NAME=key, so it is not quoted.
			return o, errors.New("the name of a forwarded variable may contain only letters, digits and underscores")
		}
	}
	o.ForwardEnv = slices.Compact(slices.Sorted(slices.Values(o.ForwardEnv)))
	return o, nil
}

// isGoRunBinary recognizes Go's work directory and build cache by their layout, because `go env -w` can move either
// without setting an environment variable.
func isGoRunBinary(binary string) bool {
	layout := regexp.MustCompile(`/go-build\d+/b\d+/|/[0-9a-f]{2}/[0-9a-f]{64}-d/`)
	return layout.MatchString(strings.ReplaceAll(binary, `\`, "/"))
}
