package testgen_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/conclave/conclave/internal/tools/generate/generatetest"
	"github.com/conclave/conclave/internal/tools/testgen"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// newSampleProject creates the sample project of runner, with extraFiles added or replaced.
func newSampleProject(t *testing.T, runner string, extraFiles map[string]string) toolkit.Env {
	sample := getSampleProjects()[runner]
	maps.Copy(sample.files, extraFiles)
	env := newTrustedProject(t, sample.files)
	sample.requireRunner(t, env)
	return env
}

func requireMeasured(t *testing.T, env toolkit.Env) testgen.Coverage {
	t.Helper()
	result := callMeasureCoverage(t, env, nil)
	require.True(t, result.Measured, "%s %v", result.Reason, result.Failures)
	return result
}

func getCoverageByFile(result testgen.Coverage) map[string]float64 {
	percentages := map[string]float64{}
	for _, file := range result.Files {
		percentages[file.File] = file.Coverage
	}
	return percentages
}

func TestSkippedTestDependsOnCallerEnvironment(t *testing.T) {
	env := newSampleProject(t, "go test", map[string]string{"calc/db_test.go": `package calc
import ("os"; "testing")
func TestDatabase(t *testing.T) {
	if os.Getenv("DATABASE_URL") == "" { t.Skip() }
	t.Fatal("cannot connect")
}`})
	result := requireMeasured(t, env)
	assert.Equal(t, []int{1, 1}, []int{result.TestsPassed, result.TestsSkipped})

	env.Checks.TestEnviron = append([]string{"DATABASE_URL=postgres://localhost/app"}, env.Environ...)
	assert.Equal(t, "1 of 2 tests failed, first calc TestDatabase", callMeasureCoverage(t, env, nil).Reason)
}

func TestUnloadedFileCounts(t *testing.T) {
	var functions strings.Builder
	for i := range 200 {
		fmt.Fprintf(&functions, "function f%d() {\n  return %d;\n}\n", i, i)
	}
	for _, runner := range []string{"jest", "vitest", "bun test"} {
		t.Run(runner, func(t *testing.T) {
			result := requireMeasured(t, newSampleProject(t, runner, map[string]string{
				"lib/unloaded.js": functions.String(), "eslint.config.js": functions.String(),
				".gitignore": "generated/\n", "generated/bundle.js": functions.String(),
			}))
			assert.Less(t, *result.Coverage, 3.0)
			assert.Len(t, result.Files, 2)
			assert.Contains(t, getCoverageByFile(result), "lib/unloaded.js")
		})
	}
	t.Run("the project's own scope applies", func(t *testing.T) {
		result := requireMeasured(t, newSampleProject(t, "jest", map[string]string{
			"lib/unloaded.js": functions.String(), "package.json": `{"jest":{"collectCoverageFrom":["calc.js"]}}`,
		}))
		assert.Equal(t, map[string]float64{"calc.js": 75}, getCoverageByFile(result))
	})
}

func TestPackageScriptIsHonoured(t *testing.T) {
	const zoneTest = "test('zone', () => expect(new Date(0).getHours()).toBe(9));\n"
	for name, c := range map[string]struct{ runner, scripts, expectedReason string }{
		"variable": {runner: "jest", scripts: `"test": "TZ=Asia/Tokyo jest"`},
		"indirect call with conflicting options": {runner: "jest", scripts: `"test": "TZ=$(cat zone) npm run unit",
			"pretest": "echo $npm_package_config_zone >zone", "unit": "jest --watchAll --coverageDirectory out"`},
		"two calls": {runner: "jest", scripts: `"test": "jest calc.test && TZ=Asia/Tokyo jest zone.test && true"`},
		"vitest": {runner: "vitest",
			scripts: `"test": "TZ=Asia/Tokyo vitest run --globals --coverage --reporter verbose"`},
		"failure after the runner": {runner: "jest",
			scripts:        `"test": "TZ=Asia/Tokyo jest && echo threshold && exit 4"`,
			expectedReason: "the test script exited with code 4"},
	} {
		t.Run(name, func(t *testing.T) {
			result := callMeasureCoverage(t, newSampleProject(t, c.runner, map[string]string{"zone.test.js": zoneTest,
				"package.json": `{"config": {"zone": "Asia/Tokyo"}, "scripts": {` + c.scripts + `}}`}), nil)
			assert.Equal(t, c.expectedReason == "", result.Measured, result.Reason)
			assert.Contains(t, result.Reason, c.expectedReason)
			assert.Equal(t, 2, result.TestsPassed)
		})
	}
	t.Run("the trusted base's script takes precedence", func(t *testing.T) {
		env := newSampleProject(t, "jest", map[string]string{"zone.test.js": zoneTest,
			"package.json": `{"scripts": {"test": "jest calc.test"}}`})
		env.Checks.ReadPolicyFile = func(string) (string, error) { return `{"scripts": {"test": "TZ=UTC jest"}}`, nil }
		assert.Equal(t, 1, callMeasureCoverage(t, env, nil).TestsFailed)
	})
}

