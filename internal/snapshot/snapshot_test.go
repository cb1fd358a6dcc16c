package snapshot

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

var fakeToken = "ghp_" + "Zq8mV3kT1xW7bN5cR2yH9dL4fJ6sA0pEuG3i"

type testProject struct {
	t         *testing.T
	directory string
}

func newTestRepository(t *testing.T, files map[string]string, initArgs ...string) testProject {
	project := testProject{t, t.TempDir()}
	project.runGit(append([]string{"init", "-q"}, initArgs...)...)
	project.writeFiles(files)
	project.runGit("add", "-A")
	project.runGit("commit", "-q", "--allow-empty", "-m", "first")
	return project
}

func (p testProject) runGit(args ...string) string {
	command := exec.Command("git",
		append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir = p.directory
	output, err := command.CombinedOutput()
	require.NoError(p.t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

func (p testProject) writeFiles(files map[string]string) {
	for name, content := range files {
		path := filepath.Join(p.directory, name)
		require.NoError(p.t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(p.t, os.WriteFile(path, []byte(content), 0o700))
	}
}

func (p testProject) captureSnapshot(options Options) *Snapshot {
	options.Directory = filepath.Join(p.directory, options.Directory)
	manifest, err := Capture(p.t.Context(), options)
	require.NoError(p.t, err)
	stored, err := json.Marshal(manifest)
	require.NoError(p.t, err)
	assert.NotContains(p.t, string(stored), fakeToken)
	var loaded Manifest
	require.NoError(p.t, json.Unmarshal(stored, &loaded))
	return Open(&loaded, options.Keys)
}

func runTool(t *testing.T, snapshot *Snapshot, tool, arguments string) string {
	result, err := snapshot.RunTool(t.Context(), ParseCall(tool, arguments), 16<<10)
	require.NoError(t, err)
	assert.Equal(t, strings.HasPrefix(result.Text, "Error: "), result.IsError)
	assert.LessOrEqual(t, len(result.Text), 16<<10)
	return result.Text
}

func readPath(t *testing.T, snapshot *Snapshot, path string) string {
	return runTool(t, snapshot, ToolReadFile, fmt.Sprintf(`{"path":%q}`, path))
}

func TestCapture(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		t.Run("each source survives later edits, "+format, func(t *testing.T) {
			project := newTestRepository(t, map[string]string{"a.txt": "committed\n", "same.txt": "same\n",
				"deleted.txt": "x"}, "--object-format="+format)
			project.writeFiles(map[string]string{"a.txt": "staged\n"})
			project.runGit("add", "a.txt")
			project.writeFiles(map[string]string{"a.txt": "edited\n", "new.txt": "untracked\n", "same.txt": "same\r\n"})
			require.NoError(t, os.Remove(filepath.Join(project.directory, "deleted.txt")))
			index, _ := os.ReadFile(filepath.Join(project.directory, ".git/index"))
			objects := project.runGit("count-objects")

			working, staged := project.captureSnapshot(Options{}), project.captureSnapshot(Options{IsStaged: true})
			committed := project.captureSnapshot(Options{Commit: "HEAD"})
			indexAfter, _ := os.ReadFile(filepath.Join(project.directory, ".git/index"))
			assert.Equal(t, index, indexAfter)
			assert.Equal(t, objects, project.runGit("count-objects"))
			project.writeFiles(map[string]string{"a.txt": "later", "same.txt": "later", "new.txt": "later"})
			project.runGit("commit", "-qam", "second")

			assert.Equal(t, "a.txt\nnew.txt\nsame.txt", runTool(t, working, ToolListFiles, ""))
			assert.Equal(t, "1| edited", readPath(t, working, "a.txt"))
			assert.Equal(t, "1| untracked", readPath(t, working, "new.txt"))
			assert.Equal(t, "1| same", readPath(t, working, "same.txt"))
			assert.NotEmpty(t, working.manifest.Files[2].Blob, "an unchanged file is not copied")
			assert.Equal(t, "1| staged", readPath(t, staged, "a.txt"))
			assert.Equal(t, "1| committed", readPath(t, committed, "a.txt"))
		})
	}

	t.Run("file that is older than the index", func(t *testing.T) {
		project := newTestRepository(t, map[string]string{".gitattributes": "large.txt filter=pointer\n"})
		project.runGit("config", "filter.pointer.clean", "echo pointer")
		writeOldFiles := func(content string, names ...string) {
			for _, name := range names {
				project.writeFiles(map[string]string{name: content})
				require.NoError(t, os.Chtimes(filepath.Join(project.directory, name), time.Time{}, time.Unix(1e9, 0)))
			}
		}
		writeOldFiles("before", "edited.txt", "large.txt", "same.txt")
		project.runGit("add", "-A")
		time.Sleep(20 * time.Millisecond)     // The change time has the resolution of the kernel's clock.
		writeOldFiles("after!", "edited.txt") // It has the same size and modification time.

		snapshot := project.captureSnapshot(Options{})

		assert.Equal(t, "1| after!", readPath(t, snapshot, "edited.txt"))
		assert.Equal(t, "1| before", readPath(t, snapshot, "large.txt"))
		assert.Equal(t, "1| before", readPath(t, snapshot, "same.txt"))
	})

	t.Run("sparse partial clone that lacks a .gitattributes blob", func(t *testing.T) {
		origin := newTestRepository(t, map[string]string{"a/a.txt": "a", "b/b.txt": "b", "b/.gitattributes": "* text"})
		origin.runGit("config", "uploadpack.allowFilter", "true")
		clone := testProject{t, t.TempDir()}
		clone.runGit("clone", "--filter=blob:none", "--no-checkout", "file://"+origin.directory, ".")
		clone.runGit("sparse-checkout", "set", "--no-cone", "/a")
		clone.runGit("checkout")

		assert.Equal(t, "a/a.txt", runTool(t, clone.captureSnapshot(Options{}), ToolListFiles, "{}"))
	})

	t.Run("nothing ignored or outside the project is readable", func(t *testing.T) {
		project := newTestRepository(t, map[string]string{"outside.txt": "PRIVATE", "app/.gitignore": "build/\n.env\n",
			"app/main.go": "package main", "app/moved/key.txt": "old"})
		project.writeFiles(map[string]string{"app/.env": "PRIVATE", "app/build/key.txt": "PRIVATE",
			"app/nested/a.txt": "PRIVATE", "app/home/config.yaml": "PRIVATE"})
		app := filepath.Join(project.directory, "app")
		project.runGit("init", "-q", "app/nested")
		require.NoError(t, os.RemoveAll(filepath.Join(app, "moved")))
		for link, target := range map[string]string{"moved": "build", "up.txt": "../outside.txt", "env.txt": ".env"} {
			require.NoError(t, os.Symlink(target, filepath.Join(app, link)))
		}
		snapshot := project.captureSnapshot(Options{Directory: "app", HomeDirectory: filepath.Join(app, "home")})
		for _, path := range []string{".env", "build/key.txt", "moved/key.txt", "up.txt", "env.txt", "../outside.txt",
			"nested/a.txt", "../.git/config", "home/config.yaml", filepath.Join(project.directory, "outside.txt")} {
			assert.Contains(t, readPath(t, snapshot, path), "Error: cannot read", path)
		}
		assert.Contains(t, runTool(t, snapshot, ToolSearchCode, `{"pattern":"PRIVATE"}`), "No line matches")
		assert.Equal(t, "1| package main", readPath(t, snapshot, "main.go"))
		committed := project.captureSnapshot(Options{Directory: "app", Commit: "HEAD"})
		assert.Equal(t, ".gitignore\nmain.go\nmoved/key.txt", runTool(t, committed, ToolListFiles, "{}"))
	})

	t.Run("no configured program runs", func(t *testing.T) {
		project := newTestRepository(t, map[string]string{"a.txt": "one", "vault.yml": "cipher",
			".gitattributes": "*.txt filter=probe diff=probe\nvault.yml filter=git-crypt\n"})
		marker := filepath.Join(t.TempDir(), "ran")
		for _, key := range []string{"filter.probe.clean", "filter.probe.smudge", "diff.probe.textconv",
			"core.fsmonitor"} {
			project.runGit("config", key, "touch "+marker)
		}
		project.writeFiles(map[string]string{"a.txt": "two", "vault.yml": "plain text"})
		for _, options := range []Options{{}, {IsStaged: true}, {Commit: "HEAD"}} {
			snapshot := project.captureSnapshot(options)
			assert.Regexp(t, "one|two", readPath(t, snapshot, "a.txt"))
			assert.NotContains(t, readPath(t, snapshot, "vault.yml"), "plain text")
		}
		assert.NoFileExists(t, marker)
	})

	t.Run("directory outside a repository", func(t *testing.T) {
		project := testProject{t, t.TempDir()}
		project.writeFiles(map[string]string{"a.txt": "a", ".env": "x", ".ssh/id": "x", ".gitignore": "*.log",
			"b.log": "x"})
		assert.Equal(t, "a.txt", runTool(t, project.captureSnapshot(Options{}), ToolListFiles, "{}"))
		_, err := Capture(t.Context(), Options{Directory: project.directory, IsStaged: true})
		assert.True(t, run.IsInvalid(err))
		assert.ErrorContains(t, err, "not in a git repository")
	})

	t.Run("unknown commit", func(t *testing.T) {
		_, err := Capture(t.Context(), Options{Directory: newTestRepository(t, nil).directory, Commit: "--output=x"})
		assert.ErrorContains(t, err, `unknown commit "--output=x"`)
	})
}

func TestRunTool(t *testing.T) {
	const providerKey = "an-unrecognisable-key"
	files := map[string]string{"long.txt": strings.Repeat("line\n", 700), "image.png": "\x00\x01",
		"src/a.go": "\uFEFFfunc open(path string) {\r\n}\r\n", "huge.txt": strings.Repeat("x", MaxFileBytes+1),
		"config.py": "token = \"" + fakeToken + "\"\nother = " + providerKey + "\n",
		"wide.js":   strings.Repeat("é", 9000) + "needle"}
	for i := range 300 {
		files[fmt.Sprintf("vendor/lib/%03d.c", i)] = "int x;"
	}
	project := newTestRepository(t, files)
	project.writeFiles(map[string]string{"untracked.py": "x = '" + fakeToken + "'", fakeToken + ".txt": "x"})
	for name, options := range map[string]Options{"working tree": {}, "commit": {Commit: "HEAD"}} {
		options.Keys = []string{providerKey}
		snapshot := project.captureSnapshot(options)
		for _, test := range []struct{ name, tool, arguments, expected string }{
			{"range", ToolReadFile, `{"path":"./long.txt","start_line":"699","endLine":900}`,
				`^699\| line\n700\| line$`},
			{"line limit", ToolReadFile, `{"path":"long.txt"}`, `500\| line\n.*set startLine to 501`},
			{"start past the end", ToolReadFile, `{"path":"long.txt","startLine":701}`, `^Error.*700 lines`},
			{"BOM, CRLF and case", ToolReadFile, `{"path":"SRC\\a.go"}`, `^1\| func open\(path string\) \{\n2\| }$`},
			{"binary", ToolReadFile, `{"path":"image.png"}`, `a binary file`},
			{"too large", ToolReadFile, `{"path":"huge.txt"}`, `larger than 2 MiB`},
			{"directory", ToolReadFile, `{"path":"src"}`, `a directory`},
			{"long line", ToolReadFile, `{"path":"wide.js"}`, `more bytes]$`},
			{"masked read", ToolReadFile, `{"path":"config.py"}`, `"\[secret:.*\n.*\[secret:provider-key]$`},
			{"masked search", ToolSearchCode, `{"pattern":"^token"}`, `^config.py:1\| token = "\[secret:`},
			{"secret is not searchable", ToolSearchCode, `{"pattern":"ghp_Z|\\[secret","glob":"config.py"}`, `No line`},
			{"invalid pattern", ToolSearchCode, `{"pattern":"open(","glob":"*.go"}`, `literal text.]\nsrc/a.go:1\|`},
			{"match limit", ToolSearchCode, `{"pattern":"line"}`, `long.txt:100\| line\n\[More`},
			{"match in a long line", ToolSearchCode, `{"pattern":"needle"}`, `^wide.js:1\| … é+needle$`},
			{"grouped listing", ToolListFiles, `{"glob":null}`, `src/a.go\n(.*\n)?vendor/lib/ \(300 files\)\nwide.js`},
			{"listing limit", ToolListFiles, `{"glob":"vendor/"}`, `199.c\n\[300 files match`},
			{"invalid glob", ToolListFiles, `{"glob":"[a"}`, `^Error: glob`},
			{"invalid JSON", ToolListFiles, `{"glob":`, `^Error: the arguments`},
			{"unknown tool", "run_shell", `{}`, `^Error: unknown tool`},
		} {
			t.Run(name+"/"+test.name, func(t *testing.T) {
				assert.Regexp(t, test.expected, runTool(t, snapshot, test.tool, test.arguments))
			})
		}
	}
}

func TestFindQuote(t *testing.T) {
	content := "func add(a, b int) int {\r\n\tmax := 10\r\n\treturn a + b\r\n}\n\nkey = \"[secret:github-pat]\"\n" +
		"return a + b\npassword = \"readable\"\n"
	for _, test := range []struct {
		name, quote string
		expected    []LineRange
	}{
		{"every occurrence", "return a+b", []LineRange{{3, 3}, {7, 7}}},
		{"other whitespace", "max := 10\n    return a + b\n}", []LineRange{{2, 4}}},
		{"line numbers", "2| \tmax := 10\n3| \treturn a + b", []LineRange{{2, 3}}},
		{"search result", "src/a.go:2| max := 10", []LineRange{{2, 2}}},
		{"fenced diff", "```diff\n-\tmax := 9\n+\tmax := 10\n \treturn a + b\n```", []LineRange{{2, 3}}},
		{"backticks", "`max := 10`", []LineRange{{2, 2}}},
		{"ellipsis", "func add(a, b int) int {\n...\n}", []LineRange{{1, 4}}},
		{"secret masked only in the file", `key = "` + fakeToken + `"`, []LineRange{{6, 6}}},
		{"secret masked only in the quote", `password = "[secret:github-pat]"`, []LineRange{{8, 8}}},
		{"other code", "return a - b", nil},
		{"part of a word", "x := 1", nil},
		{"punctuation", "}", nil},
		{"empty", " ", nil},
	} {
		t.Run(test.name, func(t *testing.T) { assert.Equal(t, test.expected, FindQuote(content, test.quote)) })
	}
}

func TestLocateQuote(t *testing.T) {
	snapshot := newTestRepository(t, map[string]string{"src/a.go": "one\ntwo\n"}).captureSnapshot(Options{})
	path, ranges, err := snapshot.LocateQuote(t.Context(), "b/src/a.go", "two")
	require.NoError(t, err)
	assert.Equal(t, "src/a.go", path)
	assert.Equal(t, []LineRange{{2, 2}}, ranges)
	_, ranges, err = snapshot.LocateQuote(t.Context(), "../a.go", "two")
	require.NoError(t, err)
	assert.Empty(t, ranges)
}
