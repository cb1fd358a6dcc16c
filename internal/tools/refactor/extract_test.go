package refactor_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/conclave/conclave/internal/tools/generate/generatetest"
	"github.com/conclave/conclave/internal/tools/refactor"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

func callExtractFunction(t *testing.T, env toolkit.Env, file string, start, end int,
	replies ...any) (refactor.Extraction, error) {
	if replies != nil {
		env.Model = gt.NewModel(replies...)
	}
	return gt.CallTool[refactor.Extraction](t, refactor.Server(), "extract_function", env,
		gt.Args{"filePath": file, "functionName": "step", "startLine": start, "endLine": end})
}

const goProgram = `package main

import str "strings"

func total(items []item, out *str.Builder) (int, error) {
	sum := 0
	count := len(items)
	for _, it := range items {
		sum += it.price // in cents
		out.WriteString("sold")
	}
	if count == 0 {
		return 0, nil
	}
	return sum / count, nil
}
`

func newGoProject(t *testing.T, program string) toolkit.Env {
	return gt.NewProject(t, map[string]string{"go.mod": "module shop\n\ngo 1.22\n", "a.go": program,
		"item.go": "package main\n\ntype item struct{ price int }\n"})
}

func TestGoExtractionWithoutModel(t *testing.T) {
	for encoding, saved := range gt.GetEncodingVariants(goProgram) {
		env := newGoProject(t, saved)
		result, err := callExtractFunction(t, env, "a.go", 7, 11)
		require.NoError(t, err, encoding)
		assert.Contains(t, result.Checks, "type-checks")
		assert.Contains(
			t,
			result.Function,
			"func step(items []item, sum int, out *str.Builder) (int, int) {\n\tcount := len(items)\n",
		)
		assert.Contains(t, result.Content, "\tcount, sum = step(items, sum, out)")
		assert.Equal(t, result.Content, gt.ApplyWithGit(t, env, result.Diff, "a.go"))
	}
}

func TestGoExtractionWithReturn(t *testing.T) {
	env := newGoProject(t, goProgram)
	_, err := callExtractFunction(t, env, "a.go", 12, 15)
	assert.ErrorContains(t, err, "contains return, defer or recover")
	assert.ErrorContains(t, err, "API_KEY")

	invalidReply := gt.Args{"signature": "func step(sum string, count int) (int, error)",
		"call": "return step(sum, count)"}
	_, err = callExtractFunction(t, env, "a.go", 12, 15, invalidReply)
	assert.ErrorContains(t, err, "type error")
	result, err := callExtractFunction(t, env, "a.go", 12, 15, invalidReply,
		gt.Args{"signature": "func step(sum, count int) (int, error) {", "call": "return step(sum, count)"})
	require.NoError(t, err)
	assert.Equal(t, 2, result.Attempts)
}

