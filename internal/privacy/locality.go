package privacy

import (
	"strings"

	"github.com/conclave/conclave/internal/ascii"
)

// maxLocalityTokens is the maximum number of address tokens after a street.
const maxLocalityTokens = 16

// findAddressStart returns the first token of an address whose street starts at token first, including a preceding
// house number and apartment.
func (t tokens) findAddressStart(first int) int {
	for range 2 {
		if t.isHouseNumber(first-1) && t.isJoined(first) && !t.startsCompoundNumber(first-2) {
			first--
		}
	}
	if t.isInSet(first-2, apartmentLabels) && t.isHouseNumber(first-1) && t.followsPrevious(first) {
		first -= 2
	}
	return first
}

// findAddressEnd returns the last token of an address whose street ends at token last.
func (t tokens) findAddressEnd(last int) int {
	limit := last + maxLocalityTokens
	for last < limit && t.continuesAddress(last+1) {
		end := last
		for next := last + 1; next <= limit && (next == last+1 || t.isJoined(next) || t.isUnitNumber(next)); next++ {
			if t.isLocalityToken(next) {
				end = next
			} else if !t.isInSet(next, particles) || end == last {
				break
			}
		}
		// A new line belongs to the address only if it is not a sentence or a label.
		rest := t.get(end + 1)
		startsUnrelatedText := t.isJoined(end+1) && !t.isNumeric(end) || strings.HasPrefix(rest.gap, ":")
		if end == last || strings.Contains(t[last+1].gap, "\n") && startsUnrelatedText {
			break
		}
		last = end
	}
	return last
}

// continuesAddress reports whether the gap before token i is a valid separator inside an address.
func (t tokens) continuesAddress(i int) bool {
	gap := t.get(i).gap
	if t.isAbbreviation(i-1) || t.isNumeric(i-1) {
		// The period can also end the sentence, unless an address part or a compass point follows.
		if rest, hasDot := strings.CutPrefix(gap, "."); hasDot &&
			(rest != " " || t.isInSet(i, addressParts) || t.isInSet(i, compassPoints)) {
			gap = rest
		}
	}
	return gap != "" && len(gap) <= 8 && strings.Trim(gap, " ,\n/#") == "" && strings.Count(gap, "\n") <= 1
}

// isUnitNumber reports whether token i is the number in "Apt #5" or "Kat: 2".
func (t tokens) isUnitNumber(i int) bool {
	return t.followsPrevious(i) && t.isNumeric(i) && (t.isInSet(i-1, addressParts) || t.get(i-1).lower == "d")
}

func (t tokens) isLocalityToken(i int) bool {
	word := t.get(i).text
	switch {
	case t.isInSet(i, addressParts):
		return t.isNumeric(i+1) || t.isNumeric(i-1) || len(t.get(i+1).text) == 1
	case t.isNumeric(i):
		isPostcode := ascii.SkipWhile(word, 0, ascii.IsDigit) >= 4
		return len(word) <= 10 && !t.startsCompoundNumber(i) &&
			(isPostcode || t.endsClause(i) || t.isInSet(i+1, addressParts) || t.isInSet(i-1, addressParts))
	case strings.ContainsAny(word, "0123456789"): // as in the postcode "NW1 6XE"
		return len(word) <= 4 && word == strings.ToUpper(word)
	case len(word) == 1 && t.isNumeric(i-1): // the door in "3º A"
		return ascii.IsUpper(word[0]) && !t.isJoined(i+1)
	}
	return t.isName(i) && !t.isInSet(i, phoneCues)
}
