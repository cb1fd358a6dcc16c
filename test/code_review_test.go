package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/testutil/fakegithub"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/gitrepo"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

const (
	finderSchema, verifierSchema = "findings", "verification"

	correctCart = "def total(prices):\n    result = 0\n" +
		"    for i in range(len(prices)):\n        result += prices[i]\n    return result\n"
	faultyLoop = "for i in range(len(prices) + 1):"
)

var (
	faultyCart  = strings.Replace(correctCart, "len(prices)", "len(prices) + 1", 1)
	offByOneBug = codereview.Candidate{File: "cart.py", Quote: faultyLoop, Severity: run.High,
		Title:       "The loop reads past the end",
		Description: "`prices[len(prices)]` raises IndexError for every list.",
		Suggestion:  "for i in range(len(prices)):"}
	refutedClaim = codereview.Candidate{File: "cart.py", Quote: "return result", Severity: run.Critical,
		Title: "False alarm"}
)

// newCodeReviewEnv returns a repository whose uncommitted change has offByOneBug.
func newCodeReviewEnv(t *testing.T) (*harness.TestEnv, gitrepo.Repo) {
	env := harness.New(t, "openai", "anthropic")
	repo := gitrepo.New(t, env.Dir)
	repo.CommitFiles(map[string]string{"cart.py": correctCart, "AGENTS.md": "Money is never a float.\n"})
	repo.WriteFiles(map[string]string{"cart.py": faultyCart})
	env.Models.Handle(newCodeReviewHandler(offByOneBug))
	return env, repo
}

// newCodeReviewHandler reports each candidate whose file is in the prompt, and refutes only refutedClaim.
func newCodeReviewHandler(candidates ...codereview.Candidate) func(fakeprovider.Call) fakeprovider.Response {
	return func(call fakeprovider.Call) fakeprovider.Response {
		switch {
		case call.SchemaName == verifierSchema && strings.Contains(call.Prompt, "Title: "+refutedClaim.Title):
			return fakeprovider.Response{Text: `{"rationale":"The value is always set.","verdict":"refuted"}`}
		case call.SchemaName == verifierSchema:
			return fakeprovider.Response{Text: `{"rationale":"The last index is out of range.","verdict":"confirmed"}`}
		}
		reply := codereview.FinderReply{Findings: []codereview.Candidate{}}
		for _, candidate := range candidates {
			if strings.Contains(call.Prompt, candidate.File) {
				reply.Findings = append(reply.Findings, candidate)
			}
		}
		encoded, _ := json.Marshal(reply)
		return fakeprovider.Response{Text: string(encoded)}
	}
}

func runCodeReview(env *harness.TestEnv, exitCode int, args ...string) (run.Envelope, run.CodeReviewResult) {
	env.T.Helper()
	envelope := env.RunJSON(exitCode, append([]string{"code-review"}, args...)...)
	return envelope, harness.DecodeResult[run.CodeReviewResult](env.T, envelope)
}

