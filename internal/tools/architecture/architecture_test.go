package architecture_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/architecture"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/tools/tooltest"
)

type files = map[string]string

func callTool(t *testing.T, env toolkit.Env, tool, arguments string) architecture.Result {
	t.Helper()
	return tooltest.MustCallTool[architecture.Result](t, architecture.Server(), env, tool, arguments)
}

func TestCycles(t *testing.T) {
	for name, c := range map[string]struct {
		files    files
		expected []string
	}{
		"index and re-export": {files{"a.ts": "import { b } from './lib'; b()", "lib/index.ts": "export * from './b'",
			"lib/b.tsx": "export { a as b } from '../a'"},
			[]string{"a.ts lib/index.ts lib/b.tsx"}},
		".js for .ts": {files{"a.ts": "import './b.mjs'", "b.mts": "import './a.js'"}, []string{"a.ts b.mts"}},
		"require": {files{"index.js": "require('./d/b')", "d/b.cjs": "(() => { require('..') })()"},
			[]string{"d/b.cjs index.js"}},
		"types only": {files{"a.ts": "import './b'; import './c'", "b.ts": "import type { A } from './a'",
			"c.ts": "import { A } from './a'; let a: A"}, nil},
		"loaded when asked": {files{"a.js": "import './b'; import './c'", "b.js": "import('./a')",
			"c.js": "exports.f = () => require('./a')"}, nil},
		"inherited alias": {files{
			"base.json":     "\ufeff{\"compilerOptions\": {\"paths\": {\"@/*\": [\"none/*\", \"./src/*\"], \"@/x/*\": [\"./y/*\"],}}} // c",
			"tsconfig.json": `{"extends": ["./base", "@tsconfig/node"]}`, "src/a.ts": "import '@/x/b'",
			"y/b.ts": "import '@/a'",
		}, []string{"src/a.ts y/b.ts"}},
		"referenced alias and baseUrl": {files{
			"tsconfig.json":     `{"references": [{"path": "./tsconfig.app.json"}]}`,
			"tsconfig.app.json": `{"compilerOptions": {"baseUrl": "src", "paths": {"~b": ["b"]}}}`,
			"src/a.ts":          "import '~b'", "src/b.ts": "import 'a'",
		}, []string{"src/a.ts src/b.ts"}},
		"each package has its own alias": {files{
			"x/tsconfig.json": `{"compilerOptions": {"paths": {"@/*": ["./*"]}}}`, "x/a.ts": "import '@/b'",
			"x/b.ts":          "",
			"y/tsconfig.json": `{"compilerOptions": {"paths": {"@/*": ["./*"]}}}`, "y/a.ts": "",
			"y/b.ts": "import '@/a'",
		}, nil},
		"workspaces": {files{
			"package.json":     `{"workspaces": ["p/*"]}`,
			"p/a/package.json": `{"name": "@s/a", "main": "dist/main.js", "imports": {"#u": "./src/u.ts"}}`,
			"p/a/src/main.ts":  "import '#u'", "p/a/src/u.ts": "import 'b/x/y'",
			"p/b/package.json": `{"name": "b", "exports": {"./x/*": {"import": "./dist/esm/*.js"}}}`,
			"p/b/src/y.ts":     "import '@s/a'",
		}, []string{"p/a/src/main.ts p/a/src/u.ts p/b/src/y.ts"}},
		"published namesakes": {files{"a/package.json": `{"name": "a"}`, "a/index.js": "import 'b'",
			"b/package.json": `{"name": "b"}`, "b/index.js": "import 'a'"}, nil},

		"nested go.mod": {files{
			"go.mod": "module m", "a/a.go": "package a\nimport \"m/sub/b\"", "sub/go.mod": "module m/sub",
			"sub/b/b.go": "package b\nimport (\"m/a\"; \"m/sub/c\")", "sub/c/c.go": "package c\nimport \"m/sub/b\"",
		}, []string{"sub/b sub/c"}},
		"go.work and replace": {files{
			"a/go.work": "use .\nuse ../b", "a/go.mod": "module a", "a/a.go": "package a\nimport \"b\"",
			"b/go.mod": "module b\nreplace a => ../a", "b/b.go": "package b\nimport \"a\"",
		}, []string{"a b"}},
		"go tests and generators": {files{
			"go.mod": "module m", "a.go": "package m\nimport \"m/b\"", "b/b.go": "package b",
			"b/b_test.go": "package b_test\nimport \"m\"",
			"b/gen.go":    "//go:build ignore\n\npackage main\nimport \"m\"",
		}, nil},

		"python package": {files{
			"src/p/__init__.py": "from . import a", "src/p/a.py": "from .q import b", "src/p/q/__init__.py": "",
			"src/p/q/b.py": "import p.a as a",
		}, []string{"src/p/a.py src/p/q/b.py"}},
		"python __init__": {files{"p/__init__.py": "from .a import A", "p/a.py": "from p import VERSION"},
			[]string{"p/__init__.py p/a.py"}},
		"python scripts": {files{"a.py": "import b", "b.py": "from a import *"}, []string{"a.py b.py"}},
		"python imports that do not run at load": {files{
			"a.py": "import b, c, d", "b.py": "if TYPE_CHECKING:\n  import a", "c.py": "def f():\n  import a",
			"d.py": "if __name__ == '__main__':\n  import a",
		}, nil},
		"python package initializer": {files{
			"shop/__init__.py": "", "shop/config.py": "import shop.db.base",
			"shop/db/__init__.py": "from shop import config", "shop/db/base.py": "",
		}, []string{"shop/config.py shop/db/__init__.py"}},
		"python initializer on a relative import": {files{
			"shop/config.py": "from .db.base import Base", "shop/db/__init__.py": "from ..config import URL",
			"shop/db/base.py": "",
		}, []string{"shop/config.py shop/db/__init__.py"}},
		"python importer's own packages": {files{
			"p/__init__.py": "from p.q import a", "p/q/__init__.py": "from p.q import a", "p/q/a.py": "import p.q.b",
			"p/q/b.py": "",
		}, nil},
		"python standard name without __init__": {files{"app/logging.py": "import settings",
			"app/settings.py": "import logging"}, nil},
		"python third-party name in a namespace package": {files{"app/celery.py": "from app import tasks",
			"app/tasks.py": "import celery"}, nil},
		"python namespace package": {files{"app/a.py": "from app import b", "app/b.py": "from . import a"},
			[]string{"app/a.py app/b.py"}},
		"verbatimModuleSyntax keeps inline type imports": {files{
			"base.json":     `{"compilerOptions": {"verbatimModuleSyntax": true}}`,
			"tsconfig.json": `{"extends": "./base.json"}`,
			"a.ts":          "import { type B } from './b'; import './c'", "b.ts": "export { type A } from './a'",
			"c.ts": "import type { A } from './a'",
		}, []string{"a.ts b.ts"}},
		"verbatimModuleSyntax in a referenced config": {files{
			"tsconfig.json":     `{"references": [{"path": "./tsconfig.app.json"}]}`,
			"tsconfig.app.json": `{"compilerOptions": {"verbatimModuleSyntax": true}}`,
			"a.ts":              "import { type B } from './b'", "b.ts": "import './a'",
		}, []string{"a.ts b.ts"}},
		"verbatimModuleSyntax overridden": {files{
			"base.json":     `{"compilerOptions": {"verbatimModuleSyntax": true}}`,
			"tsconfig.json": `{"extends": "./base.json", "compilerOptions": {"verbatimModuleSyntax": false}}`,
			"a.ts":          "import { type B } from './b'", "b.ts": "import './a'",
		}, nil},
		"python standard library": {files{"p/__init__.py": "", "p/json.py": "from . import a", "p/a.py": "import json"},
			nil},
	} {
		result := callTool(t, tooltest.CreateProject(t, c.files), "find_circular_deps", `{"projectPath":"."}`)
		var actual []string
		for _, group := range result.CircularDependencies {
			actual = append(actual, strings.Join(group.Cycle, " "))
		}
		assert.Equal(t, c.expected, actual, name)
		assert.Equal(t, len(c.expected), result.Count, name)
		assert.Len(t, result.Findings, len(c.expected), name)
		assert.Empty(t, result.Skipped, name)
	}
}

