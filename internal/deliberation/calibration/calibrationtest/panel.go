// Package calibrationtest generates synthetic panels of models with known accuracies.
package calibrationtest

import (
	"fmt"
	"math/rand/v2"

	"github.com/conclave/conclave/internal/deliberation/voting"
)

// Model describes one synthetic model.
type Model struct {
	// Accuracy is the probability that a vote is correct, if the model does not abstain.
	Accuracy       float64
	AbstentionRate float64
	// IsDuplicate makes the model repeat the previous model's vote.
	IsDuplicate bool
}

// Panel describes the distribution of a dataset.
type Panel struct {
	Models      []Model
	OptionCount int
	// Correlation is the probability that a model uses the question's shared difficulty and wrong option.
	Correlation float64
}

// NewPanel returns a panel of moderately correlated models that never abstain.
func NewPanel(optionCount int, accuracies ...float64) Panel {
	panel := Panel{OptionCount: optionCount, Correlation: 0.4}
	for _, accuracy := range accuracies {
		panel.Models = append(panel.Models, Model{Accuracy: accuracy})
	}
	return panel
}

// GenerateDataset draws sampleCount samples. The models are named model-0, model-1 and so on.
func (p Panel) GenerateDataset(seed uint64, sampleCount int) voting.Dataset {
	random := rand.New(rand.NewPCG(seed, 1))
	var dataset voting.Dataset
	for i := range p.Models {
		dataset.Models = append(dataset.Models, fmt.Sprint("model-", i))
	}
	for range sampleCount {
		dataset.Samples = append(dataset.Samples, p.generateSample(random))
	}
	return dataset
}

func (p Panel) generateSample(random *rand.Rand) voting.Sample {
	sample := voting.Sample{OptionCount: p.OptionCount, Answer: random.IntN(p.OptionCount)}
	drawQuestion := func() (difficulty float64, wrongOption int) {
		return random.Float64(), (sample.Answer + 1 + random.IntN(p.OptionCount-1)) % p.OptionCount
	}
	sharedDifficulty, sharedWrongOption := drawQuestion()
	for i, model := range p.Models {
		difficulty, vote := drawQuestion()
		if random.Float64() < p.Correlation {
			difficulty, vote = sharedDifficulty, sharedWrongOption
		}
		switch {
		case model.IsDuplicate:
			vote = sample.Votes[i-1]
		case random.Float64() < model.AbstentionRate:
			vote = voting.Abstention
		case difficulty < model.Accuracy:
			vote = sample.Answer
		}
		sample.Votes = append(sample.Votes, vote)
	}
	return sample
}
