package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/activities/internal/heartbeat"
	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/codereview/change"
	"github.com/conclave/conclave/internal/codereview/findings"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/git"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// codeReviewStateKey names a codeReviewState among a run's outputs.
const codeReviewStateKey = "code-review-state"

// codeReviewState is what the activities of one code review share. It is deleted with the run.
type codeReviewState struct {
	Directory      string               `json:"directory"`
	Change         run.CodeChange       `json:"change"`
	Snapshot       snapshot.Ref         `json:"snapshot"`
	StaticFindings []run.Finding        `json:"staticFindings"`
	Warnings       []string             `json:"warnings"`
	Segments       []codereview.Segment `json:"segments"`
	// ReuseKey is as computeReuseKey returns it. ReusedGroups and EarlierRunIDs were found under it.
	ReuseKey      string             `json:"reuseKey"`
	ReusedGroups  []codereview.Group `json:"reusedGroups"`
	EarlierRunIDs []string           `json:"earlierRunIds"`
}

// PrepareCodeReview takes the snapshot, runs the static checks, and divides the change among the finders. A retry
// keeps the first execution's snapshot and groups, so that its recorded replies still apply.
func (a *Activities) PrepareCodeReview(
	ctx context.Context, input payload.CodeReviewInput,
) (prepared payload.PreparedCodeReview, err error) {
	settings, err := a.getSettings(input.SettingsID)
	if err != nil {
		return prepared, err
	}
	defer heartbeat.Start(ctx, func() any { return nil })()
	runID, store := activity.GetInfo(ctx).WorkflowExecution.ID, a.getOutputStore()
	var state codeReviewState
	if err = os.ErrNotExist; input.IsRetry {
		err = store.GetKeyed(runID, codeReviewStateKey, &state)
	}
	if errors.Is(err, os.ErrNotExist) {
		if state, err = a.captureChange(ctx, input, settings); err == nil {
			a.findEarlierReviews(runID, input, &state)
		}
	}
	if err != nil {
		return prepared, newActivityError(err, settings)
	}
	plan, err := codereview.NewPlan(input.Plan, state.Change, state.ReusedGroups)
	if err != nil {
		return prepared, newActivityError(err, settings)
	}
	state.Segments, state.ReuseKey = plan.Segments, computeReuseKey(input, state)
	state.ReusedGroups = slices.DeleteFunc(slices.Clone(plan.Work.Groups),
		func(group codereview.Group) bool { return group.ReusedFrom == "" })
	if err := store.PutKeyed(runID, codeReviewStateKey, state); err != nil {
		return prepared, newActivityError(err, settings)
	}
	prepared = a.buildPreparedCodeReview(state, plan)
	prepared.IsVerifierPinned = isVerifierPinned(input, settings.Config)
	return prepared, nil
}

func (a *Activities) captureChange(
	ctx context.Context, input payload.CodeReviewInput, settings config.Settings,
) (state codeReviewState, err error) {
	if state.Directory = cmp.Or(input.ProjectPath, settings.Project.Root); !a.sharesFiles || state.Directory == "" {
		return state, run.Invalid("code-review requires a projectPath, and a worker that can read it")
	}
	keys := settings.ListSecrets()
	loader := change.Loader{
		Repo: git.Repo{Dir: state.Directory, Environ: settings.Environ}, Options: input.Options,
		GitHub: settings.GitHub, Keys: keys, HomeDirectory: a.home.Dir,
	}
	var manifest *snapshot.Manifest
	if state.Change, manifest, err = loader.Load(ctx); err != nil {
		return state, err
	}
	runID := activity.GetInfo(ctx).WorkflowExecution.ID
	if state.Snapshot, err = a.models.Snapshots.Save(runID, manifest); err != nil {
		return state, err
	}
	source, err := findings.OpenSource(ctx, state.Directory, snapshot.Open(manifest, keys), state.Change, keys)
	if err != nil {
		return state, err
	}
	defer source.Close()
	if state.StaticFindings, err = source.RunStaticChecks(ctx); err != nil {
		// The finders are then told of no static finding, and may report those defects themselves.
		message, _ := secrets.Mask(err.Error(), keys...)
		state.Warnings = append(state.Warnings, "The static checks failed: "+message)
	}
	if count := len(state.StaticFindings); count > codereview.MaxCandidates {
		state.StaticFindings = state.StaticFindings[:codereview.MaxCandidates]
		state.Warnings = append(state.Warnings, fmt.Sprintf(
			"Only the %d most severe of %d static findings are listed.", codereview.MaxCandidates, count))
	}
	return state, ctx.Err()
}

