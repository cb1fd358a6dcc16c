// Package codereview holds the CodeReview workflow.
package codereview

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/deliberation"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// Stage names.
const (
	stageFind   = "Finding"
	stageVerify = "Verifying"
	stagePost   = "Posting"
)

// review is one execution of a code review.
type review struct {
	run      *deliberation.Deliberation
	result   *run.CodeReviewResult
	prepared payload.PreparedCodeReview
	saved    payload.SavedCodeReview
	// incompleteStage and incompleteErr describe the first stage that left a file or a finding unchecked.
	incompleteStage string
	incompleteErr   error
}

// Execute runs a code review.
func Execute(ctx workflow.Context, request run.Deliberation) (run.Envelope, error) {
	result := &run.CodeReviewResult{
		Findings: []run.CodeFinding{}, Discarded: []run.DiscardedFinding{}, Files: []run.ReviewedFile{},
	}
	return deliberation.Execute(ctx, run.CodeReview, request, result, func(d *deliberation.Deliberation) error {
		r := &review{run: d, result: result}
		if err := r.prepareChange(ctx); err != nil {
			return err
		}
		err := r.findCandidates(ctx)
		if err == nil {
			err = r.verifyCandidates(ctx)
		}
		codereview.ApplyVerdicts(result, d.Request.FailOn)
		result.Summary = codereview.FormatSummary(*result)
		if err != nil {
			return err
		}
		r.saveReuseState(ctx)
		if err := r.postFindings(ctx); err != nil {
			return err
		}
		return r.evaluateGate(ctx)
	})
}

// executeActivity runs an activity that reads the repository or calls GitHub, which may take minutes.
func (r *review) executeActivity(
	ctx workflow.Context, summary, name string, settingsID *string, input, output any,
) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: summary, StartToCloseTimeout: 15 * time.Minute, HeartbeatTimeout: execution.HeartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 250 * time.Millisecond, MaximumAttempts: 6},
	})
	return r.run.Settings.WithID(ctx, func(id string) error {
		*settingsID = id
		return workflow.ExecuteActivity(ctx, name, input).Get(ctx, output)
	})
}

func (r *review) prepareChange(ctx workflow.Context) error {
	request := r.run.Request
	input := &payload.CodeReviewInput{
		ProjectPath: request.ProjectPath, Options: request.CodeReviewOptions, Advisors: request.Advisors,
		IsRetry: request.Resumes != "", Plan: r.run.Plan.Plan, SharedParts: r.run.Models.SharedParts,
	}
	err := r.executeActivity(ctx, "Read and group the change", payload.ActivityPrepareCodeReview,
		&input.SettingsID, input, &r.prepared)
	if err != nil {
		return err
	}
	r.run.Status.AddWarnings(r.prepared.Warnings)
	r.run.Budget.Forecast = r.prepared.CallPlan.NewForecast()
	change, result := r.prepared.Change, r.result
	result.BaseCommit, result.HeadCommit = change.BaseCommit, change.HeadCommit
	result.StaticFindings = r.prepared.StaticFindings
	for _, file := range change.Files {
		result.Files = append(result.Files, file.ReviewedFile)
	}
	for _, rule := range r.prepared.Rules {
		result.Rules = append(result.Rules, rule.Name)
	}
	for _, group := range r.prepared.Work.Groups {
		if group.ReusedFrom != "" && !slices.Contains(result.ReusedFrom, group.ReusedFrom) {
			result.ReusedFrom = append(result.ReusedFrom, group.ReusedFrom)
		}
	}
	return nil
}

// runStage runs requests, and tolerates the failure of any. If err is nil and some failed, cause summarizes why.
func (r *review) runStage(
	ctx workflow.Context, name string, requests []execution.ModelRequest,
) (responses []execution.StageResponse, cause, err error) {
	if len(requests) == 0 {
		return nil, nil, nil
	}
	stage := execution.Stage{Name: name, Requests: requests, Quorum: len(requests)}
	responses, missing, err := r.run.Stages.Run(ctx, stage)
	if hasFatalError := len(responses)+len(missing) < len(requests); hasFatalError || err == nil {
		return responses, nil, err
	}
	if _, isOverBudget := errors.AsType[execution.BudgetExceededError](err); !isOverBudget {
		err = errors.New(execution.GetErrorMessage(missing[0].Err))
	}
	return responses, err, nil
}

