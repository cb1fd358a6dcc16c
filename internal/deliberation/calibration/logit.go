package calibration

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/conclave/conclave/internal/deliberation/voting"
	"github.com/conclave/conclave/run"
)

// Indexes of the coefficients. A model's weight is the shared weight plus its own deviation, so a narrow prior on
// the deviations shrinks the rule towards a majority.
const (
	sharedWeightIndex = iota
	interceptIndex
	optionCountSlopeIndex
	firstDeviationIndex
)

// The Gaussian priors. With no data, the rule is a majority with low confidence.
const (
	sharedWeightPriorMean   = 0.5
	sharedWeightPriorStdDev = 1.0
	interceptPriorStdDev    = 1.0
	slopePriorStdDev        = 1.0
)

// pattern is a class of samples that are equal up to a permutation of their options.
type pattern struct {
	// features has a vector for each option with a vote. The others have the zero vector.
	features    [][]float64
	optionCount int
	// answer is an index of features, or len(features) if the correct option had no vote.
	answer      int
	sampleCount float64
}

// logitProblem is the conditional logit regression for the votes of one list of models.
type logitProblem struct {
	patterns  []pattern
	dimension int
}

// logitFit is the maximum a posteriori estimate of a logitProblem.
type logitFit struct {
	coefficients []float64
	// logEvidence is the Laplace approximation of the log marginal likelihood.
	logEvidence float64
}

func newLogitProblem(samples []voting.Sample, modelIndexes []int, minOptions int) logitProblem {
	problem := logitProblem{dimension: firstDeviationIndex + len(modelIndexes)}
	patternIndexes := map[string]int{}
	var votedOptions []int
	var key []byte
	for _, sample := range samples {
		votedOptions, key = votedOptions[:0], key[:0]
		for _, modelIndex := range modelIndexes {
			vote := sample.Votes[modelIndex]
			if vote != voting.Abstention && !slices.Contains(votedOptions, vote) {
				votedOptions = append(votedOptions, vote)
			}
			key = append(key, byte(slices.Index(votedOptions, vote)))
		}
		answer := slices.Index(votedOptions, sample.Answer)
		if answer < 0 {
			answer = len(votedOptions)
		}
		key = append(key, byte(answer), byte(sample.OptionCount))
		index, exists := patternIndexes[string(key)]
		if !exists {
			index = len(problem.patterns)
			patternIndexes[string(key)] = index
			problem.patterns = append(problem.patterns, pattern{optionCount: sample.OptionCount, answer: answer,
				features: buildFeatures(sample, modelIndexes, votedOptions, minOptions)})
		}
		problem.patterns[index].sampleCount++
	}
	return problem
}

func buildFeatures(sample voting.Sample, modelIndexes, votedOptions []int, minOptions int) [][]float64 {
	features := make([][]float64, len(votedOptions))
	for i, option := range votedOptions {
		vector := make([]float64, firstDeviationIndex+len(modelIndexes))
		vector[interceptIndex] = 1
		vector[optionCountSlopeIndex] = voting.GetOptionCountFeature(sample.OptionCount, minOptions)
		for position, modelIndex := range modelIndexes {
			if sample.Votes[modelIndex] == option {
				vector[sharedWeightIndex]++
				vector[firstDeviationIndex+position] = 1
			}
		}
		features[i] = vector
	}
	return features
}

