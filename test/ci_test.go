package test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/conclave/conclave/internal/testutil/fakegithub"
	"github.com/conclave/conclave/internal/testutil/harness"
)

const (
	// coverageScript writes a report in which a line is covered unless it contains "untested".
	coverageScript = `mkdir -p build
for file in src/*.rs; do
	awk '{ print (NR == 1 ? "SF:" FILENAME "\n" : "") "DA:" NR "," !/untested/ } END { print "end_of_record" }' "$file"
done >build/lcov.info
`
	coverageConfig = "checks:\n  test: {command: [sh, cover.sh], report: build/lcov.info}\n  minChangedCoverage: 80\n"
)

// newCoverageRepository creates a repository with a fully covered main, and switches to the branch feature.
func newCoverageRepository(t *testing.T, providers ...string) repository {
	r := newRepository(t, providers...)
	r.commitFiles(".conclave.yaml", coverageConfig, ".gitignore", "build/\n", "cover.sh", coverageScript,
		"src/old.rs", strings.Repeat("tested();\n", 20))
	r.runGit("switch", "-qc", "feature")
	return r
}

// cloneShallow returns a clone with only the last commit of the current branch, as a CI job has.
func (r repository) cloneShallow(t *testing.T) repository {
	clone := r.withDirectory(t.TempDir())
	clone.T = t
	clone.runGit("clone", "-q", "--depth=1", "file://"+r.Dir, ".")
	return clone
}

// runScript runs a bash script with conclave on PATH.
func (r repository) runScript(script string, variables ...string) harness.CommandResult {
	directory := r.T.TempDir()
	require.NoError(r.T, os.Symlink(r.Binary, filepath.Join(directory, "conclave")))
	env := r.WithEnv(append(variables, "PATH="+directory+":"+r.Getenv("PATH"))...)
	return env.StartProcess("", "bash", "-ec", script).WaitForExit()
}

func readRepositoryFile(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join("..", name))
	require.NoError(t, err)
	return string(content)
}

// listDocumentedBlocks returns the code blocks of docs/ci.md that start with prefix.
func listDocumentedBlocks(t *testing.T, prefix string) (blocks []string) {
	pattern := regexp.MustCompile("(?s)```\\w+\n(" + regexp.QuoteMeta(prefix) + ".*?)```")
	for _, match := range pattern.FindAllStringSubmatch(readRepositoryFile(t, "docs/ci.md"), -1) {
		blocks = append(blocks, match[1])
	}
	require.NotEmpty(t, blocks, prefix)
	return blocks
}

func TestChangedCoverageGate(t *testing.T) {
	t.Parallel()
	r := newCoverageRepository(t)
	r.commitFiles("src/new.rs", "tested();\nuntested();\nuntested();\ntested();\n")
	assert.Contains(t, r.runCheck(3, "pre-merge").Warnings[0], "checks.test")
	assert.NoDirExists(t, filepath.Join(r.Dir, "build"))

	r.Run("trust").RequireSuccess()
	assert.Equal(t, "test-coverage: coverage of changed lines is 50%, below the minimum of 80%; "+
		"not covered: src/new.rs:2-3", r.runCheck(1, "pre-merge", "--base", "main", "--min-coverage", "0").Error)
	assert.Equal(t, 50.0,
		*r.runCheck(0, "pre-merge", "--base", "main", "--min-changed-coverage", "50").Steps[3].ChangedCoverage)
	assert.Contains(t, r.runCheck(0, "pre-merge").Warnings[0], "the check has no base")

	r.WriteFile("cover.sh", "")
	assert.Contains(t, r.runCheck(3, "pre-merge").Error, "build/lcov.info is stale")
}