func (r *review) markIncomplete(stage string, cause error) {
	if r.incompleteErr == nil {
		r.incompleteStage, r.incompleteErr = stage, cause
	}
}

// buildDiffParts returns the rules that cover the segments, and then the segments. Rules come first because many calls
// share them, and providers cache a common prefix.
func (r *review) buildDiffParts(segmentIndexes []int, hasStaticFindings bool) (parts []payload.Part) {
	models, segments := r.run.Models, r.prepared.Segments
	for _, rule := range r.prepared.Rules {
		isCovered := func(index int) bool { return codereview.IsRuleApplicable(rule.Name, segments[index].Path) }
		if slices.ContainsFunc(segmentIndexes, isCovered) {
			parts = append(parts, models.ToPart(rule.Text, rule.Tag, rule.Name))
		}
	}
	for _, index := range segmentIndexes {
		segment := segments[index]
		parts = append(parts, models.ToPart(segment.Diff, "diff", segment.Path))
		if hasStaticFindings && segment.StaticFindings.Ref != "" {
			parts = append(parts, models.ToPart(segment.StaticFindings, "static-findings", segment.Path))
		}
	}
	return parts
}

// addTools gives request the repository tools, unless the run is simulated: its caller has tools of its own.
func (r *review) addTools(request *execution.ModelRequest, stageCallCount int) {
	if !r.run.Request.Simulate {
		request.Snapshot, request.MaxTurns = &r.prepared.Snapshot, codereview.GetMaxTurns(stageCallCount)
	}
}

func (r *review) saveReuseState(ctx workflow.Context) {
	if len(r.saved.Groups) == 0 {
		return
	}
	future := execution.ExecuteShortActivity(ctx, "Save the work for the next review", payload.ActivitySaveCodeReview,
		r.saved)
	if err := future.Get(ctx, nil); err != nil {
		r.run.Status.AddWarning("The next review cannot reuse this one: %s", execution.GetErrorMessage(err))
	}
}

// postFindings posts an incomplete review only if it has a verified finding, so that it never reads as an approval.
func (r *review) postFindings(ctx workflow.Context) error {
	counts := codereview.CountOutcomes(*r.result)
	isIncomplete := counts.UncheckedFiles+counts.Unverified > 0
	if !r.run.Request.Post || isIncomplete && counts.Confirmed+counts.Uncertain == 0 {
		return nil
	}
	r.run.Status.SetStage(ctx, stagePost)
	input := &payload.PostInput{
		Repository: r.prepared.Change.Repository, PullRequest: r.run.Request.PullRequest,
		PathPrefix: r.prepared.Change.PathPrefix, Result: *r.result,
	}
	err := r.executeActivity(ctx, "Post the review", payload.ActivityPostCodeReview, &input.SettingsID, input,
		&r.result.Posted)
	if err == nil && r.result.Posted.ReadOnly {
		r.run.Status.AddWarning("The review was not posted: the token is read-only, as GitHub Actions makes it " +
			"for a pull request from a fork.")
	}
	return err
}

// evaluateGate fails the run if anything is unchecked, even if it would be rejected, since only a failed run can be
// retried.
func (r *review) evaluateGate(ctx workflow.Context) error {
	counts := codereview.CountOutcomes(*r.result)
	rejection := fmt.Sprintf("%s of severity %s or worse", text.Pluralize(counts.Blocking, "confirmed finding"),
		r.run.Request.FailOn)
	var unchecked []string
	if counts.UncheckedFiles > 0 {
		unchecked = append(unchecked, text.Pluralize(counts.UncheckedFiles, "file"))
	}
	if counts.Unverified > 0 {
		unchecked = append(unchecked, text.Pluralize(counts.Unverified, "finding"))
	}
	switch {
	case len(unchecked) > 0:
		r.run.Status.SetStage(ctx, cmp.Or(r.incompleteStage, stageFind))
		message := strings.Join(unchecked, " and ") + " could not be checked"
		if counts.Blocking > 0 {
			message = rejection + ", and " + message
		}
		return fmt.Errorf("%s: %w", message, cmp.Or(r.incompleteErr, errUncheckedFiles))
	case counts.Blocking > 0:
		return execution.RejectionError{Reason: rejection}
	}
	return nil
}

var errUncheckedFiles = errors.New("see the reasons of the skipped files, and accept them with --exclude")