// fitCoefficients minimizes the negative log posterior, which is strictly convex, by Newton's method with
// backtracking. deviationStdDev is the prior's standard deviation of a model's weight around the shared weight.
// initial is the starting point; missing entries are 0.
func (p logitProblem) fitCoefficients(deviationStdDev float64, initial []float64) logitFit {
	const maxIterations, lossTolerance, minStepSize = 100, 1e-6, 1e-6
	stdDevs := slices.Repeat([]float64{deviationStdDev}, p.dimension)
	stdDevs[sharedWeightIndex], stdDevs[interceptIndex] = sharedWeightPriorStdDev, interceptPriorStdDev
	stdDevs[optionCountSlopeIndex] = slopePriorStdDev

	coefficients := make([]float64, p.dimension)
	copy(coefficients, initial)
	loss, gradient, hessian := p.evaluateLoss(coefficients, stdDevs)
	var cholesky mat.Cholesky
	for iteration := 0; cholesky.Factorize(hessian) && iteration < maxIterations; iteration++ {
		var step mat.VecDense
		if cholesky.SolveVecTo(&step, gradient) != nil || mat.Dot(&step, gradient) < lossTolerance {
			break
		}
		previous, previousLoss := slices.Clone(coefficients), loss
		for stepSize := 1.0; loss >= previousLoss && stepSize > minStepSize; stepSize /= 2 {
			floats.AddScaledTo(coefficients, previous, -stepSize, step.RawVector().Data)
			loss, gradient, hessian = p.evaluateLoss(coefficients, stdDevs)
		}
	}
	logEvidence := -loss - cholesky.LogDet()/2
	for _, stdDev := range stdDevs {
		logEvidence -= math.Log(stdDev)
	}
	return logitFit{coefficients: coefficients, logEvidence: logEvidence}
}

// evaluateLoss returns the negative log posterior, up to a constant, with its gradient and Hessian.
func (p logitProblem) evaluateLoss(coefficients, stdDevs []float64) (float64, *mat.VecDense, *mat.SymDense) {
	loss, gradient, hessian := 0.0, make([]float64, p.dimension), make([]float64, p.dimension*p.dimension)
	for i, coefficient := range coefficients {
		if i == sharedWeightIndex {
			coefficient -= sharedWeightPriorMean
		}
		precision := 1 / (stdDevs[i] * stdDevs[i])
		loss += precision * coefficient * coefficient / 2
		gradient[i], hessian[i*p.dimension+i] = precision*coefficient, precision
	}
	meanFeatures := make([]float64, p.dimension)
	var probabilities []float64
	for _, pattern := range p.patterns {
		probabilities = probabilities[:0]
		for _, vector := range pattern.features {
			probabilities = append(probabilities, floats.Dot(coefficients, vector))
		}
		// One entry represents all options without a vote. The logarithm of 0 gives it probability 0.
		probabilities = append(probabilities, math.Log(float64(pattern.optionCount-len(pattern.features))))
		voting.ApplySoftmax(probabilities)
		loss -= pattern.sampleCount * math.Log(probabilities[pattern.answer])
		clear(meanFeatures)
		for i, vector := range pattern.features {
			floats.AddScaled(meanFeatures, probabilities[i], vector)
			addOuterProduct(hessian, pattern.sampleCount*probabilities[i], vector)
			if i == pattern.answer {
				floats.AddScaled(gradient, -pattern.sampleCount, vector)
			}
		}
		if pattern.answer == len(pattern.features) {
			// The answer is one particular option among those without a vote.
			loss += pattern.sampleCount * math.Log(float64(pattern.optionCount-len(pattern.features)))
		}
		floats.AddScaled(gradient, pattern.sampleCount, meanFeatures)
		addOuterProduct(hessian, -pattern.sampleCount, meanFeatures)
	}
	return loss, mat.NewVecDense(p.dimension, gradient), mat.NewSymDense(p.dimension, hessian)
}

// addOuterProduct adds scale × vector × vectorᵀ to the upper triangle of a row-major matrix. Unlike
// mat.SymDense.SymRankOne it skips zeros, which most entries of a feature vector are.
func addOuterProduct(matrix []float64, scale float64, vector []float64) {
	for row, value := range vector {
		if value != 0 {
			floats.AddScaled(matrix[row*len(vector)+row:(row+1)*len(vector)], scale*value, vector[row:])
		}
	}
}

func (f logitFit) getStageWeights() run.StageWeights {
	weights := slices.Clone(f.coefficients[firstDeviationIndex:])
	for i := range weights {
		weights[i] = roundToSixDecimals(weights[i] + f.coefficients[sharedWeightIndex])
	}
	return run.StageWeights{Weights: weights, Intercept: roundToSixDecimals(f.coefficients[interceptIndex]),
		OptionCountSlope: roundToSixDecimals(f.coefficients[optionCountSlopeIndex])}
}

// roundToSixDecimals keeps six decimals, which removes floating-point noise from stored and printed figures.
func roundToSixDecimals(value float64) float64 { return math.Round(value*1e6) / 1e6 }
