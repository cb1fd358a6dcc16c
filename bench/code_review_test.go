package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/gitrepo"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

const reviewedFileCount = 40

func getReviewedPath(index int) string { return fmt.Sprintf("package%d/file%03d.go", index/8, index) }

// formatReviewedFile returns 200 lines of Go, 10 of which depend on revision.
func formatReviewedFile(index, revision int) string {
	var content strings.Builder
	content.WriteString("package shop\n")
	for i := range 50 {
		operand := i
		if i < 10 {
			operand += revision
		}
		fmt.Fprintf(&content, "\nfunc price%d_%d(count int) int {\n\treturn count*%d + %d\n}\n", index, i, index,
			operand)
	}
	return content.String()
}

// newReviewedBranch returns a branch that modifies fileCount files. The finders report one defect in every tenth file.
func newReviewedBranch(b *testing.B, fileCount int, respond func(fakeprovider.Call) fakeprovider.Response) (
	*harness.TestEnv, gitrepo.Repo,
) {
	env := harness.New(b, "openai", "anthropic")
	repo := gitrepo.New(b, env.Dir)
	for revision, branch := range []string{"base", "feature"} {
		repo.RunGit("switch", "--quiet", "--create", branch)
		for index := range fileCount {
			repo.WriteFiles(map[string]string{getReviewedPath(index): formatReviewedFile(index, revision)})
		}
		repo.CommitFiles(nil)
	}
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		response := respond(call)
		if call.SchemaName != "findings" {
			return response
		}
		var findings []string
		for index := 0; index < fileCount; index += 10 {
			if strings.Contains(call.Prompt, getReviewedPath(index)) {
				findings = append(findings,
					fmt.Sprintf(`{"file":%q,"quote":"func price%d_1(count int)","severity":"low"}`,
						getReviewedPath(index), index))
			}
		}
		response.Text = `{"findings":[` + strings.Join(findings, ",") + `]}`
		return response
	})
	return env, repo
}

// BenchmarkCodeReviewSteady times a review with no tool calls. Every call takes 1 s, and there are two stages.
func BenchmarkCodeReviewSteady(b *testing.B) {
	env, _ := newReviewedBranch(b, reviewedFileCount, fakeprovider.RespondWithFixedLatency)
	editor := env.NewMCPClient()
	reviewOverCLI := func() { env.Run("code-review", "--base", "base", "--fresh").RequireSuccess() }
	reviewOverMCP := func() {
		arguments := map[string]any{"strategy": run.CodeReview, "base": "base", "fresh": true}
		require.Equal(b, run.Completed, editor.Call("orchestrate", arguments).DecodeEnvelope().Status)
	}
	reviewOverMCP()
	require.Len(b, env.GetCalls("verification"), reviewedFileCount/10)
	elapsed := measureMedians(5, func() time.Duration { return measureDuration(reviewOverCLI) },
		func() time.Duration { return measureDuration(reviewOverMCP) })
	recordRatio(b, "CLI", elapsed[0], 2*time.Second, "the floor", 1.1)
	recordRatio(b, "MCP", elapsed[1], 2*time.Second, "the floor", 1.1)
}

// BenchmarkCodeReviewCalls counts the calls of a second review after a one-file commit, and of a change ten times as
// large.
func BenchmarkCodeReviewCalls(b *testing.B) {
	countCalls := func(env *harness.TestEnv) int {
		return env.RunJSON(0, "code-review", "--base", "base", "--max-cost", "100").Usage.Calls
	}
	recordCalls := func(detail string, callCount, baselineCount int, target float64) {
		recordRow(b, detail, fmt.Sprint(callCount, " calls"), fmt.Sprint(baselineCount, " calls"),
			float64(callCount)/float64(baselineCount), target, "x")
	}
	env, repo := newReviewedBranch(b, reviewedFileCount, respondImmediately)
	firstCount := countCalls(env)
	repo.CommitFiles(map[string]string{getReviewedPath(20): formatReviewedFile(20, 2)})
	recordCalls("again", countCalls(env), firstCount, 0.2)

	largeEnv, _ := newReviewedBranch(b, 10*reviewedFileCount, respondImmediately)
	recordCalls("ten times the files", countCalls(largeEnv), firstCount, 10)
}