func TestSubdirectoryUsesParentConfig(t *testing.T) {
	env := tooltest.CreateProject(t, files{"go.mod": "module m", "x/a/a.go": "package a\n\nimport \"m/x/b\"",
		"x/b/b.go": "package b\nimport \"m/x/a\""})
	result := callTool(t, env, "find_circular_deps", `{"projectPath":"x"}`)
	assert.Equal(t, []architecture.CycleGroup{{Cycle: []string{"a", "b"}, Members: []string{"a", "b"}}},
		result.CircularDependencies)
	assert.Equal(t, []string{"x/a/a.go:3 import-cycle high"}, tooltest.FormatFindings(result.Findings))

	otherEnv := toolkit.Env{Project: t.TempDir()}
	result = callTool(t, otherEnv, "find_circular_deps", `{"projectPath":`+strconv.Quote(env.Project)+`}`)
	assert.Equal(t, []string{"x/a/a.go:3 import-cycle high"}, tooltest.FormatFindings(result.Findings))
}

func TestGraphAndSkippedFiles(t *testing.T) {
	env := tooltest.CreateProject(t, files{
		"[id]#`.js": "import './b'; import 'c'", "b.js": "import './[id]#`'; import('./c')", "c.js": "(",
		"tsconfig.json": "{", "A.java": "",
	})
	result := callTool(t, env, "analyze_architecture", `{"config":{"generateGraph":true}}`)
	assert.Equal(t, `graph LR
  m0["#91;id#93;#35;#96;.js"]:::cycle
  m1["b.js"]:::cycle
  m2["c.js"]
  m0 --> m1
  m1 --> m0
  m1 -.-> m2
  classDef cycle stroke:#d33,stroke-width:2px
`, result.Graph)
	assert.Equal(t, 3, result.Modules)
	assert.Equal(t, 3, result.Dependencies)
	assert.Equal(t, []toolkit.Skipped{
		{File: "A.java", Reason: "unsupported language"}, {File: "c.js", Reason: "syntax error on line 1"},
		{File: "tsconfig.json", Reason: "cannot be read, so imports that depend on it were not followed"},
	}, result.Skipped)

	result = callTool(t, env, "analyze_architecture", `{"config":{"detectCircular":false}}`)
	assert.Nil(t, result.Cycles, "no count, rather than a count of 0")
	assert.Empty(t, result.Graph)
}