// Every extraction accepted without a model must return the same value as the original code.
func TestGoExtractionPreservesBehaviour(t *testing.T) {
	statements := []string{
		"a += b", "b = a*3 + 1", "a, b = b, a", "s.n += a", "s.bump()", "p = &b", "*p += 2", "bump()", "row[a&1] = b",
		"view[0] += a",
		"for i := range 3 { a += i }", "if a > b { a := a + 1; b += a }", "for b = range 4 { s.n++ }",
		"bump = func() { a++ }", "view = row[:]", "v%[1]d := a + s.n; b += v%[1]d",
	}
	random := rand.New(rand.NewPCG(8, 9))
	program, calls, accepted := "package main\ntype box struct{ n int }\nfunc (b *box) bump() { b.n++ }\n", "", 0
	for iteration := range 200 {
		code := program[:strings.Index(program, "++ }\n")+5] + "func f() int {\na, b, s, row := 1, 2, box{}, [2]int{}\np, bump, view := new(int), func() {}, []int{0}\n"
		header := strings.Index(code, "func f")
		for i := range 6 {
			code += strings.ReplaceAll(statements[random.IntN(len(statements))], "%[1]d", fmt.Sprint(i)) + "\n"
		}
		code += "bump()\nreturn a + 31*b + 997*s.n + 7919**p + 13*row[0] + 17*row[1] + 19*view[0]\n}\n"
		start := 7 + random.IntN(5)
		result, err := gt.CallTool[refactor.Extraction](t, refactor.Server(), "extract_function", toolkit.Env{},
			gt.Args{"code": code, "functionName": fmt.Sprint("step", iteration), "startLine": start,
				"endLine": start + 1})
		if err != nil {
			require.ErrorContains(t, err, "requires a model")
			continue
		}
		accepted++
		program += strings.Replace(code[header:], "func f", fmt.Sprint("func before", iteration),
			1) + strings.Replace(result.Content[header:], "func f", fmt.Sprint("func after", iteration), 1)
		calls += fmt.Sprintf("if before%d() != after%[1]d() { panic(%[1]d) }\n", iteration)
	}
	require.Greater(t, accepted, 30)
	env := gt.NewProject(t, map[string]string{"go.mod": "module m\n\ngo 1.22\n",
		"main.go": program + "func main() {\n" + calls + "}\n"})
	run := exec.Command("go", "run", ".")
	run.Dir, run.Env = env.Project, env.Environ
	output, err := run.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestScriptExtractionValidation(t *testing.T) {
	token := "ghp_" + "x7Kq9mVb2LpR4tWn8YcZ3hJd6FsA1eGu5NoB"
	for file, c := range map[string]struct {
		code, expected string
		validReply     gt.Args
	}{
		"a.ts": {
			"export function f(items: number[]) {\n  let sum = 0;\n  if (items) {\n    for (const n of items) sum += n;\n    send('" + token + "');\n  }\n  return sum;\n}\n",
			"    sum = step(items, sum);\n  }\n  return sum;\n}\n\nfunction step(items: number[], sum: number) {\n  for (const n of items) sum += n;\n  send('" + token + "');\n  return sum;\n}\n",
			gt.Args{"signature": "function step(items: number[], sum: number)", "ending": "return sum;",
				"call": "sum = step(items, sum);"},
		},
		"a.py": {
			"def f(items):\n    sum = 0\n    if items:\n        for n in items: sum += n\n        send('" + token + "')\n    return sum\n",
			"def step(items, sum):\n    for n in items: sum += n\n    send('" + token + "')\n    return sum\n\n\ndef f(items):\n    sum = 0\n    if items:\n        sum = step(items, sum)\n",
			gt.Args{"signature": "def step(items, sum):", "ending": "return sum", "call": "sum = step(items, sum)"},
		},
	} {
		env := gt.NewProject(t, map[string]string{file: c.code})
		signature := c.validReply["signature"].(string)
		for expected, change := range map[string]gt.Args{
			"syntax error":          {"call": "sum = step(items"},
			"items, which is not a": {"signature": strings.Replace(signature, "items", "things", 1)},
			"call must assign it":   {"call": "step(items, sum)"},
			"call must call it":     {"call": "sum = 1"},
			"mask": {"changedLines": []gt.Args{{"line": 5,
				"text": "send('[secret:github-pat]')"}}},
			"line 5 was changed or":     {"changedLines": []gt.Args{{"line": 5, "text": "send('x')"}}},
			"not one of the moved line": {"changedLines": []gt.Args{{"line": 1, "text": ""}}},
		} {
			invalidReply := maps.Clone(c.validReply)
			maps.Copy(invalidReply, change)
			_, err := callExtractFunction(t, env, file, 4, 5, invalidReply)
			require.ErrorContains(t, err, expected, file)
			assert.NotContains(t, err.Error(), token)
		}
		result, err := callExtractFunction(t, env, file, 4, 5, c.validReply)
		require.NoError(t, err)
		assert.Contains(t, gt.ApplyWithGit(t, env, result.Diff, file), c.expected)
	}
}

func TestMultilineStringIndentation(t *testing.T) {
	env := gt.NewProject(t, map[string]string{"a.py": "def f(a):\n    if a:\n        show('''x\n        y''')\n"})
	result, err := callExtractFunction(t, env, "a.py", 3, 4, gt.Args{"signature": "def step()", "call": "step()"})
	require.NoError(t, err)
	assert.Contains(t, result.Function, "'''x\n        y'''")
}

func TestControlFlowValidation(t *testing.T) {
	env := gt.NewProject(t,
		map[string]string{"a.js": "async function f(a) {\n  if (a) return 1;\n  await a;\n  this.go();\n}\n"})
	for line, expected := range map[int]string{2: "must return too", 3: "must await too", 4: "uses this"} {
		_, err := callExtractFunction(t, env, "a.js", line, line,
			gt.Args{"signature": "async function step(a)", "call": "step(a);"})
		assert.ErrorContains(t, err, expected)
	}
}

func TestShadowedVariable(t *testing.T) {
	env := gt.NewProject(t,
		map[string]string{"a.ts": "const rate = 1;\nexport function f(rate: number) {\n  log(rate);\n}\n"})
	_, err := callExtractFunction(t, env, "a.ts", 3, 3, gt.Args{"signature": "function step()", "call": "step();"})
	assert.ErrorContains(t, err, "variable rate, which is not a parameter")
	_, err = callExtractFunction(t, env, "a.ts", 3, 3,
		gt.Args{"signature": "function step(rate: number)", "call": "step(rate);"})
	assert.NoError(t, err)
}

func TestInvalidSelections(t *testing.T) {
	env := newGoProject(t, goProgram)
	for _, lines := range [][2]int{{8, 9}, {9, 12}, {5, 16}, {2, 2}, {9, 8}, {15, 99}} {
		_, err := callExtractFunction(t, env, "a.go", lines[0], lines[1])
		assert.ErrorIs(t, err, toolkit.ErrInvalidArguments, lines)
	}
}
