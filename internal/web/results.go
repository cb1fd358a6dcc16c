package web

import (
	"cmp"
	"math"
	"slices"

	"github.com/conclave/conclave/run"
)

const (
	// heatLevelCount and hueCount are the numbers of heat-N and hue-N classes in the stylesheet.
	heatLevelCount = 5
	hueCount       = 8

	optionLabelLength    = 60
	criterionLabelLength = 40
)

// getHeatLevel maps a fraction in [0, 1] to the N of a heat-N class.
func getHeatLevel(fraction float64) int {
	return int(math.Round(min(max(fraction, 0), 1) * (heatLevelCount - 1)))
}

// viewBuilders holds, by kind, the function that returns the template data of a result.
var viewBuilders = map[run.Kind]func(run.Envelope) (any, error){
	run.Council:      newViewBuilder(buildCouncilView),
	run.Debate:       newViewBuilder(func(result run.DebateResult) run.DebateResult { return result }),
	run.Brainstorm:   newViewBuilder(buildBrainstormView),
	run.Evaluate:     newViewBuilder(buildEvaluationView),
	run.SpecReview:   newViewBuilder(buildSpecReviewView),
	run.CodeReview:   newViewBuilder(buildCodeReviewView),
	run.Vote:         newViewBuilder(buildVoteView),
	run.Governance:   newViewBuilder(buildGovernanceView),
	run.Calibration:  newViewBuilder(buildCalibrationView),
	run.Check:        buildPipelineView,
	run.Sequence:     buildPipelineView,
	run.ToolApproval: newViewBuilder(func(result run.ToolApprovalResult) run.ToolApprovalResult { return result }),
}

// buildResultView returns the template data for the result of envelope, or nil if it has no result.
func buildResultView(envelope run.Envelope) (any, error) {
	if buildView := viewBuilders[envelope.Kind]; buildView != nil && len(envelope.Result) > 0 {
		return buildView(envelope)
	}
	return nil, nil
}

func newViewBuilder[Result, View any](buildView func(Result) View) func(run.Envelope) (any, error) {
	return func(envelope run.Envelope) (any, error) {
		result, err := run.ResultOf[Result](envelope)
		if err != nil {
			return nil, err
		}
		return buildView(result), nil
	}
}

// findFirstMatch returns the first item that matches, or nil.
func findFirstMatch[T any](items []T, matches func(T) bool) *T {
	if index := slices.IndexFunc(items, matches); index >= 0 {
		return &items[index]
	}
	return nil
}

type councilView struct {
	run.CouncilResult
	// Advisors is sorted by rank, and defines both the rows and the columns of the heat map.
	Advisors []advisorView
}

type advisorView struct {
	run.Opinion
	// Standing is nil if no ballot compared this answer.
	Standing *run.Standing
	Ballot   run.PeerReview
	// BallotRanks holds the rank that each element of Advisors gave this answer.
	BallotRanks []heatMapCell
	// ReportedErrors are the mistakes that reviewers found in this answer.
	ReportedErrors []reportedError
}

type reportedError struct{ Reviewer, Description string }

// heatMapCell is one heat map cell. A Value of 0 renders as empty.
type heatMapCell struct {
	Value, Heat int
}

func buildCouncilView(result run.CouncilResult) councilView {
	view := councilView{CouncilResult: result}
	for _, opinion := range result.AdvisorResponses {
		advisor := advisorView{Opinion: opinion,
			Standing: findFirstMatch(result.Ranking, func(s run.Standing) bool { return s.Advisor == opinion.Advisor })}
		if ballot := findFirstMatch(
			result.PeerReviews,
			func(r run.PeerReview) bool { return r.Reviewer == opinion.Advisor },
		); ballot != nil {
			advisor.Ballot = *ballot
		}
		view.Advisors = append(view.Advisors, advisor)
	}
	getRank := func(a advisorView) int { return cmp.Or(a.Standing, &run.Standing{Rank: math.MaxInt}).Rank }
	slices.SortStableFunc(view.Advisors, func(a, b advisorView) int { return cmp.Compare(getRank(a), getRank(b)) })
	for i, author := range view.Advisors {
		for _, reviewer := range view.Advisors {
			for _, reported := range reviewer.Ballot.Errors {
				if reported.Advisor == author.Advisor {
					view.Advisors[i].ReportedErrors = append(view.Advisors[i].ReportedErrors,
						reportedError{reviewer.Name, reported.Description})
				}
			}
			index, last := slices.Index(reviewer.Ballot.Ranking, author.Advisor), max(len(reviewer.Ballot.Ranking)-1, 1)
			view.Advisors[i].BallotRanks = append(
				view.Advisors[i].BallotRanks,
				heatMapCell{index + 1, getHeatLevel(1 - float64(index)/float64(last))},
			)
		}
	}
	return view
}

type evaluationView struct {
	run.EvaluateResult
	Weights []weightView
	Options []optionView
	// OptionLabels maps each option to its abbreviation.
	OptionLabels map[string]string
}

type weightView struct {
	run.Criterion
	Label    string
	Fraction float64
	Hue      int
}

type optionView struct {
	run.OptionScore
	IsWinner bool
	// Parts has one element per criterion. Their widths sum to the normalized total score.
	Parts []scorePart
}

type scorePart struct {
	Criterion           string
	Score, Start, Width float64
	Hue, Heat           int
}

func buildEvaluationView(result run.EvaluateResult) evaluationView {
	view := evaluationView{EvaluateResult: result}
	view.OptionLabels = abbreviateNames(result.OptionScores, optionLabelLength,
		func(o run.OptionScore) string { return o.Option })
	labels := abbreviateNames(result.Criteria, criterionLabelLength, func(c run.Criterion) string { return c.Name })
	for i, criterion := range result.Criteria {
		fraction := float64(*cmp.Or(criterion.Weight, new(run.Weight)))
		view.Weights = append(view.Weights, weightView{criterion, labels[criterion.Name], fraction, i % hueCount})
	}
	for _, scored := range result.OptionScores {
		option := optionView{OptionScore: scored,
			IsWinner: scored.Option == result.Winner || slices.Contains(result.Tied, scored.Option)}
		start := 0.0
		for _, weight := range view.Weights {
			score := scored.CriteriaScores[weight.Name]
			part := scorePart{weight.Name, score, start, weight.Fraction * normalizeScore(score), weight.Hue,
				getHeatLevel(normalizeScore(score))}
			option.Parts, start = append(option.Parts, part), start+part.Width
		}
		view.Options = append(view.Options, option)
	}
	return view
}

type specView struct {
	run.SpecReviewResult
	// Severities is in descending order, and defines the columns of the risk matrix.
	Severities []run.Severity
	Areas      []areaView
}

type areaView struct {
	run.AreaReview
	// Counts holds the area's risk count for each element of Severities.
	Counts []int
}

func buildSpecReviewView(result run.SpecReviewResult) specView {
	view := specView{SpecReviewResult: result, Severities: run.Severities()}
	slices.Reverse(view.Severities)
	for _, review := range result.Reviews {
		area := areaView{review, make([]int, len(view.Severities))}
		for _, risk := range result.RiskMatrix {
			if column := slices.Index(
				view.Severities,
				risk.Severity,
			); column >= 0 &&
				slices.Contains(risk.RaisedBy, review.Area) {
				area.Counts[column]++
			}
		}
		view.Areas = append(view.Areas, area)
	}
	return view
}
