package testgen

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/checks/coverage"
	"github.com/conclave/conclave/internal/procgroup"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
)

// runJavaScript runs the package's test script as npm would, with reporting options added to each runner call.
// It avoids npx, which could download a runner.
func (j suiteRun) runJavaScript(ctx context.Context) (r suiteResults, err error) {
	if !isRunnerInstalled(j.env, j.dir, j.runner) {
		return r, fmt.Errorf("%s is not installed: install the project's dependencies", j.runner)
	}
	m, err := readManifest(j.env, j.dir)
	if err != nil {
		return r, err
	}
	var runners []string
	rewriter := scriptRewriter{scripts: j.selectScripts(m), rewriteCall: func(call runnerCall) string {
		runners = append(runners, call.runner)
		return j.formatRunnerCall(call, j.getReportPath(strconv.Itoa(len(runners)-1)))
	}}
	script, _ := rewriter.expandScript("test", "")
	for index := range runners {
		if err := os.Mkdir(j.getReportPath(strconv.Itoa(index)), 0o700); err != nil {
			return r, err
		}
	}
	command, err := j.buildScriptCommand(script, m)
	if err != nil {
		return r, err
	}
	result, err := j.runCommand(ctx, command)
	if err != nil {
		return r, err
	}
	if strings.Contains(result.Output, "MISSING DEPENDENCY") {
		return r, fmt.Errorf("vitest lacks a package (coverage needs @vitest/coverage-v8): %s",
			truncateOutput(result.Output))
	}
	r.coverage = coverage.Profile{}
	for index, runner := range runners {
		err = errors.Join(err, j.readJavaScriptReports(runner, strconv.Itoa(index), &r))
	}
	// An unmet coverage threshold in the project causes a non-zero exit code, but the report is still valid.
	// In a longer script, that exit code may have skipped other tests.
	hasFailed := result.ExitCode != 0 && (rewriter.hasLaterCommand || !isThresholdFailure(result.Output))
	switch {
	case len(r.getFailures()) > 0:
	case err != nil:
		return r, j.newMissingReportError(result)
	case hasFailed:
		return r, &commandFailedError{"the test script", result}
	}
	if j.runner == bunTest && !j.hasCoverageSettings(coverageExclusionPattern()) {
		j.addUnloadedScripts(r.coverage, []string{j.dir})
	}
	return r, nil
}

var (
	// unmetThresholdPattern matches the messages of jest and vitest.
	unmetThresholdPattern = text.NewLazyRegexp(`(?m)^(?:Jest: |ERROR: (?:Coverage|Uncovered) ).* threshold\b`)
	// unhandledErrorPattern matches vitest's count of the errors outside any test, which its JSON report omits.
	unhandledErrorPattern = text.NewLazyRegexp(`(?m)^ *Errors +\d+ errors?$`)
)

// isThresholdFailure reports whether a runner's output shows an unmet coverage threshold and no unhandled error.
func isThresholdFailure(output string) bool {
	return unmetThresholdPattern().MatchString(output) && !unhandledErrorPattern().MatchString(output)
}

// runUnmeasuredScript runs a test script that starts no supported runner. Only its exit code is used.
func (j suiteRun) runUnmeasuredScript(ctx context.Context) (r suiteResults, err error) {
	m, err := readManifest(j.env, j.dir)
	if err != nil {
		return r, err
	}
	script, _ := (&scriptRewriter{scripts: m.Scripts}).expandScript("test", "")
	command, err := j.buildScriptCommand(script, m)
	if err != nil {
		return r, err
	}
	result, err := j.runCommand(ctx, command)
	const commandNotFoundExitCode = 127
	switch {
	case err != nil:
	case result.ExitCode == commandNotFoundExitCode:
		r.warnings = []string{fmt.Sprintf("the test script of %s did not run: %s", path.Join(j.dir, "package.json"),
			getOutputTail(result.Output))}
	case result.ExitCode != 0:
		err = &commandFailedError{"the test script", result}
	}
	return r, err
}

// selectScripts returns the package's scripts if they start the suite's runner, and otherwise a script that does.
func (j suiteRun) selectScripts(m manifest) map[string]string {
	calls := listRunnerCalls(m.Scripts)
	index := slices.IndexFunc(calls, func(call runnerCall) bool { return call.runner == j.runner })
	if index < 0 {
		return map[string]string{"test": j.runner}
	}
	if !j.isScratch {
		return m.Scripts
	}
	// The script's linters and path filters would reject or skip a draft, so only the runner's setup is kept.
	script := calls[index].prefix
	if config := calls[index].findOption("--config", "-c"); config != "" {
		script += " " + quoteScriptWord("--config="+config)
	}
	return map[string]string{"test": script}
}

