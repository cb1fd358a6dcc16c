package syntax

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// declarationCases list the exported symbols as "name=doc".
var declarationCases = map[string]struct{ path, content, expected string }{
	"Go method":                {"a.go", "package a\n// Runs.\nfunc (T) Run() {}\n", "T.Run=Runs.\n"},
	"comment marker in string": {"a.py", "def f(a='#'):\n    r'Doc # text.'\n", "f=Doc # text."},
	"bytes are no docstring":   {"a.py", "def f():\n    rb'x'\nasync def g(): f'{1}'\n", "f=|g="},
	"comment in __all__":       {"a.py", "__all__ = ['f',\n# 'g',\n]\ndef f(): ...\ndef g(): ...\n", "f="},
	"constant docstring":       {"a.py", "LIMIT: dict[str, int] = {}\n'Doc.'\n", "LIMIT=Doc."},
	"comment marker in regexp": {"a.js", "const r = /[/*]/\n/** Doc. */\nexport function f() {}\n", "f=Doc."},
	"member named as keyword":  {"a.js", "export class A {\n  a() {}\n  satisfies (b) {}\n}", "A=|A.a=|A.satisfies="},
	"decorated member":         {"a.ts", "export class A {\n  // Doc.\n  @a.b(1) @c\n  get d() {}\n}", "A=|A.d=Doc.\n"},
	"type in export list":      {"a.ts", "type A = 1\nlet b\nexport { type A, b as c }\n", "A=|c="},
	"CommonJS":                 {"a.js", "function a() {}\nmodule.exports = { 'b': a, ...c, d() {} }\n", "b=|d="},
}

func TestReadDeclarations(t *testing.T) {
	for name, c := range declarationCases {
		t.Run(name, func(t *testing.T) {
			require.NotNil(t, Parse(c.path, c.content).Tree)
			var actual []string
			for _, symbol := range ReadDeclarations(c.path, c.content).Symbols {
				if symbol.Exported {
					actual = append(actual, symbol.Name+"="+symbol.Doc)
				}
			}
			assert.Equal(t, c.expected, strings.Join(actual, "|"))
		})
	}
}

func FuzzReadDeclarations(f *testing.F) {
	for _, c := range declarationCases {
		f.Add(c.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		content = strings.ReplaceAll(content, "\r", "\n")
		assertLines := func(declarations Declarations) {
			for _, symbol := range declarations.Symbols {
				require.True(t, 1 <= symbol.Line && symbol.Line <= len(SplitLines(content)), "%+v", symbol)
			}
		}
		// JSX text can hold any token, so the script reader must accept invalid code too.
		assertLines(ReadDeclarations("a.tsx", content))
		if Parse("a.py", content).Tree != nil {
			assertLines(ReadDeclarations("a.py", content))
		}
	})
}
