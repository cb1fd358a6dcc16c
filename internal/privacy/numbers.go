package privacy

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/ascii"
)

const (
	minDigits = 7
	maxDigits = 19
	// maxGroups is the maximum number of space-separated digit groups in one number.
	maxGroups = 7
)

// numberCandidate is a sequence of digits and separators that may be personal data.
type numberCandidate struct {
	text       string // the complete input
	start, end int
	digits     string
	layout     string // the number with each digit as "d"
	// isFirst and isLast are set if the number starts or ends its run of digit groups.
	isFirst, isLast bool
	inTable         bool // the run has too many groups for one or two numbers
	precedingWords  []string
}

// findAllNumbers finds cards, SSNs, Turkish ids and phone numbers. One run of digit groups can contain several, or a
// number and then a date, so the longest subsequence is tried first.
func findAllNumbers(s string) []span { return findNumbers(s, true) }

// findIdentifierNumbers is findAllNumbers without phone numbers.
func findIdentifierNumbers(s string) []span { return findNumbers(s, false) }

func findNumbers(s string, includesPhones bool) (found []span) {
	var groups []span
	for i := 0; i < len(s); i++ {
		if !startsNumber(s, i) {
			continue
		}
		groups = splitDigitGroups(s, i, groups[:0])
		i = groups[len(groups)-1].end - 1
		runStartIndex := 0
		for from := 0; from < len(groups); from++ {
			for to := min(from+maxGroups, len(groups)) - 1; to >= from; to-- {
				n := numberCandidate{
					text: s, start: groups[from].start, end: groups[to].end,
					isFirst: from == runStartIndex, isLast: to == len(groups)-1,
					inTable: len(groups)-runStartIndex > maxGroups+1,
				}
				// Inside a table row, only a single group is a candidate.
				if n.inTable && !n.isFirst && to > from {
					continue
				}
				if kind := n.classifyKind(includesPhones); kind != "" {
					found = append(found, span{kind, n.start, n.end})
					from, runStartIndex = to, to+1
					break
				}
			}
		}
	}
	return found
}

func startsNumber(s string, i int) bool {
	switch s[i] {
	case '+':
		return ascii.IsDigit(ascii.GetByte(s, i+1)) ||
			ascii.GetByte(s, i+1) == '(' && ascii.IsDigit(ascii.GetByte(s, i+2))
	case '(':
		end := ascii.SkipWhile(s[:min(len(s), i+len("(0-123"))], i+2, func(c byte) bool {
			return ascii.IsDigit(c) || ascii.IsOneOf(c, " -")
		})
		return (ascii.GetByte(s, i+1) == '+' || ascii.IsDigit(ascii.GetByte(s, i+1))) && ascii.GetByte(s, end) == ')'
	}
	return ascii.IsDigit(s[i])
}

// splitDigitGroups splits the run of digits that starts at i on spaces.
func splitDigitGroups(s string, i int, groups []span) []span {
	for start := i; ; {
		if s[i] == '(' {
			i += strings.IndexByte(s[i:], ')') + 1
		} else {
			i = ascii.SkipWhile(s, i+1, ascii.IsDigit)
		}
		continues := func(next int) bool { return next < len(s) && s[next] != '+' && startsNumber(s, next) }
		switch {
		case continues(i):
		case ascii.IsOneOf(ascii.GetByte(s, i), "-./") && continues(i+1):
			i++
		default:
			groups = append(groups, span{start: start, end: i})
			gap := 1
			if strings.HasPrefix(s[i:], " - ") {
				gap = 3
			}
			if ascii.GetByte(s, i) != ' ' || !continues(i+gap) {
				return groups
			}
			i += gap
			start = i
		}
	}
}

