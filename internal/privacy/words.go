package privacy

import (
	"strings"
	"sync"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/normalize"
)

func countDigits(text string) (digitCount int) {
	for offset := range len(text) {
		if ascii.IsDigit(text[offset]) {
			digitCount++
		}
	}
	return digitCount
}

// isDelimited reports whether s[start:end] is not part of a longer word, decimal, UUID or version.
func isDelimited(s string, start, end int) bool {
	before, after := ascii.GetByte(s, start-1), ascii.GetByte(s, end)
	return !ascii.IsWord(before) && !ascii.IsWord(after) &&
		(!ascii.IsOneOf(before, "-.") || !ascii.IsDigit(ascii.GetByte(s, start-2)) &&
			(before == '.' || !ascii.IsAlnum(ascii.GetByte(s, start-2)))) &&
		(after != '-' || !ascii.IsAlnum(ascii.GetByte(s, end+1))) &&
		(after != '.' || !ascii.IsDigit(ascii.GetByte(s, end+1)))
}

// wordSet is a lazily built set of lower-case words without accents.
type wordSet func() map[string]bool

func newWordSet(list string) wordSet {
	return sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsSeq(list) {
			set[word] = true
		}
		return set
	})
}

func (v wordSet) has(word string) bool { return v()[word] }

// hasAnyOfFirst reports whether v contains one of the first n words.
func (v wordSet) hasAnyOfFirst(words []string, n int) bool {
	for _, word := range words[:min(n, len(words))] {
		if v.has(word) {
			return true
		}
	}
	return false
}

// maxCueDistance is the maximum distance, in characters, between a value and its context word.
const maxCueDistance = 64

// getWordsBefore returns the words before offset, nearest first and in lower case. An identifier such as "homePhone"
// or "card_number" is split into two.
func getWordsBefore(s string, offset int) []string {
	var found []string
	from := max(0, offset-maxCueDistance)
	s = s[from:offset]
	if separator := strings.LastIndexByte(s, normalize.FieldSeparator); separator >= 0 {
		s, from = s[separator+1:], 0
	}
	for end := len(s); ; {
		end = ascii.SkipBackWhile(s, end, func(c byte) bool { return !ascii.IsLetter(c) })
		start := ascii.SkipBackWhile(s, end, ascii.IsLower)
		if start == end {
			start = ascii.SkipBackWhile(s, end, ascii.IsUpper)
		} else if ascii.IsUpper(ascii.GetByte(s, start-1)) {
			start--
		}
		if start == end || start == 0 && from > 0 {
			return found
		}
		found, end = append(found, strings.ToLower(s[start:end])), start
	}
}

// getWordsAfter returns the words that follow an offset in the same clause, in lower case.
func getWordsAfter(s string, offset int) []string {
	s = s[offset:min(len(s), offset+maxCueDistance)]
	s = s[:ascii.SkipWhile(s, 0, func(c byte) bool { return ascii.IsLetter(c) || ascii.IsOneOf(c, " '(-") })]
	return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !ascii.IsLetter(byte(r)) })
}