func TestCodeReview(t *testing.T) {
	t.Parallel()
	env, repo := newCodeReviewEnv(t)
	hallucinated := codereview.Candidate{File: "cart.py", Quote: "delete_everything()", Severity: run.Critical}
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		if call.SchemaName == finderSchema && call.Provider == "anthropic" {
			return newCodeReviewHandler(hallucinated)(call)
		}
		return newCodeReviewHandler(offByOneBug, refutedClaim)(call)
	})
	repo.WriteFiles(map[string]string{"poetry.lock": "x\n"})

	envelope, result := runCodeReview(env, 1, "--fail-on", "high", "--sarif", "../review.sarif")

	require.Len(t, result.Findings, 1)
	finding := result.Findings[0]
	t.Run("code locates, merges and discards", func(t *testing.T) {
		assert.Equal(t, "cart.py:3", finding.FormatLocation())
		assert.Equal(t, run.FindingConfirmed, finding.Verdict)
		assert.Equal(t, "1 confirmed finding, 2 discarded. Reviewed 1 of 2 files, 1 skipped.", result.Summary)
		assert.Len(t, env.GetCalls(finderSchema), 3)
		assert.Len(t, env.GetCalls(verifierSchema), 2)
		assert.Contains(t, env.GetCalls(finderSchema)[0].Prompt, "Money is never a float.")
	})
	t.Run("the verifier is another model", func(t *testing.T) {
		assert.True(t, strings.HasPrefix(finding.VerifiedBy, "anthropic/"), finding.VerifiedBy)
		assert.NotContains(t, finding.FoundBy, finding.VerifiedBy)
	})
	t.Run("the report shows the code and the fix", func(t *testing.T) {
		report := env.Run("show", envelope.RunID).Stdout
		assert.Contains(t, report, "> 3 |     "+faultyLoop)
		assert.Contains(t, report, "```diff\n--- a/cart.py")
		assert.Contains(t, report, "`poetry.lock`: a lock file")
	})
	t.Run("SARIF", func(t *testing.T) {
		results := gjson.Get(repo.ReadFile("../review.sarif"), "runs.0.results").Array()
		require.Len(t, results, 1)
		assert.Equal(t, "error", results[0].Get("level").String())
		assert.EqualValues(t, 3, results[0].Get("locations.0.physicalLocation.region.startLine").Int())
	})
	t.Run("a refuted finding fails no gate", func(t *testing.T) {
		envelope, _ := runCodeReview(env, 0, "--fail-on", "critical")
		assert.Equal(t, run.Completed, envelope.Status)
	})
	t.Run("MCP needs no question", func(t *testing.T) {
		reply := env.NewMCPClient().Call("orchestrate", map[string]any{"strategy": "code-review", "failOn": "high"})
		assert.Equal(t, run.Rejected, reply.DecodeEnvelope().Status)
	})
	t.Run("the estimate counts the calls", func(t *testing.T) {
		var estimate run.Estimate
		env.Run("code-review", "--estimate", "--json").RequireSuccess().Decode(&estimate)
		assert.Equal(t, 16, estimate.Usage.Calls, "four conversations of four turns")
	})
	t.Run("bad input starts no run", func(t *testing.T) {
		for expected, args := range map[string][]string{
			"cannot be combined": {"--staged", "--commit", "HEAD"}, "requires --pr": {"--post"},
			`"nope" not found`: {"--base", "nope"}, "different revisions": {"--diff=other", "--base", "main"},
			"too low": {"--max-cost", "0.001"},
		} {
			assert.Contains(t, env.Run(append([]string{"code-review"}, args...)...).RequireExit(2).Stderr, expected)
		}
	})
	t.Run("the suggestion applies, which leaves nothing to review", func(t *testing.T) {
		repo.ApplyPatch(finding.Suggestion)
		require.NoError(t, os.Remove(filepath.Join(env.Dir, "poetry.lock")))
		envelope, result := runCodeReview(env, 0)
		assert.Equal(t, "There are no changes to review.", result.Summary)
		assert.Zero(t, envelope.Usage.Calls)
	})
}

func TestCodeReviewFailsClosed(t *testing.T) {
	t.Parallel()
	env, repo := newCodeReviewEnv(t)
	for _, schema := range []string{finderSchema, verifierSchema} {
		t.Run("invalid replies to "+schema, func(t *testing.T) {
			env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
				if call.SchemaName == schema {
					return fakeprovider.Response{Text: "Looks good to me."}
				}
				return newCodeReviewHandler(offByOneBug)(call)
			})
			failed, result := runCodeReview(env, 3, "--fresh")
			assert.Contains(t, failed.Error, "could not be checked")
			assert.Equal(t, schema == finderSchema, result.Files[0].Unchecked)

			// The retry reviews the first execution's snapshot.
			repo.WriteFiles(map[string]string{"cart.py": correctCart})
			defer repo.WriteFiles(map[string]string{"cart.py": faultyCart})
			env.Models.Reset()
			env.Models.Handle(newCodeReviewHandler(offByOneBug))
			result = harness.DecodeResult[run.CodeReviewResult](t, env.RunJSON(0, "retry", failed.RunID))
			assert.Equal(t, run.FindingConfirmed, result.Findings[0].Verdict)
			assert.Equal(t, schema == finderSchema, len(env.GetCalls(finderSchema)) > 0)
		})
	}
	t.Run("a static finding that reaches the gate is verified", func(t *testing.T) {
		token := "ghp_" + "Zq8mV3kT1xW7bN5cR2yH9dL4fJ6sA0pEuG3i"
		repo.WriteFiles(map[string]string{"deploy.py": "TOKEN = '" + token + "'\n"})
		_, result := runCodeReview(env, 1, "--fail-on", "critical")
		assert.Equal(t, []string{"static/secret/github-pat"}, result.Findings[0].FoundBy)
		assert.Contains(t, env.GetCalls(finderSchema)[0].Prompt, "deploy.py:1 secret/github-pat")
		for _, call := range env.GetCalls() {
			assert.NotContains(t, string(call.Body), token)
		}
		assert.Empty(t, env.SearchHomeFiles(token))
	})
}

