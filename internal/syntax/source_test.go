package syntax_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/syntax"
)

var validSources = map[string]string{
	"jsx.js":          "export default () => <div a={{b}}>{x}</div>",
	"flow.js":         "function f(a: string): number { return 1 }",
	"await.mjs":       "#!/usr/bin/env node\nimport a from './a.json' with {type: 'json'}\nfor await (const x of await import('y', options)) console.log(import.meta.url)",
	"return.cjs":      "if (done) return\nwith (a) { b = 010 }",
	"decorators.js":   "@sealed export class A { @bound accessor x = 1; static { y() } }",
	"legacy.ts":       "@Injectable() export default class A { constructor(@Inject(B) private b: B) {} }",
	"standard.ts":     "const A = @d class { @d #x = 1 }",
	"cast.ts":         "const a = <T>(b as any) satisfies U; enum E { A } export namespace N { export const x = 1 }",
	"using.ts":        "await using a = open()\nfunction f() { using b = open() }\nasync function* g() { yield* h(/[\\p{L}--a]/v, 1n, a?.[0] ?? b) }",
	"members.js":      "class A {\n set = () => {}\n static get = 1\n async = 2 }\nx = { async *[Symbol.asyncIterator]() { yield await a } }",
	"types.d.ts":      "export const a: number\nexport function f(): void\nexport default function g(): void\nexport as namespace N",
	"only-types.ts":   "export type A = string",
	"empty.js":        "",
	"reexports.js":    "export * as a from 'a'\nexport {\n b as 'c d',\n default\n} from 'b'\nimport c, * as d from 'c'\nexport {}",
	"generic.go":      "package a\nfunc (l *List[T]) Each(f func(T)) { for range 3 {} }\nfunc asm()\nfunc (l List[T]) Map[U any]() {}",
	"new.py":          "type A[T: int = str, *Ts] = list[T]\ndef f[T](a, /, b=1, *c: *Ts, d, **e): return f\"{a[\"k\"]!r:>{b}} {{\" + t'{a=}'\ntry: pass\nexcept* A, B: pass\nlazy import json",
	"match.py":        "match = match(x)\nmatch a, b:\n  case [1, *r] | {'k': v as w, **z} if w: pass\n  case P(x=0) as p: pass\n  case _: pass",
	"expressions.py":  "with (a as b, c as d,): x[1:, ::2, ...] = [y async for y in z if (n := y)], lambda *a, k=1: -a ** -k\nprint(*a, sep='', **k); del a, b.c\nx: int = 1if a else 0x_f",
	"continuation.py": "if a and \\\n   b:\n\tx = '''\n''' r'\\''  # c\n\n  # d\n\tné = f'\\N{DASH}{x:%H:%M}'",
}

func TestValidCodeParses(t *testing.T) {
	for path, content := range validSources {
		f := syntax.Parse(path, content)
		assert.Nil(t, f.Error, path)
		assert.Empty(t, f.Skipped, path)
		assert.NotNil(t, f.Tree, path)
	}
}

func TestUnsupportedDialectsAreSkipped(t *testing.T) {
	for path, content := range map[string]string{
		"A.java":                 "class A {}",
		"flow.js":                "// @flow\ntype A = {| a: ?string |}",
		"testdata/bad.go":        "package a\nfunc {",
		"search.js":              "{{- partial \"a\" . }}\nvar a",
		"meteor.js":              "if (Meteor.isServer) {\n  import \"./a\"\n}",
		"small.js":               strings.Repeat("f();", 300),
		"gen/main.go":            "package {{.Name}}",
		"setup.py":               "{% if cli %}\nimport click\n{% endif %}",
		"view.js":                "const user = <%= user %>;",
		"de.ts":                  "<?xml version=\"1.0\"?>\n<TS></TS>",
		"old.py":                 "#!/usr/bin/python2\nprint 'a'",
		"older.py":               "import urllib2\nprint 'a'",
		"_includes/a.js":         "<style>\na { b: c; }\n</style>",
		"static/highlight/go.js": "function(hljs) {\n}",
		"bench.js":               "const a = %GetOptimizationStatus(f)",
		"reset.js":               "use shop;\ndb.users.drop()",
		"deep.js":                strings.Repeat("(\n", 1<<19),
		"not.js":                 strings.Repeat("!\n", 1<<19),
		"bundle.js":              strings.Repeat("a();", 5000),
		"large.go":               strings.Repeat("\n", syntax.MaxSize+1),
	} {
		f := syntax.Parse(path, content)
		assert.Nil(t, f.Error, path)
		assert.NotEmpty(t, f.Skipped, path)
	}
}

func TestSyntaxErrorLine(t *testing.T) {
	for _, c := range [][2]string{
		{"a.go", "package a\nfunc f( {"}, {"a.go", "package a //line other.y:90\nvar x = []T{{a}} +* ;"},
		{"a.ts", "let a: number\nconst = 1"}, {"a.js", "a()\n<<<<<<< HEAD"},
		{"a.jsx", "a()\nx = <a style={{ b }}></b>"},
		{"a.d.ts", "export const a: 1\nexport const : 2"},
		{"a.py", "a\nf(1,\n2"}, {"a.py", "a\nif a\n  b"}, {"a.py", "a\n  b"}, {"a.py", "if a:\nb"},
		{"a.py", "a\nprint 'b'"},
		{"a.py", "#!/usr/bin/python3\nprint 'b'\nprint 'c'"}, {"a.py", "a\nb = {'1L': 1, '2L': 2"},
		{"a.py", "print(a)\nprint 'b'\nprint 'c'"}, {"a.py", "import urllib2\nif a\n  print 'b'"},
		{"a.py", "a\nb = 'c"}, {"a.py", "a\nf() = 1"}, {"a.py", "a\nf(a=1, b)"}, {"a.py", "a\ndef f(a=1, b): pass"},
		{"a.py", "a\nreturn"}, {"a.py", "a\nf'{b'"}, {"a.py", "a\nb = “c”"}, {"a.py", "a\nif a = 1: pass"},
		{"a.py", "a\n" + strings.Repeat("-", 1<<20) + "1"},
	} {
		if f := syntax.Parse(c[0], c[1]); assert.NotNil(t, f.Error, c[1]) {
			assert.Equal(t, 2, f.Error.Line, c[1])
		}
	}
}

