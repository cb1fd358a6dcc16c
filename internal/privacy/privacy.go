// Package privacy detects personal data in text, locally and without a model, and either redacts it or replaces it
// with reversible placeholders.
package privacy

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/conclave/conclave/internal/secrets"
)

// The types of finding.
const (
	Email         = "email"
	Phone         = "phone"
	CreditCard    = "credit_card"
	IBAN          = "iban"
	SSN           = "ssn"
	IPAddress     = "ip_address"
	StreetAddress = "street_address"
	NationalID    = "national_id"
	Passport      = "passport"
	DateOfBirth   = "date_of_birth"
	Person        = "person"
	Secret        = "secret"
)

// The kinds of span that linkPersons resolves.
const (
	// unlinkedPerson is a name with no personal data near it.
	unlinkedPerson = "unlinked_person"
	// possiblePerson is a single word or an ambiguous pair of words that can be a name.
	possiblePerson = "possible_person"
	// birthDateCandidate is a date of birth if it is near a name.
	birthDateCandidate = "birth_date_candidate"
	// sensitiveTerm is a word about health, pay or birth.
	sensitiveTerm = "sensitive_term"
)

// Finding is one piece of personal data. Start and End count Unicode code
// points, and End is exclusive.
type Finding struct {
	Type  string `json:"type"`
	Start int    `json:"start"`
	End   int    `json:"end"`

	// isUnlinked marks a name with no personal data near it.
	isUnlinked bool
}

// A span is a finding with offsets in bytes.
type span struct {
	kind       string
	start, end int
}

// Detect returns the personal data in text, sorted and not overlapping. Secrets,
// and the masks that secrets.Mask left, are findings too, and so is every name.
func Detect(text string) []Finding {
	findings := []Finding{}
	byteOffset, codePoints := 0, 0
	for _, s := range findAll(text) {
		start := codePoints + utf8.RuneCountInString(text[byteOffset:s.start])
		byteOffset, codePoints = s.end, start+utf8.RuneCountInString(text[s.start:s.end])
		finding := Finding{Type: s.kind, Start: start, End: codePoints}
		if s.kind == unlinkedPerson {
			finding.Type, finding.isUnlinked = Person, true
		}
		findings = append(findings, finding)
	}
	return findings
}

// ListTypes returns the distinct types of the findings, sorted. A name counts only
// if it is near other personal data, or near a term for health, pay or birth.
func ListTypes(findings []Finding) []string {
	types := []string{}
	for _, finding := range findings {
		if !finding.isUnlinked {
			types = append(types, finding.Type)
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

// Redact replaces each finding, and each repeat of one, by its type: "[email]".
// It keeps the names that Types does not count.
func Redact(text string) string {
	text, _ = secrets.Mask(text)
	return replaceSpans(text, appendRepeats(text, findPersonalData(text), nil), func(s span) string {
		return "[" + s.kind + "]"
	})
}

// appendRepeats adds the other occurrences of each value in found or knownEntries, so that a value detected by its
// context is also replaced where it has none.
func appendRepeats(text string, found []span, knownEntries []Placeholder) []span {
	kindByValue := map[string]string{}
	for _, entry := range knownEntries {
		kindByValue[entry.Original] = entry.Type
	}
	for _, s := range slices.Backward(found) {
		kindByValue[text[s.start:s.end]] = s.kind
	}
	return mergeOverlapping(append(found, findOccurrences(text, kindByValue)...))
}

// mergeOverlapping sorts spans and merges those that overlap.
func mergeOverlapping(spans []span) []span {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var merged []span
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.start < merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

func replaceSpans(text string, spans []span, replacement func(span) string) string {
	var out strings.Builder
	copiedEnd := 0
	for _, s := range spans {
		out.WriteString(text[copiedEnd:s.start])
		out.WriteString(replacement(s))
		copiedEnd = s.end
	}
	out.WriteString(text[copiedEnd:])
	return out.String()
}
