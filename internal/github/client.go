// Package github reads pull requests and posts code reviews through GitHub's REST API.
package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	api "github.com/google/go-github/v94/github"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const (
	requestTimeout = 30 * time.Second
	pageSize       = 100
	// defaultRateLimitDelay is GitHub's advice for a rate limit that gives no time.
	defaultRateLimitDelay = time.Minute
)

var repositoryPattern = text.NewLazyRegexp(`^([\w-]+)/([\w.-]*[\w-][\w.-]*)$`)

// Client accesses one repository.
type Client struct {
	api                *api.Client
	owner, name, token string
}

// NewClient returns a client for repository, which is OWNER/NAME.
func NewClient(access config.GitHub, repository string) (*Client, error) {
	match := repositoryPattern().FindStringSubmatch(repository)
	if match == nil {
		return nil, run.Invalid("invalid GitHub repository %q: expected OWNER/NAME", text.TruncateLine(repository, 100))
	}
	options := []api.ClientOptionsFunc{api.WithTimeout(requestTimeout), api.WithDisableRateLimitCheck()}
	if access.Token != "" {
		options = append(options, api.WithAuthToken(access.Token))
	}
	if access.APIURL != "" {
		options = append(options, api.WithURLs(&access.APIURL, nil))
	}
	client, err := api.NewClient(options...)
	if err != nil {
		return nil, run.Invalid("invalid GITHUB_API_URL: %v", err)
	}
	return &Client{api: client, owner: match[1], name: match[2], token: access.Token}, nil
}

// PullRequest holds what a review needs from a pull request.
type PullRequest struct {
	Title, HeadCommit, BaseCommit, BaseBranch string
	IsFromFork                                bool
}

// GetPullRequest fetches a pull request. Its error is an *Error.
func (c *Client) GetPullRequest(ctx context.Context, number int) (PullRequest, error) {
	pull, _, err := c.api.PullRequests.Get(ctx, c.owner, c.name, number)
	if err != nil {
		return PullRequest{}, c.wrapError(fmt.Sprint("read pull request ", number), err)
	}
	head, base := pull.GetHead(), pull.GetBase()
	return PullRequest{
		Title: pull.GetTitle(), HeadCommit: head.GetSHA(), BaseCommit: base.GetSHA(), BaseBranch: base.GetRef(),
		IsFromFork: head.GetRepo().GetFullName() != base.GetRepo().GetFullName(),
	}, nil
}

// FindMergeBase asks GitHub for the merge base of a pull request, which a shallow clone cannot compute.
func (c *Client) FindMergeBase(ctx context.Context, pull PullRequest) (string, error) {
	comparison, _, err := c.api.Repositories.CompareCommits(ctx, c.owner, c.name, pull.BaseCommit, pull.HeadCommit,
		&api.ListOptions{PerPage: 1})
	if err != nil {
		return "", c.wrapError("find the pull request's merge base", err)
	}
	return comparison.GetMergeBaseCommit().GetSHA(), nil
}

