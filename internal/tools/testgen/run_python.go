package testgen

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/conclave/conclave/internal/checks/coverage"
	"github.com/conclave/conclave/internal/procgroup"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
)

var coverageScopePattern = text.NewLazyRegexp(
	`(?m)^\[(?:tool\.coverage\.|coverage:)?run\].*\n(?:(?:[^\[\n].*)?\n)*?(?:source\w*|include)\s*=`)

const (
	pytestPluginName = "conclave_pytest_plugin"
	// pytestPlugin keeps the tests in the measured process: xdist workers would not be measured, and pytest-cov would
	// replace the measurement. A plugin sees their options wherever the project sets them.
	pytestPlugin = `import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config, args):
    options = early_config.known_args_namespace
    if hasattr(options, "numprocesses"):
        args.append("--numprocesses=0")
    if hasattr(options, "cov_source"):
        options.cov_source = []
        args.append("--no-cov")
    yield
`
)

func (j suiteRun) runPython(ctx context.Context) (r suiteResults, err error) {
	runCoverage := func(args ...string) (generate.CommandResult, error) {
		command := j.buildCommand(append([]string{j.findPython(), "-m", "coverage"}, args...)...)
		// src is first so that the scratch copy takes precedence over an editable install of the original.
		importPath := []string{filepath.Join(command.Dir, "src"), j.reportDir}
		importPath = append(importPath, filepath.SplitList(procgroup.Getenv(command.Environ, "PYTHONPATH"))...)
		command.Environ = append(command.Environ, "COVERAGE_FILE="+j.getReportPath("data"),
			"PYTHONPATH="+strings.Join(importPath, string(os.PathListSeparator)))
		return j.runCommand(ctx, command)
	}
	if err := os.WriteFile(j.getReportPath(pytestPluginName+".py"), []byte(pytestPlugin), 0o600); err != nil {
		return r, err
	}
	result, err := runCoverage(j.buildPytestArguments()...)
	if err != nil {
		return r, err
	}
	if r.cases, err = j.readJUnitCases(j.getReportPath("tests.xml")); err != nil {
		if strings.Contains(result.Output, "No module named") {
			return r, fmt.Errorf("%s: install pytest and coverage in the project's environment",
				truncateOutput(result.Output))
		}
		return r, j.newMissingReportError(result)
	}
	const noTestsExitCode = 5
	if result.ExitCode != 0 && result.ExitCode != noTestsExitCode && len(r.getFailures()) == 0 {
		return r, j.newMissingReportError(result)
	}
	if parts, _ := filepath.Glob(j.getReportPath("data.*")); len(parts) > 0 {
		if _, err = runCoverage("combine", "--append"); err != nil {
			return r, err
		}
	}
	if result, err = runCoverage("lcov", "--ignore-errors", "-o", j.getReportPath("lcov.info")); err != nil {
		return r, err
	}
	if r.coverage, err = j.readCoverage("lcov.info"); err != nil && len(r.getFailures()) == 0 {
		return r, j.newMissingReportError(result)
	}
	// Exclude test files, as the other runners do, because they would inflate the coverage.
	maps.DeleteFunc(r.coverage, func(file string, _ coverage.File) bool {
		return isPythonTest(file) || path.Base(file) == "conftest.py" || isWithin("tests", getRelativePath(j.dir, file))
	})
	return r, nil
}

// findPython returns the interpreter of the project's virtual environment, or else the system interpreter.
func (j suiteRun) findPython() string {
	systemPython, venvPython := "python3", "bin/python"
	if runtime.GOOS == "windows" {
		systemPython, venvPython = "python", "Scripts/python.exe"
	}
	if _, program := findInAncestors(j.env, j.dir, ".venv/"+venvPython, "venv/"+venvPython); program != "" {
		return program
	}
	return systemPython
}

func (j suiteRun) buildPytestArguments() []string {
	var config string
	for _, name := range []string{".coveragerc", ".coveragerc.toml", "pyproject.toml", "setup.cfg", "tox.ini"} {
		content, _ := readPolicyFile(j.env, path.Join(j.dir, name)) // Each is optional.
		config += content + "\n"
	}
	args := []string{"run"}
	if !coverageScopePattern().MatchString(config) {
		// With --source, coverage includes the modules that no test imports.
		sources := "--source=."
		if directory, _ := findInAncestors(j.env, j.dir, "src"); directory == j.dir {
			sources += ",src"
		}
		args = append(args, sources)
	}
	args = append(args, "-m", "pytest", "-q", "-p", pytestPluginName, "-o", "cache_dir="+j.getReportPath("cache"),
		"--junitxml="+j.getReportPath("tests.xml"))
	if j.onlyFile != "" {
		args = append(args, filepath.Join(j.env.Project, j.onlyFile))
	}
	return args
}
