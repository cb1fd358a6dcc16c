package codereview

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/testutil/property"
	"github.com/conclave/conclave/run"
)

// newPanelPlan seats a verifier on the first model, and a finder on each.
func newPanelPlan(contextTokens int, modelIDs ...string) (plan routing.Plan) {
	plan.Stages = strategy.Get(run.CodeReview).ListStages(nil, 0)
	for _, id := range modelIDs {
		model := llm.Model{Provider: "p", ID: id, ContextTokens: contextTokens}
		plan.Seats = append(plan.Seats, participants.Participant{ID: id, Models: []llm.Model{model}})
	}
	plan.Lead = plan.Seats[0]
	return plan
}

func newAddedFile(path string, lines ...string) run.ChangedFile {
	patch := fmt.Sprintf("@@ -0,0 +1,%d @@\n+%s\n", len(lines), strings.Join(lines, "\n+"))
	return run.ChangedFile{ReviewedFile: run.ReviewedFile{Path: path, Change: run.FileAdded}, Patch: patch}
}

func newChange(fileCount int) (change run.CodeChange) {
	for i := range fileCount {
		change.Files = append(change.Files, newAddedFile(fmt.Sprintf("dir%d/file%03d.go", i/20, i), "x := 1"))
	}
	return change
}

func TestParsePatch(t *testing.T) {
	t.Run("numbers both sides", func(t *testing.T) {
		hunks, err := ParsePatch(
			"@@ -3,2 +5,2 @@ func f()\n a\n--- b\n\\ No newline at end of file\n+++ c\r\n@@ -9,0 +12 @@\n+d")
		require.NoError(t, err)
		assert.Equal(t, []Hunk{
			{"func f()", []DiffLine{{' ', "a", 3, 5}, {'-', "-- b", 4, 6}, {'+', "++ c\r", 5, 6}}},
			{"", []DiffLine{{'+', "d", 10, 12}}},
		}, hunks)
		assert.Equal(t, "@@ -9,0 +12,1 @@\n+d\n", hunks[1].String())
	})
	t.Run("refuses a truncated hunk and other text", func(t *testing.T) {
		for _, patch := range []string{"@@ -1,3 +1,3 @@\n a\n", "text"} {
			_, err := ParsePatch(patch)
			assert.Error(t, err, patch)
		}
	})
}

func TestPlanCoversEveryLineOnce(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var change run.CodeChange
		expected := map[string]string{}
		for i := range rapid.IntRange(0, 12).Draw(t, "fileCount") {
			var lines []string
			for number, repeatCount := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 5, 300}), 1, 30).Draw(t,
				"lines") {
				lines = append(lines, strings.Repeat(fmt.Sprint("é", number, "; "), repeatCount))
			}
			path := fmt.Sprint("file", i)
			change.Files, expected[path] = append(change.Files, newAddedFile(path, lines...)), strings.Join(lines, "")
		}
		limits := Limits{GroupTokens: rapid.IntRange(minGroupTokens, 5000).Draw(t, "groupTokens"), BatchTokens: 8000}
		segments, err := SplitFiles(change.Files, limits.GroupTokens)
		require.NoError(t, err)
		workload := PlanFinderWorkload(segments, nil, nil, limits)

		actual := map[string]string{}
		for _, groupIndex := range slices.Concat(workload.Batches...) {
			groupTokens := 0
			for _, index := range workload.Groups[groupIndex].Segments {
				segment := segments[index]
				hunks, err := ParsePatch(segment.Diff[strings.Index(segment.Diff, "@@ "):])
				require.NoError(t, err)
				for _, hunk := range hunks {
					for _, line := range hunk.Lines {
						actual[segment.Path] += line.Text
					}
				}
				groupTokens += segment.Tokens
			}
			assert.LessOrEqual(t, groupTokens, limits.GroupTokens)
		}
		assert.Equal(t, expected, actual)
	})
}

