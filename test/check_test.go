package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func TestPreCommitChecksStagedContent(t *testing.T) {
	t.Parallel()
	baseRepo := newRepository(t)

	t.Run("checks the index without modifying it or the worktree", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.stageFiles("gone.txt", "token="+leakedToken+"\n", "edited.ts", buggyScript,
			"clean.ts", validScript+"// a-remark-of-its-own\n")
		require.NoError(t, os.Remove(filepath.Join(r.Dir, "gone.txt")))
		r.WriteFile("edited.ts", validScript)
		r.WriteFile("clean.ts", buggyScript)
		index := r.readFile(".git/index")

		result := r.runCheck(1, "pre-commit")

		assert.Equal(t, []string{"edited.ts:2 assignment-in-condition", "gone.txt:1 secret"}, result.listBlockingFindings())
		assert.Equal(t, run.Rejected, result.Status)
		assert.False(t, result.Success)
		assert.JSONEq(t, "90", string(result.Steps[0].Score))
		assert.JSONEq(t, "1", string(result.Steps[1].Issues))
		assert.Equal(t, index, r.readFile(".git/index"))
		assert.Equal(t, validScript, r.readFile("edited.ts"))
		requireNotStored(r.TestEnv, leakedToken, "a-remark-of-its-own")
	})

	t.Run("secrets are found in any file, and masked in every output", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		key := strings.Repeat("MIIEowIBAAKCAQEAu7Zq3Lk9Xc1Vb5Nm8Hg2Jf6Ds4Aq0Wr7Ty3Ui9Op1Kl5Mn8B\n", 4)
		r.stageFiles(".env", "TOKEN="+leakedToken+"\n",
			"key.pem", "-----BEGIN RSA "+"PRIVATE KEY-----\n"+key+"-----END RSA "+"PRIVATE KEY-----\n",
			".github/workflows/ci.yml", "env:\n  T: "+leakedToken+"\n",
			"distance.ts", `export const t = "`+leakedToken+"\";\n",
			"main.go", "package main\n\n// "+leakedToken+"\n")

		result := r.runCheck(1, "pre-commit", "--sarif", "out/log.sarif")

		assert.Equal(t, []string{".env:1 secret", ".github/workflows/ci.yml:2 secret", "distance.ts:1 secret",
			"key.pem:1 secret", "main.go:3 secret"}, result.listBlockingFindings())
		textOutput := r.Run("check", "pre-commit").RequireExit(1)
		assert.Contains(t, textOutput.Stdout, "\ndistance.ts:1: critical secret/github-pat: ")
		for _, output := range []string{string(result.Result), textOutput.Stdout + textOutput.Stderr,
			r.readFile("out/log.sarif"), r.Run("show", result.RunID).Stdout} {
			assert.Contains(t, output, "distance.ts")
			assert.NotContains(t, output, leakedToken)
			assert.NotContains(t, output, key[:40])
		}
	})

	t.Run("special file names, initial commit, submodule, symlink and binary file", func(t *testing.T) {
		r, inner := baseRepo.newSiblingRepo(t), baseRepo.newSiblingRepo(t)
		inner.commitFiles("a.txt", "a\n")
		r.runGit("-c", "protocol.file.allow=always", "submodule", "-q", "add", inner.Dir, "inner")
		if os.Symlink("not a { script", filepath.Join(r.Dir, "link.ts")) == nil {
			r.runGit("add", "link.ts")
		}
		r.stageFiles("a b.md", "fine\n", "KO é.json", "{}\n", "logo.png", "\x89PNG\x00\x01",
			"-n ${{ x }}.ts", validScript, "empty.py", "")
		passed := r.runCheck(0, "pre-commit")
		assert.True(t, passed.Success)
		assert.Contains(t, passed.Warnings[0], "inner")

		r.stageFiles("a b.md", leakedToken+"\n", "KO é.json", `{"t":"`+leakedToken+"\"}\n")
		assert.Equal(t, []string{"KO é.json:1 secret", "a b.md:1 secret"}, r.runCheck(1, "pre-commit").listBlockingFindings())
		assert.Len(t, r.withDirectory(filepath.Dir(r.WriteFile("deep/x", ""))).runCheck(1,
			"pre-commit").listBlockingFindings(), 2, "a check from a subdirectory covers the whole commit")
	})

	t.Run("a high finding blocks only on a changed line", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		comments := strings.Repeat("// Enough text for git to see a rename.\n", 10)
		r.commitFiles("old.ts", buggyScript+comments, "broken.ts", "function f() {\n  return 1;\n}\n")
		r.runGit("mv", "old.ts", "moved.ts")
		r.stageFiles("moved.ts", strings.ReplaceAll("// A remark.\n"+buggyScript+comments, "\n", "\r\n"))
		advisoryResult := r.runCheck(0, "pre-commit")
		require.Len(t, advisoryResult.Findings, 1)
		assert.Equal(t, 3, advisoryResult.Findings[0].Line)

		r.stageFiles("moved.ts", buggyScript+strings.Replace(buggyScript, "pick", "again", 1)+comments,
			"broken.ts", "function f() {\n  return 1;\n")
		assert.Equal(t, []string{"broken.ts:3 syntax-error", "moved.ts:8 assignment-in-condition"},
			r.runCheck(1, "pre-commit").listBlockingFindings())
	})

	t.Run("unreadable input fails the check", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		assert.Contains(t, r.Run("check", "pre-commit", "missing.ts").RequireExit(2).Stderr, "missing.ts")
		assert.Contains(t, r.Run("check", "pre-merge", "--base", "nowhere").RequireExit(2).Stderr, "nowhere")
		assert.Contains(t, r.runCheck(0, "pre-commit").Warnings[0], "nothing was checked")

		r.stageFiles("a.ts", validScript)
		blob := strings.TrimSpace(r.runGit("rev-parse", ":a.ts"))
		require.NoError(t, os.Remove(filepath.Join(r.Dir, ".git", "objects", blob[:2], blob[2:])))
		assert.Equal(t, run.Failed, r.runCheck(3, "pre-commit").Status)
		r.WriteFile(".git/index", "not an index")
		assert.Contains(t, r.Run("check", "pre-commit").RequireExit(3).Stderr, "git")
		r.Run("check", "--focus", "security").RequireExit(3)
		assert.Contains(t, r.withDirectory(t.TempDir()).Run("check", "pre-commit").RequireExit(3).Stderr,
			"not a git repository")
	})

	t.Run("baseline ignores line endings and matches only its secret", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.commitFiles("settings.txt", "first\ntoken="+leakedToken+"\n")
		assert.Contains(t, r.Run("baseline").RequireSuccess().Stderr, "1 finding")
		assert.NotContains(t, r.readFile(".conclave-baseline"), leakedToken)

		r.stageFiles("settings.txt", "new\r\nfirst\r\ntoken="+leakedToken+"\r\n",
			".conclave-baseline", "\ufeff"+strings.ReplaceAll(r.readFile(".conclave-baseline"), "\n", "\r\n"))
		assert.Equal(t, 1, r.runCheck(0, "pre-commit").Steps[1].Baselined)
		r.runCheck(1, "pre-commit", "--no-baseline")
		r.stageFiles("settings.txt", "first\ntoken="+otherToken+"\n")
		assert.Equal(t, []string{"settings.txt:2 secret"}, r.runCheck(1, "pre-commit").listBlockingFindings())
		r.stageFiles("settings.txt", "first\ntoken="+otherToken+" # conclave:ignore secret\n")
		r.runCheck(0, "pre-commit")
	})

	t.Run("safe patterns pass and interpolated SQL is reported", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.stageFiles("safe.ts",
			"export const id = '47223179-9330-4259-b66c-f2db26efb20c', url = 'postgresql://localhost/app';\n"+
				"export const find = (db, name) => db.query('SELECT * FROM users WHERE name = $1', [name]);\n"+
				"export const first = (regex, s) => regex.exec(s);\n")
		assert.Empty(t, r.runCheck(0, "pre-commit").Findings)

		r.stageFiles("a.go", "package a\n\nimport (\n\t\"database/sql\"\n\t\"fmt\"\n)\n\n"+
			"func F(db *sql.DB, name string) {\n"+
			"\tdb.Query(fmt.Sprintf(\"SELECT * FROM users WHERE name = '%s'\", name))\n}\n",
			"b.py", "def f(cursor, name):\n    cursor.execute(f\"SELECT * FROM users WHERE name = '{name}'\")\n",
			"c.ts", "export function f(db, name) {\n  const sql = `SELECT * FROM users WHERE name = '${name}'`;\n"+
				"  return db.query(sql);\n}\n")
		blocked := r.runCheck(1, "pre-commit").listBlockingFindings()
		require.Len(t, blocked, 3)
		for _, finding := range blocked {
			assert.Contains(t, finding, "sql-injection")
		}
	})

	t.Run("each language has its own rules, and others are only scanned", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.stageFiles("a.go", "package a\n\nfunc Same(a, b int) bool {\n\tvar c = a\n\treturn c == b\n}\n",
			"A.java", "class A { void f() { if (a = 1) {} } }\n", "README.md", "# A\n")
		result := r.runCheck(0, "pre-commit")
		assert.Empty(t, result.Findings)
		assert.Contains(t, result.Warnings, "code-review: not analysed (unsupported language): A.java")

		r.stageFiles("A.java", `class A { String t = "`+leakedToken+"\"; }\n")
		assert.Equal(t, []string{"A.java:1 secret"}, r.runCheck(1, "pre-commit").listBlockingFindings())
	})

	t.Run("untrusted project config can only be stricter", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.stageFiles("a.ts", "debugger;\n")
		r.runCheck(0, "pre-commit")
		r.WriteFile(".conclave.yaml", "checks:\n  blockOn: Medium\n  exclude: ['*.ts']\n")
		assert.Contains(t, r.runCheck(1, "pre-commit").Warnings[0], "checks.exclude")
		r.Run("trust").RequireSuccess()
		assert.Contains(t, r.runCheck(0, "pre-commit").Warnings[0], "excluded by checks.exclude: 1")

		r.WriteFile(".conclave.yaml", "checks:\n  blockOn: critical\n")
		r.stageFiles("a.ts", buggyScript)
		r.runCheck(1, "pre-commit")
		r.WriteFile(".conclave.yaml", "checks:\n\n  minCoverage: 170\n")
		assert.Contains(t, r.Run("check", "pre-commit").RequireExit(2).Stderr, ".conclave.yaml:3: ")
	})
}

