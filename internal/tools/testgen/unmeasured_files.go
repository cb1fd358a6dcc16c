package testgen

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/checks/coverage"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// listUnreportedFiles returns the product code in files that profile lacks, and that the config does not exempt.
func listUnreportedFiles(env toolkit.Env, files []string, profile coverage.Profile) []string {
	isExempt := env.Checks.NewCoverageExemptionMatcher()
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		return profile[file] != nil || !isProductCode(file) || isShellScript(file) || isExempt(file)
	})
}

// warnUnmeasuredLanguages warns about source files in languages that no runner reported, which the total excludes.
func warnUnmeasuredLanguages(unreportedFiles []string, measuredLanguages map[string]bool, report *generate.Report) {
	unmeasured := slices.DeleteFunc(slices.Clone(unreportedFiles), func(file string) bool {
		return measuredLanguages[getLanguageKey(file)]
	})
	if len(unmeasured) > 0 {
		report.AddWarning("the coverage percentage excludes %s in languages that no test measured, such as %s",
			text.Pluralize(len(unmeasured), "file"), unmeasured[0])
	}
}

// selectUnsupportedSuiteFiles returns those of unreportedFiles that are in a package with an unmeasured test script, or
// in an unmeasured language in which files has unit tests.
func selectUnsupportedSuiteFiles(env toolkit.Env, unreportedFiles, files []string, suites []suite,
	measuredLanguages map[string]bool) []string {
	testedLanguages := map[string]bool{}
	for _, file := range files {
		if language := getLanguageKey(file); !measuredLanguages[language] && !testedLanguages[language] {
			testedLanguages[language] = hasUnitTests(env, file)
		}
	}
	return slices.DeleteFunc(slices.Clone(unreportedFiles), func(file string) bool {
		hasUnmeasuredScript := syntax.DetectLanguage(file).IsScript() && slices.ContainsFunc(suites,
			func(s suite) bool { return s.runner == unmeasuredScript && isWithin(s.dir, file) })
		return !isExpectedInReport(file) || !hasUnmeasuredScript && !testedLanguages[getLanguageKey(file)]
	})
}

// rustTestPattern matches attributes such as #[test] and #[tokio::test].
var rustTestPattern = text.NewLazyRegexp(`#\[[\w:]*test\b`)

// hasUnitTests is false for the helpers of another language's tests, and for end-to-end tests, which measure nothing.
func hasUnitTests(env toolkit.Env, file string) bool {
	name := strings.ToLower(path.Base(file))
	switch {
	case isFixtureOrDependency(file) || syntax.IsVendored(file) || syntax.IsSnippet(file) || syntax.IsExample(file) ||
		syntax.IsInDirectory(file, "e2e", "cypress", "playwright") || strings.Contains(name, "e2e"):
		return false
	case path.Ext(file) == ".rs":
		content, _ := env.Read(file) // A binary or oversized file has no tests.
		return rustTestPattern().MatchString(content)
	}
	return syntax.IsTest(file) && text.ContainsAny(name, "test", "spec")
}

// addUnreportedModules adds the files of each Maven or Gradle module that profile lacks entirely, as uncovered. JaCoCo
// writes no report for a module that has no tests.
func (j suiteRun) addUnreportedModules(r *suiteResults) {
	findModule := func(file string) (module string, found bool) {
		module, _, found = strings.Cut("/"+file, "/src/main/")
		isJVMSource := slices.Contains([]string{".java", ".kt", ".scala", ".groovy"}, path.Ext(file))
		return module, found && isJVMSource && !syntax.IsInDirectory(file, "buildsrc", "build-logic")
	}
	reportedModules := map[string]bool{}
	for file := range r.coverage {
		if module, found := findModule(file); found {
			reportedModules[module] = true
		}
	}
	if len(reportedModules) == 0 {
		return
	}
	var addedFiles []string
	for _, file := range listUnreportedFiles(j.env, j.files, r.coverage) {
		if module, found := findModule(file); found && !reportedModules[module] {
			r.coverage[file], addedFiles = estimateUncoveredFile(j.env, file), append(addedFiles, file)
		}
	}
	if len(addedFiles) > 0 {
		r.warnings = append(r.warnings, fmt.Sprintf("files of modules with no report count as uncovered: %d, such as %s",
			len(addedFiles), addedFiles[0]))
	}
}

// isExpectedInReport is false for the source files that a complete report commonly lacks: development scripts, headers
// and notebooks.
func isExpectedInReport(file string) bool {
	return !isShellScript(file) && !slices.Contains([]string{".h", ".hh", ".hpp", ".hxx", ".ipynb"}, path.Ext(file)) &&
		!isInScriptDirectory(file)
}

func isInScriptDirectory(file string) bool {
	return slices.Contains([]string{"script", "scripts", "tools", "hack", "ci"}, getTopLevelDirectory(file))
}

func getTopLevelDirectory(file string) string {
	directory, _, _ := strings.Cut(path.Dir(file), "/")
	return directory
}

// isShellScript identifies the build and deployment scripts that most projects have and none measures.
func isShellScript(file string) bool {
	return slices.Contains([]string{".sh", ".bash", ".zsh", ".ps1"}, path.Ext(file))
}
