package test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func (r repository) checkBranch(exitCode int, args ...string) pipelineRun {
	r.T.Helper()
	return r.runCheck(exitCode, append([]string{"pre-merge", "--min-coverage", "0", "--base", "main"}, args...)...)
}

func (c pipelineRun) listSuppressions() (suppressions []string) {
	for _, finding := range c.Findings {
		if finding.IsSuppression() {
			suppressions = append(suppressions, fmt.Sprintf("%s:%d %s", finding.File, finding.Line, finding.Rule))
		}
	}
	return suppressions
}

func TestPreCommitContent(t *testing.T) {
	t.Parallel()
	baseRepo := newRepository(t)

	t.Run("filter output is not source, but is scanned", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.runGit("config", "filter.encode.clean", "tr 'a-z ' '\\000(-?'")
		r.runGit("config", "filter.garble.clean", "sed 's/^/)( /'")
		r.stageFiles(".gitattributes", ".env filter=encode\n*.ts filter=garble\n")
		r.stageFiles("engine.js",
			"version https://git-lfs.github.com/spec/v1\noid sha256:"+strings.Repeat("5e", 32)+"\nsize 9\n",
			".env", "name=value\n", "a.ts", validScript)
		warnings := r.runCheck(0, "pre-commit").Warnings
		assert.Contains(t, warnings, "code-review: not analysed (a Git LFS pointer): engine.js")
		assert.Contains(t, warnings, "code-review: not analysed (output of a git filter): a.ts")

		r.stageFiles("a.ts", "const token = '"+leakedToken+"'\n")
		assert.Equal(t, []string{"a.ts:1 secret"}, r.runCheck(1, "pre-commit").listBlockingFindings())
	})

	t.Run("merge blocks only on findings absent from both parents", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		padding := strings.Repeat("// padding\n", 8)
		r.commitFiles("both.ts", padding, "guide.md", "To merge:\n```\nbase\n```\n")
		r.runGit("checkout", "-qb", "other")
		r.commitFiles("both.ts", buggyScript+"// "+leakedToken+"\n"+padding, "theirs.ts", buggyScript,
			"broken.py", "def f(:\n",
			"ignored.ts", "debugger // conclave:ignore\n", "guide.md", "To merge:\n```\ntheirs\n```\n")
		r.runGit("checkout", "-q", "main")
		r.commitFiles("both.ts", padding+validScript, "guide.md", "To merge:\n```\nours\n```\n")
		r.tryGit("merge", "other").RequireExit(1)

		r.runGit("add", "guide.md")
		assert.Equal(t, []string{"guide.md:3 conflict-marker"}, r.runCheck(1, "pre-commit").listBlockingFindings())
		r.stageFiles("guide.md", "resolved\n")
		assert.Empty(t, r.runCheck(0, "pre-commit").listSuppressions())

		merged := r.readFile("both.ts")
		r.stageFiles("both.ts", merged+"// "+otherToken+"\n", "theirs.ts", buggyScript+"if (b = 2) c()\n")
		assert.Equal(t, []string{"both.ts:17 secret", "theirs.ts:7 assignment-in-condition"},
			r.runCheck(1, "pre-commit").listBlockingFindings())
		r.stageFiles("both.ts", merged+"}\n", "theirs.ts", buggyScript)
		assert.Equal(t, []string{"both.ts:17 syntax-error"}, r.runCheck(1, "pre-commit").listBlockingFindings())
	})

	t.Run("new syntax error in a data file blocks", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.commitFiles("dialect.json", "{a: 1}\n", "a.yml", "a: 1\n")
		r.stageFiles("dialect.json", "{a: 2}\n", "a.cjs", "var await = 1\n")
		r.runCheck(0, "pre-commit")
		r.stageFiles("a.yml", "a: 1\n  b: 2\n", "new.json", "{")
		assert.Equal(t, []string{"a.yml:2 syntax-error", "new.json:1 syntax-error"},
			r.runCheck(1, "pre-commit").listBlockingFindings())
	})

	t.Run("unsupported languages are shown as not reviewed", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.stageFiles("A.java", "class A {}\n", "a.vue", "<template/>\n", "README.md", "# A\n")
		assert.Regexp(t, `\n- code-review +source files not reviewed: 2\n`,
			r.Run("check", "pre-commit").RequireSuccess().Stdout)
		r.stageFiles("a.ts", validScript)
		assert.Contains(t, r.Run("check", "pre-commit").RequireSuccess().Stdout,
			"score 100; source files not reviewed: 2")
	})

	t.Run("encodings do not hide a secret", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.stageFiles("cr.txt", "a\rb\rtoken="+leakedToken+"\r", "latin.txt", "M\xf3vil\ntoken="+leakedToken+"\n",
			"nul.js", "const separator = '\x00'\nconst token = '"+leakedToken+"'\n")
		assert.Equal(t, []string{"cr.txt:3 secret", "latin.txt:2 secret", "nul.js:2 secret"},
			r.runCheck(1, "pre-commit").listBlockingFindings())
		r.Run("baseline").RequireSuccess()
		r.stageFiles(".conclave-baseline", strings.ReplaceAll(r.readFile(".conclave-baseline"), "\n", "\r"))
		assert.Equal(t, 3, r.runCheck(0, "pre-commit").Steps[1].Baselined)
	})

	t.Run("new suppressions are listed", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		const existing = "debugger // conclave:ignore debugger\n"
		r.commitFiles("a.ts", existing, ".conclave-baseline", "aa debugger old.ts\n",
			".conclave.yaml", "checks:\n  exclude:\n    - old/\n")
		r.runGit("checkout", "-qb", "branch")
		r.stageFiles("a.ts", "// moved\n"+existing+"const token = '"+leakedToken+"' // conclave:ignore secret\n",
			"b.py", "import os # noqa: F401\nrun(query) # nosec B608\n", "c.txt", otherToken+" gitleaks:allow\n",
			".conclave-baseline", "bb debugger new.ts\naa debugger old.ts\n",
			".conclave.yaml", "checks:\n  exclude:\n    - old/\n    - '*'\n", ".gitattributes", "*.go filter=x\n")
		r.Run("trust").RequireSuccess()
		expected := []string{".conclave-baseline:1 suppression/baseline", ".conclave.yaml:4 suppression/exclude",
			".gitattributes:1 suppression/filter", "a.ts:3 suppression/ignore-comment",
			"b.py:2 suppression/waiver", "c.txt:1 suppression/waiver"}

		result := r.runCheck(0, "pre-commit", "--sarif", ".git/log.sarif")

		assert.Equal(t, expected, result.listSuppressions())
		assert.Equal(t, len(expected), result.Steps[1].Suppressions)
		assert.Equal(t, len(expected), strings.Count(r.readFile(".git/log.sarif"), `"ruleId": "suppression/`))
		assert.Contains(t, r.Run("check", "pre-commit").Stdout, "New suppressions:\n.conclave-baseline:1: ")
		assert.Equal(t, expected, r.checkBranch(0).listSuppressions())
		requireNotStored(r.TestEnv, leakedToken, otherToken)
	})
}

