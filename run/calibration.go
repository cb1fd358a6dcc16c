package run

import (
	"cmp"
	"path/filepath"

	"github.com/conclave/conclave/internal/text"
)

// StageReceivingQuestions is the stage in which a calibration waits for the rest of its questions.
const StageReceivingQuestions = "Receiving questions"

// CalibrationRequest measures models on labelled questions, and fits a vote's weights.
type CalibrationRequest struct {
	// File is a JSON Lines or CSV file, relative to ProjectPath. If Questions is set, it only names the set.
	File      string             `json:"file,omitempty"`
	Questions []LabelledQuestion `json:"questions,omitempty"`
	// Confidence is the probability at which the measured vote stops, and the saved default. nil selects the
	// lowest that loses almost no accuracy.
	Confidence *float64 `json:"confidence,omitempty"`
	// Save makes later votes use the weights.
	Save bool `json:"save,omitempty"`

	// QuestionCount and Digest describe the whole set. The starter sets them, and sends in signals the questions
	// that do not fit in the workflow's input.
	QuestionCount int    `json:"questionCount,omitempty"`
	Digest        string `json:"digest,omitempty"`
	Common
}

// Kind implements Request.
func (c *CalibrationRequest) Kind() Kind { return Calibration }

// Title implements Request.
func (c *CalibrationRequest) Title() string {
	title := text.Pluralize(max(c.QuestionCount, len(c.Questions)), "labelled question")
	if c.File != "" {
		title += " from " + filepath.Base(c.File)
	}
	return text.TruncateLine(title, maxTitleLength)
}

// Normalize implements Request.
func (c *CalibrationRequest) Normalize() error {
	c.QuestionCount = max(c.QuestionCount, len(c.Questions))
	if c.QuestionCount == 0 || c.QuestionCount > MaxLabelledQuestions {
		return Invalid("expected 1 to %d labelled questions, got %d", MaxLabelledQuestions, c.QuestionCount)
	}
	return cmp.Or(c.Validate(), validateConfidence(c.Confidence), ValidateLabelledQuestions(c.Questions))
}
