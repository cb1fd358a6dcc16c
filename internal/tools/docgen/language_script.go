package docgen

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/generate"
)

func newScriptAdapter(style string) languageAdapter {
	scanTokens := func(content string) []string { return strings.Fields(syntax.StripScriptComments(content)) }
	return languageAdapter{style: style, formatComment: formatJSDoc, scanTokens: scanTokens}
}

func formatJSDoc(comment string) []string {
	lines := generate.SplitLines(strings.ReplaceAll(comment, "*/", `*\/`))
	if len(lines) == 1 {
		return []string{"/** " + lines[0] + " */"}
	}
	return slices.Concat([]string{"/**"}, generate.PrefixLines(" * ", lines), []string{" */"})
}
