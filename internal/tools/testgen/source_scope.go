package testgen

import (
	"go/build"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/checks/coverage"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

const coverageKeyPattern = `coverage["']?\s*:\s*\{(?:[^{}]|\{[^{}]*\})*?\b`

var (
	// coverageInclusionPattern matches the jest and vitest settings that list the files to measure.
	coverageInclusionPattern = text.NewLazyRegexp(`collectCoverageFrom|coverage\.include|` +
		coverageKeyPattern + `include\b`)
	// coverageExclusionPattern also matches the settings that omit files from a report.
	coverageExclusionPattern = text.NewLazyRegexp(`collectCoverageFrom|coveragePathIgnorePatterns|` +
		`coverage\.(?:in|ex)clude|` + coverageKeyPattern + `(?:in|ex)clude\b`)
	runnerConfigPattern = text.NewLazyRegexp(`^(?:package\.json|bunfig\.toml|(?:jest|vitest|vite)\.config\.\w+)$`)
	toolingFilePattern  = text.NewLazyRegexp(`(?i)^\.|\.(?:config|conf|setup|stories|min)\.|` +
		`^(?:setup|gulpfile|gruntfile|noxfile)\.\w+$|\.gradle\.kts$|^build\.rs$|^module-info\.java$`)
	// nonExecutablePattern matches a line that is blank, a comment, or only closing punctuation.
	nonExecutablePattern = text.NewLazyRegexp(`^[\s{}()\[\],;]*(?:$|//|/\*|#|\*(?:\s|/|$))`)
	declarationPattern   = text.NewLazyRegexp(`^\s*(?:@|(?:pub )?(?:import|package|use|using|mod|namespace)\b)`)
)

// isProductCode reports whether file is source code that the project's tests are expected to run.
func isProductCode(file string) bool {
	isCode := syntax.DetectLanguage(file) != "" || syntax.IsUnsupportedCode(file)
	return isCode && !isFixtureOrDependency(file) && !syntax.IsVendored(file) && !syntax.IsTest(file) &&
		!syntax.IsSnippet(file) && !syntax.IsDeclaration(file) && !syntax.IsExample(file) &&
		!toolingFilePattern().MatchString(path.Base(file))
}

// getLanguageKey returns a value that is equal for the files that one coverage tool measures.
func getLanguageKey(file string) string {
	if syntax.DetectLanguage(file).IsScript() {
		return string(syntax.JavaScript)
	}
	return strings.ToLower(path.Ext(file))
}

// readPolicyFile returns the text of a file that configures the tests, in the version that the gate uses. It is empty
// for a file that the change adds.
func readPolicyFile(env toolkit.Env, file string) (string, error) {
	if env.Checks.ReadPolicyFile != nil {
		return env.Checks.ReadPolicyFile(file)
	}
	return env.Read(file)
}

// hasCoverageSettings reports whether a runner's configuration file in the suite's directory, or one of extraFiles,
// matches pattern.
func (j suiteRun) hasCoverageSettings(pattern *regexp.Regexp, extraFiles ...string) bool {
	return slices.ContainsFunc(j.files, func(file string) bool {
		isInScope := path.Dir(file) == j.dir || j.runner == configuredRunner
		if !slices.Contains(extraFiles, file) && (!isInScope || !runnerConfigPattern().MatchString(path.Base(file))) {
			return false
		}
		content, _ := readPolicyFile(j.env, file) // The runner reports an unreadable configuration.
		return pattern.MatchString(content)
	})
}

// listScopeOptions returns the options that make jest or vitest report the files that no test loads. There are none
// if the project lists the files to measure.
func (j suiteRun) listScopeOptions(call runnerCall) []string {
	config := path.Join(j.dir, call.findOption("--config", "-c"))
	if j.isScratch || call.runner == bunTest || j.hasCoverageSettings(coverageInclusionPattern(), config) {
		return nil
	}
	// The globs name no source directory, because the runner's root may differ from the package's directory.
	const sourceGlob = "**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte}"
	if call.runner == vitest {
		return []string{"--coverage.include=" + sourceGlob}
	}
	options := []string{"--collectCoverageFrom=" + sourceGlob}
	// Instrumenting build output would be slow, and the result would be discarded.
	for _, name := range []string{"dist", "build", "out", "coverage", ".next"} {
		isInDirectory := func(file string) bool { return syntax.IsInDirectory(file, name) }
		if !slices.ContainsFunc(j.files, isInDirectory) {
			options = append(options, "--collectCoverageFrom=!**/"+name+"/**")
		}
	}
	return options
}

// addUnloadedScripts adds the JavaScript and TypeScript files under directories that profile lacks, as uncovered.
// Bun, and by default the other runners, report only the files that a test loads.
func (j suiteRun) addUnloadedScripts(profile coverage.Profile, directories []string) {
	isExempt := j.env.Checks.NewCoverageExemptionMatcher()
	for _, file := range j.files {
		containsFile := func(directory string) bool { return isWithin(directory, file) }
		if profile[file] != nil || !syntax.DetectLanguage(file).IsScript() || !isProductCode(file) ||
			isExempt(file) || !slices.ContainsFunc(directories, containsFile) {
			continue
		}
		profile[file] = estimateUncoveredFile(j.env, file)
	}
}

// estimateUncoveredFile returns an uncovered block for each line of a file that no report has and that is likely to
// be executable: a line of code in a function or a top-level statement, or in a language with no parser, any line
// of code.
func estimateUncoveredFile(env toolkit.Env, file string) coverage.File {
	blocks := coverage.File{}
	content, _ := env.Read(file) // A binary or oversized file has no lines to count.
	lines := syntax.SplitLines(content)
	addLines := func(first, last int) {
		for line := first; line <= last; line++ {
			if source := lines.Line(line); isCodeLine(source) && !declarationPattern().MatchString(source) {
				blocks[coverage.NewLineBlock(line)] = false
			}
		}
	}
	switch parsed := syntax.Parse(file, content); {
	case parsed.Generated || parsed.Language == syntax.Go && !isBuiltOnThisPlatform(env, file):
	case parsed.Tree == nil:
		addLines(1, len(lines))
	default:
		lastLine := 0
		for _, function := range parsed.Functions {
			addLines(max(function.Line, lastLine+1), function.EndLine)
			lastLine = max(lastLine, function.EndLine)
		}
		for _, statement := range parsed.Tree.Children {
			if isExecutableStatement(statement) {
				addLines(statement.Line, statement.EndLine)
			}
		}
	}
	return blocks
}

// isExecutableStatement is false for a declaration, and for the calls into which the parser converts a script's
// imports and exports.
func isExecutableStatement(statement *syntax.Node) bool {
	if callee := statement.Child(0); statement.Is(syntax.Call) && callee.Is(syntax.Name) {
		return !callee.Is(syntax.Name, "require", "$import", "$export")
	}
	return slices.Contains([]syntax.Kind{syntax.Call, syntax.Unary, syntax.If, syntax.Loop, syntax.Switch, syntax.Try},
		statement.Kind)
}

func isCodeLine(line string) bool { return !nonExecutablePattern().MatchString(line) }

func isBuiltOnThisPlatform(env toolkit.Env, file string) bool {
	matches, err := build.Default.MatchFile(filepath.Join(env.Project, path.Dir(file)), path.Base(file))
	return matches || err != nil
}
