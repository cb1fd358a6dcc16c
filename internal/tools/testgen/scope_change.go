package testgen

import (
	"maps"
	"path"
	"slices"

	"github.com/conclave/conclave/internal/checks/coverage"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

var (
	// coverageConfigPattern matches the names of the files in which a coverage tool's scope is set.
	coverageConfigPattern = text.NewLazyRegexp(`^(?:package\.json|bunfig\.toml|(?:jest|vitest|vite)[\w.-]*\.\w+|` +
		`\.(?:coveragerc|nycrc|c8rc)[\w.]*|pyproject\.toml|setup\.cfg|tox\.ini|pom\.xml|` +
		`build\.gradle(?:\.kts)?|.*\.runsettings)$`)
	// scopeSettingPattern matches a setting that selects files, with its value: the rest of the line, and then a
	// bracketed list or the continuation lines of an INI value.
	scopeSettingPattern = text.NewLazyRegexp(`(?im)\b(?:collectCoverageFrom|\w+IgnorePatterns|roots|rootDir|omit|` +
		`(?:in|ex)clude\w*|source(?:_\w+)?)\b[^\[\n]*(?:\[[^\]]*\]|(?:\n[ \t]+[^\s=:<>{}]+\r?$)*)`)
)

// changesCoverageScope reports whether a changed file has other scope settings than its version in the policy commit.
func changesCoverageScope(env toolkit.Env, changedLines map[string][]int) bool {
	extractSettings := func(content string) (settings []string) {
		for _, setting := range scopeSettingPattern().FindAllString(content, -1) {
			settings = append(settings, text.CollapseWhitespace(setting))
		}
		return settings
	}
	for file := range changedLines {
		if coverageConfigPattern().MatchString(path.Base(file)) {
			// The runner reports an unreadable configuration.
			policyContent, _ := readPolicyFile(env, file)
			content, _ := env.Read(file)
			if !slices.Equal(extractSettings(policyContent), extractSettings(content)) {
				return true
			}
		}
	}
	return false
}

// addOmittedChangedFiles adds the changed source files that profile lacks, as uncovered. A runner reads its settings
// from the working copy, so a change could otherwise omit its own code from the total.
func addOmittedChangedFiles(env toolkit.Env, changedLines map[string][]int, profile coverage.Profile,
	report *generate.Report) {
	measuredLanguages := collectLanguageKeys(profile)
	var addedFiles []string
	for _, file := range listUnreportedFiles(env, slices.Sorted(maps.Keys(changedLines)), profile) {
		if !measuredLanguages[getLanguageKey(file)] {
			continue
		}
		if blocks := estimateUncoveredFile(env, file); len(blocks) > 0 {
			profile[file], addedFiles = blocks, append(addedFiles, file)
		}
	}
	if len(addedFiles) > 0 {
		report.AddWarning("the change edits a coverage tool's scope, so the total counts %s that the report omits "+
			"as uncovered, such as %s", text.Pluralize(len(addedFiles), "changed file"), addedFiles[0])
	}
}
