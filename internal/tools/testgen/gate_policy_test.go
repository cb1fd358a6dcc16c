package testgen_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/checks/checkenv"
	"github.com/conclave/conclave/internal/tools/testgen"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

func setPolicyFiles(env *toolkit.Env, files map[string]string) {
	env.Checks.ReadPolicyFile = func(path string) (string, error) { return files[path], nil }
}

func TestUnsupportedSuitesAreListed(t *testing.T) {
	const testedRustSource = rustSource + "#[test]\nfn test_abs() {}\n"
	for name, c := range map[string]struct {
		files                     map[string]string
		coverageExclude, expected []string
	}{
		"unsupported runner": {files: map[string]string{"web/package.json": `{"scripts": {"test": "true"}}`,
			"web/a.ts": tsSource}, expected: []string{"web/a.ts"}},
		"runner that is not installed": {files: map[string]string{"web/a.ts": tsSource,
			"web/package.json": `{"scripts": {"test": "uninstalled-runner"}}`}, expected: []string{"web/a.ts"}},
		"tests in an unsupported language": {files: map[string]string{"src/main/java/A.java": "class A {}\n",
			"src/test/java/ATest.java": "class ATest {}\n"}, expected: []string{"src/main/java/A.java"}},
		"Rust with tests": {files: map[string]string{"native/a.rs": testedRustSource},
			expected: []string{"native/a.rs"}},
		"excluded files": {files: map[string]string{"native/a.rs": testedRustSource},
			coverageExclude: []string{"native/"}},
		"Rust without tests":     {files: map[string]string{"native/a.rs": rustSource}},
		"end-to-end tests":       {files: map[string]string{"static/a.ts": tsSource, "e2e/login.spec.ts": tsSource}},
		"test helper":            {files: map[string]string{"static/a.ts": tsSource, "test/load.js": jsSource}},
		"language without tests": {files: map[string]string{"static/a.ts": tsSource}},
		"package without source": {files: map[string]string{"package.json": `{"scripts": {"test": "true"}}`}},
	} {
		t.Run(name, func(t *testing.T) {
			env := newSampleProject(t, "go test", c.files)
			env.Checks.CoverageExclude = c.coverageExclude
			assert.Equal(t, c.expected, requireMeasured(t, env).Unmeasured)
		})
	}
}

func TestLowerBoundCountsUnmeasuredSource(t *testing.T) {
	env := newSampleProject(t, "go test", map[string]string{"web/package.json": `{"scripts": {"test": "true"}}`,
		"web/a.ts": "console.log(1);\n"})
	result := requireMeasured(t, env)
	assert.Equal(t, new(66.66), result.Coverage)
	assert.Equal(t, new(50.0), result.CoverageLowerBound)
}

func TestChangedFileInTestedScriptDirectoryCounts(t *testing.T) {
	env := newConfiguredProject(t, "cp saved lcov.info", map[string]string{
		"tools/a.py": pySource, "tools/b.py": pySource, "tools/c.rs": rustSource, "scripts/d.py": pySource,
		"saved": rustReport + "SF:tools/a.py\nDA:2,1\nend_of_record\n"})
	setChangedLines(&env, map[string][]int{"tools/b.py": {2}, "tools/c.rs": {4}, "scripts/d.py": {2}})
	assert.Equal(t, []testgen.UncoveredLines{{File: "tools/b.py", Lines: "2"}},
		requireMeasured(t, env).Changed.Uncovered)
}

