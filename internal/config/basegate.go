package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// BaseGate is the configuration of a check in the revision that a branch is compared with.
type BaseGate struct {
	// Source is the text of the project's config in Revision.
	Revision, Source string
	// Workflow is the check's workflow. A configured server named in BuiltinServers replaces its steps' server.
	Workflow       string
	BuiltinServers []string
}

// parseConfigs returns the user's config, and the project's config in b.Revision.
func (b BaseGate) parseConfigs(h datadir.Home) (user, base Config, err error) {
	settings, err := Read(h, "")
	if err != nil {
		return user, base, err
	}
	base, err = parseProjectConfig(h, b.Revision+":"+ProjectFile, b.Source, settings.Config)
	return settings.Config, base, err
}

// ValidateBaseDefinitions rejects a trusted config that redefines a sequence or server which base.Workflow uses.
// s must have been read by this process, because the config's text is not sent to the engine.
func (s Settings) ValidateBaseDefinitions(h datadir.Home, base BaseGate) error {
	user, baseConfig, err := base.parseConfigs(h)
	if err != nil {
		return err
	}
	workingConfig, err := parseProjectConfig(h, s.Project.ConfigPath(), s.Project.getEffectiveSource(), user)
	if err != nil {
		return err
	}
	if name := base.findChangedDefinition(baseConfig, workingConfig); name != "" && s.Project.Trusted {
		return run.Invalid("this branch changes %s, which its own check uses. Run `conclave trust --base %s` "+
			"to use the base's version, or omit the base", name, text.QuoteShellWord(base.Revision))
	}
	return nil
}

// RestrictToBase replaces each checks setting that is looser than base's, and returns a warning that names them.
// Unlike TrustBase, it does not trust the project, and starts none of base's servers.
func (s *Settings) RestrictToBase(h datadir.Home, base BaseGate) (warnings []string, err error) {
	user, baseConfig, err := base.parseConfigs(h)
	if err != nil {
		return nil, err
	}
	baseChecks := user.Checks
	baseChecks.applyOverlay(baseConfig.Checks, &overlay{trusted: true})
	s.isTestCommandNew = s.Config.Checks.Test != nil && baseChecks.Test == nil
	names := s.Config.Checks.restrictTo(baseChecks, s.Project.Trusted)
	if len(names) == 0 {
		return nil, nil
	}
	return []string{fmt.Sprintf("A branch cannot loosen its own check, so these settings are those of %s: %s.",
		base.Revision, strings.Join(names, ", "))}, nil
}

// findChangedDefinition returns the key of a sequence or server that the check uses and that differs, or "".
func (b BaseGate) findChangedDefinition(base, working Config) string {
	sequence, isSaved := base.Sequences[b.Workflow]
	if isSaved && !reflect.DeepEqual(sequence.Steps, working.Sequences[b.Workflow].Steps) {
		return "sequences." + b.Workflow
	}
	servers := slices.Clone(b.BuiltinServers)
	for _, step := range sequence.Steps {
		servers = append(servers, step.MCP)
	}
	for _, name := range servers {
		if !reflect.DeepEqual(base.MCPServers[name], working.MCPServers[name]) {
			return "mcpServers." + name
		}
	}
	return ""
}

// restrictTo makes c at least as strict as base, and returns the names of the settings that it changed.
func (c *Checks) restrictTo(base Checks, isTrusted bool) (names []string) {
	if c.GetMinCoverage() < base.GetMinCoverage() {
		c.MinCoverage, names = base.MinCoverage, append(names, "checks.minCoverage")
	}
	// The default minimum accepts an unmeasured test suite, and a configured one does not.
	if c.MinCoverage == nil && base.MinCoverage != nil && *base.MinCoverage > 0 {
		c.MinCoverage = new(c.GetMinCoverage())
	}
	if c.GetMinChangedCoverage() < base.GetMinChangedCoverage() {
		c.MinChangedCoverage, names = base.MinChangedCoverage, append(names, "checks.minChangedCoverage")
	}
	if c.GetBlockingSeverity().Rank() > base.GetBlockingSeverity().Rank() {
		c.BlockOn, names = base.BlockOn, append(names, "checks.blockOn")
	}
	if base.BlocksSuppressions() && !c.BlocksSuppressions() {
		c.BlockSuppressions, names = base.BlockSuppressions, append(names, "checks.blockSuppressions")
	}
	if isTrusted && mayExcludeMore(c.Exclude, base.Exclude) {
		c.Exclude, names = base.Exclude, append(names, "checks.exclude")
	}
	if isTrusted && mayExcludeMore(c.CoverageExclude, base.CoverageExclude) {
		c.CoverageExclude, names = base.CoverageExclude, append(names, "checks.coverageExclude")
	}
	if isTrusted && base.Test != nil && !reflect.DeepEqual(c.Test, base.Test) {
		c.Test, names = base.Test, append(names, "checks.test")
	}
	return names
}

// mayExcludeMore reports whether patterns may match a file that basePatterns do not.
func mayExcludeMore(patterns, basePatterns []string) bool {
	isAdded := func(pattern string) bool { return !slices.Contains(basePatterns, pattern) }
	// Removing or moving a negated pattern also excludes more files.
	isNegated := func(pattern string) bool { return strings.HasPrefix(pattern, "!") }
	return slices.ContainsFunc(patterns, isAdded) ||
		slices.ContainsFunc(basePatterns, isNegated) && !slices.Equal(patterns, basePatterns)
}