func TestPreMergeWithBase(t *testing.T) {
	t.Parallel()
	baseRepo := newRepository(t)
	newBranch := func(t *testing.T, files ...string) repository {
		r := baseRepo.newSiblingRepo(t)
		r.commitFiles(append(files, "README.md", "# A\n")...)
		r.runGit("checkout", "-qb", "branch")
		return r
	}

	t.Run("files outside the sparse checkout are checked", func(t *testing.T) {
		r := newBranch(t, "web/a.ts", validScript)
		r.commitFiles("api/settings.txt", "token="+leakedToken+"\n", "api/b.ts", buggyScript)
		for _, indexFlag := range []string{"--no-sparse-index", "--sparse-index"} {
			r.runGit("sparse-checkout", "set", "--cone", indexFlag, "web")
			require.NoDirExists(t, filepath.Join(r.Dir, "api"))
			assert.Equal(t, []string{"api/b.ts:2 assignment-in-condition", "api/settings.txt:1 secret"},
				r.checkBranch(1).listBlockingFindings())
		}
		assert.Contains(t, r.runCheck(0, "pre-merge", "--min-coverage", "0").Warnings,
			"security-audit: not analysed (outside the sparse checkout): api/b.ts, api/settings.txt")
	})

	t.Run("a removed secret blocks until it is baselined", func(t *testing.T) {
		r := newBranch(t)
		r.commitFiles("settings.txt", "a\ntoken="+leakedToken+"\n")
		commit := strings.TrimSpace(r.runGit("rev-parse", "HEAD"))
		r.runGit("commit", "-q", "--allow-empty", "-m", "empty")
		r.runGit("mv", "settings.txt", "renamed.txt")
		r.commitFiles("renamed.txt", "a\ntoken="+leakedToken+"\nb\n")
		r.runGit("rm", "-q", "renamed.txt")
		r.commitFiles("README.md", "# B\n")

		result := r.checkBranch(1)

		require.Equal(t, []string{"settings.txt:2 secret"}, result.listBlockingFindings())
		assert.Equal(t, commit, result.Findings[0].Commit)
		assert.Contains(t, r.Run("check", "pre-merge", "--min-coverage", "0", "--base", "main").Stdout,
			result.Findings[0].Fingerprint)
		requireNotStored(r.TestEnv, leakedToken)
		r.WriteFile(".conclave-baseline", result.Findings[0].Fingerprint+"\n")
		r.checkBranch(0)
	})

	t.Run("a secret that only a merge commit has blocks", func(t *testing.T) {
		r := newBranch(t)
		r.commitFiles("a.txt", "a\n")
		r.runGit("checkout", "-qb", "side", "main")
		r.commitFiles("b.txt", "b\n")
		r.runGit("merge", "--no-commit", "branch")
		r.commitFiles("b.txt", "token="+leakedToken+"\n")
		r.commitFiles("b.txt", "b\n")
		assert.Equal(t, []string{"b.txt:1 secret"}, r.checkBranch(1).listBlockingFindings())
	})

	t.Run("history does not block on inherited or accepted secrets", func(t *testing.T) {
		r := newBranch(t, "old.txt", "token="+leakedToken+"\n")
		r.commitFiles("old.txt", "token = "+leakedToken+"\n", "new.txt", "token="+otherToken+"\n")
		assert.Equal(t, []string{"new.txt:1 secret", "old.txt:1 secret"}, r.checkBranch(1).listBlockingFindings())
		r.commitFiles("old.txt", "token=\n", "new.txt", "token="+otherToken+" # conclave:ignore secret\n")
		r.checkBranch(0)
	})

	t.Run("findings in unchanged files are only counted", func(t *testing.T) {
		r := newBranch(t, "old.txt", "token="+leakedToken+"\n", "go.mod", "module m\n",
			"a/a.go", "package a\nimport _ \"m/b\"\n", "b/b.go", "package b\nimport _ \"m/a\"\n",
			"c/c.go", "package c\nimport _ \"m/d\"\n", "d/d.go", "package d\n")
		r.commitFiles("new.ts", validScript)
		result := r.checkBranch(0)
		assert.Empty(t, result.Findings)
		assert.Equal(t, []int{1, 1}, []int{result.Steps[1].Preexisting, result.Steps[2].Preexisting})

		r.commitFiles("d/d.go", "package d\nimport _ \"m/c\"\n")
		assert.Equal(t, []string{"c/c.go:2 import-cycle"}, r.checkBranch(1).listBlockingFindings())
	})

	t.Run("an unreadable commit fails the check", func(t *testing.T) {
		r := newBranch(t)
		r.commitFiles("a.txt", "first\n")
		blob := strings.TrimSpace(r.runGit("rev-parse", "HEAD:a.txt"))
		r.commitFiles("a.txt", "second\n")
		require.NoError(t, os.Remove(filepath.Join(r.Dir, ".git", "objects", blob[:2], blob[2:])))
		assert.Equal(t, run.Failed, r.checkBranch(3).Status)
	})

	t.Run("SARIF paths start at the repository root", func(t *testing.T) {
		r := newBranch(t, "services/api/.conclave.yaml", "{}\n")
		r.commitFiles("services/api/removed.txt", "token="+otherToken+"\n", "elsewhere.txt", "token="+otherToken+"\n")
		r.commitFiles("services/api/removed.txt", "\n", "services/api/a.txt", "token="+leakedToken+"\n")
		project := r.withDirectory(filepath.Join(r.Dir, "services", "api"))
		assert.Equal(t, []string{"a.txt:1 secret", "removed.txt:1 secret"},
			project.checkBranch(1, "--sarif", "log.sarif").listBlockingFindings())

		var log struct {
			Runs []struct {
				AutomationDetails struct{ ID string }
				Results           []struct {
					Locations []struct {
						PhysicalLocation struct{ ArtifactLocation struct{ URI string } }
					}
				}
			}
		}
		require.NoError(t, json.Unmarshal([]byte(project.readFile("log.sarif")), &log))
		assert.Equal(t, "conclave/pre-merge/services/api/", log.Runs[0].AutomationDetails.ID)
		assert.Equal(t, "services/api/a.txt", log.Runs[0].Results[0].Locations[0].PhysicalLocation.ArtifactLocation.URI)
	})
}

