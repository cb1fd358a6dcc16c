package run

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// MaxVoteOptions bounds the options of a vote or a labelled question: each is shown under one letter.
const MaxVoteOptions = 26

// VoteOptions holds the fields of a Deliberation that only a Vote reads.
type VoteOptions struct {
	// Confidence is the probability at which a calibrated vote stops. nil selects the calibration's default.
	Confidence *float64 `json:"confidence,omitempty" strategies:"vote"`
	// Majority counts equal votes even if a calibration applies.
	Majority bool `json:"majority,omitempty" strategies:"vote"`
	// Calibrations holds the weights to choose from, in order of preference. The default is the saved ones.
	Calibrations []VoteWeights `json:"calibrations,omitempty" strategies:"vote"`
}

func (d *Deliberation) normalizeVote() error {
	if d.Council != "" || d.FastMode || len(d.Advisors) > 0 {
		d.Warnings = append(d.Warnings, "a vote has no personas, so council, advisors and fastMode were not used")
		d.Council, d.FastMode, d.Advisors = "", false, nil
	}
	if d.Majority && d.Confidence != nil {
		return Invalid("--confidence requires a calibration, so it cannot be combined with --majority")
	}
	d.Options = slices.Clone(d.Options)
	for i, option := range d.Options {
		if d.Options[i] = strings.TrimSpace(option); len(option) > maxNameBytes {
			return Invalid("option %d is longer than %d bytes; move the details to the context", i+1, maxNameBytes)
		}
	}
	for _, weights := range d.Calibrations {
		if err := weights.Validate(); err != nil {
			return err
		}
	}
	return cmp.Or(validateVoteOptions(d.Options), validateConfidence(d.Confidence))
}

func validateConfidence(confidence *float64) error {
	if confidence != nil && (math.IsNaN(*confidence) || *confidence <= 0 || *confidence > 1) {
		return Invalid("--confidence must be above 0 and at most 1, such as 0.9; got %v", *confidence)
	}
	return nil
}

// VoteResult is the result of a Vote.
type VoteResult struct {
	// Winner is an option, or Tie with the leading options in Tied. If an option equals Tie, a tie has no Winner.
	Winner string   `json:"winner"`
	Tied   []string `json:"tied,omitempty"`
	// Confidence is the probability that Winner is correct. It is nil without a calibration.
	Confidence *float64 `json:"confidence"`
	// TargetConfidence is the probability at which a calibrated vote stops.
	TargetConfidence float64 `json:"targetConfidence,omitempty"`
	// Options holds the vote count of each option, in the request's order.
	Options []OptionCount `json:"options"`
	// Votes has an entry for each model that was asked, in asking order.
	Votes []ModelVote `json:"votes"`
	// StoppedEarly is set when the models in NotAsked were not needed.
	StoppedEarly bool     `json:"stoppedEarly"`
	NotAsked     []string `json:"notAsked,omitempty"`
	// Calibration holds the weights that the run used, or nil for a majority.
	Calibration *VoteWeights `json:"calibration,omitempty"`
}

// OptionCount is the number of votes for one option.
type OptionCount struct {
	Option    string `json:"option"`
	VoteCount int    `json:"voteCount"`
}

// ModelVote is one model's answer.
type ModelVote struct {
	Model string `json:"model"`
	// Option is nil for an abstention, whose cause is then in Explanation.
	Option      *string `json:"option"`
	Explanation string  `json:"explanation"`
}

// VoteWeights is a fitted voting rule for one set of models.
type VoteWeights struct {
	// RunID identifies the calibration run that fitted the weights to QuestionCount questions.
	RunID         string `json:"runId,omitempty"`
	QuestionCount int    `json:"questionCount"`
	// Models is in asking order.
	Models []string `json:"models"`
	// Stages[i] scores the options once the first i+1 models have been asked.
	Stages []StageWeights `json:"stages"`
	// Confidence is the default probability at which a vote stops.
	Confidence float64 `json:"confidence"`
	// Effort is the reasoning effort of the measured calls. It is empty for recorded answers.
	Effort Effort `json:"effort,omitempty"`
	// MinOptions and MaxOptions are the range of option counts among the questions.
	MinOptions int `json:"minOptions"`
	MaxOptions int `json:"maxOptions"`
}

// Validate checks the dimensions and ranges that the voting rule relies on.
func (w VoteWeights) Validate() error {
	isValid := len(w.Models) > 0 && len(w.Models) <= MaxSeats && len(w.Stages) == len(w.Models) &&
		2 <= w.MinOptions && w.MinOptions <= w.MaxOptions && w.MaxOptions <= MaxVoteOptions &&
		validateConfidence(&w.Confidence) == nil
	for i, stage := range w.Stages {
		isValid = isValid && len(stage.Weights) == i+1
	}
	if !isValid {
		return Invalid("invalid calibration for the models %q: expected the weights of a calibration report", w.Models)
	}
	return nil
}

// StageWeights holds the coefficients of a conditional logit model. An option without votes scores 0. Any other
// scores Intercept, plus OptionCountSlope × ln(option count / MinOptions), plus the Weights of its voters.
type StageWeights struct {
	Weights          []float64 `json:"weights"`
	Intercept        float64   `json:"intercept"`
	OptionCountSlope float64   `json:"optionCountSlope"`
}
