package calibration_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/deliberation/calibration"
	"github.com/conclave/conclave/internal/deliberation/calibration/calibrationtest"
	"github.com/conclave/conclave/internal/deliberation/voting"
	"github.com/conclave/conclave/run"
)

type namedPanel struct {
	name string
	calibrationtest.Panel
}

func listPanels() []namedPanel {
	duplicated := calibrationtest.NewPanel(4, 0.6, 0, 0, 0, 0.78, 0.7)
	for i := 1; i <= 3; i++ {
		duplicated.Models[i].IsDuplicate = true
	}
	abstaining := calibrationtest.NewPanel(4, 0.9, 0.75, 0.7, 0.65, 0.6)
	for i, rate := range []float64{0.6, 0.05, 0.3, 0.1, 1} {
		abstaining.Models[i].AbstentionRate = rate
	}
	return []namedPanel{
		{"comparable models", calibrationtest.NewPanel(4, 0.7, 0.72, 0.68, 0.7, 0.71)},
		{"one strong model and four below chance", calibrationtest.NewPanel(4, 0.15, 0.2, 0.85, 0.1, 0.18)},
		{"one strong model and four weak ones", calibrationtest.NewPanel(10, 0.4, 0.45, 0.85, 0.35, 0.4)},
		{"duplicated models", duplicated},
		{"abstentions", abstaining},
		{"two options", calibrationtest.NewPanel(2, 0.7, 0.8, 0.75, 0.65)},
		{"two options and models below chance", calibrationtest.NewPanel(2, 0.3, 0.1, 0.8, 0.4, 0.35)},
		{"accurate models", calibrationtest.NewPanel(4, 0.93, 0.92, 0.9, 0.91, 0.88)},
	}
}

// measureOnDataset returns the accuracy and mean probability of weights on dataset, and the best model's accuracy.
func measureOnDataset(weights *run.VoteWeights, dataset voting.Dataset) (accuracy, probability, best float64) {
	rule, share := voting.NewCalibratedRule(weights, 0), 1/float64(len(dataset.Samples))
	modelAccuracies := make([]float64, len(dataset.Models))
	for _, sample := range dataset.Samples {
		outcome := calibration.SimulateVote(rule, dataset.Models, sample)
		accuracy += share * outcome.GetCredit(sample.Answer)
		probability += share * outcome.Probability
		for i, vote := range sample.Votes {
			if vote == sample.Answer {
				modelAccuracies[i] += share
			}
		}
	}
	return accuracy, probability, slices.Max(modelAccuracies)
}

func TestFitWeightsGeneralizes(t *testing.T) {
	const seedCount = 10
	for _, panel := range listPanels() {
		heldOut := panel.GenerateDataset(1000, 4000)
		for _, size := range []struct {
			name                       string
			sampleCount                int
			maxLoss, maxProbabilityGap float64
		}{
			// The limits are about one and three standard errors of an accuracy measured on sampleCount rows.
			{"200 rows", 200, 0.03, 0.09},
			{"2000 rows", 2000, 0.01, 0.035},
		} {
			t.Run(panel.name+"/"+size.name, func(t *testing.T) {
				meanGain, minGain := 0.0, 1.0
				for seed := range uint64(seedCount) {
					dataset := panel.GenerateDataset(seed, size.sampleCount)
					weights := calibration.FitWeights(dataset.Models, dataset.Samples)
					accuracy, probability, best := measureOnDataset(weights, heldOut)
					assert.GreaterOrEqual(t, accuracy, best-size.maxLoss, "seed %d", seed)
					assert.InDelta(t, accuracy, probability, size.maxProbabilityGap, "seed %d", seed)
					meanGain, minGain = meanGain+(accuracy-best)/seedCount, min(minGain, accuracy-best)
				}
				t.Logf("gain: mean %+.4f, minimum %+.4f", meanGain, minGain)
				assert.GreaterOrEqual(t, meanGain, -0.005)
			})
		}
	}
}

func TestFitWeights(t *testing.T) {
	fitPanel := func(panel calibrationtest.Panel, seed uint64, sampleCount int) *run.VoteWeights {
		dataset := panel.GenerateDataset(seed, sampleCount)
		return calibration.FitWeights(dataset.Models, dataset.Samples)
	}
	t.Run("weights shrink towards equal with little data", func(t *testing.T) {
		measureSpread := func(sampleCount int) (total float64) {
			for seed := range uint64(10) {
				weights := fitPanel(calibrationtest.NewPanel(4, 0.8, 0.7, 0.6), seed, sampleCount).Stages[2].Weights
				total += slices.Max(weights) - slices.Min(weights)
			}
			return total
		}
		assert.Less(t, measureSpread(20), 0.6*measureSpread(2000))
	})
	t.Run("250 rows of comparable models match a majority", func(t *testing.T) {
		panel := listPanels()[0].Panel
		heldOut, majorityAccuracy := panel.GenerateDataset(1000, 4000), 0.0
		for _, sample := range heldOut.Samples {
			outcome := calibration.SimulateVote(voting.Rule{ModelCount: 5}, heldOut.Models, sample)
			majorityAccuracy += outcome.GetCredit(sample.Answer) / 4000
		}
		for seed := range uint64(10) {
			accuracy, _, _ := measureOnDataset(fitPanel(panel, seed, 250), heldOut)
			assert.GreaterOrEqual(t, accuracy, majorityAccuracy-0.01, "seed %d", seed)
		}
	})
	t.Run("no data gives equal positive weights", func(t *testing.T) {
		weights := calibration.FitWeights([]string{"a", "b", "c"}, nil)
		assert.Equal(t, []float64{0.5, 0.5, 0.5}, weights.Stages[2].Weights)
	})
	t.Run("strongest model is first and an inverted one is last", func(t *testing.T) {
		weights := fitPanel(calibrationtest.NewPanel(2, 0.02, 0.65, 0.8), 1, 1000)
		assert.Equal(t, []string{"model-2", "model-1", "model-0"}, weights.Models)
	})
	t.Run("duplicate comes after a weaker independent model", func(t *testing.T) {
		panel := calibrationtest.NewPanel(4, 0.8, 0, 0.65)
		panel.Models[1].IsDuplicate = true
		assert.Equal(t, "model-2", fitPanel(panel, 1, 1000).Models[1])
	})
	t.Run("perfect model has finite weights", func(t *testing.T) {
		weights := fitPanel(calibrationtest.NewPanel(4, 1, 0), 1, 5000)
		for _, weight := range weights.Stages[1].Weights {
			assert.Less(t, math.Abs(weight), 20.0)
		}
	})
}

