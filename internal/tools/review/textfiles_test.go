package review_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/tools/tooltest"
)

const conflict = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> feature/x\n"

type fileCase struct{ name, file, content, expected string }

func runFileCases(t *testing.T, cases []fileCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			findings := tooltest.FormatFindings(reviewFile(t, c.file, c.content, "moderate").Findings)
			assert.Equal(t, c.expected, strings.ReplaceAll(strings.Join(findings, ", "), c.file+":", ""))
		})
	}
}

func TestConflictMarkers(t *testing.T) {
	runFileCases(t, []fileCase{
		{"unsupported language", "A.java", "class A {\n" + conflict + "}\n", "2 conflict-marker high"},
		{"changelog that mentions conflicts", "CHANGELOG.md", "Fix a conflict\n" + conflict, "2 conflict-marker high"},
		{"fenced in an unrelated page", "README.md", "```\n" + conflict + "```\n", "2 conflict-marker high"},
		{"test in another language", "src/test/ATest.java", "// 409 Conflict\n" + conflict, "2 conflict-marker high"},
		{"vendored file", "vendor/a.go", conflict, "1 conflict-marker high"},
		{"JSON is reported once", "a.json", "{\n" + conflict + "}", "2 conflict-marker high"},
		{"generated lock file", "pnpm-lock.yaml", conflict, "1 conflict-marker high"},
		{"docstring", "a.py", "'''\n" + conflict + "'''\n", "2 conflict-marker high"},
		{"CRLF", "a.txt", strings.ReplaceAll("a\n"+conflict, "\n", "\r\n"), "2 conflict-marker high"},
		{"CR", "a.txt", strings.ReplaceAll("a\n"+conflict, "\n", "\r"), "2 conflict-marker high"},
		{"diff3", "a.txt", "<<<<<<< ours\na\n||||||| base\nb\n=======\nc\n>>>>>>> theirs\n", "1 conflict-marker high"},
		{"longer markers", "a.txt", "<<<<<<<<< a\n=========\n>>>>>>>>> b\n", "1 conflict-marker high"},
		{"only the opening marker", "a.css", "a {}\n<<<<<<< HEAD\nb {}\n", "2 conflict-marker high"},
		{"only the closing marker", "a.css", "a {}\n>>>>>>> 1a2b3c4 (Fix the layout)\n", "2 conflict-marker high"},

		{"guide to conflicts", "docs/git.md", "Resolve a conflict:\n```\n" + conflict + "```\n",
			"3 conflict-marker medium"},
		{"fixture", "testdata/a.txt", conflict, "1 conflict-marker medium"},
		{"string in a test", "a_test.go", "package a\nconst s = `\n" + conflict + "`\n", "3 conflict-marker medium"},
		{"heading underline", "a.rst", "Heading\n=======\n", ""},
		{"indented sample", "a.rst", "::\n\n  <<<<<<< HEAD\n  =======\n  >>>>>>> b\n", ""},
		{"quoted email", "a.txt", ">>>>>> Hello\n>>>>>>> Thanks\n", ""},
		{"banner", "a.txt", "<<<<<<< Start >>>>>>>\n>>>>>>> End <<<<<<<\n", ""},
		{"edit block in a prompt", "a.txt", "<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n", ""},
	})
}

