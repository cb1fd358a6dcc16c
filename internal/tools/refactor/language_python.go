package refactor

import (
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
)

var pythonAdapter = languageAdapter{
	signatureFormat: "def %s(a, b)", hasFunctionScope: true,
	formatFunction: func(signature string, body []string) []string {
		return append(text.Dedent(signature+":"), body...)
	},
	// The definition must precede the call, and must not separate a statement from its comments.
	insertFunction: func(s *selection, function []string) generate.Edit {
		line := s.outermost.Line
		for line > 2 && strings.HasPrefix(s.file.Lines[line-2], "#") {
			line--
		}
		return generate.Edit{StartLine: line, Insert: append(function, "", "")}
	},
}
