// Package checkenv holds the settings that the gate and the coverage tool take from the caller. They stay in the
// engine's memory, and never enter a run's history.
package checkenv

import (
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// TestCommand is the checks.test setting: the project's own command that runs its tests and measures coverage.
type TestCommand struct {
	// Command is the program and its arguments. No shell is involved.
	Command []string `yaml:"command"`
	// Report is the path or glob of the coverage reports that Command writes, relative to the project root.
	Report string `yaml:"report"`
	// JUnit is the optional path or glob of the JUnit XML files that Command writes.
	JUnit string `yaml:"junit"`
}

// Env is the part of a tool's environment that concerns checks. The zero value is valid.
type Env struct {
	// Root is the directory of the project's config, in which Test runs.
	Root string
	// Test is nil if the test runners are to be detected.
	Test *TestCommand
	// IsTestNew is true if the change adds Test. It then runs in addition to the detected runners.
	IsTestNew bool
	// TestEnviron is the environment of the project's own tests. If it is nil, they get the tool's environment.
	TestEnviron []string
	// Redact replaces the values of TestEnviron in a test's output. It may be nil.
	Redact func(output string) string
	// Exclude and CoverageExclude are the settings checks.exclude and checks.coverageExclude.
	Exclude, CoverageExclude []string
	// PolicyCommit is the tip of the check's base, or "". The files that configure the gate are read from it, so
	// that a change cannot loosen its own gate.
	PolicyCommit string
	// IsPolicyTrusted is true if `conclave trust --base` applies. Otherwise the working copy's baseline applies, and
	// so do its uncommitted edits.
	IsPolicyTrusted bool

	// ReadPolicyFile returns the text of the version of a file that configures the gate, or "" if that version is
	// missing. gate.Open sets it if there is a PolicyCommit.
	ReadPolicyFile func(path string) (string, error)
	// ListChangedLines returns the sorted numbers of the added lines of each changed file for which include is
	// true. gate.Open sets it if the check has a base.
	ListChangedLines func(include func(path string) bool) (map[string][]int, error)
}

// NewExcludeMatcher returns a function that reports whether a slash-separated path matches .gitignore patterns.
func NewExcludeMatcher(patterns []string) func(path string) bool {
	var parsed []gitignore.Pattern
	for _, pattern := range patterns {
		parsed = append(parsed, gitignore.ParsePattern(pattern, nil))
	}
	matcher := gitignore.NewMatcher(parsed)
	return func(path string) bool { return matcher.Match(strings.Split(path, "/"), false) }
}

// NewCoverageExemptionMatcher returns a function that reports whether a file needs no coverage, because it matches
// Exclude or CoverageExclude. A negated pattern applies only within its own list.
func (e Env) NewCoverageExemptionMatcher() func(path string) bool {
	isExcluded, isCoverageExcluded := NewExcludeMatcher(e.Exclude), NewExcludeMatcher(e.CoverageExclude)
	return func(path string) bool { return isExcluded(path) || isCoverageExcluded(path) }
}