func TestTestCommandEnvironment(t *testing.T) {
	t.Parallel()
	const privateValue = "quartz-lantern-harbour"
	r := newCoverageRepository(t, "openai")
	r.commitFiles("cover.sh", coverageScript+`[ -z "$OPENAI_API_KEY" ] || exit 9
[ -z "$DATABASE_URL" ] || { echo "cannot connect to $DATABASE_URL"; exit 1; }`)
	r.Run("trust").RequireSuccess()
	r.runCheck(0, "pre-merge") // The engine starts without the variable.

	withDatabase := repository{r.WithEnv("DATABASE_URL=" + privateValue)}
	const expected = "sh exited with code 1: cannot connect to ${DATABASE_URL}"
	assert.Equal(t, "test-coverage: "+expected, withDatabase.runCheck(1, "pre-merge").Error)
	assert.Contains(t, withDatabase.Run("tool", "test-generator", "measure_coverage").Stdout, expected)
	r.runCheck(0, "pre-merge")
	requireNotStored(r.TestEnv, privateValue)
}

func TestPullRequestCannotLoosenGate(t *testing.T) {
	t.Parallel()
	origin := newCoverageRepository(t)
	const untested = "untested();\n"
	for name, c := range map[string]struct {
		files    []string
		expected string
	}{
		"minimum": {[]string{"src/new.rs", untested, ".conclave.yaml", strings.Replace(coverageConfig, "80", "0", 1)},
			"below the minimum of 80%"},
		"test command": {[]string{"src/new.rs", untested,
			"other.sh", strings.Replace(coverageScript, "!/untested/", "1", 1),
			".conclave.yaml", strings.Replace(coverageConfig, "cover.sh", "other.sh", 1)}, "below the minimum of 80%"},
		"exclude pattern": {[]string{"a.ts", buggyScript, ".conclave.yaml", coverageConfig + "  exclude: [a.ts]\n"},
			"1 blocking finding"},
		"filter attribute": {[]string{"a.ts", "const = ;\n", ".gitattributes", "a.ts filter=x\n"},
			"1 blocking finding"},
		"baseline": {[]string{"a.ts", buggyScript}, "1 blocking finding"},
	} {
		t.Run(name, func(t *testing.T) {
			r := origin.withDirectory(t.TempDir())
			r.T = t
			r.runGit("clone", "-q", origin.Dir, ".")
			r.commitFiles(c.files...)
			if name == "baseline" {
				r.Run("baseline").RequireSuccess()
			}
			r.Run("trust").RequireSuccess()
			if slices.Contains(c.files, ".conclave.yaml") {
				result := r.runCheck(1, "pre-merge", "--base", "main")
				assert.Contains(t, result.Error, c.expected)
				assert.Contains(t, result.Warnings[0], "A branch cannot loosen its own check")
			} else if name == "filter attribute" {
				assert.NotEmpty(t, r.runCheck(1, "pre-merge", "--base", "main").listSuppressions())
				r.runGit("config", "filter.x.smudge", "cat")
				r.checkBranch(0, "--min-changed-coverage", "0")
			} else {
				assert.NotEmpty(t, r.checkBranch(0, "--min-changed-coverage", "0").listSuppressions())
			}

			r.WithEnv("GITHUB_BASE_REF=main").Run("trust").RequireSuccess()
			assert.Contains(t, r.runCheck(1, "pre-merge", "--base", "main").Error, c.expected)
		})
	}
	t.Run("uncommitted edit applies", func(t *testing.T) {
		r := origin.newSiblingRepo(t)
		r.commitFiles("a.ts", validScript)
		r.WriteFile(".conclave.yaml", "checks: {minCoverage: 0}\n")
		r.Run("trust").RequireSuccess()
		r.runCheck(0, "pre-merge", "--base", "main")
	})
	t.Run("deleted config in an untrusted project", func(t *testing.T) {
		r := origin.newSiblingRepo(t)
		r.commitFiles(".conclave.yaml", "checks: {blockSuppressions: true}\n")
		r.runGit("switch", "-qc", "feature")
		r.runGit("rm", "-q", ".conclave.yaml")
		r.commitFiles("a.ts", "debugger; // conclave:"+"ignore\n")
		assert.Equal(t, []string{"a.ts:1 suppression"},
			r.runCheck(1, "pre-merge", "--base", "main", "--min-coverage", "0").listBlockingFindings())
	})
	t.Run("ignore file", func(t *testing.T) {
		origin.T = t
		origin.commitFiles("notes.txt", leakedToken, ".gitignore", "*\n")
		origin.Run("trust", "--base", "main").RequireSuccess()
		assert.Equal(t, []string{"notes.txt:1 secret"},
			origin.runCheck(1, "pre-merge", "--base", "main").listBlockingFindings())
	})
	t.Run("ignore comment with blockSuppressions", func(t *testing.T) {
		r := origin.newSiblingRepo(t)
		r.commitFiles(".conclave.yaml", "checks: {blockSuppressions: true, minCoverage: 0}\n")
		r.runGit("switch", "-qc", "feature")
		r.commitFiles(".conclave.yaml", "", "a.ts", "debugger; // conclave:"+"ignore\n")
		r.Run("trust", "--base", "main").RequireSuccess()
		assert.Equal(t, []string{"a.ts:1 suppression"}, r.runCheck(1, "pre-merge", "--base", "main").listBlockingFindings())
	})
	t.Run("moved project root", func(t *testing.T) {
		origin.T = t
		origin.commitFiles("src/.conclave.yaml", "")
		assert.Contains(t, origin.Run("trust", "src", "--base", "main").RequireExit(2).Stderr,
			"the project's config is")
		assert.Contains(t, origin.Run("trust", "--base", "").RequireExit(2).Stderr, "--base is empty")
	})
}

