package test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

const (
	goModule = "module example.com/calc\n\ngo 1.21\n"
	goCalc   = "package calc\n\nfunc Abs(n int) int {\n\tif n < 0 {\n\t\treturn -n\n\t}\n\treturn n\n}\n"
)

func buildGoTest(body string) string {
	return "package calc\n\nimport \"testing\"\n\nfunc TestAbs(t *testing.T) {\n\tif " + body + " {\n" +
		"\t\tt.Fatal(\"wrong\")\n\t}\n}\n"
}

// shareGoCache reuses the host's GOCACHE, so that the project's tests do not rebuild the standard library.
func (r repository) shareGoCache() {
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	require.NoError(r.T, err)
	r.StartProcess("", "go", "env", "-w", "GOCACHE="+strings.TrimSpace(string(cache)), "CGO_ENABLED=0",
		"GOFLAGS=-buildvcs=false").WaitForExit().RequireSuccess()
	r.StartProcess("", "go", "telemetry", "off").WaitForExit().RequireSuccess()
}

func TestPreMergeGatesOnCoverage(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.shareGoCache()
	r.commitFiles("go.mod", goModule, "calc.go", goCalc, "calc_test.go", buildGoTest("Abs(1) != 1"))

	untrusted := r.runCheck(3, "pre-merge")
	assert.Equal(t, []string{"batch-review completed", "architecture-analysis completed", "security-audit completed",
		"test-coverage failed"}, untrusted.listStatuses())
	assert.Contains(t, untrusted.Error, "conclave trust")
	assert.JSONEq(t, "null", string(untrusted.Steps[3].Coverage))

	r.Run("trust").RequireSuccess()
	lowCoverage := decodePipelineRun(t, r.RunJSON(1, "retry", untrusted.RunID))
	assert.Equal(t, "test-coverage: coverage is 66.66%, below the minimum of 70%", lowCoverage.Error)
	assert.Equal(t, []int{1, 2}, []int{lowCoverage.Steps[0].Attempts, lowCoverage.Steps[3].Attempts})

	passed := r.runCheck(0, "pre-merge", "--min-coverage", "60")
	headlinesJSON, err := json.Marshal([]run.Headline{passed.Steps[0].Headline, passed.Steps[1].Headline,
		passed.Steps[2].Headline, passed.Steps[3].Headline})
	require.NoError(t, err)
	assert.JSONEq(t, `[{"avgScore":100},{"circular":0},{"findings":0},{"coverage":66.66}]`, string(headlinesJSON))

	r.WriteFile("calc_test.go", buildGoTest("Abs(1) != 2"))
	assert.Contains(t, r.runCheck(1, "pre-merge", "--min-coverage", "1").Error, "1 of 1 tests failed")
}

func TestProjectTestsDoNotModifyHookIndex(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.shareGoCache()
	r.commitFiles("go.mod", goModule, "calc.go", goCalc, "calc_test.go", `package calc

import (
	"os"
	"os/exec"
	"testing"
)

func TestGit(t *testing.T) {
	dir := t.TempDir()
	os.WriteFile(dir+"/stray", []byte("x"), 0o600)
	for _, args := range [][]string{{"init"}, {"add", "stray"}} {
		if err := exec.Command("git", append([]string{"-C", dir}, args...)...).Run(); err != nil || Abs(-1) != Abs(1) {
			t.Fatal(err)
		}
	}
}
`)
	r.Run("trust").RequireSuccess()
	r.Run("stop")
	r.writeExecutable(".git/hooks/pre-commit", "#!/bin/sh\nexec '"+r.Binary+"' check pre-merge\n")
	r.WriteFile("calc.go", goCalc+"\n// More to come.\n")

	// With -a, GIT_INDEX_FILE is an absolute path. This command also starts the engine, which could inherit it.
	assert.Contains(t, r.tryGit("commit", "-am", "work").RequireSuccess().Stderr, "coverage 100")

	assert.Equal(t, "calc.go\ncalc_test.go\ngo.mod\n", r.runGit("ls-tree", "--name-only", "HEAD"))
}

