// Package voting decides a closed question from models' votes. The Vote workflow and the calibration report both
// call it, so a change to its results breaks the replay of recorded histories.
package voting

import (
	"math"
	"slices"

	"github.com/conclave/conclave/run"
)

// Abstention is the vote of a model that chose no option. Any other vote is an option's index.
const Abstention = -1

// scoreTolerance is the difference below which two scores are tied.
const scoreTolerance = 1e-9

// Rule counts votes and decides when to stop asking. Votes are always in asking order.
type Rule struct {
	ModelCount int
	// Weights is nil for a majority.
	Weights *run.VoteWeights
	// Confidence is the probability at which a rule with Weights stops.
	Confidence float64
}

// Decision is the outcome of the votes so far.
type Decision struct {
	// Leaders holds the indexes of the best options among those with a vote: several in a tie, none without votes.
	Leaders []int
	// Probability is the probability that any one leader is correct. It is 0 for a majority.
	Probability float64
}

// NewCalibratedRule returns the rule of weights. A confidence of 0 selects the calibration's default.
func NewCalibratedRule(weights *run.VoteWeights, confidence float64) Rule {
	if confidence == 0 {
		confidence = weights.Confidence
	}
	return Rule{ModelCount: len(weights.Models), Weights: weights, Confidence: confidence}
}

// CollectVotes calls callModels for the models from index start up to end, repeatedly, until the rule stops. It returns
// the votes, which are partial if callModels failed.
func (r Rule) CollectVotes(optionCount int, callModels func(start, end int) ([]int, error)) ([]int, error) {
	var votes []int
	for !r.isFinal(optionCount, votes) {
		batch, err := callModels(len(votes), len(votes)+r.getBatchSize(optionCount, votes))
		votes = append(votes, batch...)
		if err != nil {
			return votes, err
		}
	}
	return votes, nil
}

// getBatchSize returns the number of further votes after which the rule stops if they all go to the leader.
// That many models can be asked concurrently, since disagreement would only need more.
func (r Rule) getBatchSize(optionCount int, votes []int) int {
	leader := 0
	if leaders := r.Decide(optionCount, votes).Leaders; len(leaders) > 0 {
		leader = leaders[0]
	}
	extended := append(slices.Clip(votes), leader)
	for !r.isFinal(optionCount, extended) {
		extended = append(extended, leader)
	}
	return len(extended) - len(votes)
}

func (r Rule) isFinal(optionCount int, votes []int) bool {
	remainingCount := r.ModelCount - len(votes)
	if remainingCount <= 0 {
		return true
	}
	if r.Weights != nil {
		return r.Decide(optionCount, votes).HasConfidence(r.Confidence)
	}
	counts := CountVotes(optionCount, votes)
	slices.Sort(counts)
	return counts[optionCount-1] > counts[optionCount-2]+remainingCount
}

// HasConfidence reports whether the decision has a single leader whose probability is at least confidence.
func (d Decision) HasConfidence(confidence float64) bool {
	return len(d.Leaders) == 1 && d.Probability >= confidence
}

// Decide returns the decision that follows from votes.
func (r Rule) Decide(optionCount int, votes []int) Decision {
	counts := CountVotes(optionCount, votes)
	if slices.Max(counts) == 0 {
		return Decision{}
	}
	if r.Weights == nil {
		return Decision{Leaders: findLeaders(counts, counts)}
	}
	probabilities := EstimateProbabilities(r.Weights, optionCount, votes)
	leaders := findLeaders(probabilities, counts)
	return Decision{Leaders: leaders, Probability: roundProbability(probabilities[leaders[0]])}
}

// CountVotes returns the number of votes for each option.
func CountVotes(optionCount int, votes []int) []int {
	counts := make([]int, optionCount)
	for _, vote := range votes {
		if vote != Abstention {
			counts[vote]++
		}
	}
	return counts
}

// findLeaders returns the indexes of the highest scores among the options that have a vote.
func findLeaders[T int | float64](scores []T, counts []int) (leaders []int) {
	var best T
	for option, score := range scores {
		if counts[option] > 0 {
			best = max(best, score)
		}
	}
	for option, score := range scores {
		if counts[option] > 0 && float64(best-score) <= scoreTolerance*float64(best) {
			leaders = append(leaders, option)
		}
	}
	return leaders
}

// roundProbability keeps four decimals, so that the last bits of math.Exp, which differ between CPU architectures,
// do not change a replayed decision. The result is below 1: no finite sample justifies certainty.
func roundProbability(probability float64) float64 {
	const scale = 10_000
	return min(math.Round(probability*scale), scale-1) / scale
}
