package activities

import (
	"context"
	"fmt"
	"slices"

	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// maxEarlierReviews is more than one, because reviews of a branch alternate between scopes.
const maxEarlierReviews = 3

// computeReuseKey names a payload.SavedCodeReview among a run's outputs. It hashes all that a review depends on besides
// the code and the rules. There is no other cache, so deleting a run deletes its reusable work.
func computeReuseKey(input payload.CodeReviewInput, state codeReviewState) string {
	tasks := codereview.GetTasks()
	inputs := []string{state.Directory, state.Change.Branch, tasks.Find, tasks.Verify, fmt.Sprint(input.Plan.Stages)}
	for _, part := range input.SharedParts {
		inputs = append(inputs, part.Name, part.Ref)
	}
	for _, seat := range append([]participants.Participant{input.Plan.Lead}, input.Plan.Seats...) {
		inputs = append(inputs, seat.ID, seat.PersonaPrompt, seat.Language, seat.Models[0].String())
	}
	return "code-review-" + codereview.ComputeDigest(inputs...)
}

// findEarlierReviews sets the groups that state may reuse. A review that cannot be read is only a missed saving.
func (a *Activities) findEarlierReviews(runID string, input payload.CodeReviewInput, state *codeReviewState) {
	if input.Options.Fresh {
		return
	}
	store, key := a.getOutputStore(), computeReuseKey(input, *state)
	for _, earlierID := range store.FindRunsWithKey(key, maxEarlierReviews) {
		var saved payload.SavedCodeReview
		if earlierID == runID || store.GetKeyed(earlierID, key, &saved) != nil {
			continue
		}
		state.EarlierRunIDs = append(state.EarlierRunIDs, earlierID)
		for _, group := range saved.Groups {
			group.ReusedFrom = earlierID
			state.ReusedGroups = append(state.ReusedGroups, group)
		}
	}
}

// restoreVerdicts copies an earlier verdict if the verifier's prompt is the same, and each of its tool calls has the
// same result on files as it had then. So a fix in another file causes a new verification.
func (a *Activities) restoreVerdicts(
	ctx context.Context, state codeReviewState, files *snapshot.Snapshot, located []payload.LocatedFinding,
) {
	store := a.getOutputStore()
	hasChangedResult := func(call payload.ToolCallRecord) bool {
		if call.ResultDigest == "" {
			return false // The call was not run.
		}
		result, err := files.RunTool(ctx, snapshot.ParseCall(call.Name, call.Arguments), call.MaxBytes)
		return err != nil || run.Digest(result.Text) != call.ResultDigest
	}
	for _, earlierID := range state.EarlierRunIDs {
		var saved payload.SavedCodeReview
		if store.GetKeyed(earlierID, state.ReuseKey, &saved) != nil {
			continue
		}
		for _, verdict := range saved.Verdicts {
			index := slices.IndexFunc(located, func(finding payload.LocatedFinding) bool {
				return finding.ClaimDigest == verdict.ClaimDigest && finding.Finding.Verdict == run.FindingUnverified
			})
			if index >= 0 && !slices.ContainsFunc(verdict.ToolCalls, hasChangedResult) {
				located[index].Finding.Verification, located[index].ToolCalls = verdict.Verification, verdict.ToolCalls
			}
		}
	}
}

// SaveCodeReview stores the work that later reviews of the branch may reuse.
func (a *Activities) SaveCodeReview(ctx context.Context, saved payload.SavedCodeReview) error {
	var state codeReviewState
	runID, store := activity.GetInfo(ctx).WorkflowExecution.ID, a.getOutputStore()
	if err := store.GetKeyed(runID, codeReviewStateKey, &state); err != nil {
		return err
	}
	return store.PutKeyed(runID, state.ReuseKey, saved)
}