func TestWholeProjectChecks(t *testing.T) {
	t.Parallel()
	baseRepo := newRepository(t)
	findCycles := func(r repository) (members [][]string) {
		var found struct{ CircularDependencies []struct{ Members []string } }
		r.Run("tool", "architecture-analyzer", "find_circular_deps").RequireSuccess().Decode(&found)
		for _, group := range found.CircularDependencies {
			members = append(members, group.Members)
		}
		return members
	}

	t.Run("with a base, only the branch's own lines block", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.commitFiles("old.ts", buggyScript, "touched.ts", buggyScript, ".gitignore", "build/\n")
		r.runGit("checkout", "-qb", "branch")
		r.commitFiles("touched.ts", buggyScript+validScript)
		r.WriteFile("build/out.txt", leakedToken)
		noTests := []string{"pre-merge", "--min-coverage", "0"}
		index := r.readFile(".git/index")

		assert.Len(t, r.runCheck(0, append(noTests, "--base", "main")...).Findings, 1)
		assert.Len(t, r.runCheck(1, noTests...).listBlockingFindings(), 2)
		r.WriteFile("untracked.ts", buggyScript)
		assert.Equal(t, []string{"untracked.ts:2 assignment-in-condition"},
			r.runCheck(1, append(noTests, "--base", "main")...).listBlockingFindings())
		assert.Equal(t, index, r.readFile(".git/index"))
	})

	t.Run("runtime import cycles are reported and type-only cycles are not", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.stageFiles("tsconfig.json", `{"compilerOptions":{"baseUrl":".","paths":{"@/*":["src/*"]}}}`,
			"src/a.ts", "import { b } from './lib';\nexport const a = () => b;\n",
			"src/lib/index.ts", "export { b } from './b.js';\n",
			"src/lib/b.ts", "import { a } from '@/a';\nexport const b = () => a;\n",
			"src/x.ts", "import type { Y } from './y';\nexport type X = Y[];\n",
			"src/y.ts", "import type { X } from './x';\nexport interface Y { x: X }\n")
		assert.Equal(t, [][]string{{"src/a.ts", "src/lib/b.ts", "src/lib/index.ts"}}, findCycles(r))
		assert.JSONEq(t, "1", string(r.runCheck(0, "pre-merge", "--min-coverage", "0").Steps[1].Circular))
	})

	t.Run("each file of a monorepo is resolved in its own package", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		alias := `{"compilerOptions":{"baseUrl":".","paths":{"@/*":["src/*"]}}}`
		r.stageFiles("package.json", `{"workspaces":["packages/*"]}`,
			"packages/one/package.json", `{"name":"one","main":"src/index.ts"}`, "packages/one/tsconfig.json", alias,
			"packages/one/src/index.ts", "export * from '@/part';\n",
			"packages/one/src/part.ts", "export * from 'two';\n",
			"packages/two/package.json", `{"name":"two","main":"src/index.ts"}`, "packages/two/tsconfig.json", alias,
			"packages/two/src/index.ts", "export * from '@/part';\nexport * from 'one';\n",
			"packages/two/src/part.ts", validScript,
			"service/go.mod", "module example.com/service\n",
			"service/a/a.go", "package a\n\nimport _ \"example.com/service/b\"\n",
			"service/b/b.go", "package b\n\nimport _ \"example.com/service/a\"\n")
		assert.Equal(t, [][]string{{"packages/one/src/index.ts", "packages/one/src/part.ts",
			"packages/two/src/index.ts"}, {"service/a", "service/b"}}, findCycles(r))
		assert.Equal(t, []string{"service/a/a.go:3 import-cycle"},
			r.runCheck(1, "pre-merge", "--min-coverage", "0").listBlockingFindings())
	})

	t.Run("quality-audit does not overwrite user files", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.commitFiles("README.md", "# Mine\n", "a.ts", validScript)
		for range 2 {
			result := r.runCheck(0, "quality-audit")
			assert.JSONEq(t, `"reports/security.md"`, string(result.Steps[0].Generated))
			assert.JSONEq(t, "1", string(result.Steps[1].Modules))
			assert.Contains(t, string(result.Steps[1].Data), `"graph"`)
			assert.JSONEq(t, `["reports/README.md","reports/API.md"]`, string(result.Steps[2].Files))
		}
		r.WriteFile("reports/API.md", "my notes\n")
		r.runCheck(3, "quality-audit")
		assert.Equal(t, "# Mine\nmy notes\n", r.readFile("README.md")+r.readFile("reports/API.md"))
	})

	t.Run("SARIF output is not truncated", func(t *testing.T) {
		r := baseRepo.newSiblingRepo(t)
		r.stageFiles("a b#.ts", strings.Repeat("debugger;\n", 4000)+buggyScript)
		textOutput := r.Run("check", "pre-commit", "--sarif", "log.sarif").RequireExit(1).Stdout
		assert.Contains(t, textOutput, "a b#.ts:4002: high")
		assert.Contains(t, textOutput, "3980 more findings")

		var log struct {
			Version string
			Runs    []struct {
				Results []struct {
					RuleID, Level string
					Locations     []any
				}
			}
		}
		require.NoError(t, json.Unmarshal([]byte(r.readFile("log.sarif")), &log))
		require.Len(t, log.Runs[0].Results, 4001)
		first := log.Runs[0].Results[0]
		assert.Equal(t, []string{"2.1.0", "assignment-in-condition", "error"},
			[]string{log.Version, first.RuleID, first.Level})
		assert.Contains(t, r.readFile("log.sarif"), `"uri": "a%20b%23.ts"`)
		r.Run("check", "pre-commit", "--sarif", "a b#.ts").RequireExit(3)
		assert.Contains(t, r.readFile("a b#.ts"), buggyScript)
	})
}