func TestChangedScopeCountsOmittedFiles(t *testing.T) {
	const iniScope = "[run]\nomit =\n    old/*\n"
	for name, c := range map[string]struct {
		file, baseContent, content string
		isCounted                  bool
	}{
		"new config":       {".coveragerc", "", iniScope, true},
		"new INI value":    {"setup.cfg", iniScope, iniScope + "    src/b.rs\n", true},
		"new list element": {"jest.config.js", "x = {roots: [\n'a']}", "x = {roots: [\n'a',\n'b']}", true},
		"new XML element":  {"pom.xml", "<a/>", "<a><excludes>\n<exclude>**/B*</exclude></excludes></a>", true},
		"script option":    {"package.json", "{}", `{"scripts": {"a": "jest --coveragePathIgnorePatterns b"}}`, true},
		"other INI key":    {"setup.cfg", iniScope, iniScope + "branch = true\n", false},
		"other XML element": {"pom.xml", "<exclude>a</exclude>\n <version>1</version>",
			"<exclude>a</exclude>\n <version>2</version>", false},
		"line endings": {".coveragerc", iniScope, "[run]\r\nomit =\r\n    old/*\r\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			env := newConfiguredProject(t, "cp saved lcov.info",
				map[string]string{c.file: c.content, "src/b.rs": rustSource, "old/c.rs": rustSource})
			setPolicyFiles(&env, map[string]string{c.file: c.baseContent})
			setChangedLines(&env, map[string][]int{c.file: {1}, "src/b.rs": {4}})
			expected := map[string]float64{"src/a.rs": 50}
			if c.isCounted {
				expected["src/b.rs"] = 0
			}
			assert.Equal(t, expected, getCoverageByFile(requireMeasured(t, env)))
		})
	}
}

func TestAddedRunnerConfigKeepsUnloadedFiles(t *testing.T) {
	env := newSampleProject(t, "bun test", map[string]string{"lib/unloaded.ts": tsSource,
		"bunfig.toml": "[test]\ncoveragePathIgnorePatterns = [\"lib\"]\n"})
	setPolicyFiles(&env, nil)
	assert.Contains(t, getCoverageByFile(requireMeasured(t, env)), "lib/unloaded.ts")
}

func TestChangeMayReplaceUnusableRunner(t *testing.T) {
	for _, baseScript := range []string{"jest", "mocha"} {
		t.Run(baseScript, func(t *testing.T) {
			env := newSampleProject(t, "bun test", nil)
			setPolicyFiles(&env, map[string]string{"package.json": `{"scripts": {"test": "` + baseScript + `"}}`})
			assert.Equal(t, "bun test", requireMeasured(t, env).Suites[0].Runner)
		})
	}
}

func TestNewTestCommandDoesNotReplaceDetection(t *testing.T) {
	env := newSampleProject(t, "go test", map[string]string{"src/a.rs": rustSource,
		"saved": rustReport + "SF:calc/calc.go\nDA:4,1\nend_of_record\n"})
	env.Checks.Test = &checkenv.TestCommand{Command: []string{"cp", "saved", "lcov.info"}, Report: "lcov.info"}
	env.Checks.IsTestNew = true
	assert.Equal(t, map[string]float64{"calc/calc.go": 66.66, "src/a.rs": 50},
		getCoverageByFile(requireMeasured(t, env)))
}

func TestTopLevelStatementsOfUnloadedFileCount(t *testing.T) {
	files := map[string]string{
		"src/main.ts":        "import {a} from './a';\nif (a()) {\n  console.log(1);\n}\nawait a();\n",
		"src/index.ts":       "export * from './a';\nexport {\n  a as b,\n} from './a';\nimport './a';\n",
		"src/types.ts":       "export interface A {\n  a: string;\n}\nexport const limit = 1;\n",
		"scripts/release.ts": "console.log(1);\n", "src/a.ts": tsSource, "saved": "SF:src/a.ts\nDA:2,1\nend_of_record\n",
	}
	changedLines := map[string][]int{}
	for file := range files {
		changedLines[file] = []int{1, 2, 3, 4, 5}
	}
	env := newConfiguredProject(t, "cp saved lcov.info", files)
	setChangedLines(&env, changedLines)
	assert.Equal(t, []testgen.UncoveredLines{{File: "src/main.ts", Lines: "2-3,5"}},
		requireMeasured(t, env).Changed.Uncovered)
}
