package scoring

import (
	"math"
	"slices"
)

// tolerance is far below any real difference in scores, and far above rounding error.
const tolerance = 1e-9

// NormalizeWeights scales weights to add up to 1. At least one must be positive.
func NormalizeWeights(weights []float64) []float64 {
	total := 0.0
	for _, weight := range weights {
		total += weight
	}
	shares := make([]float64, len(weights))
	for i, weight := range weights {
		shares[i] = weight / total
	}
	return shares
}

// CalculateWeightedSum is the weighted sum of one option's scores.
func CalculateWeightedSum(weights, scores []float64) float64 {
	total := 0.0
	for i, weight := range weights {
		total += weight * scores[i]
	}
	return total
}

// CalculateMean is the average of values, of which there is at least one.
func CalculateMean(values []float64) float64 {
	total := 0.0
	for _, value := range values {
		total += value
	}
	return total / float64(len(values))
}

// FindMaxIndexes returns the indexes of the highest totals; several mean a tie.
func FindMaxIndexes(totals []float64) []int {
	best := slices.Max(totals)
	var maxIndexes []int
	for i, total := range totals {
		if best-total < tolerance {
			maxIndexes = append(maxIndexes, i)
		}
	}
	return maxIndexes
}

// Crossover is the criterion weight at which another option ties with the winner.
type Crossover struct {
	Criterion, Option int
	Weight            float64
}

// FindNearestCrossover finds the smallest change to one normalized weight, with the others scaled proportionally, beyond
// which another option outscores winner. scores is indexed by option, then criterion.
func FindNearestCrossover(weights []float64, scores [][]float64, winner int) (crossover Crossover, found bool) {
	smallest := math.Inf(1)
	for otherOption := range scores {
		margin := CalculateWeightedSum(weights, scores[winner]) - CalculateWeightedSum(weights, scores[otherOption])
		for criterion, weight := range weights {
			if otherOption == winner || weight > 1-tolerance {
				continue
			}
			// The margin is linear in this weight: atZero when it is 0, atOne when it is 1.
			atOne := scores[winner][criterion] - scores[otherOption][criterion]
			atZero := (margin - weight*atOne) / (1 - weight)
			if min(atZero, atOne) > -tolerance {
				continue
			}
			crossoverWeight := atZero / (atZero - atOne)
			if change := math.Abs(crossoverWeight - weight); change < smallest-tolerance {
				smallest, crossover, found = change, Crossover{
					Criterion: criterion,
					Option:    otherOption,
					Weight:    crossoverWeight,
				}, true
			}
		}
	}
	return crossover, found
}
