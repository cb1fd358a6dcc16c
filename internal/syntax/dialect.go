package syntax

import (
	"strings"

	"github.com/conclave/conclave/internal/text"
)

var (
	templateTag = text.NewLazyRegexp(`\{\{-?\s*([.$#/]|(if|range|with|template|define|end)\b)|\{%[-\s].*%\}|<%.*%>|<\?php`)
	// A bare {{name}} is also a Go literal after a type, and an object after "=" in JSX.
	templateValue   = text.NewLazyRegexp(`(^|[^\w\]=}]|\s=)\{\{ *[\w.]+ *(\|[^}]*)?\}\}|\{\{ *cookiecutter\.`)
	generatedMarker = text.NewLazyRegexp(
		`(?im)^\s*(//|#|/?\*+).*(@generated\b|\b(auto-?)?generated\b.*\bdo not (edit|modify))`,
	)
)

// parseFailure is a file with a syntax error.
type parseFailure struct{ path, content, firstLine, errorLine string }

// getSkipReason returns the reason to skip a file that fails to parse, such as a template or an unsupported
// dialect. It returns "" if the syntax error should be reported.
func getSkipReason(adapter languageAdapter, path, content string, errorLine int) string {
	lines := SplitLines(content)
	first, line := lines.Line(1), lines.Line(errorLine)
	switch {
	case isFixture(path):
		return fixtureReason
	case strings.Contains(path, "{{"), first == "---", strings.HasPrefix(first, "{{"),
		templateTag().MatchString(line), templateValue().MatchString(line),
		IsInDirectory(path, "template", "templates", "_templates") && text.ContainsAny(content, "{{", "{%", "<%"),
		IsInDirectory(path, "_includes") && strings.HasPrefix(first, "<"):
		return templateReason
	}
	return adapter.detectDialect(parseFailure{path, content, first, line})
}

func isGenerated(content string) bool {
	header := content[:min(len(content), 1024)]
	return text.ContainsAny(header, "enerated", "ENERATED") && generatedMarker().MatchString(header)
}

func isMinified(path, content string) bool {
	// Small files have a higher threshold, because one long string can raise their average line length.
	averageLine := len(content) / (strings.Count(content, "\n") + 1)
	return strings.HasSuffix(path, ".min.js") || averageLine > 300 && len(content) > 16<<10 || averageLine > 1000
}
