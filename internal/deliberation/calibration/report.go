package calibration

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/conclave/conclave/internal/deliberation/voting"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// maxCalibrationError is the expected calibration error above which the report warns.
const maxCalibrationError = 0.1

// Options configures BuildReport.
type Options struct {
	// Confidence is the probability at which the vote stops. With 0, each fit selects its own.
	Confidence float64
	// FoldSeed seeds the assignment of samples to folds.
	FoldSeed uint64
}

// BuildReport measures each model, the majority and the calibrated vote. dataset must have a model and a sample.
func BuildReport(dataset voting.Dataset, options Options) (report run.CalibrationReport, warnings []string) {
	report.QuestionCount, report.AnsweredCount = len(dataset.Samples), len(dataset.Samples)
	report.Models = measureModels(dataset)
	report.BestSingle = report.Models[0]

	majorityOutcomes := make([]Outcome, len(dataset.Samples))
	for i, sample := range dataset.Samples {
		majorityOutcomes[i] = SimulateVote(voting.Rule{ModelCount: len(dataset.Models)}, dataset.Models, sample)
	}
	report.Majority = measureRule(dataset, majorityOutcomes, 0)

	report.Weights = FitWeights(dataset.Models, dataset.Samples)
	report.Weights.Confidence = cmp.Or(options.Confidence, report.Weights.Confidence)
	folds := FitFolds(dataset, options.FoldSeed)
	outcomes := PredictHeldOut(dataset, folds, options.Confidence)
	report.Vote = run.VoteAccuracy{RuleAccuracy: measureRule(dataset, outcomes, report.Weights.Confidence),
		CalibrationError: measureCalibrationError(dataset.Samples, outcomes)}
	report.Vote.Gain, report.Vote.GainInterval = measureGain(dataset, outcomes, report.BestSingle.Model)
	for _, confidence := range []float64{0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.99} {
		report.Curve = append(report.Curve,
			measureRule(dataset, PredictHeldOut(dataset, folds, confidence), confidence))
	}
	report.Conclusion, warnings = interpretReport(report)
	return report, warnings
}

func measureModels(dataset voting.Dataset) []run.ModelAccuracy {
	models := make([]run.ModelAccuracy, len(dataset.Models))
	for modelIndex, name := range dataset.Models {
		model, correctCount := run.ModelAccuracy{Model: name}, 0
		for _, sample := range dataset.Samples {
			switch sample.Votes[modelIndex] {
			case sample.Answer:
				correctCount++
			case voting.Abstention:
				model.AbstentionCount++
			}
		}
		model.Accuracy = roundToSixDecimals(float64(correctCount) / float64(len(dataset.Samples)))
		if dataset.MeanCostsUSD != nil {
			model.MeanCostUSD = new(dataset.MeanCostsUSD[modelIndex])
		}
		models[modelIndex] = model
	}
	slices.SortStableFunc(models, func(a, b run.ModelAccuracy) int { return cmp.Compare(b.Accuracy, a.Accuracy) })
	return models
}

func measureRule(dataset voting.Dataset, outcomes []Outcome, confidence float64) run.RuleAccuracy {
	rule := run.RuleAccuracy{Confidence: confidence}
	var credit, callCount, costUSD float64
	for i, outcome := range outcomes {
		credit += outcome.GetCredit(dataset.Samples[i].Answer)
		callCount += float64(len(outcome.CalledModels))
		if len(outcome.Leaders) > 1 {
			rule.TieCount++
		}
		if dataset.MeanCostsUSD != nil {
			for _, modelIndex := range outcome.CalledModels {
				costUSD += dataset.MeanCostsUSD[modelIndex]
			}
		}
	}
	sampleCount := float64(len(outcomes))
	rule.Accuracy, rule.MeanCalls = roundToSixDecimals(credit/sampleCount), roundToSixDecimals(callCount/sampleCount)
	if dataset.MeanCostsUSD != nil {
		rule.MeanCostUSD = new(costUSD / sampleCount)
	}
	return rule
}

// measureCalibrationError returns the mean gap between probability and accuracy over ten bins of equal width.
func measureCalibrationError(samples []voting.Sample, outcomes []Outcome) float64 {
	const binCount = 10
	var gaps [binCount]float64
	for i, outcome := range outcomes {
		gaps[int(outcome.Probability*binCount)] += outcome.Probability - outcome.GetCredit(samples[i].Answer)
	}
	total := 0.0
	for _, gap := range gaps {
		total += math.Abs(gap)
	}
	return roundToSixDecimals(total / float64(len(outcomes)))
}

// measureGain returns the mean paired difference in credit between the vote and a model, with the 95% interval of
// Agresti and Min. Its two pseudo-observations keep the interval wide when a small sample has no disagreement.
func measureGain(dataset voting.Dataset, outcomes []Outcome, model string) (gain float64, interval [2]float64) {
	const zScore = 1.959964
	modelIndex := slices.Index(dataset.Models, model)
	var sum, sumOfSquares float64
	for i, sample := range dataset.Samples {
		difference := outcomes[i].GetCredit(sample.Answer)
		if sample.Votes[modelIndex] == sample.Answer {
			difference--
		}
		sum += difference
		sumOfSquares += difference * difference
	}
	adjustedCount := float64(len(outcomes) + 2)
	center := sum / adjustedCount
	margin := zScore * math.Sqrt(((sumOfSquares+1)/adjustedCount-center*center)/adjustedCount)
	return roundToSixDecimals(sum / float64(len(outcomes))),
		[2]float64{roundToSixDecimals(max(center-margin, -1)), roundToSixDecimals(min(center+margin, 1))}
}

func interpretReport(report run.CalibrationReport) (conclusion string, warnings []string) {
	vote, model := report.Vote, report.BestSingle.Model
	gainSummary := fmt.Sprintf("%+.1f points, 95%% interval %+.1f to %+.1f", 100*vote.Gain, 100*vote.GainInterval[0],
		100*vote.GainInterval[1])
	isSmallSample := report.QuestionCount < run.MinReliableQuestions
	if isSmallSample {
		warnings = append(warnings, fmt.Sprintf("The sample is too small: %s, and reliable weights and "+
			"probabilities need at least %d.", text.Pluralize(report.QuestionCount, "question"),
			run.MinReliableQuestions))
	} else if vote.CalibrationError > maxCalibrationError {
		warnings = append(warnings, fmt.Sprintf("The vote's probabilities are unreliable: the calibration error "+
			"is %.2f, above %.2f.", vote.CalibrationError, maxCalibrationError))
	}
	switch {
	case vote.GainInterval[0] > 0:
		conclusion = fmt.Sprintf("The vote is more accurate than the best single model, %s (%s).", model, gainSummary)
	case vote.GainInterval[1] < 0:
		conclusion = fmt.Sprintf("One model alone, %s, is more accurate than the vote (%s).", model, gainSummary)
	default:
		conclusion = fmt.Sprintf("One model alone, %s, is as good as the vote on this sample (%s).", model, gainSummary)
	}
	return conclusion, warnings
}