func TestJSONSyntax(t *testing.T) {
	runFileCases(t, []fileCase{
		{"missing comma", "a.json", "{\n\"a\": 1\n\"b\": 2\n}\n", "3 syntax-error critical"},
		{"trailing comma", "config.json", "{\"a\": 1,}", "1 syntax-error critical"},
		{"truncated", "A.JSON", "{\n\"a\": [1\n", "2 syntax-error critical"},
		{"extra brace", "a.json", "{}\n}", "2 syntax-error critical"},
		{"two values on a line", "a.json", "{} {}", "1 syntax-error critical"},
		{"comment in package.json", "package.json", "// a\n{}", "1 syntax-error critical"},
		{"empty package.json", "package.json", "", "1 syntax-error critical"},
		{"broken JSONC", "tsconfig.json", "{ // a\n\"a\": 1 \"b\": 2}", "2 syntax-error critical"},
		{"broken JSON Lines", "a.jsonl", "{}\n{\"a\"}\n", "2 syntax-error critical"},
		{"placeholder in a string", "a.json", "{\"a\": \"{{name}}\",\n\"b\" 1}", "2 syntax-error critical"},

		{"byte order mark and duplicate key", "a.json", "\ufeff{\"a\": 1, \"a\": 2}", ""},
		{"Windows-1252", "a.json", "{\"a\": \"M\xf3vil\"}", ""},
		{"empty placeholder file", "a.json", "\n", ""},
		{"comments", "a.json", "{\"url\": \"http://a\\\"\", /* b */ \"c\": [1,], // d\n}", ""},
		{"tsconfig", "tsconfig.app.json", "{\"a\": 1,}", ""},
		{"editor settings", ".vscode/extensions.json", "{\"a\": 1,}", ""},
		{"JSON5", "renovate.json", "{a: 1}", ""},
		{"JSON Lines", "a.json", "{\"a\": 1}\n{\"a\": 2}\n", ""},
		{"Python's numbers", "a.json", "[NaN, -Infinity]", ""},
		{"Jinja", "a.json", "{\"a\": {{ port }}}", ""},
		{"envsubst", "a.json", "{\"a\": ${PORT}}", ""},
		{"ERB", "a.json", "{\"a\": <%= port %>}", ""},
		{"deep nesting", "a.json", strings.Repeat("[", 20_000), ""},
		{"fixture", "fixtures/a.json", "{", ""},
		{"input of a test", "tests/a.json", "{", "1 syntax-error medium"},
		{"named as invalid", "schemas/invalid.json", "{", "1 syntax-error medium"},
	})
}

func TestYAMLSyntax(t *testing.T) {
	runFileCases(t, []fileCase{
		{"indentation", "a.yml", "a: 1\n  b: 2\n", "2 syntax-error critical"},
		{"tab", "a.yaml", "a:\n\tb: 2\n", "2 syntax-error critical"},
		{"later document", "a.yaml", "a: 1\n---\nb: c: d\n", "3 syntax-error critical"},
		{"undefined anchor", "a.yaml", "a: 1\nb: *c\n", "2 syntax-error critical"},
		{"workflow", ".github/workflows/ci.yml", "a: ${{ b }}\nrun: echo c: d\n", "2 syntax-error critical"},
		{"playbook", "site.yml", "a: \"{{ b }}\"\nc: d: e\n", "2 syntax-error critical"},

		{"documents and custom tags", "a.yaml", "a: !Ref b\n---\nc: !!python/name:d.e\n...\n", ""},
		{"version directive", "a.yaml", "%YAML 1.2\n---\na: 1\n", ""},
		{"surrogate pair", "a.yaml", "a: \"\\ud83d\\ude00\"\n", ""},
		{"anchor with a dot", "a.yaml", "a: &b.c 1\nd: *b.c\n", ""},
		{"Windows-1252", "a.yaml", "a: M\xf3vil\n", ""},
		{"Helm", "chart/a.yaml", "{{- if .Values.a }}\na: 1\n{{- end }}\n", ""},
		{"inline expression", "a.yaml", "image: {{ .name }}:{{ .tag }}\n", ""},
		{"Jinja", "meta.yaml", "{% set a = 1 %}\nb: 2\n", ""},
		{"ERB", "database.yml", "pool: <%= a ? 1 : 2 %>\n", ""},
		{"Maven filtering", "application.yml", "version: @project.version@\n", ""},
	})
}

func TestDataErrorsOmitValues(t *testing.T) {
	for file, content := range map[string]string{"a.yml": "password: *hunter2x\n", "a.json": `{"hunter2x": [1 2]}`} {
		assert.NotContains(t, reviewFile(t, file, content, "").Findings[0].Message, "hunter2x")
	}
}

func TestValidScriptsAreNotSyntaxErrors(t *testing.T) {
	runFileCases(t, []fileCase{
		{"await as a CommonJS name", "a.cjs", "var await = 1\nif (await = 2) f(await)\n",
			"2 assignment-in-condition high"},
		{"after a shebang", "a.js", "#!/usr/bin/env node\nfunction await() {}\nasync function f() { await g() }\n", ""},
		{"await as a name in a module", "a.mjs", "var await = 1\n", "1 syntax-error critical"},
		{"await as a name beside an export", "a.js", "var await = 1\nexport {}\n", "1 syntax-error critical"},
		{"await outside an async function", "a.cjs", "function f() { await g() }\n", "1 syntax-error critical"},
		{"LFS pointer", "engine.js", "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 1\n", ""},
		{"LFS pointer as JSON", "a.json", "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 1\n", ""},
		{"NUL byte in a string", "a.js", "const separator = '\x00'\nif (a = 1) b()\n",
			"2 assignment-in-condition high"},
	})
}
