package testgen_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/conclave/conclave/internal/tools/generate/generatetest"
	"github.com/conclave/conclave/internal/tools/testgen"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

const (
	goMod    = "module example.com/calc\n\ngo 1.22\n"
	goSource = "package calc\n\nfunc Abs(n int) int {\n\tif n < 0 {\n\t\treturn -n\n\t}\n\treturn n\n}\n"
	goTest   = "package calc\n\nimport \"testing\"\n\nfunc TestAbs(t *testing.T) {\n\tif Abs(1) != 1 {\n" +
		"\t\tt.Fatal(\"wrong sign\")\n\t}\n}\n"
	tsSource = "export function abs(n: number): number {\n  if (n < 0) {\n    return -n;\n  }\n  return n;\n}\n"
	jsSource = "exports.abs = function (n) {\n  if (n < 0) {\n    return -n;\n  }\n  return n;\n};\n"
	pySource = "def absolute(n):\n    if n < 0:\n        return -n\n    return n\n"
)

// sampleProject is a project for one runner, with a single test that covers part of the source.
type sampleProject struct {
	files                              map[string]string
	source, test                       string
	coverage                           float64
	requireRunner                      func(*testing.T, toolkit.Env)
	passingAssertion, failingAssertion string
}

func getSampleProjects() map[string]sampleProject {
	return map[string]sampleProject{
		"go test": {
			files:  map[string]string{"go.mod": goMod, "calc/calc.go": goSource, "calc/calc_test.go": goTest},
			source: "calc/calc.go", test: "calc/calc_test.go", coverage: 66.66, passingAssertion: "!= 1",
			failingAssertion: "!= 2",
			requireRunner:    func(*testing.T, toolkit.Env) {},
		},
		"vitest": {
			files: map[string]string{"package.json": `{"type":"module","scripts":{"test":"vitest"}}`,
				"src/calc.ts": tsSource,
				"src/calc.test.ts": "import { expect, test } from 'vitest';\nimport { abs } from './calc';\n" +
					"test('abs', () => expect(abs(1)).toBe(1));\n"},
			source: "src/calc.ts", test: "src/calc.test.ts", coverage: 66.66, passingAssertion: "toBe(1)",
			failingAssertion: "toBe(2)", requireRunner: linkNodeModules,
		},
		"jest": {
			files: map[string]string{"package.json": `{"devDependencies":{"jest":"*"},` +
				`"jest":{"coverageThreshold":{"global":{"statements":99}}}}`, "calc.js": jsSource,
				"calc.test.js": "const { abs } = require('./calc');\ntest('abs', () => expect(abs(1)).toBe(1));\n"},
			source: "calc.js", test: "calc.test.js", coverage: 75, passingAssertion: "toBe(1)",
			failingAssertion: "toBe(2)", requireRunner: linkNodeModules,
		},
		"bun test": {
			files: map[string]string{"package.json": `{"scripts":{"test":"bun test"}}`, "src/calc.ts": tsSource,
				"src/calc.test.ts": "import { expect, test } from 'bun:test';\nimport { abs } from './calc';\n" +
					"test('abs', () => expect(abs(1)).toBe(1));\n"},
			source: "src/calc.ts", test: "src/calc.test.ts", coverage: 75,
			passingAssertion: "toBe(1)", failingAssertion: "toBe(2)",
			requireRunner: func(t *testing.T, _ toolkit.Env) { gt.SkipUnlessAvailable(t, "bun", "--version") },
		},
		"pytest": {
			files: map[string]string{"pyproject.toml": "", "src/calc/__init__.py": "", "src/calc/sign.py": pySource,
				"tests/test_sign.py": "from calc.sign import absolute\n\n\ndef test_absolute():\n" +
					"    assert absolute(1) == 1\n"},
			source: "src/calc/sign.py", test: "tests/test_sign.py", coverage: 75, passingAssertion: "== 1",
			failingAssertion: "== 2",
			requireRunner: func(t *testing.T, _ toolkit.Env) {
				gt.SkipUnlessAvailable(t, "python3", "-c", "import coverage, pytest")
			},
		},
	}
}

func linkNodeModules(t *testing.T, env toolkit.Env) {
	dependencyDirs := os.Getenv("CONCLAVE_TEST_NODE_MODULES")
	if dependencyDirs == "" {
		t.Skip("set CONCLAVE_TEST_NODE_MODULES to a node_modules directory with vitest, @vitest/coverage-v8 and jest")
	}
	require.NoError(t, os.Symlink(dependencyDirs, filepath.Join(env.Project, "node_modules")))
}

func newTrustedProject(t testing.TB, files map[string]string) toolkit.Env {
	env := gt.NewProject(t, files)
	env.Trusted = true
	return env
}