func TestLargeGraphGroupsByDirectory(t *testing.T) {
	project := files{"lib/a.py": ""}
	for i := range 501 {
		project[fmt.Sprintf("app/m%d.py", i)] = "import lib.a"
	}
	result := callTool(t, tooltest.CreateProject(t, project), "analyze_architecture",
		`{"config":{"generateGraph":true}}`)
	assert.Equal(t, "graph LR\n  m0[\"app/\"]\n  m1[\"lib/\"]\n  m0 --> m1\n", result.Graph)
	assert.Equal(t, []architecture.ImportedModule{{Module: "lib/a.py", Importers: 501}}, result.MostImported)
}

func TestGroupsMatchMutualReachability(t *testing.T) {
	const size = 9
	random := rand.New(rand.NewPCG(1, 2))
	name := func(i int) string { return strconv.Itoa(i) + ".js" }
	for range 30 {
		project := files{}
		var reaches [size][size]bool
		for from := range size {
			project[name(from)] = ""
			for range random.IntN(3) {
				to := random.IntN(size)
				project[name(from)] += "import './" + name(to) + "'\n"
				reaches[from][to] = true
			}
		}
		for step := range size * size * size {
			via, from, to := step/size/size, step/size%size, step%size
			reaches[from][to] = reaches[from][to] || reaches[from][via] && reaches[via][to]
		}
		groups := callTool(t, tooltest.CreateProject(t, project), "find_circular_deps", `{}`).CircularDependencies
		for pair := range size * size {
			a, b := pair/size, pair%size
			inSameGroup := slices.ContainsFunc(groups, func(g architecture.CycleGroup) bool {
				return slices.Contains(g.Members, name(a)) && slices.Contains(g.Members, name(b))
			})
			require.Equal(t, reaches[a][b] && reaches[b][a], inSameGroup, project)
		}
		for _, group := range groups {
			for i, module := range group.Cycle {
				require.Contains(t, project[module], group.Cycle[(i+1)%len(group.Cycle)])
			}
		}
	}
}