func TestFunctionMetrics(t *testing.T) {
	for _, c := range []struct {
		path, content string
		expected      []string
	}{
		{"a.go", `package a
func (s *Store) Get(a, b bool) {
	if a && b {
		for range 3 {
		}
	} else if a {
	}
	go func() {
		switch { case a: case b: default: }
	}()
}
func (s store) Put() {}`, []string{"Store.Get 2-11 c5 n2", "an anonymous function 8-10 c3 n1", "store.Put 12-12 c1 n0"}},
		{"a.ts", `interface I {
  a: string
}
export class Store {
  @logged()
  get(a: boolean): number {
    try { return a ? 1 : 2 } catch { return 0 }
  }
  private put() {}
}
export const add = (a: number) =>
  a ?? 1
function late() {
  // é😀
}
function hidden() {}
export { late }
export default function () {}`, []string{"Store.get 6-8 c3 n1", "Store.put 9-9 c1 n0", "add 11-12 c2 n0", "late 13-15 c1 n0", "hidden 16-16 c1 n0", "default 18-18 c1 n0"}},
		{"a.js", "function a() {}\nfunction b() {}\nmodule.exports = { a, c() {} }\nexports.d = () => {}",
			[]string{"a 1-1 c1 n0", "b 2-2 c1 n0", "c 3-3 c1 n0", "d 4-4 c1 n0"}},
		{"b.js", "function a() {\n  b()\n}", []string{"a 1-3 c1 n0"}},
		{"c.js", "var a = function () {\n  b()\n}", []string{"a 1-3 c1 n0"}},
		{"a.py", `class Store:
    @cached
    def get(self, a):
        if a or self.b:
            while a: pass
        elif a: pass
        def inner(): pass
        return """
        """

    # a comment
def _hidden(): pass`, []string{"Store.get 3-9 c5 n2", "inner 7-7 c1 n0", "_hidden 12-12 c1 n0"}},
	} {
		var actual []string
		for _, f := range syntax.Parse(c.path, c.content).Functions {
			actual = append(actual, fmt.Sprintf("%s %d-%d c%d n%d", f.FullName(), f.Line, f.EndLine, f.Complexity,
				f.Nesting))
		}
		assert.Equal(t, c.expected, actual, c.path)
	}
}

func TestImports(t *testing.T) {
	script := syntax.Parse(
		"a.ts",
		"import type { T } from './t'\nimport { U } from './u'\nimport {\n a,\n b } from './a'\nexport * from './b'\n"+
			"const c = require('./c'), d: U = `\nimport x from \"./text\";\n`\nconst e = () => require('./e')\nimport('./f')\na(b)",
	)
	assert.Equal(t, []syntax.Import{
		{Path: "./a", Line: 3}, {Path: "./b", Line: 6}, {Path: "./c", Line: 7},
		{Path: "./e", Line: 10, Deferred: true}, {Path: "./f", Line: 11, Deferred: true},
	}, script.Imports)

	python := syntax.Parse(
		"a.py",
		"import a.b as c\nfrom ..d import (e, f as g,)\nif t.TYPE_CHECKING:\n  import h\nelse:\n  import i\ndef j():\n  from . import k",
	)
	assert.Equal(t, []syntax.Import{
		{Path: "a.b", Line: 1}, {Path: "..d", Names: []string{"e", "f"}, Line: 2}, {Path: "h", Line: 4, TypeOnly: true},
		{Path: "i", Line: 6}, {Path: ".", Names: []string{"k"}, Line: 8, Deferred: true},
	}, python.Imports)
}

func TestParseCache(t *testing.T) {
	assert.Same(t, syntax.Parse("a.js", "a()"), syntax.Parse("a.js", "a()"))
	assert.NotSame(t, syntax.Parse("a.js", "a()"), syntax.Parse("a.js", "b()"))
}

func TestCompileWithPython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("python3 is not installed")
	}
	environ := []string{"PATH=" + os.Getenv("PATH")}
	assert.Equal(t, []bool{true, false, true},
		syntax.CompileWithPython(t.Context(), environ, []string{"é = 1", "a b", "raise SystemExit"}))
}

func fuzzParser(f *testing.F, language syntax.Language, name string) {
	for path, content := range validSources {
		if syntax.DetectLanguage(path) == language {
			f.Add(content)
		}
	}
	f.Fuzz(func(t *testing.T, content string) {
		file := syntax.Parse(name, content)
		require.Equal(t, file.Tree == nil, file.Error != nil || file.Skipped != "")
		file.Tree.Walk(func(n *syntax.Node) bool {
			require.True(t, 1 <= n.Line && n.Line <= n.EndLine, "lines %d to %d", n.Line, n.EndLine)
			return true
		})
	})
}

func FuzzPython(f *testing.F)     { fuzzParser(f, syntax.Python, "a.py") }
func FuzzTypeScript(f *testing.F) { fuzzParser(f, syntax.TypeScript, "a.ts") }
func FuzzJavaScript(f *testing.F) { fuzzParser(f, syntax.JavaScript, "a.js") }
func FuzzGo(f *testing.F)         { fuzzParser(f, syntax.Go, "a.go") }
