// Package scoring holds the deterministic calculations that are never delegated to a model: review assignments,
// ranks, weighted totals, deduplication and scores.
package scoring

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
)

// MaxAnswersPerBallot bounds the answers on one ballot, which keeps cost linear in the participant count.
const MaxAnswersPerBallot = 5

// ShuffleIndexes returns 0..n-1 in an order that depends only on seed.
func ShuffleIndexes(n int, seed string) []int {
	order := make([]int, n)
	keys := make([][sha256.Size]byte, n)
	for i := range order {
		order[i], keys[i] = i, sha256.Sum256(fmt.Appendf(nil, "%s/%d", seed, i))
	}
	slices.SortFunc(order, func(a, b int) int { return slices.Compare(keys[a][:], keys[b][:]) })
	return order
}

// AssignReviews returns, for each of n authors, the answers to review in display order. No author reviews its own answer,
// and every answer appears exactly once in each position, which cancels position bias.
func AssignReviews(n int, seed string) [][]int {
	ring := ShuffleIndexes(n, seed)
	answersPerBallot := min(n-1, MaxAnswersPerBallot)
	steps := ShuffleIndexes(answersPerBallot, seed+"/steps")
	assigned := make([][]int, n)
	for position, reviewer := range ring {
		for _, step := range steps {
			assigned[reviewer] = append(assigned[reviewer], ring[(position+step+1)%n])
		}
	}
	return assigned
}

// RankedAnswer is one answer's result.
type RankedAnswer struct {
	Answer int
	// Score is the share of its comparisons that the answer won.
	Score float64
	Rank  int
}

// RankAnswers scores n answers from ballots that list answers best first. It omits answers that were never compared with
// another.
func RankAnswers(n int, ballots [][]int) []RankedAnswer {
	winCounts, comparisonCounts := make([]int, n), make([]int, n)
	for _, ballot := range ballots {
		for position, answer := range ballot {
			winCounts[answer] += len(ballot) - 1 - position
			comparisonCounts[answer] += len(ballot) - 1
		}
	}
	var rankedAnswers []RankedAnswer
	for answer := range n {
		if comparisonCounts[answer] > 0 {
			rankedAnswers = append(rankedAnswers, RankedAnswer{Answer: answer,
				Score: RoundScore(float64(winCounts[answer]) / float64(comparisonCounts[answer]))})
		}
	}
	slices.SortStableFunc(rankedAnswers, func(a, b RankedAnswer) int { return cmp.Compare(b.Score, a.Score) })
	for i := range rankedAnswers {
		rankedAnswers[i].Rank = i + 1
		if i > 0 && rankedAnswers[i].Score == rankedAnswers[i-1].Score {
			rankedAnswers[i].Rank = rankedAnswers[i-1].Rank
		}
	}
	return rankedAnswers
}

// CalculateAgreement returns the fraction of ballot pairs that order two answers the same way: 1 is unanimous, and 0.5 is
// random. It returns nil if no two ballots share a pair of answers.
func CalculateAgreement(n int, ballots [][]int) *float64 {
	above := make([]int, n*n)
	for _, ballot := range ballots {
		for position, higherRanked := range ballot {
			for _, lowerRanked := range ballot[position+1:] {
				above[higherRanked*n+lowerRanked]++
			}
		}
	}
	pairs := func(count int) int { return count * (count - 1) / 2 }
	agreeing, all := 0, 0
	for a := range n {
		for b := range a {
			agreeing += pairs(above[a*n+b]) + pairs(above[b*n+a])
			all += pairs(above[a*n+b] + above[b*n+a])
		}
	}
	if all == 0 {
		return nil
	}
	return new(RoundScore(float64(agreeing) / float64(all)))
}

// GetQuorum returns the number of participants that must answer: a majority, and at least two.
func GetQuorum(participantCount int) int { return min(participantCount, max(participantCount/2+1, 2)) }

// RoundScore rounds value to four decimals, which removes floating-point error from results.
func RoundScore(value float64) float64 { return math.Round(value*1e4) / 1e4 }
