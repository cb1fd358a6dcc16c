package github

import (
	"cmp"
	"context"
	"path"
	"slices"
	"sync"

	api "github.com/google/go-github/v94/github"

	"github.com/conclave/conclave/run"
)

// earlierPosts is what Conclave has already posted on a pull request.
type earlierPosts struct {
	markerIDs map[string]bool
	// comments holds the inline comments that have a marker.
	comments []*api.PullRequestComment
}

// listEarlierPosts reads the markers of reviews and comments. It ignores those of other users with no write access,
// since a pull request's author could otherwise suppress a finding.
func (c *Client) listEarlierPosts(ctx context.Context, number int) (earlierPosts, error) {
	getOwnLogin := sync.OnceValues(func() (string, error) {
		user, response, err := c.api.Users.Get(ctx, "")
		if err != nil && response != nil && !c.wrapError("", err).IsTransient() {
			return "", nil // An app's token has no user.
		}
		return user.GetLogin(), err
	})
	earlier := earlierPosts{markerIDs: map[string]bool{}}
	addMarkers := func(body string, author *api.User, association string) (isAdded bool, err error) {
		markerIDs := listMarkerIDs(body)
		isTrusted := author.GetType() == "Bot" ||
			slices.Contains([]string{"", "OWNER", "MEMBER", "COLLABORATOR"}, association)
		if len(markerIDs) > 0 && !isTrusted {
			if login, err := getOwnLogin(); err != nil || login != author.GetLogin() {
				return false, err
			}
		}
		for _, id := range markerIDs {
			earlier.markerIDs[id] = true
		}
		return len(markerIDs) > 0, nil
	}
	options := api.ListOptions{PerPage: pageSize}
	for review, listErr := range c.api.PullRequests.ListReviewsIter(ctx, c.owner, c.name, number, &options) {
		_, err := addMarkers(review.GetBody(), review.GetUser(), review.GetAuthorAssociation())
		if err = cmp.Or(listErr, err); err != nil {
			return earlier, err
		}
	}
	commentOptions := &api.PullRequestListCommentsOptions{ListOptions: api.ListOptions{PerPage: pageSize}}
	for comment, listErr := range c.api.PullRequests.ListCommentsIter(ctx, c.owner, c.name, number, commentOptions) {
		isAdded, err := addMarkers(comment.GetBody(), comment.GetUser(), comment.GetAuthorAssociation())
		if err = cmp.Or(listErr, err); err != nil {
			return earlier, err
		}
		if isAdded {
			earlier.comments = append(earlier.comments, comment)
		}
	}
	return earlier, nil
}

// selectNewFindings removes the findings whose fingerprint is posted. Finders quote one defect differently in each
// run, so every other inline comment also accounts for one model's finding on its lines.
func (e earlierPosts) selectNewFindings(findings []run.CodeFinding, pathPrefix string) []run.CodeFinding {
	isReported := map[string]bool{}
	for _, finding := range findings {
		isReported[finding.Fingerprint] = true
	}
	findings = slices.DeleteFunc(slices.Clone(findings),
		func(finding run.CodeFinding) bool { return e.markerIDs[finding.Fingerprint] })
	for _, comment := range e.comments {
		index := slices.IndexFunc(findings, func(finding run.CodeFinding) bool {
			return finding.Verdict != staticVerdict && comment.GetPath() == path.Join(pathPrefix, finding.File) &&
				hasOverlap(comment, finding)
		})
		if index >= 0 && !isReported[listMarkerIDs(comment.GetBody())[0]] {
			findings = slices.Delete(findings, index, index+1)
		}
	}
	return findings
}

// hasOverlap is false for an outdated comment, which has no line.
func hasOverlap(comment *api.PullRequestComment, finding run.CodeFinding) bool {
	startLine, endLine := cmp.Or(finding.OldLine, finding.Line), cmp.Or(finding.OldEndLine, finding.EndLine)
	return comment.GetLine() > 0 && (comment.GetSide() == "LEFT") == (finding.OldLine > 0) &&
		startLine <= comment.GetLine() && cmp.Or(comment.GetStartLine(), comment.GetLine()) <= endLine
}
