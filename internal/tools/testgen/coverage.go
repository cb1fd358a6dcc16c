package testgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/checks/checkenv"
	"github.com/conclave/conclave/internal/checks/coverage"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

const untrustedMessage = "running a project's tests runs its code: run `conclave trust` in the project to allow that"

const (
	maxListedFailures      = 50
	maxTimeoutSeconds      = 3600
	defaultCoverageTimeout = 10 * time.Minute
)

// Coverage is the result of measure_coverage.
type Coverage struct {
	// Measured is true only when every suite ran and no test failed.
	Measured bool `json:"measured"`
	// Coverage is the percentage of statements that ran, or null.
	Coverage     *float64 `json:"coverage"`
	Reason       string   `json:"reason,omitempty"`
	TestsPassed  int      `json:"testsPassed"`
	TestsFailed  int      `json:"testsFailed"`
	TestsSkipped int      `json:"testsSkipped"`
	// CommandFailed is true if checks.test.command or a test script failed, and no report names a failed test.
	CommandFailed bool `json:"commandFailed,omitempty"`
	// Changed is set if the check has a base and Measured is true.
	Changed *ChangedCoverage `json:"changed,omitempty"`
	// Unmeasured lists the source files that Coverage omits because their tests use an unsupported runner.
	Unmeasured []string `json:"unmeasured,omitempty"`
	// CoverageLowerBound is Coverage with the files of Unmeasured counted as uncovered. It is set if there are any.
	CoverageLowerBound *float64 `json:"coverageLowerBound,omitempty"`
	// Failures lists up to maxListedFailures failed tests.
	Failures []TestFailure   `json:"failures,omitempty"`
	Suites   []SuiteCoverage `json:"suites"`
	Files    []FileCoverage  `json:"files"`
	generate.Report
}

// TestFailure is a test that did not pass.
type TestFailure struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// SuiteCoverage is the result of one suite. Coverage is set even if tests failed.
type SuiteCoverage struct {
	Dir      string   `json:"dir"`
	Runner   string   `json:"runner"`
	Coverage *float64 `json:"coverage"`
	Error    string   `json:"error,omitempty"`
}

// FileCoverage is the statement coverage of one file.
type FileCoverage struct {
	File       string  `json:"file"`
	Coverage   float64 `json:"coverage"`
	Covered    int     `json:"covered"`
	Statements int     `json:"statements"`
}

func getPercentOrNil(counts coverage.Counts) *float64 {
	if counts.Total == 0 {
		return nil
	}
	return new(counts.GetPercent())
}

func resolveTimeout(seconds int, defaultTimeout time.Duration) (time.Duration, error) {
	if seconds < 0 || seconds > maxTimeoutSeconds {
		return 0, fmt.Errorf("%w: timeoutSeconds must be from 1 to %d",
			toolkit.ErrInvalidArguments, maxTimeoutSeconds)
	}
	return cmp.Or(time.Duration(seconds)*time.Second, defaultTimeout), nil
}

