package execution

import (
	"fmt"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// ToParts returns the prompt parts that reference sources.
func ToParts(sources []payload.Source) (parts []payload.Part) {
	for _, source := range sources {
		part := source.Text.ToPart(source.Tag, source.Name)
		part.HasLineNumbers = source.HasLineNumbers
		parts = append(parts, part)
	}
	return parts
}

// ListInputs describes the attachments among sources.
func ListInputs(sources []payload.Source) (inputs []run.Input) {
	for _, source := range sources {
		if source.Tag == payload.TagFile {
			inputs = append(inputs, run.Input{Name: source.Name, Bytes: len(source.Text.Body)})
		}
	}
	return inputs
}

// MakeLetterLabels returns the n labels A, B, C and so on. n must not exceed 26.
func MakeLetterLabels(n int) []string {
	labels := make([]string, n)
	for i := range labels {
		labels[i] = string(rune('A' + i))
	}
	return labels
}

// MakeNumberedLabels returns the n labels prefix1, prefix2 and so on.
func MakeNumberedLabels(prefix string, n int) []string {
	labels := make([]string, n)
	for i := range labels {
		labels[i] = fmt.Sprint(prefix, i+1)
	}
	return labels
}
