package testgen_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/checks/checkenv"
	gt "github.com/conclave/conclave/internal/tools/generate/generatetest"
	"github.com/conclave/conclave/internal/tools/testgen"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

const (
	rustSource = "use std::ops;\n// Comment.\nfn abs(n: i32) -> i32 {\n    n.abs()\n}\n"
	rustReport = "SF:src/a.rs\nDA:3,1\nDA:4,0\nend_of_record\n"
)

// newConfiguredProject creates a project whose test command is a shell script, and whose report is lcov.info.
func newConfiguredProject(t *testing.T, script string, files map[string]string) toolkit.Env {
	gt.SkipUnlessAvailable(t, "sh", "-c", "true")
	files["src/a.rs"], files["saved"] = rustSource, rustReport+files["saved"]
	env := newTrustedProject(t, files)
	env.Checks.Test = &checkenv.TestCommand{Command: []string{"sh", "-c", script}, Report: "**/lcov.info"}
	return env
}

func TestConfiguredCommand(t *testing.T) {
	t.Run("rewritten report is measured each time", func(t *testing.T) {
		env := newConfiguredProject(t, "cp -p saved lcov.info", map[string]string{})
		for range 2 {
			assert.Equal(t, 50.0, *requireMeasured(t, env).Coverage)
		}
	})
	t.Run("make rebuilds an up-to-date report", func(t *testing.T) {
		gt.SkipUnlessAvailable(t, "make", "--version")
		env := newConfiguredProject(t, "make", map[string]string{"Makefile": "lcov.info: saved\n\tcp saved $@\n"})
		requireMeasured(t, env)
		requireMeasured(t, env)
	})
	t.Run("relative program runs in the project root", func(t *testing.T) {
		env := newConfiguredProject(t, "", map[string]string{"test.sh": "#!/bin/sh\ncp saved lcov.info\n",
			"b.rs": rustSource, "saved": "SF:b.rs\nDA:3,1\nend_of_record\n"})
		require.NoError(t, os.Chmod(filepath.Join(env.Project, "test.sh"), 0o755))
		env.Checks.Test.Command, env.Checks.Root = []string{"./test.sh"}, env.Project
		env.Project = filepath.Join(env.Project, "src")
		assert.Equal(t, map[string]float64{"a.rs": 50}, getCoverageByFile(requireMeasured(t, env)))
	})
	t.Run("reports are merged, without test files", func(t *testing.T) {
		env := newConfiguredProject(t, "cp saved lcov.info; cp other tests/lcov.info", map[string]string{
			"tests/a.rs": rustSource, "other": "SF:src/a.rs\nDA:4,1\nend_of_record\nSF:a.rs\nDA:3,0\nend_of_record\n"})
		assert.Equal(t, map[string]float64{"src/a.rs": 100}, getCoverageByFile(requireMeasured(t, env)))
	})
	t.Run("package named vendor counts", func(t *testing.T) {
		env := newConfiguredProject(t, "cp saved lcov.info", map[string]string{"src/vendor/b.rs": rustSource,
			"saved": "SF:src/vendor/b.rs\nDA:3,0\nend_of_record\n"})
		assert.Equal(t, 33.33, *requireMeasured(t, env).Coverage)
	})
	t.Run("unloaded script counts", func(t *testing.T) {
		env := newConfiguredProject(t, "cp saved lcov.info", map[string]string{"src/a.ts": tsSource,
			"src/new/b.ts": tsSource, "src/types.ts": "export type A = string;\n", "scripts/release.ts": tsSource,
			"saved": "SF:src/a.ts\nDA:2,1\nend_of_record\n"})
		assert.Equal(t, map[string]float64{"src/a.rs": 50, "src/a.ts": 100, "src/new/b.ts": 0},
			getCoverageByFile(requireMeasured(t, env)))
	})
	t.Run("untrusted project runs nothing", func(t *testing.T) {
		env := newConfiguredProject(t, "cp saved lcov.info", map[string]string{})
		env.Trusted = false
		assert.Contains(t, callMeasureCoverage(t, env, nil).Reason, "conclave trust")
		assert.NoFileExists(t, filepath.Join(env.Project, "lcov.info"))
	})
}

func TestConfiguredCommandWithoutMeasurement(t *testing.T) {
	for script, expected := range map[string]string{
		"true":                                 "wrote no file that matches **/lcov.info",
		"echo 100% >lcov.info":                 "lcov.info: expected lcov",
		"sed s/src/other/ saved >lcov.info":    "no path in lcov.info matches a file of the project",
		"cp saved lcov.info; echo bad; exit 2": "sh exited with code 2: bad",
	} {
		t.Run(script, func(t *testing.T) {
			result := callMeasureCoverage(t, newConfiguredProject(t, script, map[string]string{}), nil)
			assert.Nil(t, result.Coverage)
			assert.Contains(t, result.Reason, expected)
			assert.Equal(t, expected == "sh exited with code 2: bad", result.CommandFailed)
		})
	}
}

