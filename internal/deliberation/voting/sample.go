package voting

import (
	"slices"

	"github.com/conclave/conclave/run"
)

// Sample is the outcome of one labelled question.
type Sample struct {
	OptionCount int `json:"optionCount"`
	// Answer is the index of the correct option.
	Answer int `json:"answer"`
	// Votes has an option index or Abstention for each of Dataset.Models.
	Votes []int `json:"votes"`
}

// Dataset holds every model's vote on every question.
type Dataset struct {
	Models  []string `json:"models"`
	Samples []Sample `json:"samples"`
	// MeanCostsUSD holds each model's cost per question. It is nil if no model was called.
	MeanCostsUSD []float64 `json:"meanCostsUsd,omitempty"`
}

// NewRecordedSample returns the sample of a valid question, with the recorded votes of models.
func NewRecordedSample(question run.LabelledQuestion, models []string) Sample {
	sample := Sample{OptionCount: len(question.Options), Answer: slices.Index(question.Options, question.Answer),
		Votes: slices.Repeat([]int{Abstention}, len(models))}
	for i, model := range models {
		if option := question.Recorded[model]; option != nil {
			sample.Votes[i] = slices.Index(question.Options, *option)
		}
	}
	return sample
}

// SelectVotes returns the votes of the models with the given indexes.
func (s Sample) SelectVotes(modelIndexes []int) []int {
	votes := make([]int, len(modelIndexes))
	for i, modelIndex := range modelIndexes {
		votes[i] = s.Votes[modelIndex]
	}
	return votes
}
