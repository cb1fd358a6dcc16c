package scoring

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

// forEachSeed checks a property on many repeatable cases.
func forEachSeed(check func(seed string, random *rand.Rand)) {
	for seed := range uint64(300) {
		check(strconv.FormatUint(seed, 10), rand.New(rand.NewPCG(seed, 0)))
	}
}

func TestAssignReviewsIsBalanced(t *testing.T) {
	forEachSeed(func(seed string, random *rand.Rand) {
		n := 2 + random.IntN(run.MaxSeats-1)
		assignmentCounts := map[[2]int]int{}
		for reviewer, answers := range AssignReviews(n, seed) {
			require.Len(t, answers, min(n-1, MaxAnswersPerBallot), seed)
			require.NotContains(t, answers, reviewer, seed)
			require.Len(t, slices.Compact(slices.Sorted(slices.Values(answers))), len(answers), seed)
			for position, answer := range answers {
				assignmentCounts[[2]int{position, answer}]++
			}
		}
		require.Len(t, assignmentCounts, n*min(n-1, MaxAnswersPerBallot), seed)
	})
}

func TestPositionBiasProducesTie(t *testing.T) {
	forEachSeed(func(seed string, random *rand.Rand) {
		n := 3 + random.IntN(run.MaxSeats-2)
		for _, rankedAnswer := range RankAnswers(n, AssignReviews(n, seed)) {
			require.Equal(t, RankedAnswer{Answer: rankedAnswer.Answer, Score: 0.5, Rank: 1}, rankedAnswer, seed)
		}
	})
}

func TestUnanimousBallots(t *testing.T) {
	forEachSeed(func(seed string, random *rand.Rand) {
		n := 4 + random.IntN(3)
		ballots := AssignReviews(n, seed)
		for _, ballot := range ballots {
			slices.Sort(ballot)
		}
		random.Shuffle(n, func(i, j int) { ballots[i], ballots[j] = ballots[j], ballots[i] })
		for position, rankedAnswer := range RankAnswers(n, ballots) {
			require.Equal(t, []int{position, position + 1}, []int{rankedAnswer.Answer, rankedAnswer.Rank}, seed)
		}
		require.InDelta(t, 1, *CalculateAgreement(n, ballots), 0, seed)
	})
}

func TestBallotsWithoutComparisons(t *testing.T) {
	assert.Empty(t, RankAnswers(2, [][]int{{1}, {0}}))
	assert.Nil(t, CalculateAgreement(3, [][]int{{1, 2}}))
	assert.InDelta(t, 0, *CalculateAgreement(3, [][]int{{1, 2}, {2, 1}}), 0)
}

func TestGetQuorum(t *testing.T) {
	for participantCount, quorum := range map[int]int{1: 1, 2: 2, 3: 2, 4: 3, 5: 3, 6: 4, 20: 11} {
		assert.Equal(t, quorum, GetQuorum(participantCount), participantCount)
	}
}

func generateRandomScores(random *rand.Rand) (weights []float64, scores [][]float64) {
	for range 2 + random.IntN(5) {
		weights = append(weights, float64(1+random.IntN(9)))
	}
	scores = make([][]float64, 2+random.IntN(4))
	for option := range scores {
		for range weights {
			scores[option] = append(scores[option], float64(random.IntN(11)))
		}
	}
	return weights, scores
}

// findWinnersAtWeight returns the best options after one normalized weight is changed and the others are scaled
// proportionally.
func findWinnersAtWeight(weights []float64, scores [][]float64, criterion int, to float64) []int {
	moved := make([]float64, len(weights))
	for i, weight := range weights {
		moved[i] = weight * (1 - to) / (1 - weights[criterion])
	}
	moved[criterion] = to
	var totals []float64
	for _, option := range scores {
		totals = append(totals, CalculateWeightedSum(moved, option))
	}
	return FindMaxIndexes(totals)
}

func TestFindNearestCrossover(t *testing.T) {
	forEachSeed(func(seed string, random *rand.Rand) {
		raw, scores := generateRandomScores(random)
		weights := NormalizeWeights(raw)
		maxIndexes := findWinnersAtWeight(weights, scores, 0, weights[0])
		if len(maxIndexes) > 1 {
			return
		}
		stableDelta := 1.0
		if crossover, found := FindNearestCrossover(weights, scores, maxIndexes[0]); found {
			change := crossover.Weight - weights[crossover.Criterion]
			require.Contains(
				t,
				findWinnersAtWeight(weights, scores, crossover.Criterion, crossover.Weight),
				crossover.Option,
				seed,
			)
			require.NotContains(
				t,
				findWinnersAtWeight(weights, scores, crossover.Criterion, crossover.Weight+change/1000),
				maxIndexes[0],
				seed,
			)
			stableDelta = 0.999 * max(change, -change)
		}
		for criterion, weight := range weights {
			for _, to := range []float64{max(weight-stableDelta, 0), min(weight+stableDelta, 1)} {
				require.Contains(t, findWinnersAtWeight(weights, scores, criterion, to), maxIndexes[0], seed)
			}
		}
	})
}

func TestWeightScaleInvariance(t *testing.T) {
	forEachSeed(func(seed string, random *rand.Rand) {
		weights, scores := generateRandomScores(random)
		evaluate := func(scale float64) run.EvaluateResult {
			var criteria []run.Criterion
			for i, weight := range weights {
				criteria = append(criteria, run.Criterion{Name: strconv.Itoa(i),
					Weight: new(run.Weight(weight * scale))})
			}
			var panelistScores PanelistScores
			var options []string
			for i, rating := range scores {
				options, panelistScores.Options = append(
					options,
					strconv.Itoa(i),
				), append(
					panelistScores.Options,
					OptionRating{Scores: rating},
				)
			}
			return EvaluateOptions(options, criteria, []PanelistScores{panelistScores})
		}
		plain, percent := evaluate(1), evaluate(0.01)
		require.Equal(t, []any{plain.Winner, plain.Tied}, []any{percent.Winner, percent.Tied}, seed)
		require.InDelta(t, plain.OptionScores[0].TotalScore, percent.OptionScores[0].TotalScore, 2e-4, seed)
	})
}

func TestMergeRisks(t *testing.T) {
	risk := func(area string, severity run.Severity, line int, description string) run.Risk {
		return run.Risk{Category: area, Severity: severity, Line: line, Verified: true, Description: description}
	}
	merged := MergeRisks([]run.Risk{
		risk("ux", run.Low, 3, "Passwords leak if the database is stolen"),
		risk("security", run.Critical, 3, "If the database is stolen, passwords leak in clear"),
		risk("performance", run.High, 3, "Every login scans a whole table"),
		risk("devops", run.High, 9, "Every login scans a whole table"),
	})
	require.Len(t, merged, 3)
	assert.Equal(t, run.Critical, merged[0].Severity)
	assert.Equal(t, []string{"security", "ux"}, merged[0].RaisedBy)
	assert.InDelta(t, 4.3, CalculateSpecScore(merged), 0)
	assert.InDelta(t, 10, CalculateSpecScore(nil), 0)
}

func TestQuoteIndex(t *testing.T) {
	source := NewQuoteIndex("# Title\n\n\nThe API’s **keys**\n  never expire.\n密码以明文存储。")
	for quote, line := range map[string]int{`"the API's keys never expire..."`: 4, "never expire": 5, "密码以明文": 6, "keys expire": 0, "e": 0, "": 0} {
		assert.Equal(t, line, source.FindLine(quote), quote)
	}
}