func TestFailedCommandReasonHasFirstError(t *testing.T) {
	output := strings.Repeat("[INFO] progress\n", 50) + "[ERROR] A.java:1: cannot find symbol\n" +
		strings.Repeat("[ERROR] general advice\n", 50) + "last line\n"
	env := newConfiguredProject(t, "cat output; exit 1", map[string]string{"output": output})
	assert.Regexp(t, `^sh exited with code 1: \[ERROR\] A.java:1: cannot find symbol .* last line$`,
		callMeasureCoverage(t, env, nil).Reason)
}

func TestReportsOfEarlierRuns(t *testing.T) {
	const fullReport = "SF:src/a.rs\nDA:3,1\nDA:4,1\nend_of_record\n"
	env := newConfiguredProject(t, "cp saved $(mktemp -d results/XXXXXX)/lcov.info",
		map[string]string{"results/0/lcov.info": fullReport})
	earlierPath := filepath.Join(env.Project, "results/0/lcov.info")
	before, err := os.Stat(earlierPath)
	require.NoError(t, err)

	for runCount := 1; runCount <= 2; runCount++ {
		result := requireMeasured(t, env)
		assert.Equal(t, 50.0, *result.Coverage)
		assert.Contains(t, result.Warnings[0], fmt.Sprintf("did not write were ignored: %d,", runCount))
	}
	env.Checks.Test.Command = []string{"true"}
	assert.Contains(t, callMeasureCoverage(t, env, nil).Reason, "results/0/lcov.info is stale")

	after, err := os.Stat(earlierPath)
	require.NoError(t, err)
	assert.Equal(t, before.ModTime(), after.ModTime())
}

func TestModuleWithoutReportCountsAsUncovered(t *testing.T) {
	const source = "package a;\nclass A {\n  int get() {\n    return 1;\n  }\n}\n"
	env := newConfiguredProject(t, "cp report lcov.info", map[string]string{
		"report":                    "SF:core/src/main/java/A.java\nDA:4,1\nend_of_record\n",
		"core/src/main/java/A.java": source, "core/src/main/java/Omitted.java": source,
		"app/src/main/java/A.java": source, "app/src/main/java/module-info.java": "module a {\n  requires b;\n}\n",
		"buildSrc/src/main/java/A.java": source,
	})
	assert.Equal(t, map[string]float64{"core/src/main/java/A.java": 100, "app/src/main/java/A.java": 0},
		getCoverageByFile(requireMeasured(t, env)))

	env.Checks.CoverageExclude = []string{"app/"}
	assert.Equal(t, 100.0, *requireMeasured(t, env).Coverage)
}

func TestConfiguredJUnit(t *testing.T) {
	env := newConfiguredProject(t, "cp saved lcov.info; cp results junit.xml", map[string]string{"results": `
<testsuites><testsuite><testsuite><testcase classname="A" name="passes"/></testsuite>
<testcase classname="A" name="skips"><skipped/></testcase>
<testcase classname="A" name="fails"><failure message="expected 1">at A.fails</failure></testcase>
</testsuite></testsuites>`})
	env.Checks.Test.JUnit = "*.xml"
	result := callMeasureCoverage(t, env, nil)
	assert.False(t, result.Measured, "a failed test counts even if the command exits with 0")
	assert.Equal(t, []int{1, 1, 1}, []int{result.TestsPassed, result.TestsSkipped, result.TestsFailed})
	assert.Equal(t, []testgen.TestFailure{{Name: "A fails", Reason: "expected 1 at A.fails"}}, result.Failures)
}

func TestChangedCoverageOfUnreportedFiles(t *testing.T) {
	allLines := func() []int { return []int{1, 2, 3, 4, 5, 6, 7, 8} }
	env := newConfiguredProject(t, "cp saved lcov.info", map[string]string{
		"src/omitted.rs": rustSource, "src/excluded.rs": rustSource, "tests/a.rs": rustSource, "tool.py": pySource,
		"a.go": goSource, "a_plan9.go": goSource, "scripts/release.py": pySource, "a.h": "int get(void);\n",
		"types.go": "package calc\n\ntype A struct{}\n",
		"saved":    "SF:a.go\nDA:4,1\nend_of_record\n"})
	env.Checks.Exclude = []string{"excluded.rs"}
	setChangedLines(&env, map[string][]int{"src/a.rs": {3}, "src/omitted.rs": allLines(), "src/excluded.rs": allLines(),
		"tests/a.rs": allLines(), "tool.py": allLines(), "a_plan9.go": allLines(), "types.go": allLines(),
		"scripts/release.py": allLines(), "a.h": allLines()})
	changed := requireMeasured(t, env).Changed
	assert.Equal(t, 33.33, *changed.Coverage)
	assert.Equal(t, []testgen.UncoveredLines{{File: "src/omitted.rs", Lines: "3-4"}}, changed.Uncovered)
	assert.Equal(t, []string{"tool.py"}, changed.Unmeasured)

	setChangedLines(&env, map[string][]int{"src/a.rs": {1, 2}})
	assert.Nil(t, requireMeasured(t, env).Changed.Coverage, "no executable line changed")
}
