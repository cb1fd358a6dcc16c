package refactor_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	gt "github.com/conclave/conclave/internal/tools/generate/generatetest"
	"github.com/conclave/conclave/internal/tools/refactor"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

func callSuggestRefactorings(t testing.TB, env toolkit.Env, args gt.Args) (refactor.Suggestions, error) {
	return gt.CallTool[refactor.Suggestions](t, refactor.Server(), "suggest_refactorings", env, args)
}

func TestComplexityInEachLanguage(t *testing.T) {
	for extension, parts := range map[string][3]string{
		".go": {"func busy(n int) {\n", "\tif n > %d {\n\t\tn--\n\t}\n", "}\n"},
		".ts": {"function busy(n: number) {\n", "  if (n > %d) {\n    n--;\n  }\n", "}\n"},
		".py": {"def busy(n):\n", "    if n > %d:\n        n -= 1\n\n", ""},
	} {
		for branches, expected := range map[int]int{9: 0, 10: 1} {
			code := parts[0]
			for i := range branches {
				code += fmt.Sprintf(parts[1], i)
			}
			result, err := callSuggestRefactorings(t, toolkit.Env{}, gt.Args{"code": code + parts[2]})
			require.NoError(t, err)
			assert.Equal(t, "snippet"+extension, result.File)
			require.Len(t, result.Suggestions, expected)
			for _, s := range result.Suggestions {
				assert.Equal(t, []any{"complexity", "busy", 1, 11}, []any{s.Kind, s.Function, s.StartLine, s.Measured})
			}
		}
	}
}

func TestDuplication(t *testing.T) {
	block := "  const rate = rates[order.country] ?? 0;\n  let tax = order.total * rate;\n  if (order.exempt && tax > 0) {\n    tax = log(order.id, 0);\n  }\n"
	code := "function a(order) {\n" + block + "  return tax;\n}\nfunction b(order) {\n  start(); // differs\n" +
		strings.ReplaceAll(block, " * ", "*") + "}\n" +
		"function c(order) {\n" + strings.Replace(block, "total", "net", 1) + "}\n"
	for _, saved := range gt.GetEncodingVariants(code) {
		result, err := callSuggestRefactorings(t, gt.NewProject(t, map[string]string{"a.js": saved}),
			gt.Args{"filePath": "a.js"})
		require.NoError(t, err)
		require.Len(t, result.Suggestions, 1)
		assert.Equal(t, refactor.Span{StartLine: 11, EndLine: 15}, result.Suggestions[0].Span)
		assert.Equal(t, &refactor.Span{StartLine: 2, EndLine: 6}, result.Suggestions[0].Original)
	}
}

func TestSuggestInvalidArguments(t *testing.T) {
	for expected, args := range map[string]gt.Args{
		"code or filePath is required": {},
		"any supported language":       {"code": "}{"},
		"a.py:1: syntax error":         {"code": "def (", "filePath": "a.py"},
		"outside the project":          {"code": "a = 1", "filePath": "../a.py"},
	} {
		_, err := callSuggestRefactorings(t, gt.NewProject(t, nil), args)
		assert.ErrorContains(t, err, expected)
	}
}

func BenchmarkTools(b *testing.B) {
	for _, size := range []int{5, 200, 2000} {
		var code strings.Builder
		for i := range size {
			fmt.Fprintf(&code, "func f%d(n int) int {\n\tif n > %d {\n\t\tn--\n\t}\n\treturn n\n}\n", i, i)
		}
		env := gt.NewProject(b, nil)
		for tool, args := range map[string]gt.Args{"suggest_refactorings": {},
			"extract_function": {"functionName": "step", "startLine": 2, "endLine": 4}} {
			b.Run(fmt.Sprint(tool, "/", size), func(b *testing.B) {
				for iteration := 0; b.Loop(); iteration++ {
					args["code"] = fmt.Sprint(code.String(), "// ", tool, iteration) // bypasses the parse cache
					_, err := gt.CallTool[gt.Args](b, refactor.Server(), tool, env, args)
					require.NoError(b, err)
				}
			})
		}
	}
}
