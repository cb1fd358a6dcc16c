package docgen

import (
	"strings"

	"github.com/conclave/conclave/internal/tools/generate"
)

var pythonAdapter = languageAdapter{
	style: "Start with a one-line summary; add Args, Returns and Raises sections where they help. " +
		"Write no doctests.",
	hasDocstrings: true,
	formatComment: func(comment string) []string {
		comment = strings.NewReplacer(`\`, `\\`, `""`, `\"\"`).Replace(comment)
		if strings.Contains(comment, "\n") || strings.HasSuffix(comment, `"`) {
			comment += "\n"
		}
		return generate.SplitLines(`"""` + comment + `"""`)
	},
}