func TestPytestPluginsDoNotHideCoverage(t *testing.T) {
	gt.SkipUnlessAvailable(t, "python3", "-c", "import xdist, pytest_cov")
	for file, content := range map[string]string{
		"pytest.toml":    "[pytest]\naddopts = [\"-n\", \"2\"]\n",
		"pyproject.toml": "[tool.pytest.ini_options]\naddopts = \"-nauto --dist=loadfile --cov=calc\"\n",
	} {
		t.Run(file, func(t *testing.T) {
			result := requireMeasured(t, newSampleProject(t, "pytest", map[string]string{file: content}))
			assert.Equal(t, 75.0, *result.Coverage)
		})
	}
}

func TestGoPackageTestedFromAnotherPackage(t *testing.T) {
	result := requireMeasured(t, newTrustedProject(t, map[string]string{"go.mod": goMod, "calc/calc.go": goSource,
		"integration/calc_test.go": strings.Replace(goTest, "package calc",
			"package integration\nimport . \"example.com/calc/calc\"", 1)}))
	assert.Equal(t, map[string]float64{"calc/calc.go": 66.66}, getCoverageByFile(result))
}

func setChangedLines(env *toolkit.Env, linesByFile map[string][]int) {
	env.Checks.ListChangedLines = func(include func(string) bool) (map[string][]int, error) {
		maps.DeleteFunc(linesByFile, func(file string, _ []int) bool { return !include(file) })
		return linesByFile, nil
	}
}

func TestChangedCoveragePerRunner(t *testing.T) {
	for runner, sample := range getSampleProjects() {
		t.Run(runner, func(t *testing.T) {
			env := newSampleProject(t, runner, nil)
			source := sample.files[sample.source]
			negatedLine := strings.Count(source[:strings.Index(source, "return -n")], "\n") + 1
			lastLine := strings.Count(source[:strings.Index(source, "return n")], "\n") + 1
			setChangedLines(&env, map[string][]int{sample.source: {negatedLine, lastLine}, sample.test: {1, 2, 3}})
			changed := requireMeasured(t, env).Changed
			assert.Equal(t, 50.0, *changed.Coverage)
			assert.Equal(t, []testgen.UncoveredLines{{File: sample.source, Lines: fmt.Sprint(negatedLine)}},
				changed.Uncovered)
		})
	}
}

func TestUnmetThresholdHidesNoOtherFailure(t *testing.T) {
	const rejectionTest = "import { test } from 'vitest';\ntest('rejects', async () => {\n" +
		"  Promise.reject(new Error('unhandled'));\n  await new Promise(resolve => setTimeout(resolve, 20));\n});\n"
	const thresholdConfig = "export default { test: { coverage: { thresholds: { lines: 99 } } } };\n"
	t.Run("unmet threshold", func(t *testing.T) {
		requireMeasured(t, newSampleProject(t, "vitest", map[string]string{"vitest.config.js": thresholdConfig}))
	})
	for name, files := range map[string]map[string]string{
		"unhandled error in threshold.test.js": {"threshold.test.js": rejectionTest},
		"unhandled error and unmet threshold":  {"a.test.js": rejectionTest, "vitest.config.js": thresholdConfig},
	} {
		t.Run(name, func(t *testing.T) {
			result := callMeasureCoverage(t, newSampleProject(t, "vitest", files), nil)
			assert.False(t, result.Measured)
			assert.True(t, result.CommandFailed, result.Reason)
		})
	}
}

func TestScriptOfUnsupportedRunner(t *testing.T) {
	gt.SkipUnlessAvailable(t, "sh", "-c", "true")
	for script, expectedReason := range map[string]string{
		"true":                   "",
		"uninstalled-runner":     "",
		"echo 1 failing; exit 1": "web: the test script exited with code 1: 1 failing",
	} {
		t.Run(script, func(t *testing.T) {
			result := callMeasureCoverage(t, newSampleProject(t, "go test", map[string]string{
				"web/package.json": `{"scripts": {"test": "` + script + `"}}`,
			}), nil)
			assert.Equal(t, expectedReason, result.Reason)
			assert.Equal(t, expectedReason != "", result.CommandFailed)
			assert.Contains(t, result.Warnings[0], "web/package.json was not measured")
		})
	}
}

func TestLongVariableInGoOutputIsRedacted(t *testing.T) {
	value := strings.Repeat("private-", 1000)
	env := newSampleProject(t, "go test", map[string]string{"calc/env_test.go": `package calc
import ("os"; "testing")
func TestAccount(t *testing.T) { t.Fatal(os.Getenv("ACCOUNT")) }`})
	env.Checks.TestEnviron = append([]string{"ACCOUNT=" + value}, env.Environ...)
	env.Checks.Redact = strings.NewReplacer(value, "${ACCOUNT}").Replace
	assert.Contains(t, callMeasureCoverage(t, env, nil).Failures[0].Reason, "${ACCOUNT}")
}
