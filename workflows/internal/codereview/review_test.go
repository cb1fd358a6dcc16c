package codereview

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/workflowtest"
)

// reviewFixture runs a review of one file, in which one finding is located.
type reviewFixture struct {
	*workflowtest.Environment
	saved     payload.SavedCodeReview
	postCount int
}

// newReviewFixture fails the calls whose key starts with failingKeyPrefix, unless that is empty.
func newReviewFixture(t *testing.T, verdict run.FindingVerdict, failingKeyPrefix string) *reviewFixture {
	f := &reviewFixture{Environment: workflowtest.New(t)}
	f.HandleCall = func(call payload.Call) (response workflowtest.Response) {
		if failingKeyPrefix != "" && strings.HasPrefix(call.Key, failingKeyPrefix) {
			response.ErrorType = string(llm.Refused)
		} else if strings.HasPrefix(call.Key, "verification/") {
			response.Text = fmt.Sprintf(`{"verdict":%q}`, verdict)
		}
		return response
	}
	prepareChange := func(input payload.CodeReviewInput) (payload.PreparedCodeReview, error) {
		file := run.ChangedFile{ReviewedFile: run.ReviewedFile{Path: "a.go"}, Patch: "@@ -0,0 +1 @@\n+x\n"}
		change := run.CodeChange{Files: []run.ChangedFile{file}}
		plan, err := codereview.NewPlan(input.Plan, change, nil)
		return payload.PreparedCodeReview{Change: change, Work: plan.Work, CallPlan: plan.CallPlan,
			Segments: []payload.DiffSegment{{Path: file.Path, Diff: workflowtest.NewText(file.Patch)}}}, err
	}
	f.MockActivity(payload.ActivityPrepareCodeReview, prepareChange)
	f.MockActivity(payload.ActivityLocateFindings, func(payload.LocateInput) (payload.LocatedFindings, error) {
		finding := run.CodeFinding{Severity: run.High, Verification: run.Verification{Verdict: run.FindingUnverified}}
		return payload.LocatedFindings{Findings: []payload.LocatedFinding{{Finding: finding,
			ClaimDigest: "claim"}}}, nil
	})
	f.MockActivity(payload.ActivitySaveCodeReview, func(saved payload.SavedCodeReview) error {
		f.saved = saved
		return nil
	})
	f.MockActivity(payload.ActivityPostCodeReview, func(payload.PostInput) (run.PostedReview, error) {
		f.postCount++
		return run.PostedReview{}, nil
	})
	return f
}

func TestGate(t *testing.T) {
	for name, c := range map[string]struct {
		verdict          run.FindingVerdict
		failingKeyPrefix string
		expectedStatus   run.Status
		expectedError    string
		// expectedCounts holds the numbers of saved groups, saved verdicts and posts.
		expectedCounts [3]int
	}{
		"confirmed": {run.FindingConfirmed, "", run.Rejected, "1 confirmed finding of severity high", [3]int{1, 1, 1}},
		"uncertain": {run.FindingUncertain, "", run.Completed, "", [3]int{1, 1, 1}},
		"refuted":   {run.FindingRefuted, "", run.Completed, "", [3]int{1, 1, 1}},

		"one finder fails":   {run.FindingRefuted, "findings/logic", run.Completed, "", [3]int{0, 0, 1}},
		"every finder fails": {"", "findings/", run.Failed, "1 file could not be checked", [3]int{0, 0, 0}},
		"the verifier fails": {"", "verification/", run.Failed, "1 finding could not be checked", [3]int{1, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newReviewFixture(t, c.verdict, c.failingKeyPrefix)

			envelope := f.Run(Execute,
				run.Deliberation{FailOn: run.High,
					CodeReviewOptions: run.CodeReviewOptions{PullRequest: 1, Post: true}})

			assert.Equal(t, c.expectedStatus, envelope.Status)
			assert.Contains(t, envelope.Error, c.expectedError)
			assert.Equal(t, c.expectedCounts, [3]int{len(f.saved.Groups), len(f.saved.Verdicts), f.postCount})
		})
	}
}

func TestExhaustedBudgetLeavesFindingsUnverified(t *testing.T) {
	f := newReviewFixture(t, run.FindingConfirmed, "")
	f.HandleCall = func(payload.Call) workflowtest.Response {
		return workflowtest.Response{CostUSD: run.DefaultMaxCost / 3}
	}

	envelope := f.Run(Execute, run.Deliberation{})

	require.Equal(t, run.Failed, envelope.Status)
	assert.Regexp(t, "1 finding could not be checked: .*retry with --max-cost", envelope.Error)
	assert.Positive(t, envelope.Shortfall)
	assert.Empty(t, f.ListCalls("verification/"))
}
