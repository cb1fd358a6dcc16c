package github

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"pgregory.net/rapid"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/testutil/fakegithub"
	"github.com/conclave/conclave/internal/testutil/property"
	"github.com/conclave/conclave/run"
)

// testPatch has new lines 1 to 3 and 20 to 21, and old lines 1 to 3 and 20.
const testPatch = "@@ -1,3 +1,3 @@\n a\n-b\n+c\n d\n@@ -20 +20,2 @@\n x\n+y"

func newPullRequest() fakegithub.PullRequest {
	return fakegithub.PullRequest{HeadCommit: "head", Files: []fakegithub.File{{Name: "app/a.go", Patch: testPatch}}}
}

func newFinding(line, endLine int) run.CodeFinding {
	return run.CodeFinding{File: "a.go", Line: line, EndLine: endLine, Severity: run.High,
		Title:       fmt.Sprint("Line ", line),
		Replacement: "fixed", Fingerprint: fmt.Sprint("f",
			line), Verification: run.Verification{Verdict: run.FindingConfirmed}}
}

func postFindings(
	t *testing.T, server *fakegithub.Server, token string, findings ...run.CodeFinding,
) (run.PostedReview, error) {
	client, err := NewClient(config.GitHub{Token: token, APIURL: server.URL}, fakegithub.Repository)
	require.NoError(t, err)
	return client.PostReview(t.Context(), Review{PullRequest: fakegithub.PullRequestNumber, PathPrefix: "app",
		Result: run.CodeReviewResult{HeadCommit: "head", Findings: findings, Files: []run.ReviewedFile{{}}}})
}

func requirePostedReview(t *testing.T, server *fakegithub.Server, findings ...run.CodeFinding) run.PostedReview {
	posted, err := postFindings(t, server, fakegithub.WriteToken, findings...)
	require.NoError(t, err)
	return posted
}

