package voting

import (
	"math"
	"slices"

	"github.com/conclave/conclave/run"
)

// EstimateProbabilities returns each option's probability of being correct. votes must not be empty.
func EstimateProbabilities(weights *run.VoteWeights, optionCount int, votes []int) []float64 {
	stage := weights.Stages[len(votes)-1]
	measuredCount := min(max(optionCount, weights.MinOptions), weights.MaxOptions)
	intercept := stage.Intercept + stage.OptionCountSlope*GetOptionCountFeature(measuredCount, weights.MinOptions)
	ratio := float64(optionCount) / float64(measuredCount)
	scores := make([]float64, optionCount)
	for index, vote := range votes {
		if vote == Abstention {
			continue
		}
		evidence := stage.Weights[index]
		if slices.Index(votes, vote) == index {
			evidence += intercept
		}
		// With fewer options, models agree by chance more often, so each vote is rescaled. With more, only the sum
		// is, since wrong votes may not spread over the extra options. Each choice gives the lower probability.
		if ratio < 1 {
			evidence = rescaleEvidence(evidence, ratio)
		}
		scores[vote] += evidence
	}
	if ratio > 1 {
		for option, score := range scores {
			scores[option] = rescaleEvidence(score, ratio)
		}
	}
	ApplySoftmax(scores)
	return scores
}

// rescaleEvidence converts a log likelihood ratio to a question with ratio times as many options. For a model that
// either knows the answer or guesses uniformly, the likelihood ratio minus 1 is proportional to the option count.
// A negative value does not fit that model, and is returned unchanged.
func rescaleEvidence(evidence, ratio float64) float64 {
	if evidence <= 0 {
		return evidence
	}
	return evidence + math.Log(ratio+(1-ratio)*math.Exp(-evidence))
}

// GetOptionCountFeature returns the value that run.StageWeights.OptionCountSlope multiplies.
func GetOptionCountFeature(optionCount, minOptions int) float64 {
	return math.Log(float64(optionCount) / float64(minOptions))
}

// ApplySoftmax replaces scores with probabilities, in place.
func ApplySoftmax(scores []float64) {
	maxScore, total := slices.Max(scores), 0.0
	for i, score := range scores {
		scores[i] = math.Exp(score - maxScore)
		total += scores[i]
	}
	for i := range scores {
		scores[i] /= total
	}
}
