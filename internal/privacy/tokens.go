package privacy

import (
	"strings"

	"github.com/conclave/conclave/internal/ascii"
)

// A token is a word or a number. gap is the text between it and the previous token.
type token struct {
	start, end int
	text       string
	lower      string
	gap        string
}

// tokens is a tokenized text. Its methods accept out-of-range indices, so rules need no bounds checks.
type tokens []token

func tokenize(s string) tokens {
	all := make(tokens, 0, countWords(s))
	lower := strings.ToLower(s)
	previous := 0
	for i := 0; i < len(s); i++ {
		if !ascii.IsWord(s[i]) {
			continue
		}
		end := ascii.SkipWhile(s, i, ascii.IsWord)
		for ascii.IsOneOf(ascii.GetByte(s, end), "-'") && ascii.IsAlnum(ascii.GetByte(s, end+1)) ||
			ascii.GetByte(s, end) == '/' && ascii.IsDigit(s[end-1]) && ascii.IsAlnum(ascii.GetByte(s, end+1)) {
			end = ascii.SkipWhile(s, end+1, ascii.IsWord)
		}
		// Turkish attaches suffixes to a name with an apostrophe: "Caddesi'nde".
		stem, _, _ := strings.Cut(lower[i:end], "'")
		all = append(all, token{i, end, s[i:end], stem, s[previous:i]})
		previous, i = end, end
	}
	return all
}

// countWords counts the runs of word bytes, which is an upper bound on the number of tokens.
func countWords(text string) (wordCount int) {
	wasWord := false
	for offset := range len(text) {
		isWordByte := ascii.IsWord(text[offset])
		if isWordByte && !wasWord {
			wordCount++
		}
		wasWord = isWordByte
	}
	return wordCount
}

func (t tokens) get(i int) token {
	if i < 0 || i >= len(t) {
		return token{gap: "\x00"}
	}
	return t[i]
}

func (t tokens) isInSet(i int, v wordSet) bool { return v.has(t.get(i).lower) }

// isJoined reports whether token i is in the same phrase as the previous token. The gap may contain the period of an
// abbreviation.
func (t tokens) isJoined(i int) bool {
	switch t.get(i).gap {
	case " ", "  ":
		return i > 0
	case ". ", ".", "/ ", "/":
		return t.isAbbreviation(i - 1)
	}
	return false
}

func (t tokens) isAbbreviation(i int) bool {
	return len(t.get(i).text) == 1 && !t.isNumeric(i) || t.isInSet(i, abbreviations)
}

// followsPrevious reports whether token i is joined to the previous token, or separated from it only by a comma, or as
// in "No: 5" and "Apt #5".
func (t tokens) followsPrevious(i int) bool {
	gap := t.get(i).gap
	if t.isAbbreviation(i - 1) {
		gap = strings.TrimPrefix(gap, ".")
	}
	return t.isJoined(i) || i > 0 && len(gap) <= 3 && strings.Trim(gap, " ,:#") == ""
}

func (t tokens) isNumeric(i int) bool { return ascii.IsDigit(ascii.GetByte(t.get(i).text, 0)) }

// isHouseNumber accepts 12, 221B, 12-14 and 5/3.
func (t tokens) isHouseNumber(i int) bool {
	word := t.get(i).lower
	digits := ascii.SkipWhile(word, 0, ascii.IsDigit)
	rest := word[digits:]
	return 1 <= digits && digits <= 5 && (len(rest) <= 1 || ascii.IsOneOf(rest[0], "-/") && len(rest) <= 5)
}

func (t tokens) isOrdinal(i int) bool {
	word := t.get(i).lower
	return t.isNumeric(i) && ordinalSuffixes.has(word[ascii.SkipWhile(word, 0, ascii.IsDigit):])
}

// isName accepts a capitalised word that is not a code identifier.
func (t tokens) isName(i int) bool {
	text := t.get(i).text
	if len(text) > 2 && text[1] == '\'' { // d'Alsace
		text = text[2:]
	}
	return ascii.IsUpper(ascii.GetByte(text, 0)) && !strings.ContainsAny(text, "_0123456789") &&
		!t.isInSet(i, stopWords) && !t.isInSet(i, addressCues)
}

// isAcronym reports whether token i is upper case and not a compass point.
func (t tokens) isAcronym(i int) bool {
	return t.isName(i) && t[i].text == strings.ToUpper(t[i].text) && !t.isInSet(i, compassPoints)
}

// isNameInAnyCase accepts any word that could be a name typed without capitals.
func (t tokens) isNameInAnyCase(i int) bool {
	text := t.get(i).text
	return text != "" && !strings.ContainsAny(text, "_0123456789") && !t.isInSet(i, stopWords) &&
		(t.isName(i) || !t.isInSet(i, particles))
}
