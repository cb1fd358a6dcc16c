package testgen

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/checks/coverage"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

const (
	goTest  = "go test"
	vitest  = "vitest"
	jest    = "jest"
	pytest  = "pytest"
	bunTest = "bun test"
	// configuredRunner is the project's own command.
	configuredRunner = "checks.test"
	// unmeasuredScript is a package's test script that starts none of the other runners.
	unmeasuredScript = "test script"
)

// maxOutputLength limits the output of a test or a command in a result.
const maxOutputLength = 600

// suite is a project-relative directory whose tests run with one command.
type suite struct {
	runner, dir string
}

func (s suite) isJavaScript() bool {
	return s.runner == vitest || s.runner == jest || s.runner == bunTest
}

// suiteRun is one execution of a suite.
type suiteRun struct {
	suite
	env     toolkit.Env
	timeout time.Duration
	// files lists the project's files.
	files []string
	// isScratch is true for a run of generated tests in a copy of the project.
	isScratch bool
	// onlyFile and onlyTests, if set, restrict the run to the tests of one file.
	onlyFile  string
	onlyTests []string
	// reportDir is a temporary directory outside the project for the runner's output files.
	reportDir string
}

// testCase is one test's result. A package or file that did not load has no name.
type testCase struct {
	file string
	// names lists the enclosing groups, outermost first, and then the test name.
	names          []string
	passed, failed bool
	output         string
}

func (c testCase) getFullName() string {
	return strings.TrimSpace(c.file + " " + strings.Join(c.names, " > "))
}

// suiteResults holds the output of a run. coverage is keyed by project-relative path.
type suiteResults struct {
	coverage coverage.Profile
	cases    []testCase
	warnings []string
}

func (r suiteResults) getFailures() []testCase {
	return slices.DeleteFunc(slices.Clone(r.cases), func(c testCase) bool { return !c.failed })
}

// run executes the suite. Failing tests are in the results; an error means that coverage is unavailable.
func (j suiteRun) run(ctx context.Context) (r suiteResults, err error) {
	if j.reportDir, err = os.MkdirTemp("", "conclave-coverage-"); err != nil {
		return r, err
	}
	defer os.RemoveAll(j.reportDir)
	// Runners report paths with symlinks resolved, so resolve the working directory too.
	if j.env.Project, err = filepath.EvalSymlinks(j.env.Project); err != nil {
		return r, err
	}
	switch j.runner {
	case configuredRunner:
		return j.runConfigured(ctx)
	case unmeasuredScript:
		return j.runUnmeasuredScript(ctx)
	case goTest:
		return j.runGo(ctx)
	case pytest:
		return j.runPython(ctx)
	}
	return j.runJavaScript(ctx)
}

func (j suiteRun) buildCommand(args ...string) generate.Command {
	// With CI set, runners neither prompt to install anything nor write snapshots.
	environ := append(slices.Clip(j.env.Environ), "CI=true", "NO_COLOR=1", "PYTHONDONTWRITEBYTECODE=1")
	return generate.Command{Args: args, Dir: filepath.Join(j.env.Project, j.dir), Environ: environ, Timeout: j.timeout}
}

// runCommand is command.Run, with the values of the caller's variables removed from the output.
func (j suiteRun) runCommand(ctx context.Context, command generate.Command) (generate.CommandResult, error) {
	result, err := command.Run(ctx)
	isLong := len(result.Output) > 4*maxOutputLength
	result.Output = j.redactOutput(result.Output)
	// Run keeps only the end of a long output, which may start in the middle of a value and so escape redaction.
	if isLong {
		_, rest, _ := strings.Cut(result.Output, "\n")
		result.Output = cmp.Or(rest, getSuffix(result.Output, len(result.Output)/2))
	}
	return result, err
}

func (j suiteRun) redactOutput(output string) string {
	if j.env.Checks.Redact == nil {
		return output
	}
	return j.env.Checks.Redact(output)
}

func (j suiteRun) getReportPath(name string) string { return filepath.Join(j.reportDir, name) }

// readCoverage returns the coverage of the project's files from the report called name in reportDir.
func (j suiteRun) readCoverage(name string) (coverage.Profile, error) {
	report, err := coverage.ReadFile(j.getReportPath(name))
	if err != nil {
		return nil, err
	}
	profile, _ := coverage.NewResolver(j.env.Workspace, j.files).ResolvePaths(report, j.dir)
	return profile, nil
}

// newMissingReportError returns the error for a run that exited without a valid report.
func (j suiteRun) newMissingReportError(result generate.CommandResult) error {
	return fmt.Errorf("%s exited with code %d and no usable report: %s", j.runner, result.ExitCode,
		cmp.Or(result.Output, "no output"))
}

// findInAncestors returns the nearest file with one of names in dir or its ancestors within the project.
func findInAncestors(env toolkit.Env, dir string, names ...string) (directory, file string) {
	for ; ; dir = path.Dir(dir) {
		for _, name := range names {
			file = filepath.Join(env.Project, dir, name)
			if _, err := os.Stat(file); err == nil {
				return dir, file
			}
		}
		if dir == path.Dir(dir) {
			return "", ""
		}
	}
}

func isWithin(dir, file string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

// getRelativePath returns the path of file relative to dir, which must contain it.
func getRelativePath(dir, file string) string { return strings.TrimPrefix(file, dir+"/") }

func truncateOutput(output string) string { return text.TruncateLine(output, maxOutputLength) }

// getOutputTail returns the end of a command's output, where its error usually is, as one line.
func getOutputTail(output string) string {
	const maxTailBytes = maxOutputLength - 100 // Leaves room for a prefix that names the command.
	return cmp.Or(getSuffix(text.CollapseWhitespace(output), maxTailBytes), "no output")
}

// errorLinePattern matches the start of a line on which Maven, Gradle, Bun, Cargo, Go or pytest reports a failure.
var errorLinePattern = text.NewLazyRegexp(`(?m)^(?:\[ERROR\] |FAILURE: |error[:\[]|\(fail\) |--- FAIL: |FAILED )`)

// summarizeFailure returns the first error in a failed command's output and the end of that output, as one line. The
// end alone may have only a coverage table or a build tool's general advice.
func summarizeFailure(output string) string {
	const maxErrorBytes, maxEndBytes = 380, 110
	location := errorLinePattern().FindStringIndex(output)
	if location == nil {
		return getOutputTail(output)
	}
	excerpt := text.CollapseWhitespace(output[location[0]:])
	if len(excerpt) <= maxErrorBytes+maxEndBytes {
		return getOutputTail(output)
	}
	return strings.ToValidUTF8(excerpt[:maxErrorBytes], "") + " … " + getSuffix(excerpt, maxEndBytes)
}

func getSuffix(content string, maxBytes int) string {
	return strings.ToValidUTF8(content[max(0, len(content)-maxBytes):], "")
}
