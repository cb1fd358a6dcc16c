package attachments

import (
	"fmt"
	"slices"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// MaskLabelledQuestions returns a masked copy of valid questions, in which each answer still equals its option.
func (k *Masker) MaskLabelledQuestions(questions []run.LabelledQuestion) []run.LabelledQuestion {
	rowMasker, maskedCount := Masker{Keys: k.Keys}, 0
	// Options and model names repeat in most rows.
	maskedTexts := map[string]string{}
	isRowMasked := false
	mask := func(content string) string {
		masked, exists := maskedTexts[content]
		if !exists {
			masked = content
			rowMasker.MaskText("", &masked)
			maskedTexts[content] = masked
		}
		isRowMasked = isRowMasked || masked != content
		return masked
	}
	questions = slices.Clone(questions)
	for i, original := range questions {
		isRowMasked = false
		question := run.LabelledQuestion{Question: mask(original.Question), Answer: mask(original.Answer),
			Recorded: map[string]*string{}}
		for _, option := range original.Options {
			question.Options = append(question.Options, mask(option))
		}
		for model, option := range original.Recorded {
			if option != nil {
				option = new(mask(*option))
			}
			question.Recorded[mask(model)] = option
		}
		if isRowMasked {
			questions[i] = question
			maskedCount++
		}
	}
	if maskedCount > 0 {
		k.Warnings = append(k.Warnings, fmt.Sprintf("Masked secrets in %s.", text.Pluralize(maskedCount, "question")))
	}
	return questions
}
