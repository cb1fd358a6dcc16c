package github

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"slices"

	api "github.com/google/go-github/v94/github"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/run"
)

// maxInlineComments bounds one review. GitHub counts each comment towards its limit on writes.
const maxInlineComments = 30

// staticVerdict labels a static finding, which no verifier has read.
const staticVerdict run.FindingVerdict = "static check"

// Review is a result to post on a pull request.
type Review struct {
	PullRequest int
	// PathPrefix is the project's path in the repository.
	PathPrefix string
	Result     run.CodeReviewResult
}

// PostReview creates one review with the findings that the pull request does not have yet. If there are none,
// it creates a review only if it is the first. It is idempotent, and its error is an *Error.
func (c *Client) PostReview(ctx context.Context, review Review) (posted run.PostedReview, err error) {
	pull, err := c.GetPullRequest(ctx, review.PullRequest)
	if err != nil {
		return posted, err
	}
	earlier, err := c.listEarlierPosts(ctx, review.PullRequest)
	if err != nil {
		return posted, c.wrapError("list the earlier reviews", err)
	}
	// GitHub gives the lines of the latest commit, which may not be the one that was reviewed.
	isLatestCommit := pull.HeadCommit == review.Result.HeadCommit
	if !isLatestCommit {
		earlier.comments = nil
	}
	postable := listPostableFindings(review.Result)
	findings := earlier.selectNewFindings(postable, review.PathPrefix)
	posted.AlreadyPosted = len(postable) - len(findings)
	if len(findings) == 0 && earlier.markerIDs[reviewMarkerID] {
		return posted, nil
	}
	var patches map[string]string
	if isLatestCommit && len(findings) > 0 {
		if patches, err = c.listPatches(ctx, review.PullRequest); err != nil {
			return posted, c.wrapError("list the pull request's files", err)
		}
	}
	failure := c.createReview(ctx, review, findings, patches, &posted)
	if failure != nil && failure.StatusCode == http.StatusUnprocessableEntity && len(patches) > 0 {
		// One line that GitHub does not accept fails the whole review.
		failure = c.createReview(ctx, review, findings, nil, &posted)
	}
	switch {
	case failure == nil:
	case failure.StatusCode == http.StatusForbidden && !failure.IsTransient() && pull.IsFromFork:
		posted.ReadOnly = true
	default:
		return posted, failure
	}
	return posted, nil
}

// listPostableFindings returns the verified findings, and then the static findings of medium severity or worse, which
// the finders were told to leave out.
func listPostableFindings(result run.CodeReviewResult) []run.CodeFinding {
	findings := slices.DeleteFunc(slices.Clone(result.Findings),
		func(finding run.CodeFinding) bool { return finding.Verdict == run.FindingUnverified })
	for _, static := range result.StaticFindings {
		if static.Severity.Rank() >= run.Medium.Rank() {
			findings = append(findings, run.CodeFinding{
				File: static.File, Line: static.Line, EndLine: static.EndLine, Severity: static.Severity,
				Title: static.Rule, Description: static.Message, Fingerprint: static.Fingerprint,
				Verification: run.Verification{Verdict: staticVerdict},
			})
		}
	}
	return findings
}

func (c *Client) createReview(
	ctx context.Context, review Review, findings []run.CodeFinding, patches map[string]string, posted *run.PostedReview,
) *Error {
	var comments []*api.DraftReviewComment
	var bodyFindings []run.CodeFinding
	for _, finding := range findings {
		file := path.Join(review.PathPrefix, finding.File)
		comment := buildInlineComment(finding, file, patches[file])
		if comment != nil && finding.Verdict == run.FindingConfirmed && len(comments) < maxInlineComments {
			comments = append(comments, comment)
		} else {
			bodyFindings = append(bodyFindings, finding)
		}
	}
	body, listedCount := formatReviewBody(review, bodyFindings)
	created, _, err := c.api.PullRequests.CreateReview(ctx, c.owner, c.name, review.PullRequest,
		api.PullRequestReviewRequest{
			CommitID: &review.Result.HeadCommit, Event: new("COMMENT"), Body: &body, Comments: comments,
		})
	if err != nil {
		return c.wrapError("post the review", err)
	}
	posted.URL, posted.Inline, posted.InBody = created.GetHTMLURL(), len(comments), listedCount
	return nil
}

// buildInlineComment covers the finding's lines that are in the first hunk that has any. It returns nil if none does.
func buildInlineComment(finding run.CodeFinding, file, patch string) *api.DraftReviewComment {
	hunks, _ := codereview.ParsePatch(patch) // With no hunks, the finding goes in the review's body.
	startLine, endLine := cmp.Or(finding.OldLine, finding.Line), cmp.Or(finding.OldEndLine, finding.EndLine)
	for _, hunk := range hunks {
		side, firstLine, lineCount := "RIGHT", hunk.Lines[0].NewNumber, len(hunk.ListNewLines())
		if finding.OldLine > 0 {
			side, firstLine, lineCount = "LEFT", hunk.Lines[0].OldNumber, len(hunk.ListOldLines())
		}
		start, end := max(startLine, firstLine), min(endLine, firstLine+lineCount-1)
		if start > end {
			continue
		}
		body := formatInlineComment(finding, start == startLine && end == endLine)
		comment := &api.DraftReviewComment{Path: file, Body: body, Side: &side, Line: &end}
		if start < end {
			comment.StartLine, comment.StartSide = &start, &side
		}
		return comment
	}
	return nil
}

func (c *Client) listPatches(ctx context.Context, number int) (map[string]string, error) {
	patches, options := map[string]string{}, &api.ListOptions{PerPage: pageSize}
	for file, err := range c.api.PullRequests.ListFilesIter(ctx, c.owner, c.name, number, options) {
		if err != nil {
			return nil, err
		}
		patches[file.GetFilename()] = file.GetPatch()
	}
	return patches, nil
}