func (n *numberCandidate) classifyKind(includesPhones bool) string {
	rawText := n.text[n.start:n.end]
	if len(rawText) < minDigits || len(rawText) > 2*maxDigits {
		return ""
	}
	n.digits = extractDigits(rawText)
	if len(n.digits) < minDigits || len(n.digits) > maxDigits {
		return ""
	}
	n.layout = strings.Map(func(r rune) rune {
		if ascii.IsDigit(byte(r)) {
			return 'd'
		}
		return r
	}, strings.ReplaceAll(rawText, " - ", "-"))

	if n.isDelimited(n.text, n.end) {
		switch {
		case n.isCard():
			return CreditCard
		case n.isSSN():
			return SSN
		case n.isTurkishID():
			return NationalID
		}
	}
	if includesPhones && n.isPhone() {
		return Phone
	}
	return ""
}

// isDelimited also accepts a number that is joined to its name, as in "ssn_...".
func (n *numberCandidate) isDelimited(text string, end int) bool {
	if ascii.IsOneOf(ascii.GetByte(text, n.start-1), "-_") && ascii.IsLetter(ascii.GetByte(text, n.start-2)) {
		if name := n.getLabel(); phoneCues.has(name) || ssnCues.has(name) || cardCues.has(name) ||
			turkishIDCues.has(name) {
			return isDelimited(text[n.start:], 0, end-n.start)
		}
	}
	return isDelimited(text, n.start, end)
}

// getPrecedingWords returns the words before the number, nearest first. They apply only to the first number of a run.
func (n *numberCandidate) getPrecedingWords() []string {
	if n.precedingWords == nil && n.isFirst {
		n.precedingWords = getWordsBefore(n.text, n.start)
	}
	return n.precedingWords
}

// hasCue reports whether v contains one of the maxWordCount words before the number, or one of up to 3 words after
// it, as in Turkish word order.
func (n *numberCandidate) hasCue(v wordSet, maxWordCount int) bool {
	return v.hasAnyOfFirst(n.getPrecedingWords(), maxWordCount) ||
		v.hasAnyOfFirst(getWordsAfter(n.text, n.end), min(maxWordCount, 3))
}

var (
	nonPersonalLabels = newWordSet(
		"id ids uid pid order invoice ticket tracking serial seed size bytes offset count total " +
			"timestamp time ts epoch nonce trace span hash checksum isbn ean sku imei part version build job run ref reference " +
			"amount balance price error code inode port license licence pedido factura siparis fatura",
	)
	labelFillers = newWordSet("number no num nr is was es el numero de numarasi numaram")
)

// getLabel returns the word that labels the number: "order" in "order no. is 12".
func (n *numberCandidate) getLabel() string {
	for _, word := range n.getPrecedingWords() {
		if !labelFillers.has(word) {
			return word
		}
	}
	return ""
}

// hasNonPersonalLabel is true of "order 12" and "trace id 12", but not of "my id is 12".
func (n *numberCandidate) hasNonPersonalLabel() bool {
	label := n.getLabel()
	if label == "id" &&
		(contactPronouns.hasAnyOfFirst(n.getPrecedingWords(), 4) || cardCues.hasAnyOfFirst(n.getPrecedingWords(), 2)) {
		return nonPersonalLabels.hasAnyOfFirst(n.getPrecedingWords()[slices.Index(n.getPrecedingWords(), label)+1:], 1)
	}
	return nonPersonalLabels.has(label)
}

// isInCode reports whether the number is an operand, an argument or part of a path. Such numbers are common in code,
// and one in ten passes the Luhn check by chance.
func (n *numberCandidate) isInCode() bool {
	isSpace := func(c byte) bool { return c == ' ' || c == '\t' }
	start := ascii.SkipBackWhile(n.text, n.start, isSpace)
	before, after := ascii.GetByte(n.text, start-1), ascii.GetByte(n.text, ascii.SkipWhile(n.text, n.end, isSpace))
	return ascii.IsOneOf(before, "{[*/<>%&^") || start == n.start && ascii.IsOneOf(before, "-.#") ||
		before == '(' && ascii.IsWord(ascii.GetByte(n.text, start-2)) ||
		ascii.IsOneOf(after, "}]*/<>%;") || before == '\n' && start < n.start && after == ',' ||
		before == ',' && start < n.start && ascii.IsOneOf(after, ",)")
}

func extractDigits(s string) string {
	return strings.Map(func(r rune) rune {
		if ascii.IsDigit(byte(r)) {
			return r
		}
		return -1
	}, s)
}
