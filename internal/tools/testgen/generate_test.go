package testgen_test

import (
	"errors"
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

// buildReply builds a model reply from a header and alternating test names and test code.
func buildReply(header string, tests ...string) gt.Args {
	var list []gt.Args
	for i := 0; i < len(tests); i += 2 {
		list = append(list, gt.Args{"name": tests[i], "code": tests[i+1]})
	}
	return gt.Args{"header": header, "tests": list}
}

const (
	goHeader      = "package calc\nimport \"testing\""
	goNegative    = "func TestNegative(t *testing.T) { if Abs(-2) != 2 { t.Fatal() } }"
	tsHeader      = "import { expect, test } from 'vitest';\nimport { abs } from './calc';"
	jsNegative    = "test('negative', () => expect(abs(-2)).toBe(2));"
	jsFailingTest = "test('wrong', () => expect(abs(2)).toBe(3));"
	pyHeader      = "from calc.sign import absolute"
	pyNegative    = "def test_negative():\n    assert absolute(-2) == 2"
)

func generateTests(t testing.TB, env toolkit.Env, args gt.Args, replies ...any) (testgen.Tests, error) {
	if replies != nil {
		env.Model = gt.NewModel(replies...)
	}
	return gt.CallTool[testgen.Tests](t, testgen.Server(), "generate_tests", env, args)
}

func TestGenerateWithRun(t *testing.T) {
	for runner, c := range map[string]struct {
		reply    gt.Args
		testFile string
	}{
		// TestWrong panics, which prevents the next test from running, and is the only user of an import.
		"go test": {buildReply(goHeader+"\nimport \"strings\"", "TestWrong",
			`func TestWrong(t *testing.T) { t.Fatal(strings.Repeat("a", Abs(1)-2)) }`, "TestNegative", goNegative),
			"calc/generated_calc_test.go"},
		"vitest": {buildReply(tsHeader, "wrong", jsFailingTest, "negative", jsNegative), "src/calc.generated.test.ts"},
		"jest": {buildReply("const { abs } = require('./calc');", "wrong", jsFailingTest, "negative", jsNegative),
			"calc.generated.test.js"},
		"pytest": {buildReply("import os\nimport pytest\n"+pyHeader, "test_wrong",
			"@pytest.mark.parametrize('n', [0, 1])\ndef test_wrong(n):\n    assert absolute(n) == 0",
			"test_negative", pyNegative+"\n"+
				"    assert not os.path.exists('.env') and 'DEPLOY_TOKEN' not in os.environ"),
			"tests/test_sign_generated.py"},
	} {
		t.Run(runner, func(t *testing.T) {
			s := getSampleProjects()[runner]
			s.files[".env"] = "KEY=value"
			env := newTrustedProject(t, s.files)
			env.Environ = append(env.Environ, "DEPLOY_TOKEN=value")
			s.requireRunner(t, env)
			result, err := generateTests(t, env, gt.Args{"sourceFile": s.source, "run": true, "write": true}, c.reply)
			require.NoError(t, err)
			assert.Equal(t, runner, result.Framework)
			assert.Len(t, result.Tests, 1)
			require.Len(t, result.Dropped, 1)
			assert.NotContains(t, strings.ToLower(result.Code), "wrong")
			require.NotNil(t, result.Coverage, result.Warnings)
			assert.Equal(t, s.coverage, result.Coverage.Before)
			assert.Equal(t, 100.0, result.Coverage.After)

			s.files[c.testFile] = result.Code
			assert.Equal(t, s.files, gt.ReadFiles(t, env), "one file is added, and none changed")

			require.NoError(t, errors.Join(os.Remove(filepath.Join(env.Project, c.testFile)),
				os.Remove(filepath.Join(env.Project, s.test))))
			result, err = generateTests(t, env, gt.Args{"sourceFile": s.source, "run": true}, c.reply)
			require.NoError(t, err, "a project with no tests yet")
			require.NotNil(t, result.Coverage, result.Warnings)
			assert.Zero(t, result.Coverage.Before)
			assert.Positive(t, result.Coverage.Gain)
		})
	}
}

func TestInvalidGeneratedTests(t *testing.T) {
	for _, c := range []struct {
		runner, expected string
		reply            gt.Args
	}{
		{"go test", "syntax error", buildReply(goHeader, "TestNegative", goNegative+"{")},
		{"go test", "undefined: Absolute",
			buildReply(goHeader, "TestNegative", strings.Replace(goNegative, "Abs", "Absolute", 1))},
		{"go test", "redeclared",
			buildReply(goHeader, "TestAbs", strings.Replace(goNegative, "TestNegative", "TestAbs", 1))},
		{"go test", "asserts nothing",
			buildReply(goHeader, "TestNothing", "func TestNothing(t *testing.T) { Abs(1) }")},
		{"go test", "not that of a top-level test", buildReply(goHeader, ".*", goNegative)},
		{"go test", "no tests", buildReply(goHeader)},
		{"vitest", `No matching export`, buildReply(tsHeader+"\nimport { sign } from './calc.js';", "sign",
			"test('sign', () => expect(sign(1)).toBe(1));")},
		{"vitest", "do not import", buildReply("", "negative", jsNegative)},
		{"vitest", "mask",
			buildReply(tsHeader, "key", "test('key', () => expect(abs(1)).toBe('[secret:github-pat]'));")},
		{"pytest", "does not define sign", buildReply("from calc.sign import sign", "test_negative", pyNegative)},
		{"pytest", "do not import", buildReply("", "test_negative", pyNegative)},
	} {
		s := getSampleProjects()[c.runner]
		env := gt.NewProject(t, s.files)
		_, err := generateTests(t, env, gt.Args{"sourceFile": s.source, "write": true}, c.reply)
		assert.ErrorContains(t, err, "3 times")
		assert.ErrorContains(t, err, c.expected)
		assert.Equal(t, s.files, gt.ReadFiles(t, env))
	}
}

func TestRetryWhenNoTestPasses(t *testing.T) {
	s := getSampleProjects()["go test"]
	skipped := buildReply(goHeader, "TestSkipped", "func TestSkipped(t *testing.T) { t.Skip(); t.Fatal() }",
		"TestNegative", strings.Replace(goNegative, "!=", "==", 1))
	result, err := generateTests(t, newTrustedProject(t, s.files), gt.Args{"sourceFile": s.source, "run": true},
		skipped, buildReply(goHeader, "TestNegative", goNegative))
	require.NoError(t, err)
	assert.Equal(t, 2, result.Attempts)
	assert.Equal(t, 33.34, result.Coverage.Gain)
}

func TestGenerateWithoutRun(t *testing.T) {
	env := newTrustedProject(t, map[string]string{"calc.go": goSource})
	marker := fmt.Sprintf("\nimport \"os\"\nfunc init() { os.WriteFile(%q, nil, 0o600) }", env.Project+"/ran")
	result, err := generateTests(t, env, gt.Args{"sourceFile": "calc.go"},
		buildReply(goHeader+marker, "TestNegative", goNegative))
	require.NoError(t, err)
	assert.Equal(t, "calc_test.go", result.TestFile)
	assert.Contains(t, result.Checks, "compiles")
	assert.Nil(t, result.Coverage)
	assert.Len(t, gt.ReadFiles(t, env), 1)
}

func TestInvalidArgumentsSkipModelCall(t *testing.T) {
	env := gt.NewProject(t,
		map[string]string{"go.mod": goMod, "calc.go": goSource, "bad/bad.go": "package bad\nvar a int = \"\"\n"})
	model := gt.NewModel("{}")
	env.Model = model
	for expected, args := range map[string]gt.Args{
		"conclave trust":               {"sourceFile": "calc.go", "run": true},
		"unsupported framework":        {"sourceFile": "calc.go", "config": gt.Args{"framework": "jest"}},
		"compile the existing package": {"sourceFile": "bad/bad.go"},
		"missing.go":                   {"sourceFile": "missing.go"},
	} {
		_, err := generateTests(t, env, args)
		assert.ErrorContains(t, err, expected)
	}
	assert.Empty(t, model.Prompts)
	env.Model = nil
	_, err := generateTests(t, env, gt.Args{"sourceFile": "calc.go"})
	assert.ErrorContains(t, err, "API_KEY")
}

func TestBatchReportsFailedFiles(t *testing.T) {
	env := gt.NewProject(t, map[string]string{"calc.ts": tsSource, "other.ts": tsSource})
	env.Model = gt.NewModel(buildReply(tsHeader, "negative", jsNegative))
	batch, err := gt.CallTool[testgen.Batch](t, testgen.Server(), "batch_generate", env,
		gt.Args{"sourceFiles": []string{"other.ts", "calc.ts", "./calc.ts"}})
	require.NoError(t, err)
	assert.False(t, batch.Success)
	require.Len(t, batch.Results, 1)
	assert.Equal(t, "calc.test.ts", batch.Results[0].TestFile)
	assert.Equal(t, "other.ts", batch.Failed[0].Name)

	_, err = gt.CallTool[testgen.Batch](t, testgen.Server(), "batch_generate", env,
		gt.Args{"sourceFiles": []string{"other.ts"}})
	assert.ErrorContains(t, err, "other.ts: the model's reply failed")
}

func BenchmarkGenerate(b *testing.B) {
	for _, size := range []int{5, 50} {
		files, sources, long := map[string]string{}, []string{}, tsSource
		for i := range size {
			sources = append(sources, fmt.Sprintf("p%d/calc.ts", i))
			files[sources[i]] = tsSource
		}
		for i := range 20 * size {
			long += strings.Replace(tsSource, "abs", fmt.Sprint("abs", i), 1)
		}
		files["calc.ts"] = long
		env := gt.NewProject(b, files)
		for tool, args := range map[string]gt.Args{"generate_tests": {"sourceFile": "calc.ts"},
			"batch_generate": {"sourceFiles": sources}} {
			b.Run(fmt.Sprint(tool, "/", size), func(b *testing.B) {
				for b.Loop() {
					env.Model = gt.NewModel(buildReply(tsHeader, "negative", jsNegative))
					_, err := gt.CallTool[gt.Args](b, testgen.Server(), tool, env, args)
					require.NoError(b, err)
				}
			})
		}
	}
}