func callMeasureCoverage(t testing.TB, env toolkit.Env, args gt.Args) testgen.Coverage {
	result, err := gt.CallTool[testgen.Coverage](t, testgen.Server(), "measure_coverage", env, args)
	require.NoError(t, err)
	return result
}

func TestCoveragePerRunner(t *testing.T) {
	for runner, s := range getSampleProjects() {
		t.Run(runner, func(t *testing.T) {
			env := newTrustedProject(t, s.files)
			s.requireRunner(t, env)
			result := callMeasureCoverage(t, env, nil)
			require.True(t, result.Measured, result.Reason)
			assert.Equal(t, s.coverage, *result.Coverage)
			assert.Equal(t, 1, result.TestsPassed)
			require.Len(t, result.Files, 1)
			assert.Equal(t, s.source, result.Files[0].File)
			assert.Equal(t, s.files, gt.ReadFiles(t, env), "the project is unmodified")

			for _, broken := range []string{strings.Replace(s.files[s.test], s.passingAssertion, s.failingAssertion,
				1), s.files[s.test] + "\n)("} {
				require.NoError(t, os.WriteFile(filepath.Join(env.Project, s.test), []byte(broken), 0o644))
				result = callMeasureCoverage(t, env, nil)
				assert.False(t, result.Measured)
				assert.Nil(t, result.Coverage)
				assert.Contains(t, result.Reason, "1 of 1 tests failed")
				require.Len(t, result.Failures, 1)
				assert.NotEmpty(t, result.Failures[0].Reason)
			}
		})
	}
}

func TestMonorepo(t *testing.T) {
	env := newTrustedProject(t, map[string]string{
		"go.mod": goMod, "calc.go": goSource, "calc_test.go": goTest,
		"nested/go.mod": "module example.com/other/v2\n\ngo 1.22\n", "nested/untested/calc.go": goSource,
		"testdata/go.mod": goMod, "testdata/broken.go": "not Go",
		"web/package.json": `{"scripts":{"test":"mocha"}}`,
	})
	result := callMeasureCoverage(t, env, nil)
	require.True(t, result.Measured, result.Reason)
	assert.Equal(t, 33.33, *result.Coverage)
	assert.Equal(t, []testgen.FileCoverage{{File: "calc.go", Coverage: 66.66, Covered: 2, Statements: 3},
		{File: "nested/untested/calc.go", Statements: 3}}, result.Files)
	assert.Contains(t, result.Warnings[0], "web/package.json was not measured")

	assert.Equal(t, 0.0, *callMeasureCoverage(t, env, gt.Args{"projectPath": "nested/untested"}).Coverage)
}

func TestUnmeasuredCoverageReasons(t *testing.T) {
	passing := map[string]string{"go.mod": goMod, "calc.go": goSource, "calc_test.go": goTest}
	withWeb := newTrustedProject(t, map[string]string{"go.mod": goMod, "calc.go": goSource,
		"web/package.json": `{"scripts":{"test":"vitest run"}}`})
	infiniteLoop := newTrustedProject(t, map[string]string{"go.mod": goMod, "calc.go": goSource,
		"calc_test.go": strings.Replace(goTest, "if Abs", "for {\n}\nif Abs", 1)})
	for expected, env := range map[string]toolkit.Env{
		"conclave trust":               gt.NewProject(t, passing),
		"found no tests":               newTrustedProject(t, map[string]string{"Main.java": ""}),
		"web: vitest is not installed": withWeb,
		"after the timeout":            infiniteLoop,
	} {
		args := gt.Args{}
		if expected == "after the timeout" {
			args["timeoutSeconds"] = 1
		}
		result := callMeasureCoverage(t, env, args)
		assert.False(t, result.Measured)
		assert.Nil(t, result.Coverage)
		assert.Contains(t, result.Reason, expected)
	}
}

func TestUnmeasuredLanguageWarning(t *testing.T) {
	result := callMeasureCoverage(t, newTrustedProject(t, map[string]string{"go.mod": goMod, "calc.go": goSource,
		"calc_test.go": goTest, "web/calc.ts": tsSource, "testdata/a.py": pySource}), nil)
	assert.True(t, result.Measured)
	assert.Equal(
		t,
		[]string{"the coverage percentage excludes 1 file in languages that no test measured, such as web/calc.ts"},
		result.Warnings,
	)
}

func BenchmarkMeasureCoverage(b *testing.B) {
	for _, size := range []int{5, 500} {
		files := map[string]string{"go.mod": goMod, "calc.go": goSource, "calc_test.go": goTest}
		for i := range size {
			files[fmt.Sprintf("f%d.go", i)] = strings.Replace(goSource, "Abs", fmt.Sprint("Abs", i), 1)
		}
		env := newTrustedProject(b, files)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				require.True(b, callMeasureCoverage(b, env, nil).Measured)
			}
		})
	}
}
