package privacy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/normalize"
	"github.com/conclave/conclave/internal/secrets"
)

// consumedByte overwrites a match, so that later recognizers do not match it again.
const consumedByte = 0x7f

// A recognizer returns matches in text that normalize folded to ASCII.
type recognizer func(text string) []span

// Recognizers are in descending order of precision: an IBAN's digits are not also a phone number.
var (
	allRecognizers = []recognizer{
		findEmails, findIBANs, findIPAddresses, findSpanishIDs, findPassports, findLabelledIDs, findBirthDates,
		findAllNumbers, findAddressesAndPersons,
	}
	identifierRecognizers = []recognizer{findIBANs, findSpanishIDs, findPassports, findLabelledIDs,
		findIdentifierNumbers}
)

// findAll returns the secrets, personal data and unlinked names in text, sorted and not overlapping.
func findAll(text string) []span {
	var found []span
	for _, secret := range append(secrets.Find("", text), secrets.FindMasks(text)...) {
		found = append(found, span{Secret, secret.Start, secret.End})
	}
	found = mergeOverlapping(found)
	return mergeOverlapping(linkPersons(text, append(runRecognizers(text, allRecognizers, found), found...)))
}

// findPersonalData is findAll without the names that are linked to no personal data.
func findPersonalData(text string) []span {
	return slices.DeleteFunc(findAll(text), func(s span) bool { return s.kind == unlinkedPerson })
}

// runRecognizers applies recognizers to each decoded layer of text and to its
// labelled fields. It returns source offsets, and skips the sorted excluded ranges.
func runRecognizers(text string, recognizers []recognizer, excluded []span) []span {
	var found, fragments, otherFields []span
	scanLayer := func(layer *normalize.Layer) {
		folded := layer.FoldToASCII()
		for _, match := range recognizeInOrder(folded.Text, recognizers) {
			start, end := folded.MapToSource(match.start, match.end)
			mapped := span{match.kind, start, end}
			switch {
			case start == end || isContained(excluded, mapped):
			case folded.IsInsideEscape(match.start):
				fragments = append(fragments, mapped)
			default:
				found = append(found, mapped)
			}
		}
	}
	// A merged span has the type of its first match, and deeper layers have more context.
	for _, layer := range slices.Backward(normalize.Decode(text, normalize.AllDecoders)) {
		var personalFields []normalize.Field
		for _, field := range layer.FindFields(isKnownLabel) {
			if isPersonalLabel(field.Label) {
				personalFields = append(personalFields, field)
			} else {
				start, end := layer.MapToSource(field.Start, field.End)
				otherFields = append(otherFields, span{start: start, end: end})
			}
		}
		if len(personalFields) > 0 {
			scanLayer(layer.LabelFields(personalFields, ""))
		}
		scanLayer(layer.ExtractEncodedLines())
	}

	// A match that starts inside an escape, as in `\nana@example.org`, yields to the decoded match.
	decoded := mergeOverlapping(slices.Clone(found))
	found = append(found, slices.DeleteFunc(fragments, func(s span) bool { return overlapsAny(decoded, s) })...)

	// One in ten order numbers passes a checksum by chance.
	otherFields = mergeOverlapping(otherFields)
	return slices.DeleteFunc(found, func(s span) bool {
		if s.kind != CreditCard && s.kind != NationalID && s.kind != SSN ||
			ascii.SkipWhile(text[:s.end], s.start, ascii.IsDigit) < s.end {
			return false
		}
		index := findFirstEndingAfter(otherFields, s.start)
		return index < len(otherFields) && otherFields[index].start == s.start && otherFields[index].end == s.end
	})
}

func recognizeInOrder(text string, recognizers []recognizer) (found []span) {
	for _, recognize := range recognizers {
		matches := recognize(text)
		if len(matches) == 0 {
			continue
		}
		text, found = consumeMatches(text, matches), append(found, matches...)
	}
	return found
}

func consumeMatches(text string, matches []span) string {
	remaining := []byte(text)
	for _, match := range matches {
		for offset := match.start; offset < match.end; offset++ {
			remaining[offset] = consumedByte
		}
	}
	return string(remaining)
}

// findAddressesAndPersons tokenizes text only once if it has no address.
func findAddressesAndPersons(text string) []span {
	textTokens := tokenize(text)
	addresses := findStreetAddresses(textTokens)
	if len(addresses) > 0 {
		text = consumeMatches(text, addresses)
		textTokens = tokenize(text)
	}
	return append(addresses, findPersons(text, textTokens)...)
}

// findFirstEndingAfter returns the index of the first of the disjoint spans that ends after offset.
func findFirstEndingAfter(spans []span, offset int) int {
	index, _ := slices.BinarySearchFunc(spans, offset+1, func(s span, target int) int {
		return cmp.Compare(s.end, target)
	})
	return index
}

func overlapsAny(spans []span, target span) bool {
	index := findFirstEndingAfter(spans, target.start)
	return index < len(spans) && spans[index].start < target.end
}

func isContained(spans []span, target span) bool {
	index := findFirstEndingAfter(spans, target.start)
	return index < len(spans) && spans[index].start <= target.start && target.end <= spans[index].end
}

var personalLabelCues = []wordSet{
	phoneCues, cardCues, ssnCues, turkishIDCues, passportCues, birthLabels, birthVerbs, nameLabels, personRoles,
	sensitiveCues, newWordSet("dni nie nif ip address direccion adres birth"),
}

// isPersonalLabel reports whether a field's label is context for a recognizer.
// A value with no label, in an SQL row, is data rather than an operand.
func isPersonalLabel(label string) bool {
	labelWords := splitLabel(label)
	if label == "" || isIDLabel(slices.DeleteFunc(slices.Clone(labelWords), isLabelFiller)) {
		return true
	}
	return slices.ContainsFunc(personalLabelCues, func(cues wordSet) bool {
		return cues.hasAnyOfFirst(labelWords, len(labelWords))
	}) && !isRecordID(labelWords)
}

// isRecordID is true of "customer_id" and "order number", but not of "national_id" or "card_number".
func isRecordID(labelWords []string) bool {
	labelWords = slices.DeleteFunc(slices.Clone(labelWords), labelFillers.has)
	if !nonPersonalLabels.hasAnyOfFirst(labelWords, 1) {
		return false
	}
	isIdentifierCue := func(word string) bool {
		return turkishIDCues.has(word) || ssnCues.has(word) || cardCues.has(word) || passportCues.has(word)
	}
	return !slices.ContainsFunc(labelWords, isIdentifierCue)
}

func isKnownLabel(label string) bool {
	// A column named only "id" can hold a national id.
	return isPersonalLabel(label) || isRecordID(splitLabel(label)) && !strings.EqualFold(label, "id")
}

// splitLabel returns the lowercase ASCII words of label, last word first.
func splitLabel(label string) []string {
	folded := (&normalize.Layer{Text: label}).FoldToASCII().Text
	return getWordsBefore(folded, len(folded))
}
