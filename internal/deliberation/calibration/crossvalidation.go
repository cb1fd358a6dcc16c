package calibration

import (
	"math/rand/v2"
	"slices"

	"github.com/conclave/conclave/internal/deliberation/voting"
	"github.com/conclave/conclave/run"
)

const foldCount = 5

// Fold is one split of a cross-validation.
type Fold struct {
	// Weights, including the asking order and the default confidence, is fitted without the samples in TestIndexes.
	Weights     *run.VoteWeights
	TestIndexes []int
}

// Outcome is a rule's decision on one sample.
type Outcome struct {
	voting.Decision
	// CalledModels holds indexes of Dataset.Models, in asking order.
	CalledModels []int
}

// FitFolds assigns each sample to one fold, as a function of seed and the sample count, and fits each fold's weights.
func FitFolds(dataset voting.Dataset, seed uint64) []Fold {
	permutation := rand.New(rand.NewPCG(seed, 0)).Perm(len(dataset.Samples))
	folds := make([]Fold, min(foldCount, len(dataset.Samples)))
	for foldIndex := range folds {
		var trainingSamples []voting.Sample
		for sampleIndex, sample := range dataset.Samples {
			if permutation[sampleIndex]%foldCount == foldIndex {
				folds[foldIndex].TestIndexes = append(folds[foldIndex].TestIndexes, sampleIndex)
			} else {
				trainingSamples = append(trainingSamples, sample)
			}
		}
		folds[foldIndex].Weights = FitWeights(dataset.Models, trainingSamples)
	}
	return folds
}

// PredictHeldOut decides each sample with the weights of its fold. A confidence of 0 selects each fold's default.
func PredictHeldOut(dataset voting.Dataset, folds []Fold, confidence float64) []Outcome {
	outcomes := make([]Outcome, len(dataset.Samples))
	for _, fold := range folds {
		rule := voting.NewCalibratedRule(fold.Weights, confidence)
		for _, sampleIndex := range fold.TestIndexes {
			outcomes[sampleIndex] = SimulateVote(rule, dataset.Models, dataset.Samples[sampleIndex])
		}
	}
	return outcomes
}

// SimulateVote runs rule on a sample's votes, as the Vote workflow runs it on live ones.
func SimulateVote(rule voting.Rule, models []string, sample voting.Sample) Outcome {
	order := make([]int, len(models))
	for i := range order {
		order[i] = i
		if rule.Weights != nil {
			order[i] = slices.Index(models, rule.Weights.Models[i])
		}
	}
	votes, _ := rule.CollectVotes(sample.OptionCount, func(start, end int) ([]int, error) {
		return sample.SelectVotes(order[start:end]), nil
	})
	return Outcome{Decision: rule.Decide(sample.OptionCount, votes), CalledModels: order[:len(votes)]}
}

// GetCredit returns the probability that a leader picked at random is answer.
func (o Outcome) GetCredit(answer int) float64 {
	if !slices.Contains(o.Leaders, answer) {
		return 0
	}
	return 1 / float64(len(o.Leaders))
}