func TestCodeReviewReuse(t *testing.T) {
	t.Parallel()
	env, repo := newCodeReviewEnv(t)
	repo.RunGit("switch", "--quiet", "--create", "feature")
	for i := range 39 {
		repo.WriteFiles(map[string]string{fmt.Sprintf("src/file%02d.py", i): "value = 'text-of-the-change'\n"})
	}
	repo.CommitFiles(nil)
	first, _ := runCodeReview(env, 1, "--base", "main", "--fail-on", "high")
	repo.CommitFiles(map[string]string{"src/file20.py": "value = 2\n"})

	second, result := runCodeReview(env, 1, "--base", "main", "--fail-on", "high")

	assert.Equal(t, [2]int{18, 3}, [2]int{first.Usage.Calls, second.Usage.Calls})
	assert.Equal(t, []string{first.RunID}, result.ReusedFrom)
	assert.Equal(t, "1 confirmed finding. Reviewed 40 of 40 files, 35 unchanged since an earlier review.",
		result.Summary)
	otherInstructions, _ := runCodeReview(env, 0, "--base", "main", "Check the locking")
	assert.Equal(t, 18, otherInstructions.Usage.Calls)

	for _, envelope := range []run.Envelope{first, second, otherInstructions} {
		env.Run("delete", envelope.RunID).RequireSuccess()
	}
	assert.Empty(t, env.SearchHomeFiles("text-of-the-change"))
	afterDeletion, _ := runCodeReview(env, 0, "--base", "main")
	assert.Equal(t, 18, afterDeletion.Usage.Calls)
}

func TestCodeReviewPost(t *testing.T) {
	t.Parallel()
	env, repo := newCodeReviewEnv(t)
	pull := fakegithub.PullRequest{Title: "Sum the cart", BaseBranch: "main",
		BaseCommit: repo.RunGit("rev-parse", "HEAD")}
	pull.HeadCommit = repo.CommitFiles(nil)
	diff := repo.RunGit("diff", "--unified=1", pull.BaseCommit)
	pull.Files = []fakegithub.File{{Name: "cart.py", Patch: diff[strings.Index(diff, "@@"):]}}
	repo.RunGit("remote", "add", "origin", "https://127.0.0.1:1/"+fakegithub.Repository+".git")
	github := fakegithub.New(t, pull)
	env = env.WithEnv("GITHUB_API_URL="+github.URL, "GITHUB_TOKEN="+fakegithub.WriteToken)
	outsideDiff := codereview.Candidate{File: "cart.py", Quote: "return result", Severity: run.Low,
		Title: "Ask @octocat"}
	env.Models.Handle(newCodeReviewHandler(offByOneBug, outsideDiff))
	args := []string{"--pr", fmt.Sprint(fakegithub.PullRequestNumber), "--post"}

	t.Run("nothing is posted without the flag", func(t *testing.T) {
		envelope, _ := runCodeReview(env, 0, args[:2]...)
		assert.Equal(t, "Pull request 7: Sum the cart", envelope.Title)
		assert.Empty(t, github.ListReviews())
	})
	t.Run("a fork's read-only token gives annotations", func(t *testing.T) {
		pull.IsFromFork = true
		github.SetPullRequest(pull)
		output := env.WithEnv("GITHUB_ACTIONS=true", "GITHUB_TOKEN="+fakegithub.ReadOnlyToken).
			Run(append([]string{"code-review"}, args...)...).RequireSuccess()
		assert.Contains(t, output.Stdout, "The review was not posted")
		assert.Contains(t, output.Stderr, "\n::warning file=cart.py,line=3,endLine=3::The loop")
	})
	t.Run("a refusal, a rate limit and a lost response give one review", func(t *testing.T) {
		github.AddFaults(fakegithub.Fault{Status: http.StatusNotFound, Message: "saw " + fakegithub.WriteToken},
			fakegithub.Fault{Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "1"}},
			fakegithub.Fault{Status: http.StatusBadGateway, IsAfterWrite: true})
		failed, _ := runCodeReview(env, 3, args...)
		env.RunJSON(0, "retry", failed.RunID)
		_, result := runCodeReview(env, 0, args...)

		assert.Equal(t, &run.PostedReview{AlreadyPosted: 2}, result.Posted)
		reviews := github.ListReviews()
		require.Len(t, reviews, 1)
		assert.Zero(t, github.GetRefusedCount())
		assert.True(t, slices.ContainsFunc(reviews[0].Comments, func(comment fakegithub.Comment) bool {
			return comment.Line == 3 && strings.Contains(comment.Body, "```suggestion\n    "+offByOneBug.Suggestion)
		}))
		assert.Contains(t, reviews[0].Body, "`cart.py:5`")
		assert.NotContains(t, reviews[0].Body, "@octocat")
		assert.Empty(t, env.SearchHomeFiles(fakegithub.WriteToken))
	})
}
