package privacy

import (
	"strings"

	"github.com/conclave/conclave/internal/text"
)

// RedactKnown replaces each value in p.Entries by its type. It covers values that the
// detector found through context in another text, such as a column header. It does not modify p.
func (p *Placeholders) RedactKnown(source string) string {
	return replaceSpans(source, appendRepeats(source, nil, p.ListPersonalEntries()), func(s span) string {
		return "[" + s.kind + "]"
	})
}

// RedactHeadline returns the start of source on one line of at most maxLength
// characters, without secrets, detected personal data or the values in p.Entries.
func (p *Placeholders) RedactHeadline(source string, maxLength int) string {
	const maxScannedBytes = 16 << 10
	source = strings.TrimSpace(source)
	source = strings.ToValidUTF8(source[:min(len(source), maxScannedBytes)], "")
	// The first pass needs line breaks, for column headers. The second finds values that a line break had split.
	source = text.TruncateLine(p.RedactKnown(Redact(source)), maxScannedBytes)
	return text.TruncateLine(p.RedactKnown(Redact(source)), maxLength)
}