// Error is a failed request. Its message is masked.
type Error struct {
	Message string
	// StatusCode is 0 if there was no response.
	StatusCode int
	// RetryAfter is positive for a rate limit.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// IsTransient reports whether the same request may succeed later.
func (e *Error) IsTransient() bool {
	return e.RetryAfter > 0 || e.StatusCode == 0 || e.StatusCode >= http.StatusInternalServerError
}

// ClassifyError converts an *Error that a retry cannot fix into a *run.InputError, and returns any other unchanged.
func ClassifyError(err error) error {
	if failure, ok := errors.AsType[*Error](err); ok && !failure.IsTransient() {
		return run.Invalid("%v", err)
	}
	return err
}

func (c *Client) wrapError(operation string, err error) *Error {
	failure, cause := &Error{}, err.Error()
	var response *http.Response
	if typed, ok := errors.AsType[*api.ErrorResponse](err); ok {
		response, cause = typed.Response, typed.Message
		for _, detail := range typed.Errors {
			cause += "; " + detail.Message
		}
	} else if typed, ok := errors.AsType[*api.RateLimitError](err); ok {
		response, cause = typed.Response, typed.Message
	} else if typed, ok := errors.AsType[*api.AbuseRateLimitError](err); ok {
		response, cause = typed.Response, typed.Message
	}
	cause, _ = secrets.Mask(cause, c.token)
	cause = text.TruncateLine(cause, 300)
	if response != nil {
		failure.StatusCode, failure.RetryAfter = response.StatusCode, getRateLimitDelay(response, cause)
		cause = fmt.Sprintf("HTTP %d: %s%s", response.StatusCode, cause, c.getRecoveryHint(failure))
	}
	failure.Message = fmt.Sprintf("%s (GitHub repository %s/%s): %s", operation, c.owner, c.name, cause)
	return failure
}

func (c *Client) getRecoveryHint(failure *Error) string {
	switch status := failure.StatusCode; {
	case failure.RetryAfter > 0:
		return fmt.Sprintf("; the rate limit ends in %s", failure.RetryAfter.Round(time.Second))
	case c.token == "" && status < http.StatusInternalServerError:
		return "; a private repository requires GITHUB_TOKEN"
	case status == http.StatusUnauthorized:
		return "; the token in GH_TOKEN or GITHUB_TOKEN is invalid or expired"
	case status == http.StatusForbidden:
		return "; the token needs the permission `pull-requests: write`"
	case status == http.StatusNotFound:
		return "; check the number, and the token's access to the repository"
	}
	return ""
}

// getRateLimitDelay returns 0 if response is not a rate limit. go-github recognises a secondary limit only by its
// documentation URL, so the headers are read here.
func getRateLimitDelay(response *http.Response, message string) time.Duration {
	if response.StatusCode != http.StatusForbidden && response.StatusCode != http.StatusTooManyRequests {
		return 0
	}
	header := response.Header
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		return time.Duration(max(seconds, 1)) * time.Second
	}
	resetTime, err := strconv.ParseInt(header.Get(api.HeaderRateReset), 10, 64)
	if err == nil && header.Get(api.HeaderRateRemaining) == "0" {
		return max(time.Until(time.Unix(resetTime, 0)), 0) + time.Second
	}
	if response.StatusCode == http.StatusTooManyRequests || strings.Contains(strings.ToLower(message), "rate limit") {
		return defaultRateLimitDelay
	}
	return 0
}

// remoteURLPattern matches the host and the last two segments of an HTTPS, SSH or scp-style URL.
var remoteURLPattern = text.NewLazyRegexp(
	`^(?:\w+://)?(?:[^@/]+@)?([^:/]+)(?::\d+)?[:/]/?([^/]+/[^/]+?)(?:\.git)?/?$`)

// Remote is a git remote.
type Remote struct{ Name, URL string }

// SelectRepository returns the OWNER/NAME of a clone, and the remote to fetch from. The environment takes
// precedence, and then the order of remotes.
func SelectRepository(access config.GitHub, remotes []Remote) (repository, remoteName string, err error) {
	otherHost := ""
	for _, remote := range remotes {
		match := remoteURLPattern().FindStringSubmatch(remote.URL)
		if match == nil {
			continue
		}
		// An SSH alias, such as github-work or github.com-work, is not a domain name.
		host := strings.ToLower(match[1])
		isGitHub := access.APIURL != "" || strings.HasSuffix("."+host, ".github.com") ||
			strings.HasPrefix(host, "github") && !strings.Contains(strings.TrimPrefix(host, "github.com-"), ".")
		if strings.EqualFold(access.Repository, match[2]) || access.Repository == "" && isGitHub {
			return match[2], remote.Name, nil
		}
		otherHost = cmp.Or(otherHost, host)
	}
	switch {
	case access.Repository != "" && len(remotes) > 0:
		return access.Repository, remotes[0].Name, nil
	case access.Repository != "":
		return access.Repository, "", nil
	case otherHost != "":
		return "", "", run.Invalid("--pr requires a GitHub repository, but the remote's host is %s; "+
			"for GitHub Enterprise, set GITHUB_API_URL", otherHost)
	}
	return "", "", run.Invalid("--pr requires a git remote on GitHub, or GITHUB_REPOSITORY=OWNER/NAME")
}
