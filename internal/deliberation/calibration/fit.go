// Package calibration fits a voting rule to labelled answers, and measures it by cross-validation.
package calibration

import (
	"slices"

	"github.com/conclave/conclave/internal/deliberation/voting"
	"github.com/conclave/conclave/run"
)

// orderingStdDev is the prior's width while candidates for the next model are compared.
const orderingStdDev = 0.8

// maxExpectedLoss is the accuracy that the default confidence may give up against asking every model.
const maxExpectedLoss = 0.0025

// FitWeights fits the asking order, the weights after each answer, and the default confidence.
func FitWeights(models []string, samples []voting.Sample) *run.VoteWeights {
	weights := &run.VoteWeights{QuestionCount: len(samples), MinOptions: run.MaxVoteOptions, MaxOptions: 2}
	for _, sample := range samples {
		weights.MinOptions = min(weights.MinOptions, sample.OptionCount)
		weights.MaxOptions = max(weights.MaxOptions, sample.OptionCount)
	}
	weights.MinOptions = min(weights.MinOptions, weights.MaxOptions)
	var order []int
	var fit logitFit
	for range models {
		var problem logitProblem
		order, problem = appendNextModel(samples, order, len(models), weights.MinOptions, fit.coefficients)
		fit = fitWithShrinkage(problem, fit.coefficients)
		weights.Models = append(weights.Models, models[order[len(order)-1]])
		weights.Stages = append(weights.Stages, fit.getStageWeights())
	}
	weights.Confidence = selectConfidence(weights, samples, order)
	return weights
}

// appendNextModel appends to order the model that adds the most evidence, so a duplicate of an earlier model comes
// late. Models at or below chance come last: they are informative only about which option is wrong.
func appendNextModel(samples []voting.Sample, order []int, modelCount, minOptions int,
	initial []float64) ([]int, logitProblem) {
	var candidates, belowChance []int
	for modelIndex := range modelCount {
		switch {
		case slices.Contains(order, modelIndex):
		case isAboveChance(samples, modelIndex):
			candidates = append(candidates, modelIndex)
		default:
			belowChance = append(belowChance, modelIndex)
		}
	}
	if len(candidates) == 0 {
		candidates = belowChance
	}
	var bestOrder []int
	var bestProblem logitProblem
	var bestFit logitFit
	for _, candidate := range candidates {
		candidateOrder := append(slices.Clip(order), candidate)
		problem := newLogitProblem(samples, candidateOrder, minOptions)
		fit := problem.fitCoefficients(orderingStdDev, initial)
		if bestOrder == nil || fit.logEvidence > bestFit.logEvidence {
			bestOrder, bestProblem, bestFit = candidateOrder, problem, fit
		}
	}
	return bestOrder, bestProblem
}

// fitWithShrinkage selects the prior's width by marginal likelihood (empirical Bayes), under an exponential
// hyperprior. The weights stay nearly equal unless the data show that the models differ.
func fitWithShrinkage(problem logitProblem, initial []float64) (best logitFit) {
	const hyperpriorMean = 0.5
	for i, deviationStdDev := range []float64{0.1, 0.2, 0.4, 0.8, 1.6, 3.2} {
		fit := problem.fitCoefficients(deviationStdDev, initial)
		fit.logEvidence -= deviationStdDev / hyperpriorMean
		if i == 0 || fit.logEvidence > best.logEvidence {
			best = fit
		}
		initial = fit.coefficients
	}
	return best
}

// selectConfidence returns the lowest whole percentage whose early stops lose at most maxExpectedLoss. The loss is
// the full panel's estimate, which has less variance than a count of the labels.
func selectConfidence(weights *run.VoteWeights, samples []voting.Sample, order []int) float64 {
	const minPercent, maxPercent = 50, 99
	rule := voting.NewCalibratedRule(weights, 0)
	var losses [maxPercent + 1]float64
	for _, sample := range samples {
		votes := sample.SelectVotes(order)
		probabilities := voting.EstimateProbabilities(weights, sample.OptionCount, votes)
		finalProbability := rule.Decide(sample.OptionCount, votes).Probability
		percent := minPercent
		for voteCount := 1; voteCount < len(votes); voteCount++ {
			decision := rule.Decide(sample.OptionCount, votes[:voteCount])
			for ; percent <= maxPercent && decision.HasConfidence(float64(percent)/100); percent++ {
				losses[percent] += finalProbability - probabilities[decision.Leaders[0]]
			}
		}
	}
	percent := minPercent
	for percent < maxPercent && losses[percent] > maxExpectedLoss*float64(len(samples)) {
		percent++
	}
	return float64(percent) / 100
}

// isAboveChance reports whether a model has more correct votes than random guesses would have.
func isAboveChance(samples []voting.Sample, modelIndex int) bool {
	excess := 0.0
	for _, sample := range samples {
		vote := sample.Votes[modelIndex]
		if vote != voting.Abstention {
			excess -= 1 / float64(sample.OptionCount)
		}
		if vote == sample.Answer {
			excess++
		}
	}
	return excess > 0
}