func TestBuildReport(t *testing.T) {
	for _, panel := range listPanels() {
		t.Run("vote is within noise of the best model/"+panel.name, func(t *testing.T) {
			report, _ := calibration.BuildReport(panel.GenerateDataset(7, 200), calibration.Options{})
			assert.GreaterOrEqual(t, report.Vote.GainInterval[1], 0.0)
			report, warnings := calibration.BuildReport(panel.GenerateDataset(7, 2000), calibration.Options{})
			assert.GreaterOrEqual(t, report.Vote.Gain, -0.01)
			assert.LessOrEqual(t, report.Vote.CalibrationError, 0.05)
			assert.InDelta(t, report.Vote.Accuracy-report.BestSingle.Accuracy, report.Vote.Gain, 1e-5)
			assert.Empty(t, warnings)
		})
	}
	t.Run("figures of a known dataset", func(t *testing.T) {
		report, warnings := calibration.BuildReport(voting.Dataset{
			Models: []string{"a", "b"}, MeanCostsUSD: []float64{1, 2},
			Samples: []voting.Sample{
				{OptionCount: 3, Answer: 0, Votes: []int{0, 0}},
				{OptionCount: 3, Answer: 1, Votes: []int{0, 1}},
				{OptionCount: 3, Answer: 2, Votes: []int{voting.Abstention, 2}},
				{OptionCount: 3, Answer: 2, Votes: []int{voting.Abstention, voting.Abstention}},
			}}, calibration.Options{})
		assert.Equal(t, []run.ModelAccuracy{
			{Model: "b", Accuracy: 0.75, AbstentionCount: 1, MeanCostUSD: new(2.0)},
			{Model: "a", Accuracy: 0.25, AbstentionCount: 2, MeanCostUSD: new(1.0)}}, report.Models)
		assert.Equal(t, run.RuleAccuracy{Accuracy: 0.625, TieCount: 1, MeanCalls: 2, MeanCostUSD: new(3.0)},
			report.Majority)
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], "too small: 4 questions")
	})
	t.Run("single sample", func(t *testing.T) {
		report, _ := calibration.BuildReport(calibrationtest.NewPanel(2, 1, 1).GenerateDataset(1, 1),
			calibration.Options{})
		assert.Less(t, report.Vote.GainInterval[0], -0.5)
	})
	t.Run("conclusion", func(t *testing.T) {
		report, _ := calibration.BuildReport(listPanels()[2].GenerateDataset(1, 400), calibration.Options{})
		assert.Contains(t, report.Conclusion, "One model alone, model-2, is as good")
		report, _ = calibration.BuildReport(listPanels()[0].GenerateDataset(1, 1000), calibration.Options{})
		assert.Contains(t, report.Conclusion, "The vote is more accurate")
	})
	t.Run("explicit confidence is measured and saved", func(t *testing.T) {
		report, _ := calibration.BuildReport(listPanels()[0].GenerateDataset(1, 500),
			calibration.Options{Confidence: 0.9})
		assert.Contains(t, report.Curve, report.Vote.RuleAccuracy)
		assert.Equal(t, 0.9, report.Weights.Confidence)
	})
	t.Run("interval covers a true gain of zero", func(t *testing.T) {
		// Every model guesses, so any rule has the same true accuracy.
		panel, significantCount := calibrationtest.NewPanel(4, 0.25, 0.25, 0.25, 0.25), 0
		for seed := range uint64(40) {
			report, _ := calibration.BuildReport(panel.GenerateDataset(seed, 100), calibration.Options{})
			if report.Vote.GainInterval[0] > 0 {
				significantCount++
			}
		}
		assert.LessOrEqual(t, significantCount, 1)
	})
}

func TestFitFolds(t *testing.T) {
	dataset := listPanels()[0].GenerateDataset(3, 300)
	folds := calibration.FitFolds(dataset, 1)
	t.Run("each sample is held out once", func(t *testing.T) {
		var indexes []int
		for _, fold := range folds {
			indexes = append(indexes, fold.TestIndexes...)
		}
		assert.Len(t, indexes, 300)
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(indexes))), 300)
	})
	t.Run("held-out samples do not affect their fold's weights", func(t *testing.T) {
		for foldIndex, fold := range folds {
			modified := voting.Dataset{Models: dataset.Models, Samples: slices.Clone(dataset.Samples)}
			for _, index := range fold.TestIndexes {
				modified.Samples[index] = voting.Sample{OptionCount: 9, Answer: 8, Votes: []int{0, 0, 8, 0, 0}}
			}
			alteredFolds := calibration.FitFolds(modified, 1)
			assert.Equal(t, fold, alteredFolds[foldIndex])
			assert.NotEqual(t, folds[(foldIndex+1)%len(folds)], alteredFolds[(foldIndex+1)%len(folds)])
		}
	})
}
