package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/conclave/conclave/activities/internal/heartbeat"
	"github.com/conclave/conclave/internal/github"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// maxRateLimitDelay is the longest wait for GitHub's rate limit. After a longer one, the user retries the run.
const maxRateLimitDelay = 5 * time.Minute

// PostCodeReview posts the findings that the pull request does not have yet, so every attempt is safe.
func (a *Activities) PostCodeReview(ctx context.Context, input payload.PostInput) (posted run.PostedReview, err error) {
	settings, err := a.getSettings(input.SettingsID)
	if err != nil {
		return posted, err
	}
	if settings.GitHub.Token == "" {
		return posted, newActivityError(run.Invalid("--post requires a token in GITHUB_TOKEN or GH_TOKEN"), settings)
	}
	client, err := github.NewClient(settings.GitHub, input.Repository)
	if err != nil {
		return posted, newActivityError(err, settings)
	}
	defer heartbeat.Start(ctx, func() any { return nil })()
	posted, err = client.PostReview(ctx,
		github.Review{PullRequest: input.PullRequest, PathPrefix: input.PathPrefix, Result: input.Result})
	if failure, ok := errors.AsType[*github.Error](err); ok {
		options := temporal.ApplicationErrorOptions{
			NonRetryable:   !failure.IsTransient() || failure.RetryAfter > maxRateLimitDelay,
			NextRetryDelay: failure.RetryAfter,
		}
		return posted, temporal.NewApplicationErrorWithOptions(failure.Message, "github", options)
	}
	return posted, err
}