// formatRunnerCall returns call with the options that make it run once and write its reports to directory.
func (j suiteRun) formatRunnerCall(call runnerCall, directory string) string {
	testsPath, coveragePath := filepath.Join(directory, "tests"), filepath.Join(directory, "coverage")
	removedFlags := []string{"--coverage", "--no-coverage", "--watch", "--passWithNoTests"}
	var removedOptions, options []string
	switch call.runner {
	case bunTest:
		removedOptions = []string{"--coverage-reporter", "--coverage-dir", "--reporter", "--reporter-outfile"}
		options = []string{"--coverage", "--coverage-reporter=lcov", "--coverage-dir=" + coveragePath,
			"--reporter=junit", "--reporter-outfile=" + testsPath}
	case vitest:
		removedFlags = append(removedFlags, "watch", "dev", "-w", "--ui", "--run", "--no-cache", "--coverage.enabled",
			"--coverage.reportOnFailure")
		removedOptions = []string{"--reporter", "--outputFile", "--outputFile.json", "--coverage.reporter",
			"--coverage.reportsDirectory"}
		options = []string{"--run", "--no-cache", "--reporter=json", "--reporter=dot", "--outputFile.json=" + testsPath,
			"--coverage.enabled", "--coverage.reportOnFailure", "--coverage.reporter=json",
			"--coverage.reportsDirectory=" + coveragePath, "--passWithNoTests=true"}
	case jest:
		removedFlags = append(removedFlags, "--watchAll", "--ci", "--json", "--watchman", "--collectCoverage")
		removedOptions = []string{"--outputFile", "--coverageDirectory"}
		options = []string{"--ci", "--watchman=false", "--json", "--outputFile=" + testsPath, "--reporters=default",
			"--coverageReporters=json", "--coverage", "--coverageDirectory=" + coveragePath, "--passWithNoTests=true"}
	}
	options = append(options, j.listScopeOptions(call)...)
	if j.onlyFile != "" {
		if call.runner == jest {
			options = append(options, "--runTestsByPath=true")
		}
		options = append(options, filepath.Join(j.env.Project, j.onlyFile))
	}
	return call.formatWithOptions(removedFlags, removedOptions, options)
}

// buildScriptCommand returns the shell command for script, with the PATH and variables that npm gives a script.
func (j suiteRun) buildScriptCommand(script string, m manifest) (generate.Command, error) {
	command := j.buildCommand("sh", "-c", script)
	if runtime.GOOS == "windows" {
		// cmd does not parse the quoting that os/exec applies to an argument.
		command.Args = []string{"cmd", "/d", "/c", j.getReportPath("test.cmd")}
		if err := os.WriteFile(j.getReportPath("test.cmd"), []byte("@"+script), 0o600); err != nil {
			return command, err
		}
	}
	var searchPath []string
	for directory := command.Dir; directory != filepath.Dir(directory); directory = filepath.Dir(directory) {
		searchPath = append(searchPath, filepath.Join(directory, "node_modules", ".bin"))
	}
	searchPath = append(searchPath, procgroup.Getenv(command.Environ, "PATH"))
	command.Environ = append(command.Environ, "PATH="+strings.Join(searchPath, string(os.PathListSeparator)),
		"INIT_CWD="+command.Dir, "npm_lifecycle_event=test",
		"npm_package_json="+filepath.Join(command.Dir, "package.json"))
	fields := map[string]any{"name": m.Name, "version": m.Version, "config": m.Config}
	command.Environ = appendPackageVariables(command.Environ, "npm_package", fields)
	return command, nil
}

// appendPackageVariables adds a variable for each scalar in value, named by its path as npm does.
func appendPackageVariables(environ []string, name string, value any) []string {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, nested := range value {
			environ = appendPackageVariables(environ, name+"_"+key, nested)
		}
	default:
		environ = append(environ, fmt.Sprintf("%s=%v", name, value))
	}
	return environ
}

// readJavaScriptReports adds the reports of one runner call, which are in the directory called name, to r.
func (j suiteRun) readJavaScriptReports(runner, name string, r *suiteResults) error {
	readCases, reportName := j.readJavaScriptCases, "coverage-final.json"
	if runner == bunTest {
		readCases, reportName = j.readJUnitCases, "lcov.info"
	}
	cases, err := readCases(j.getReportPath(filepath.Join(name, "tests")))
	if err != nil {
		return err
	}
	r.cases = append(r.cases, cases...)
	profile, err := j.readCoverage(filepath.Join(name, "coverage", reportName))
	if runner == bunTest && errors.Is(err, fs.ErrNotExist) {
		return nil // Bun writes no report if the tests load no source file.
	}
	for file, blocks := range profile {
		// The scope options also match configuration files and fixtures, which no test is expected to load.
		if blocks.CountStatements().Covered > 0 || isProductCode(file) {
			r.coverage.AddFile(file, blocks)
		}
	}
	return err
}

// readJavaScriptCases reads the JSON report, which has the same format for jest and vitest.
func (j suiteRun) readJavaScriptCases(reportPath string) (cases []testCase, err error) {
	var report struct {
		TestResults []struct {
			Name, Status, Message string
			AssertionResults      []struct {
				Title, Status                   string
				AncestorTitles, FailureMessages []string
			}
		}
	}
	data, err := os.ReadFile(reportPath)
	if err == nil {
		err = json.Unmarshal(data, &report)
	}
	for _, file := range report.TestResults {
		name, hasFailedTest := j.env.Rel(file.Name), false
		for _, test := range file.AssertionResults {
			c := testCase{file: name, names: append(test.AncestorTitles, test.Title), passed: test.Status == "passed",
				failed: test.Status == "failed", output: strings.Join(test.FailureMessages, "\n")}
			cases, hasFailedTest = append(cases, c), hasFailedTest || c.failed
		}
		if file.Status == "failed" && !hasFailedTest {
			cases = append(cases, testCase{file: name, failed: true, output: file.Message})
		}
	}
	return cases, err
}