func (a *Activities) buildPreparedCodeReview(state codeReviewState, plan codereview.Plan) payload.PreparedCodeReview {
	prepared := payload.PreparedCodeReview{
		Change: state.Change, Work: plan.Work, CallPlan: plan.CallPlan, Tasks: codereview.GetTasks(),
		Snapshot: state.Snapshot, StaticFindings: state.StaticFindings, Warnings: state.Warnings,
	}
	prepared.Change.Files, prepared.Change.Rules = nil, nil
	for _, file := range state.Change.Files {
		prepared.Change.Files = append(prepared.Change.Files, run.ChangedFile{ReviewedFile: file.ReviewedFile})
	}
	for _, rule := range state.Change.Rules {
		if rule.Warning != "" {
			prepared.Warnings = append(prepared.Warnings, rule.Warning)
		} else {
			prepared.Rules = append(prepared.Rules,
				payload.Source{Tag: "rules", Name: rule.Name, Text: a.texts.Put(rule.Text)})
		}
	}
	for _, segment := range plan.Segments {
		stored := payload.DiffSegment{Path: segment.Path, Diff: a.texts.Put(segment.Diff)}
		if listing := codereview.FormatStaticFindings(state.StaticFindings, segment); listing != "" {
			stored.StaticFindings = a.texts.Put(listing)
		}
		prepared.Segments = append(prepared.Segments, stored)
	}
	return prepared
}

func isVerifierPinned(input payload.CodeReviewInput, configured config.Config) bool {
	pins := slices.Clone(input.Advisors)
	for _, seat := range configured.Seats {
		pins = append(pins, run.ParseAdvisor(seat))
	}
	return slices.ContainsFunc(pins, func(pin run.Advisor) bool {
		return input.Plan.Lead.HasName(pin.ID) && pin.Provider+pin.Model != ""
	})
}

// LocateFindings locates and merges the finders' candidates, and restores the earlier verdicts that still apply.
func (a *Activities) LocateFindings(ctx context.Context, input payload.LocateInput) (payload.LocatedFindings, error) {
	settings, err := a.getSettings(input.SettingsID)
	if err != nil {
		return payload.LocatedFindings{}, err
	}
	defer heartbeat.Start(ctx, func() any { return nil })()
	result, err := a.locateFindings(ctx, input, settings.ListSecrets())
	if err != nil {
		return result, newActivityError(err, settings)
	}
	return result, nil
}

func (a *Activities) locateFindings(
	ctx context.Context, input payload.LocateInput, keys []string,
) (result payload.LocatedFindings, err error) {
	var state codeReviewState
	runID := activity.GetInfo(ctx).WorkflowExecution.ID
	if err := a.getOutputStore().GetKeyed(runID, codeReviewStateKey, &state); err != nil {
		return result, err
	}
	files, err := a.models.Snapshots.Load(state.Snapshot, keys)
	if err != nil {
		return result, err
	}
	source, err := findings.OpenSource(ctx, state.Directory, files, state.Change, keys)
	if err != nil {
		return result, err
	}
	defer source.Close()
	var located []findings.Located
	if located, result.Discarded, err = source.Locate(ctx, input.Groups, state.Segments); err != nil {
		return result, err
	}
	for _, static := range input.StaticFindings {
		finding, err := source.LocateStatic(ctx, static, state.Segments)
		if err != nil {
			return result, err
		}
		located = append(located, finding)
	}
	for _, finding := range findings.Merge(located) {
		claim := a.texts.Put(codereview.FormatClaim(finding.CodeFinding))
		inputs := []string{claim.Ref}
		for _, index := range finding.Segments {
			inputs = append(inputs, codereview.ComputeSegmentDigest(state.Segments[index], state.Change.Rules))
		}
		result.Findings = append(result.Findings, payload.LocatedFinding{
			Finding: finding.CodeFinding, Claim: claim, Segments: finding.Segments,
			ClaimDigest: codereview.ComputeDigest(inputs...),
		})
	}
	a.restoreVerdicts(ctx, state, files, result.Findings)
	return result, ctx.Err()
}

// listReviewedDiffs returns the diff of a code review as one attachment, or nothing for another kind of run.
func (a *Activities) listReviewedDiffs(results []history.ActivityResult) ([]run.Attachment, error) {
	index := slices.IndexFunc(results,
		func(result history.ActivityResult) bool { return result.Activity == payload.ActivityPrepareCodeReview })
	if index < 0 {
		return nil, nil
	}
	var prepared payload.PreparedCodeReview
	err := a.history.Converter.FromPayloads(results[index].Payloads, &prepared)
	var diff strings.Builder
	for _, segment := range prepared.Segments {
		diff.WriteString(segment.Diff.Body)
	}
	return []run.Attachment{{Name: "reviewed.diff", Text: diff.String()}}, err
}