func measureCoverage(ctx context.Context, env toolkit.Env, args spec.MeasureCoverageArguments) (*Coverage, error) {
	defaultTimeout := defaultCoverageTimeout
	if env.Checks.Test != nil {
		defaultTimeout = maxTimeoutSeconds * time.Second // One command runs all of the project's suites.
	}
	timeout, err := resolveTimeout(args.TimeoutSeconds, defaultTimeout)
	if err != nil {
		return nil, err
	}
	env, root, err := env.ResolveDirectory(args.ProjectPath)
	if err != nil {
		return nil, err
	}
	c := &Coverage{Suites: []SuiteCoverage{}, Files: []FileCoverage{}, Report: generate.Report{Checks: []string{}}}
	if !env.Trusted {
		c.Reason = untrustedMessage
		return c, nil
	}
	env.Staged = nil // Runners read the working copy.
	files, err := env.ListFiles(ctx, root)
	if err != nil {
		return nil, err
	}
	// The lines are listed first, because the tests may write files.
	changedLines, err := listChangedLines(env, files)
	if err != nil {
		return nil, err
	}
	suites, err := selectSuites(env, root, files, &c.Report)
	if err != nil {
		return nil, err
	}
	hasNewScope := changesCoverageScope(env, changedLines)
	if env.Checks.TestEnviron != nil {
		env.Environ = env.Checks.TestEnviron
	}
	profile := coverage.Profile{}
	for _, s := range suites {
		c.runSuite(ctx, suiteRun{suite: s, env: env, files: files, timeout: timeout}, profile)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	if hasNewScope {
		addOmittedChangedFiles(env, changedLines, profile, &c.Report)
	}
	measuredLanguages := collectLanguageKeys(profile)
	isCoverageExcluded := checkenv.NewExcludeMatcher(env.Checks.CoverageExclude)
	maps.DeleteFunc(profile, func(file string, _ coverage.File) bool { return isCoverageExcluded(file) })
	for _, file := range slices.Sorted(maps.Keys(profile)) {
		if counts := profile[file].CountStatements(); counts.Total > 0 {
			c.Files = append(c.Files, FileCoverage{file, counts.GetPercent(), counts.Covered, counts.Total})
		}
	}
	if c.Reason = c.getUnmeasuredReason(); c.Reason != "" {
		return c, nil
	}
	c.Measured, c.Coverage = true, getPercentOrNil(profile.CountStatements())
	c.AddPassedChecks("the project's own tests ran, and none failed")
	unreportedFiles := listUnreportedFiles(env, files, profile)
	warnUnmeasuredLanguages(unreportedFiles, measuredLanguages, &c.Report)
	if env.Checks.Test == nil {
		c.Unmeasured = selectUnsupportedSuiteFiles(env, unreportedFiles, files, suites, measuredLanguages)
	}
	if len(c.Unmeasured) > 0 {
		counts := profile.CountStatements()
		for _, file := range c.Unmeasured {
			counts.Add(len(estimateUncoveredFile(env, file)), false)
		}
		c.CoverageLowerBound = getPercentOrNil(counts)
	}
	if changedLines != nil {
		c.Changed = computeChangedCoverage(env, changedLines, profile, measuredLanguages)
	}
	return c, nil
}

// selectSuites returns the suites to run, in order. A checks.test that the change adds cannot replace the runners
// that are detected without it.
func selectSuites(env toolkit.Env, root string, files []string, report *generate.Report) ([]suite, error) {
	configured := suite{configuredRunner, root}
	switch {
	case env.Checks.Test == nil:
		return discoverSuites(env, root, files, report)
	case !env.Checks.IsTestNew:
		return []suite{configured}, nil
	}
	suites, err := discoverSuites(env, root, files, &generate.Report{}) // Its warnings recommend checks.test.
	if len(suites) > 0 {
		report.AddWarning("the base has no checks.test, so the detected runners also ran, and their coverage " +
			"takes precedence")
	}
	return append(suites, configured), err
}

// runSuite adds the results of one suite to c, and its coverage to profile.
func (c *Coverage) runSuite(ctx context.Context, run suiteRun, profile coverage.Profile) {
	results, err := run.run(ctx)
	summary := SuiteCoverage{Dir: run.dir, Runner: run.runner}
	summary.Coverage = getPercentOrNil(results.coverage.CountStatements())
	if err != nil {
		summary.Error = err.Error()
		_, hasFailed := errors.AsType[*commandFailedError](err)
		c.CommandFailed = c.CommandFailed || hasFailed
	}
	c.Suites, c.Warnings = append(c.Suites, summary), append(c.Warnings, results.warnings...)
	for _, test := range results.cases {
		switch {
		case test.passed:
			c.TestsPassed++
		case !test.failed:
			c.TestsSkipped++
		default:
			c.TestsFailed++
		}
		if test.failed && len(c.Failures) < maxListedFailures {
			name, output := run.redactOutput(test.getFullName()), run.redactOutput(test.output)
			c.Failures = append(c.Failures, TestFailure{name, truncateOutput(output)})
		}
	}
	if run.runner == configuredRunner {
		detectedLanguages := collectLanguageKeys(profile)
		maps.DeleteFunc(results.coverage, func(file string, _ coverage.File) bool {
			return detectedLanguages[getLanguageKey(file)]
		})
	}
	for file, blocks := range results.coverage {
		// If nested suites both report a file, use the higher coverage.
		previous, isReported := profile[file]
		if !isReported || blocks.CountStatements().GetPercent() > previous.CountStatements().GetPercent() {
			profile[file] = blocks
		}
	}
}

// getUnmeasuredReason returns why the results are not a measurement, or "" if they are one.
func (c *Coverage) getUnmeasuredReason() string {
	var suiteErrors []string
	for _, s := range c.Suites {
		if message := truncateOutput(s.Error); s.Runner == configuredRunner && message != "" {
			suiteErrors = append(suiteErrors, message)
		} else if message != "" {
			suiteErrors = append(suiteErrors, s.Dir+": "+message)
		}
	}
	switch {
	case c.TestsFailed > 0:
		return fmt.Sprintf("%d of %d tests failed, first %s", c.TestsFailed, c.TestsFailed+c.TestsPassed,
			c.Failures[0].Name)
	case len(suiteErrors) > 0:
		return strings.Join(suiteErrors, "; ")
	case !slices.ContainsFunc(c.Suites, func(s SuiteCoverage) bool { return s.Runner != unmeasuredScript }):
		return "found no tests for go test, vitest, jest, bun test or pytest; set checks.test"
	case len(c.Files) == 0:
		return "the tests reported no statements of the project's own"
	}
	return ""
}