func TestCheckRequestsClarification(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.WriteFile("a.ts", buggyScript)

	var question run.Clarification
	r.Run("check", "--request", "revisar mi código", "--json").RequireExit(2).Decode(&question)
	assert.Equal(t, "needs_clarification", question.Status)
	assert.Equal(t, "a) Seguridad", question.Options[0].Label)
	assert.Contains(t, r.Run("check", "a.ts").RequireExit(2).Stderr, "d) Everything")
	assert.Contains(t, r.Run("check", "pre-comit").RequireExit(2).Stderr, "pre-commit, pre-merge, quality-audit")
	assert.NoFileExists(t, r.Home.DatabasePath(), "nothing was started")

	assert.Equal(t, "pre-commit", r.runCheck(1, "--focus", "A", "a.ts").Workflow)
	assert.Contains(t, r.runCheck(1, "check for security issues").Warnings[0], "the whole project")
	r.WriteFile("A.java", "class A {}")
	spanish := r.WithEnv("LANG=es_MX.UTF-8").Run("check", "pre-commit", "a.ts", "A.java").RequireExit(1).Stdout
	for _, output := range []string{"1 hallazgo bloqueante", "La condición asigna una constante",
		"sin analizar (lenguaje no admitido): A.java"} {
		assert.Contains(t, spanish, output)
	}

	mcpClient := r.NewMCPClient()
	mcpClient.Call("run_workflow",
		map[string]any{"request": "review my code", "files": []string{"a.ts"}}).Decode(&question)
	require.Len(t, question.Options, 4)
	var reply struct {
		Status, Workflow string
		Success          *bool
		Steps            []map[string]any
	}
	mcpClient.Call("run_workflow",
		map[string]any{"focus": question.Options[0].Value, "files": []string{"a.ts"}}).Decode(&reply)
	assert.Equal(t, []any{"rejected", "pre-commit", false, 80.0},
		[]any{reply.Status, reply.Workflow, *reply.Success, reply.Steps[0]["score"]})

	outside := filepath.Join(t.TempDir(), "outside.txt")
	require.NoError(t, os.WriteFile(outside, []byte(leakedToken), 0o600))
	rejection := mcpClient.Call("run_workflow", map[string]any{"workflow": "pre-commit", "files": []string{outside}})
	assert.True(t, rejection.IsError)
	assert.Contains(t, rejection.Text, "outside the project")
	assert.Contains(t, mcpClient.Call("run_sequence", map[string]any{"steps": []any{
		map[string]any{"name": "s", "mcp": "security-scanner", "tool": "scan_file",
			"params": map[string]any{"filePath": outside}}}}).Text, "outside the project")
	assert.Len(t, r.runCheck(1, "pre-commit", outside).listBlockingFindings(), 1, "the CLI accepts paths outside the project")
}