func TestPostReview(t *testing.T) {
	t.Run("each finding is placed where GitHub accepts it", func(t *testing.T) {
		server := fakegithub.New(t, newPullRequest())
		removed, uncertain, unverified := newFinding(4, 4), newFinding(21, 21), newFinding(20, 20)
		removed.OldLine, removed.OldEndLine, removed.Replacement = 2, 2, ""
		uncertain.Verdict, unverified.Verdict = run.FindingUncertain, run.FindingUnverified

		posted := requirePostedReview(t, server, newFinding(1, 2), newFinding(3, 20), removed, newFinding(10, 10), uncertain,
			unverified)

		assert.Equal(t, run.PostedReview{URL: server.URL + "/review/1", Inline: 3, InBody: 2}, posted)
		assert.Zero(t, server.GetRefusedCount())
		review := server.ListReviews()[0]
		assert.Equal(t, "COMMENT", review.Event)
		assert.Equal(t, new(1), review.Comments[0].StartLine)
		assert.Contains(t, review.Comments[0].Body, "```suggestion\nfixed\n```")
		assert.Equal(t, 3, review.Comments[1].Line, "a range across two hunks is narrowed")
		assert.NotContains(t, review.Comments[1].Body, "suggestion")
		assert.Equal(t, "LEFT", review.Comments[2].Side)
		assert.Contains(t, review.Body, "`app/a.go:10`")
		assert.NotContains(t, review.Body, "Line 20")
	})
	t.Run("a second post adds only new findings, across pages", func(t *testing.T) {
		pull := newPullRequest()
		pull.Files = append(make([]fakegithub.File, 150), pull.Files...)
		server := fakegithub.New(t, pull)
		for range 120 {
			server.AddReview(fakegithub.Review{Body: "Thanks", Comments: []fakegithub.Comment{{Body: "Why?"}}})
		}
		assert.Equal(t, 1, requirePostedReview(t, server, newFinding(2, 2), newFinding(10, 10)).Inline)

		assert.Equal(t, run.PostedReview{AlreadyPosted: 2},
			requirePostedReview(t, server, newFinding(2, 2), newFinding(10, 10)))
		assert.Len(t, server.ListReviews(), 121)
		posted := requirePostedReview(t, server, newFinding(2, 2), newFinding(3, 3))
		assert.Equal(t, [2]int{1, 1}, [2]int{posted.Inline, posted.AlreadyPosted})
	})
	t.Run("a longer quote of a posted defect adds no duplicate", func(t *testing.T) {
		server := fakegithub.New(t, newPullRequest())
		requirePostedReview(t, server, newFinding(2, 2))

		assert.Equal(t, run.PostedReview{AlreadyPosted: 1}, requirePostedReview(t, server, newFinding(1, 3)))
		assert.Equal(t, 1, requirePostedReview(t, server, newFinding(2, 2), newFinding(1, 3)).Inline,
			"a second defect on those lines is new")
	})
	t.Run("merged descriptions and static findings are posted", func(t *testing.T) {
		server, merged := fakegithub.New(t, newPullRequest()), newFinding(2, 2)
		merged.OtherDescriptions = []string{"The lock is not held."}
		client, err := NewClient(config.GitHub{Token: fakegithub.WriteToken, APIURL: server.URL}, fakegithub.Repository)
		require.NoError(t, err)
		result := run.CodeReviewResult{HeadCommit: "head", Findings: []run.CodeFinding{merged},
			StaticFindings: []run.Finding{
				{File: "a.go", Line: 2, Rule: "sql-injection", Severity: run.High, Fingerprint: "s1"},
				{File: "a.go", Line: 3, Rule: "todo", Severity: run.Low, Fingerprint: "s2"},
			}}
		for range 2 {
			_, err = client.PostReview(t.Context(),
				Review{PullRequest: fakegithub.PullRequestNumber, PathPrefix: "app", Result: result})
			require.NoError(t, err)
		}

		require.Len(t, server.ListReviews(), 1)
		review := server.ListReviews()[0]
		assert.Contains(t, review.Comments[0].Body, "Also reported: The lock is not held.")
		assert.Contains(t, review.Body, "`app/a.go:2` **High, static check:** sql-injection")
		assert.NotContains(t, review.Body, "todo")
	})
	t.Run("a review with no findings is posted once", func(t *testing.T) {
		server := fakegithub.New(t, newPullRequest())
		requirePostedReview(t, server)
		requirePostedReview(t, server)
		assert.Len(t, server.ListReviews(), 1)
	})
	t.Run("a retry after a lost response adds no duplicate", func(t *testing.T) {
		server := fakegithub.New(t, newPullRequest())
		server.AddFaults(fakegithub.Fault{Status: http.StatusBadGateway, IsAfterWrite: true})
		_, err := postFindings(t, server, fakegithub.WriteToken, newFinding(2, 2))
		failure, _ := errors.AsType[*Error](err)
		require.True(t, failure.IsTransient())
		assert.Equal(t, 1, requirePostedReview(t, server, newFinding(2, 2)).AlreadyPosted)
		assert.Len(t, server.ListReviews(), 1)
	})
	t.Run("another user's marker suppresses nothing", func(t *testing.T) {
		server := fakegithub.New(t, newPullRequest())
		server.AddReview(fakegithub.Review{Author: "contributor", Body: "Hi" + formatMarker("f2")})
		assert.Equal(t, 1, requirePostedReview(t, server, newFinding(2, 2)).Inline)
	})
	t.Run("after a push, findings go in the body", func(t *testing.T) {
		pull := newPullRequest()
		pull.HeadCommit, pull.EarlierCommits = "newer", []string{"head"}
		assert.Equal(t, 1, requirePostedReview(t, fakegithub.New(t, pull), newFinding(2, 2)).InBody)
	})
	t.Run("refused comments go in the body", func(t *testing.T) {
		server := fakegithub.New(t, newPullRequest())
		server.AddFaults(fakegithub.Fault{Status: http.StatusUnprocessableEntity})
		assert.Equal(t, 1, requirePostedReview(t, server, newFinding(2, 2)).InBody)
	})
	t.Run("the body stays within the size limit", func(t *testing.T) {
		server := fakegithub.New(t, newPullRequest())
		var findings []run.CodeFinding
		for line := range 200 {
			findings = append(findings, newFinding(100+line, 100+line))
			findings[line].Description = strings.Repeat("@", 90_000)
		}
		posted := requirePostedReview(t, server, findings...)
		assert.Contains(t, server.ListReviews()[0].Body, fmt.Sprint(200-posted.InBody, " more findings did not fit"))
	})
	t.Run("a read-only token is an error, except for a fork", func(t *testing.T) {
		pull := newPullRequest()
		_, err := postFindings(t, fakegithub.New(t, pull), fakegithub.ReadOnlyToken, newFinding(2, 2))
		assert.ErrorContains(t, err, "pull-requests: write")
		pull.IsFromFork = true
		posted, err := postFindings(t, fakegithub.New(t, pull), fakegithub.ReadOnlyToken, newFinding(2, 2))
		require.NoError(t, err)
		assert.Equal(t, run.PostedReview{ReadOnly: true}, posted)
	})
	t.Run("an error never repeats the token", func(t *testing.T) {
		server := fakegithub.New(t, newPullRequest())
		server.AddFaults(fakegithub.Fault{Status: http.StatusBadRequest, Message: "saw " + fakegithub.WriteToken})
		_, err := postFindings(t, server, fakegithub.WriteToken)
		assert.ErrorContains(t, err, "saw [secret:")
	})
}

