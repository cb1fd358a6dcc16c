package refactor

import (
	"slices"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
)

func newScriptAdapter(signatureFormat string) languageAdapter {
	return languageAdapter{
		signatureFormat: signatureFormat, formatFunction: formatBracedFunction,
		insertFunction: func(s *selection, function []string) generate.Edit {
			return generate.Edit{StartLine: len(s.file.Lines) + 1, Insert: append([]string{""}, function...)}
		},
	}
}

func formatBracedFunction(signature string, body []string) []string {
	return slices.Concat(text.Dedent(signature+" {"), body, []string{"}"})
}