func TestDocumentedCommandsInShallowClone(t *testing.T) {
	t.Parallel()
	skipUnlessInstalled(t, "bash")
	origin := newCoverageRepository(t)
	const branch = "release/$(false);x" // The scripts must not parse it as shell code.
	origin.runGit("branch", branch, "main")
	origin.commitFiles("src/new.rs", "tested();\n")
	origin.commitFiles("src/new.rs", "tested();\nuntested();\n", ".conclave.yaml", "checks: {minCoverage: 0}\n")
	requireRejection := func(t *testing.T, clone repository, result harness.CommandResult) {
		assert.Contains(t, result.RequireExit(1).Stdout, "coverage 95.45; changed lines covered: 50%")
		assert.Contains(t, clone.readFile("conclave.sarif"), `"version": "2.1.0"`)
	}
	t.Run("any CI system", func(t *testing.T) {
		clone := origin.cloneShallow(t)
		script := listDocumentedBlocks(t, "git fetch")[0]
		fetchCommand, _, _ := strings.Cut(script, "  #")
		assert.Contains(t, clone.Run("check", "pre-merge", "--base", "main").RequireExit(2).Stderr, fetchCommand)
		requireRejection(t, clone, clone.runScript(script))
	})
	t.Run("GitLab", func(t *testing.T) {
		var jobs map[string]struct {
			Script   []string
			Coverage string
		}
		require.NoError(t, yaml.Unmarshal([]byte(listDocumentedBlocks(t, "# .gitlab-ci.yml")[0]), &jobs))
		clone, job := origin.cloneShallow(t), jobs["pre-merge"]
		clone.runGit("fetch", "-q", "--unshallow") // As GIT_DEPTH does.
		result := clone.runScript(strings.Join(job.Script, "\n"), "CI_MERGE_REQUEST_TARGET_BRANCH_NAME="+branch)
		requireRejection(t, clone, result)
		assert.Contains(t, regexp.MustCompile(strings.Trim(job.Coverage, "/")).FindStringSubmatch(result.Stdout),
			"95.45")
	})
	actionScript := readRepositoryFile(t, "deploy/action/run.sh")
	t.Run("action", func(t *testing.T) {
		clone := origin.cloneShallow(t)
		requireRejection(t, clone, clone.runScript(actionScript, "INPUT_COMMAND=pre-merge", "INPUT_BASE="+branch,
			"INPUT_SARIF=conclave.sarif", "INPUT_ARGS=--language\nen\n", "INPUT_PULL_REQUEST=7"))
	})
	t.Run("action without a base", func(t *testing.T) {
		clone := origin.cloneShallow(t)
		clone.runScript(actionScript, "INPUT_COMMAND=quality-audit", "INPUT_BASE=", "INPUT_SARIF=", "INPUT_ARGS=",
			"INPUT_PULL_REQUEST=").RequireSuccess()
		assert.FileExists(t, filepath.Join(clone.Dir, "reports/security.md"))
	})
}

