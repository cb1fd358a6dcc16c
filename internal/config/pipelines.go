package config

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/conclave/conclave/internal/checks/checkenv"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// Names of the pre-built workflows, which are reserved and invalid for saved sequences.
const (
	PreCommit    = "pre-commit"
	PreMerge     = "pre-merge"
	QualityAudit = "quality-audit"
)

const defaultMinCoverage = 70

// Pipelines is the part of a config that concerns checks, sequences and tool servers.
type Pipelines struct {
	MCPServers map[string]ToolServer `yaml:"mcpServers"`
	Sequences  map[string]Sequence   `yaml:"sequences"`
	Checks     Checks                `yaml:"checks"`
}

// Sequence is a saved sequence, or the content of a sequence file.
type Sequence struct {
	Name        string             `json:"name" yaml:"name"`
	Description string             `json:"description" yaml:"description"`
	Steps       []run.SequenceStep `json:"steps" yaml:"steps"`
}

// Checks configures the quality gate.
type Checks struct {
	MinCoverage *float64 `yaml:"minCoverage"`
	// MinChangedCoverage is the percentage of the changed lines that tests must run. The default is 0.
	MinChangedCoverage *float64 `yaml:"minChangedCoverage"`
	// Test replaces the detection of test runners.
	Test *checkenv.TestCommand `yaml:"test"`
	// BlockSuppressions makes each suppression that a change adds a blocking finding.
	BlockSuppressions *bool `yaml:"blockSuppressions"`
	// BlockOn is the minimum severity that blocks on a changed line.
	BlockOn run.Severity `yaml:"blockOn"`
	// Exclude holds .gitignore patterns of files whose findings are left out.
	Exclude []string `yaml:"exclude"`
	// CoverageExclude holds .gitignore patterns of files that coverage does not count. They are still scanned.
	CoverageExclude []string `yaml:"coverageExclude" json:",omitempty"`
}

// GetMinCoverage returns the minimum coverage percentage for pre-merge.
func (c Checks) GetMinCoverage() float64 {
	return *cmp.Or(c.MinCoverage, new(float64(defaultMinCoverage)))
}

// GetMinChangedCoverage returns the minimum coverage percentage of changed lines for pre-merge.
func (c Checks) GetMinChangedCoverage() float64 { return *cmp.Or(c.MinChangedCoverage, new(0.0)) }

// BlocksSuppressions returns BlockSuppressions, or its default.
func (c Checks) BlocksSuppressions() bool { return c.BlockSuppressions != nil && *c.BlockSuppressions }

// GetBlockingSeverity returns BlockOn, or its default.
func (c Checks) GetBlockingSeverity() run.Severity {
	return cmp.Or(run.Severity(text.FoldName(string(c.BlockOn))), run.High)
}

func (p Pipelines) validate() *validationError {
	for _, name := range slices.Sorted(maps.Keys(p.MCPServers)) {
		if problem := p.MCPServers[name].getValidationMessage(); problem != "" {
			return newYAMLPath("mcpServers", name).errorf("%s", problem)
		}
	}
	reservedNames := []string{"", text.FoldName(PreCommit), text.FoldName(PreMerge), text.FoldName(QualityAudit)}
	for _, name := range slices.Sorted(maps.Keys(p.Sequences)) {
		if slices.Contains(reservedNames, text.FoldName(name)) {
			return newYAMLPath("sequences", name).errorf("sequence name %q is empty, reserved or a duplicate", name)
		}
		reservedNames = append(reservedNames, text.FoldName(name))
		if step, err := run.NormalizeSteps(p.Sequences[name].Steps); err != nil {
			return newYAMLPath("sequences", name, "steps", step).errorf("%v", err)
		}
	}
	return p.Checks.validate()
}

func (c Checks) validate() *validationError {
	if err := (&run.CheckRequest{MinCoverage: c.MinCoverage}).Normalize(); err != nil {
		return newYAMLPath("checks", "minCoverage").errorf("%v", err)
	}
	if err := (&run.CheckRequest{MinChangedCoverage: c.MinChangedCoverage}).Normalize(); err != nil {
		return newYAMLPath("checks", "minChangedCoverage").errorf("%v", err)
	}
	if _, err := run.ParseChoice("severity", string(cmp.Or(c.BlockOn, run.High)), run.Severities()); err != nil {
		return newYAMLPath("checks", "blockOn").errorf("%v", err)
	}
	if c.Test == nil {
		return nil
	}
	const patternError = "checks.test.%s must be a relative path or glob inside the project, got %q"
	isValidPattern := func(pattern string) bool {
		return filepath.IsLocal(pattern) && doublestar.ValidatePattern(filepath.ToSlash(pattern))
	}
	switch {
	case len(c.Test.Command) == 0 || c.Test.Command[0] == "":
		return newYAMLPath("checks", "test", "command").errorf(
			"checks.test.command must list a program and its arguments, such as [make, coverage]")
	case !isValidPattern(c.Test.Report):
		return newYAMLPath("checks", "test", "report").errorf(patternError, "report", c.Test.Report)
	case c.Test.JUnit != "" && !isValidPattern(c.Test.JUnit):
		return newYAMLPath("checks", "test", "junit").errorf(patternError, "junit", c.Test.JUnit)
	}
	return nil
}

// applyOverlay also requires trust for sequences, which could call the user's servers or send files to a model.
func (p *Pipelines) applyOverlay(project Pipelines, o *overlay) {
	overlayMap(o, "mcpServers", &p.MCPServers, project.MCPServers)
	overlayMap(o, "sequences", &p.Sequences, project.Sequences)
	p.Checks.applyOverlay(project.Checks, o)
}

func (c *Checks) applyOverlay(project Checks, o *overlay) {
	isAllowed := func(setting string, isAsStrict bool) bool { return isAsStrict || o.checkTrust("checks."+setting) }
	if project.MinCoverage != nil && isAllowed("minCoverage", project.GetMinCoverage() >= c.GetMinCoverage()) {
		c.MinCoverage = project.MinCoverage
	}
	if project.MinChangedCoverage != nil &&
		isAllowed("minChangedCoverage", project.GetMinChangedCoverage() >= c.GetMinChangedCoverage()) {
		c.MinChangedCoverage = project.MinChangedCoverage
	}
	if project.BlockOn != "" &&
		isAllowed("blockOn", project.GetBlockingSeverity().Rank() <= c.GetBlockingSeverity().Rank()) {
		c.BlockOn = project.BlockOn
	}
	if project.BlockSuppressions != nil &&
		isAllowed("blockSuppressions", project.BlocksSuppressions() || !c.BlocksSuppressions()) {
		c.BlockSuppressions = project.BlockSuppressions
	}
	if len(project.Exclude) > 0 && o.checkTrust("checks.exclude") {
		c.Exclude = append(c.Exclude, project.Exclude...)
	}
	if len(project.CoverageExclude) > 0 && o.checkTrust("checks.coverageExclude") {
		c.CoverageExclude = append(c.CoverageExclude, project.CoverageExclude...)
	}
	if project.Test != nil && o.checkTrust("checks.test") {
		c.Test = project.Test
	}
}