func TestNewPlan(t *testing.T) {
	panelPlan := newPanelPlan(200_000, "a", "b", "c")
	countCalls := func(t require.TestingT, change run.CodeChange, earlier []Group) (int, []Group) {
		plan, err := NewPlan(panelPlan, change, earlier)
		require.NoError(t, err)
		for i := range plan.Work.Groups {
			plan.Work.Groups[i].ReusedFrom = "earlier"
		}
		return len(plan.CallPlan.Seats), plan.Work.Groups
	}
	t.Run("calls grow linearly", func(t *testing.T) {
		for fileCount, expected := range map[int]int{0: 0, 1: 3, 40: 17, 400: 161} {
			actual, _ := countCalls(t, newChange(fileCount), nil)
			assert.Equal(t, expected, actual)
		}
	})
	t.Run("editing, adding or removing one file costs one group", func(t *testing.T) {
		property.Check(t, func(t *rapid.T) {
			change := newChange(rapid.IntRange(1, 60).Draw(t, "fileCount"))
			_, groups := countCalls(t, change, nil)
			for step := range 4 {
				index := rapid.IntRange(0, len(change.Files)-1).Draw(t, "index")
				switch operation := rapid.IntRange(0, 2).Draw(t, "operation"); {
				case operation == 0 && len(change.Files) > 1:
					change.Files = slices.Delete(change.Files, index, index+1)
				case operation == 1:
					change.Files = slices.Insert(change.Files, index, newAddedFile(fmt.Sprint("new", step), "y"))
				default:
					change.Files[index] = newAddedFile(change.Files[index].Path, fmt.Sprint("edit", step))
				}
				var callCount int
				callCount, groups = countCalls(t, change, groups)
				assert.LessOrEqual(t, callCount, 3)
			}
		})
	})
	t.Run("a rule file invalidates only the groups that it covers", func(t *testing.T) {
		change := newChange(40)
		_, groups := countCalls(t, change, nil)
		change.Rules = []run.Attachment{{Name: "dir1/AGENTS.md", Text: "No globals."}}
		callCount, _ := countCalls(t, change, groups)
		assert.Equal(t, 9, callCount)
	})
	t.Run("too many calls are refused", func(t *testing.T) {
		_, err := NewPlan(newPanelPlan(200_000, "a", "b", "c", "d", "e", "f"), newChange(500), nil)
		assert.ErrorContains(t, err, "501 finder calls, and the limit is 400")
	})
	t.Run("a context window with no room is refused", func(t *testing.T) {
		_, err := NewPlan(newPanelPlan(2048, "a"), newChange(1), nil)
		assert.ErrorContains(t, err, "context window of p/a")
	})
}

func TestSelectVerifier(t *testing.T) {
	panel := newPanelPlan(0, "a", "b", "c").Panel
	for name, c := range map[string]struct {
		foundBy  []string
		isPinned bool
		expected string
	}{
		"the lead's model if it is independent": {[]string{"p/b"}, false, "a"},
		"a model that did not report it":        {[]string{"p/a", "p/b"}, false, "c"},
		"not the model that worded it":          {[]string{"p/a", "p/b", "p/c"}, false, "b"},
		"a pinned verifier":                     {[]string{"p/a"}, true, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.expected, SelectVerifier(panel, c.isPinned, c.foundBy).Models[0].ID)
		})
	}
}

func TestApplyVerdicts(t *testing.T) {
	newFinding := func(severity run.Severity, verdict run.FindingVerdict) run.CodeFinding {
		return run.CodeFinding{Severity: severity,
			Verification: run.Verification{Verdict: verdict, Rationale: "Guarded."}}
	}
	result := run.CodeReviewResult{Files: []run.ReviewedFile{{Status: run.FileReviewed}}, Findings: []run.CodeFinding{
		newFinding(run.Critical, run.FindingUncertain), newFinding(run.Critical, run.FindingRefuted),
		newFinding(run.Critical, run.FindingUnverified), newFinding(run.Medium, run.FindingConfirmed),
		newFinding(run.High, run.FindingConfirmed),
	}}
	ApplyVerdicts(&result, run.High)
	assert.True(t, result.Findings[0].Blocking)
	assert.Equal(t, 1, CountOutcomes(result).Blocking)
	assert.Equal(t, "refuted by the verifier: Guarded.", result.Discarded[0].Reason)
	assert.Equal(t, "2 confirmed findings, 1 uncertain, 1 not verified, 1 discarded. Reviewed 1 of 1 file.",
		FormatSummary(result))
}

func TestLimitCandidates(t *testing.T) {
	groups := []Group{{Candidates: make([]Candidate, MaxCandidates-1)}, {Candidates: make([]Candidate, 2)},
		{Candidates: make([]Candidate, 1)}}
	replyCounts := []int{3, 3, 3}
	assert.Error(t, LimitCandidates(groups, replyCounts))
	assert.Equal(t, []int{3, 0, 3}, replyCounts)
	assert.Empty(t, groups[1].Candidates)
}
