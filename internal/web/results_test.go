package web

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/temporal/runindex"
	"github.com/conclave/conclave/run"
)

func TestCouncilHeatMap(t *testing.T) {
	view := buildCouncilView(run.CouncilResult{
		AdvisorResponses: []run.Opinion{{Advisor: "unranked"}, {Advisor: "second"}, {Advisor: "first"}},
		Ranking:          []run.Standing{{Advisor: "first", Rank: 1}, {Advisor: "second", Rank: 2}},
		PeerReviews: []run.PeerReview{{Reviewer: "unranked", Ranking: []string{"first", "second"}},
			{Reviewer: "second", Abstained: "no reply"}},
	})

	var order []string
	for _, advisor := range view.Advisors {
		order = append(order, advisor.Advisor)
	}
	assert.Equal(t, []string{"first", "second", "unranked"}, order)
	assert.Equal(t, heatMapCell{Value: 1, Heat: heatLevelCount - 1}, view.Advisors[0].BallotRanks[2])
	assert.Equal(t, heatMapCell{Value: 2, Heat: 0}, view.Advisors[1].BallotRanks[2])
	assert.Zero(t, view.Advisors[0].BallotRanks[1].Value, "an abstention ranks nobody")
}

func TestStackedBarWidth(t *testing.T) {
	view := buildEvaluationView(run.EvaluateResult{
		Criteria: []run.Criterion{{Name: "a", Weight: new(run.Weight(0.75))},
			{Name: "b", Weight: new(run.Weight(0.25))}},
		OptionScores: []run.OptionScore{{TotalScore: 7, CriteriaScores: map[string]float64{"a": 8, "b": 4}}},
	})

	last := view.Options[0].Parts[1]
	assert.InDelta(t, 0.7, last.Start+last.Width, 1e-9)
}

func TestPlotMergesOverlappingPoints(t *testing.T) {
	newIdea := func(novelty, feasibility float64) run.Idea {
		return run.Idea{Novelty: &novelty, Feasibility: &feasibility}
	}

	view := buildBrainstormView(
		run.BrainstormResult{AllIdeas: []run.Idea{newIdea(9, 2), newIdea(2, 9), newIdea(9, 2.3), {}}},
	)

	require.Len(t, view.Points, 2)
	assert.Equal(t, 1, view.Points[0].CountOverlapping())
	assert.Less(t, view.Points[0].X, view.Points[1].X, "feasibility grows to the right")
	assert.Less(t, view.Points[0].Y, view.Points[1].Y, "novelty grows upwards")
	assert.Len(t, view.Themes[0].Ideas, 4, "every idea is listed, scored or not")
}

func TestExportAllKindsAndStatuses(t *testing.T) {
	for _, kind := range run.Kinds() {
		for _, status := range run.Statuses() {
			for _, result := range []string{"", "null", "{}", "[1]"} {
				record, err := exportHTML(run.Envelope{RunID: "id", Kind: kind, Status: status, Title: "a\u202eb",
					Result: json.RawMessage(result)})
				require.NoError(t, err, "%s %s %s", kind, status, result)
				assert.Contains(t, record, "<h1>ab</h1>")
				assert.Equal(t, result == "[1]", strings.Contains(record, "The result cannot be shown"))
			}
		}
	}
}

func TestCostsView(t *testing.T) {
	now := time.Date(2026, 3, 10, 1, 0, 0, 0, time.Local)
	newSummary := func(kind run.Kind, age time.Duration, usage run.Usage) run.Summary {
		usage.Calls = 1
		return run.Summary{Kind: kind, Started: now.Add(-age).UTC(), Usage: usage,
			UsageByModel: []run.ModelUsage{{Model: "p/" + string(kind), Usage: usage}}}
	}

	view := newCostsView(runindex.NewTotals(
		newSummary(run.Council, 30*time.Minute, run.Usage{KnownCostUSD: 1}),
		newSummary(run.Debate, 2*time.Hour, run.Usage{KnownCostUSD: 4}),
		newSummary(run.Evaluate, 2*time.Hour, run.Usage{UnpricedCalls: 1}),
	), now, 7)

	assert.Equal(t, "at least $5.00", view.Total.Usage.Cost())
	assert.Equal(t, "$1.00", view.GetToday().Usage.Cost())
	assert.InDelta(t, 0.25, view.GetToday().RelativeCost, 1e-9)
	assert.Equal(t, "Debate", view.Kinds[0].Name)
	assert.Equal(t, "cost unknown", view.Models[2].Usage.Cost())
	assert.Equal(t, run.Debate, view.TopRuns[0].Kind)
}

func TestFormatMetricFileList(t *testing.T) {
	var step stepView
	step.Files = json.RawMessage(`["README.md", "API.md"]`)
	assert.Equal(t, "files: README.md API.md", step.FormatMetric())
}

func TestReportedErrorAttribution(t *testing.T) {
	result := run.CouncilResult{
		AdvisorResponses: []run.Opinion{{Advisor: "author"}, {Advisor: "critic", Name: "Critic"}},
		PeerReviews: []run.PeerReview{
			{Reviewer: "critic", Errors: []run.AnswerError{{Advisor: "author", Description: "The limit is per day."}}},
		},
	}

	view := buildCouncilView(result)

	assert.Equal(t, []reportedError{{"Critic", "The limit is per day."}}, view.Advisors[0].ReportedErrors)
	assert.Empty(t, view.Advisors[1].ReportedErrors)
	assert.Contains(t, exportText(t, run.Envelope{Kind: run.Council}, result), "The limit is per day.")
}