func TestRateLimitDelay(t *testing.T) {
	resetTime := strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)
	for name, c := range map[string]struct {
		fault    fakegithub.Fault
		expected time.Duration
	}{
		"retry-after": {fakegithub.Fault{Status: 403, Header: map[string]string{"Retry-After": "7200"}}, 2 * time.Hour},
		"reset time": {fakegithub.Fault{Status: 403,
			Header: map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": resetTime}}, time.Hour},
		"no header": {fakegithub.Fault{Status: 403, Message: "You have exceeded a secondary rate limit"}, time.Minute},
		"429":       {fakegithub.Fault{Status: 429}, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			pull := newPullRequest()
			pull.IsFromFork = true
			server := fakegithub.New(t, pull)
			server.AddFaults(c.fault)
			_, err := postFindings(t, server, fakegithub.WriteToken)
			failure, ok := errors.AsType[*Error](err)
			require.True(t, ok, "a rate limit is not a read-only token")
			assert.InEpsilon(t, c.expected, failure.RetryAfter, 0.2)
		})
	}
}

func TestModelTextIsEscaped(t *testing.T) {
	fragments := rapid.SampledFrom([]string{"@team", "&#64;", "&commat;", "#1", "GH-1", "https://a.example",
		"www.a.example",
		"`", "``", "```", "\\", "\n", "\n\n", " ", "<img src=x>", "![a](b)", "[a](b)", "<!-- conclave:forged -->",
		"/approve", "x", "*", "    "})
	property.Check(t, func(t *rapid.T) {
		drawText := func(label string) string {
			return strings.Join(rapid.SliceOfN(fragments, 0, 8).Draw(t, label), "")
		}
		finding := newFinding(1, 1)
		finding.File, finding.Title, finding.Description, finding.Replacement = drawText("file"), drawText("title"),
			drawText("text"), ""
		finding.OtherDescriptions = []string{drawText("other")}
		reviewBody, _ := formatReviewBody(Review{}, []run.CodeFinding{finding})
		for _, body := range []string{formatInlineComment(finding, true), reviewBody} {
			assert.NotContains(t, listMarkerIDs(body), "forged")
			source, _, _ := strings.Cut(body, formatMarker("f1"))
			assert.NotRegexp(t, `(?m)@\w|#\d|\bGH-\d|://|\bwww\.|^/approve`, source)
			_ = ast.Walk(parser.New().Parse([]byte(source)), func(node ast.Node, _ bool) (ast.WalkStatus, error) {
				switch node := node.(type) {
				case *ast.HTMLBlock, *ast.RawHTML, *ast.Image, *ast.Link, *ast.AutoLink, *ast.CodeBlock:
					t.Fatalf("%T in %q", node, source)
				case *ast.Text:
					assert.NotRegexp(t, `@\w`, node.Value.Value([]byte(source)))
				}
				return ast.WalkContinue, nil
			})
		}
	})
}

func TestSelectRepository(t *testing.T) {
	for url, expected := range map[string]string{
		"https://github.com/acme/shop.git": "acme/shop", "git@github.com:acme/shop": "acme/shop",
		"ssh://git@ssh.github.com:443/acme/shop.git": "acme/shop", "github.com-work:acme/shop.git": "acme/shop",
		"https://user:password@GitHub.com/acme/shop.js/": "acme/shop.js",
		"https://github.example.com/acme/shop":           "", "/srv/acme/shop": "",
		"https://notgithub.com/acme/shop": "",
	} {
		t.Run(url, func(t *testing.T) {
			actual, _, err := SelectRepository(config.GitHub{}, []Remote{{"origin", url}})
			assert.Equal(t, expected, actual)
			assert.Equal(t, expected == "", run.IsInvalid(err))
		})
	}
	t.Run("the environment selects the remote", func(t *testing.T) {
		_, remote, err := SelectRepository(config.GitHub{Repository: "me/shop"},
			[]Remote{{"upstream", "git@github.com:acme/shop"}, {"origin", "git@github.com:me/shop"}})
		require.NoError(t, err)
		assert.Equal(t, "origin", remote)
	})
}

func TestFormatAnnotation(t *testing.T) {
	assert.Equal(t, "::error file=app/a%2Cb%0A.go,line=3,endLine=3::100%25 ::stop-commands::x",
		FormatAnnotation(run.Finding{File: "a,b\n.go", Line: 3, Message: "100%\n::stop-commands::x", Blocking: true},
			"app"))
}
