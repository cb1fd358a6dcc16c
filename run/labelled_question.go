package run

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
)

// Limits on a labelled set.
const (
	MaxLabelledQuestions = 10_000
	// MaxLabelledBytes bounds the set's JSON encoding, which a run's history holds twice.
	MaxLabelledBytes = 16 << 20
	// MaxLabelledQuestionBytes bounds the text of one question with its options.
	MaxLabelledQuestionBytes = 64 << 10
)

// MinReliableQuestions is the size below which a calibration warns. At 200, a gain's interval is about ±4 points.
const MinReliableQuestions = 200

// LabelledQuestion is a closed question with its correct answer.
type LabelledQuestion struct {
	// Question may be empty if Recorded is set.
	Question string   `json:"question,omitempty"`
	Options  []string `json:"options"`
	// Answer is one of Options.
	Answer string `json:"answer"`
	// Recorded maps a model to the option that it chose, or to nil. No model is called for a row that has it.
	Recorded map[string]*string `json:"recorded,omitempty"`
}

// Validate returns the first fault of the question. The caller adds its position.
//
//workflowcheck:ignore The map's keys are sorted before use.
func (q LabelledQuestion) Validate() error {
	if err := validateVoteOptions(q.Options); err != nil {
		return err
	}
	switch size := q.CountBytes(); {
	case size > MaxLabelledQuestionBytes:
		return fmt.Errorf("question and options have %d bytes; the limit is %d", size, MaxLabelledQuestionBytes)
	case strings.TrimSpace(q.Question) == "" && len(q.Recorded) == 0:
		return errors.New("question is empty, and the row has no recorded answers")
	case !slices.Contains(q.Options, q.Answer):
		return fmt.Errorf("answer %q is not one of the options: %s", text.TruncateLine(q.Answer, 60), q.quoteOptions())
	case len(q.Recorded) > MaxSeats:
		return fmt.Errorf("recorded has %d models; the limit is %d", len(q.Recorded), MaxSeats)
	}
	for _, model := range slices.Sorted(maps.Keys(q.Recorded)) {
		if strings.TrimSpace(model) == "" || len(model) > maxIDBytes {
			return fmt.Errorf("recorded: expected a model name of 1 to %d bytes, got %d", maxIDBytes, len(model))
		}
		if option := q.Recorded[model]; option != nil && !slices.Contains(q.Options, *option) {
			return fmt.Errorf("recorded answer %q of model %q is not one of the options: %s; use null for no answer",
				text.TruncateLine(*option, 60), model, q.quoteOptions())
		}
	}
	return nil
}

func (q LabelledQuestion) quoteOptions() string {
	return text.TruncateLine(fmt.Sprintf("%q", q.Options), 200)
}

// validateVoteOptions compares options exactly: in a closed question, "Aa" and "AA" may be different answers.
func validateVoteOptions(options []string) error {
	if len(options) < 2 || len(options) > MaxVoteOptions {
		return Invalid("expected 2 to %d options, got %d", MaxVoteOptions, len(options))
	}
	for i, option := range options {
		switch {
		case strings.TrimSpace(option) == "":
			return Invalid("option %d is empty", i+1)
		case slices.Contains(options[:i], option):
			return Invalid("duplicate option %q", text.TruncateLine(option, 60))
		}
	}
	return nil
}

// ValidateLabelledQuestions returns an InputError for the first invalid question.
func ValidateLabelledQuestions(questions []LabelledQuestion) error {
	for i, question := range questions {
		if err := question.Validate(); err != nil {
			return Invalid("question %d: %v", i+1, err)
		}
	}
	return nil
}

// CountBytes returns the size of the question's text with its options.
func (q LabelledQuestion) CountBytes() int {
	size := len(q.Question)
	for _, option := range q.Options {
		size += len(option)
	}
	return size
}

// LabelledSetSummary is what the choice of models needs to know about a labelled set.
type LabelledSetSummary struct {
	// RecordedModels is the sorted list of models that have a recorded answer.
	RecordedModels []string `json:"recordedModels,omitempty"`
	// UnansweredCount is the number of questions without recorded answers. The byte counts cover only those.
	UnansweredCount int `json:"unansweredCount"`
	TotalBytes      int `json:"totalBytes"`
	MaxBytes        int `json:"maxBytes"`
}

// SummarizeLabelledSet returns the summary of questions.
//
//workflowcheck:ignore The map's keys are sorted before use.
func SummarizeLabelledSet(questions []LabelledQuestion) (summary LabelledSetSummary) {
	recorded := map[string]*string{}
	for _, question := range questions {
		maps.Copy(recorded, question.Recorded)
		if len(question.Recorded) == 0 {
			summary.UnansweredCount++
			summary.TotalBytes += question.CountBytes()
			summary.MaxBytes = max(summary.MaxBytes, question.CountBytes())
		}
	}
	summary.RecordedModels = slices.Sorted(maps.Keys(recorded))
	return summary
}
