package scoring

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/run"
)

// PanelistScores holds one panelist's rating of every option, in the order of the options.
type PanelistScores struct {
	Advisor, Model string
	Options        []OptionRating
}

// OptionRating is one panelist's rating of one option, with a score for each criterion.
type OptionRating struct {
	Scores     []float64
	Pros, Cons []string
}

// EvaluateOptions aggregates panelScores, which must not be empty.
func EvaluateOptions(options []string, criteria []run.Criterion, panelScores []PanelistScores) run.EvaluateResult {
	weights := make([]float64, len(criteria))
	for i, criterion := range criteria {
		weights[i] = float64(*criterion.Weight)
	}
	weights = NormalizeWeights(weights)
	result := run.EvaluateResult{Criteria: slices.Clone(criteria)}
	for i, weight := range weights {
		result.Criteria[i].Weight = new(run.Weight(RoundScore(weight)))
	}
	for _, panelistScores := range panelScores {
		result.Panel = append(result.Panel,
			run.Panelist{Advisor: panelistScores.Advisor, Model: panelistScores.Model, Totals: map[string]float64{}})
	}
	means, totals := make([][]float64, len(options)), make([]float64, len(options))
	for index, option := range options {
		score := run.OptionScore{Option: option, CriteriaScores: map[string]float64{}}
		for c, criterion := range criteria {
			var criterionScores []float64
			for _, panelistScores := range panelScores {
				criterionScores = append(criterionScores, panelistScores.Options[index].Scores[c])
			}
			means[index] = append(means[index], CalculateMean(criterionScores))
			score.CriteriaScores[criterion.Name] = RoundScore(CalculateMean(criterionScores))
		}
		var panelistTotals []float64
		for p, panelistScores := range panelScores {
			rating := panelistScores.Options[index]
			panelistTotals = append(panelistTotals, CalculateWeightedSum(weights, rating.Scores))
			result.Panel[p].Totals[option] = RoundScore(panelistTotals[p])
			score.Pros, score.Cons = append(score.Pros, rating.Pros...), append(score.Cons, rating.Cons...)
		}
		totals[index] = CalculateWeightedSum(weights, means[index])
		score.TotalScore, score.Spread = RoundScore(
			totals[index],
		), RoundScore(
			slices.Max(panelistTotals)-slices.Min(panelistTotals),
		)
		score.Pros, score.Cons = removeNearDuplicates(score.Pros), removeNearDuplicates(score.Cons)
		result.OptionScores = append(result.OptionScores, score)
	}
	slices.SortStableFunc(
		result.OptionScores,
		func(a, b run.OptionScore) int { return cmp.Compare(b.TotalScore, a.TotalScore) },
	)

	maxIndexes := FindMaxIndexes(totals)
	if len(maxIndexes) > 1 {
		result.Winner = run.Tie
		for _, maxIndex := range maxIndexes {
			result.Tied = append(result.Tied, options[maxIndex])
		}
		result.Analysis = fmt.Sprintf("A tie at %.2f out of 10: %s.", totals[maxIndexes[0]],
			strings.Join(result.Tied, "; "))
		result.Sensitivity = &run.Sensitivity{Summary: "Sensitivity to the weights is not computed for a tie."}
		return result
	}
	result.Winner = options[maxIndexes[0]]
	result.Analysis = formatAnalysis(result)
	result.Sensitivity = &run.Sensitivity{Summary: "No change to a single weight would change the winner."}
	if crossover, found := FindNearestCrossover(weights, means, maxIndexes[0]); found {
		name, from, otherOption := criteria[crossover.Criterion].Name, weights[crossover.Criterion], options[crossover.Option]
		result.Sensitivity = &run.Sensitivity{Criterion: name, From: RoundScore(from), To: RoundScore(crossover.Weight),
			NewWinner: otherOption,
			Summary: fmt.Sprintf("%s would win if the weight of %s moved from %.1f%% past %.1f%%.", otherOption, name,
				100*from, 100*crossover.Weight)}
	}
	return result
}

func formatAnalysis(result run.EvaluateResult) string {
	first, second := result.OptionScores[0], result.OptionScores[1]
	agreeingCount := 0
	for _, panelist := range result.Panel {
		if panelist.Totals[first.Option] > panelist.Totals[second.Option] {
			agreeingCount++
		}
	}
	analysis := fmt.Sprintf("%s scores %.2f out of 10, ahead of %s at %.2f; %d of %d panelists put them in that order.",
		first.Option, first.TotalScore, second.Option, second.TotalScore, agreeingCount, len(result.Panel))
	if spread := max(first.Spread, second.Spread); spread > first.TotalScore-second.TotalScore {
		analysis += fmt.Sprintf(" The panelists differ by up to %.2f, which is more than the lead.", spread)
	}
	return analysis
}

// removeNearDuplicates removes points that are near-duplicates of an earlier one.
func removeNearDuplicates(points []string) []string {
	wordSets := make([]WordSet, len(points))
	for i, point := range points {
		wordSets[i] = NewWordSet(point)
	}
	kept := []string{}
	for _, group := range GroupDuplicates(len(points), func(a, b int) bool {
		return wordSets[a].CalculateSimilarity(wordSets[b]) >= duplicateSimilarityThreshold
	}) {
		kept = append(kept, points[group[0]])
	}
	return kept
}
