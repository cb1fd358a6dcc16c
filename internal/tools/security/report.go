package security

import (
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// renderMarkdown renders the report. It omits the date, so that the output is reproducible.
func renderMarkdown(result Result) string {
	var summary, details strings.Builder
	for _, severity := range slices.Backward(run.Severities()) {
		count := 0
		for _, f := range result.Findings {
			if f.Severity != severity {
				continue
			}
			count++
			if count == 1 {
				fmt.Fprintf(&details, "\n## Findings: %s\n\n| File | Line | Rule | Problem |\n|---|---|---|---|\n",
					severity)
			}
			fmt.Fprintf(&details, "| %s | %d | %s | %s |\n", escapeTableCell(f.File), f.Line, f.Rule,
				escapeTableCell(f.Message))
		}
		fmt.Fprintf(&summary, "| %s | %d |\n", severity, count)
	}
	if len(result.Skipped) > 0 {
		details.WriteString("\n## Not fully analysed\n\n| File | Reason |\n|---|---|\n")
	}
	for _, s := range result.Skipped {
		fmt.Fprintf(&details, "| %s | %s |\n", escapeTableCell(s.File), escapeTableCell(s.Reason))
	}
	return fmt.Sprintf("# Security report\n\nFiles scanned: %d.\n\n| Severity | Findings |\n|---|---|\n%s%s",
		result.Scanned, &summary, &details)
}

// escapeTableCell escapes the Markdown and HTML metacharacters in s, for use in a table cell.
func escapeTableCell(s string) string {
	var escaped strings.Builder
	for _, r := range text.CollapseWhitespace(text.StripControlCharacters(s)) {
		if strings.ContainsRune("\\`*_[]<>|&~$", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}