func TestPreMergeDetectsSecretFromHistoryContext(t *testing.T) {
	t.Parallel()
	baseRepo := newRepository(t)
	const literal = "'Xq7vR2mK9pLw" + "4ZtB8nYc3HdF'"
	const assignment = "password = " + literal + "\n"
	for name, testCase := range map[string]struct {
		finalFiles []string
		exitCode   int
	}{
		"renamed variable": {[]string{"db.py", "value = " + literal + "\n"}, 1},
		"moved to a test":  {[]string{"db.py", "", "tests/test_db.py", assignment}, 1},
		"ignore comment":   {[]string{"db.py", "# conclave:ignore secret\n" + assignment}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := baseRepo.newSiblingRepo(t)
			r.commitFiles("notes.txt", "base\n")
			r.runGit("checkout", "-qb", "topic")
			r.commitFiles("db.py", assignment)
			r.commitFiles(testCase.finalFiles...)
			r.runCheck(testCase.exitCode, "pre-merge", "--base", "main", "--min-coverage", "0")
		})
	}
}

func TestPreMergeReportsAllRemovedSecrets(t *testing.T) {
	t.Parallel()
	const secretCount, secretsPerLine = 2000, 2
	var content strings.Builder
	for index := range secretCount {
		digest := sha256.Sum256(fmt.Append(nil, index))
		fmt.Fprintf(&content, "%s%x ", "gh"+"p_", digest[:18])
		if (index+1)%secretsPerLine == 0 {
			content.WriteString("\n")
		}
	}
	r := newRepository(t)
	r.commitFiles("notes.txt", "base\n")
	r.runGit("checkout", "-qb", "topic")
	r.commitFiles("export.txt", content.String())
	expectedCount := len(r.runCheck(1, "pre-merge", "--base", "main", "--min-coverage", "0").listBlockingFindings())
	assert.Greater(t, expectedCount, secretCount/2)

	r.commitFiles("export.txt", "")
	assert.Len(t, r.runCheck(1, "pre-merge", "--base", "main", "--min-coverage", "0").listBlockingFindings(), expectedCount)
}