func TestDocumentedReviewJob(t *testing.T) {
	t.Parallel()
	skipUnlessInstalled(t, "bash")
	env, origin := newCodeReviewEnv(t)
	pull := fakegithub.PullRequest{BaseBranch: "main", BaseCommit: origin.RunGit("rev-parse", "HEAD")}
	origin.RunGit("switch", "-qc", "feature")
	pull.HeadCommit = origin.CommitFiles(map[string]string{".conclave.yaml": "maxCost: 100\n"})
	diff := origin.RunGit("diff", pull.BaseCommit, "--", "cart.py")
	pull.Files = []fakegithub.File{{Name: "cart.py", Patch: diff[strings.Index(diff, "@@"):]}}
	github := fakegithub.New(t, pull)

	var workflow struct {
		Jobs map[string]struct {
			Steps []struct{ With map[string]string }
		}
	}
	source := listDocumentedBlocks(t, "# .github/workflows/conclave-review.yml")[0]
	require.NoError(t, yaml.Unmarshal([]byte(source), &workflow))
	inputs := workflow.Jobs["review"].Steps[1].With
	result := repository{env}.cloneShallow(t).runScript(readRepositoryFile(t, "deploy/action/run.sh"),
		"INPUT_COMMAND="+inputs["command"], "INPUT_ARGS="+inputs["args"], "INPUT_BASE=main", "INPUT_SARIF=",
		fmt.Sprint("INPUT_PULL_REQUEST=", fakegithub.PullRequestNumber), "GITHUB_REPOSITORY="+fakegithub.Repository,
		"GITHUB_API_URL="+github.URL, "GITHUB_TOKEN="+fakegithub.WriteToken).RequireExit(1)

	assert.Contains(t, result.Stdout+result.Stderr, "differs from its trusted version")
	require.Len(t, github.ListReviews(), 1)
	assert.Contains(t, github.ListReviews()[0].Comments[0].Body, offByOneBug.Title)
}

func TestActionScriptsHaveNoExpressions(t *testing.T) {
	var action struct {
		Runs struct{ Steps []struct{ Run string } }
	}
	require.NoError(t, yaml.Unmarshal([]byte(readRepositoryFile(t, "action.yml")), &action))
	require.NotEmpty(t, action.Runs.Steps)
	for _, step := range action.Runs.Steps {
		assert.NotContains(t, step.Run, "${{")
	}
}

func TestDocumentedWorkflowsPassActionlint(t *testing.T) {
	skipUnlessInstalled(t, "actionlint")
	r := newRepository(t)
	// As a local action, its inputs are checked too.
	r.WriteFile("conclave/action.yml", readRepositoryFile(t, "action.yml"))
	for _, workflow := range listDocumentedBlocks(t, "# .github/workflows/") {
		name, _, _ := strings.Cut(strings.TrimPrefix(workflow, "# "), "\n")
		r.WriteFile(name, regexp.MustCompile(`\S+/conclave@\S+`).ReplaceAllString(workflow, "./conclave"))
	}
	r.StartProcess("", "actionlint").WaitForExit().RequireSuccess()
}
