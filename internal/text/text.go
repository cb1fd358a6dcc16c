// Package text decodes, normalizes and formats strings.
package text

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// FoldName reduces a name to its letters and digits, in lower case and without
// accents, so that "Akıl Kurulu" equals "akil_kurulu".
func FoldName(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == 'ı':
			return 'i'
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFD.String(name))
}

// StripControlCharacters removes control characters other than newline and tab, and bidirectional overrides, so that
// untrusted text cannot inject terminal escape sequences.
func StripControlCharacters(s string) string {
	return strings.Map(func(r rune) rune {
		overridesDirection := r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
		if overridesDirection || unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, s)
}

// TruncateLine collapses s to one line and truncates it to at most limit characters.
func TruncateLine(s string, limit int) string {
	var line []rune
	for word := range strings.FieldsSeq(s) {
		if len(line) > 0 {
			line = append(line, ' ')
		}
		line = append(line, []rune(StripControlCharacters(word))...)
		if len(line) > limit {
			return strings.TrimSpace(string(line[:limit-1])) + "…"
		}
	}
	return string(line)
}

// Pluralize returns "1 file" or "2 files", for nouns with a regular plural.
func Pluralize(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// FormatUSD formats usd with two decimals, or four if it is positive and below 0.1.
func FormatUSD(usd float64) string {
	decimals := 2
	if usd > 0 && usd < 0.1 {
		decimals = 4
	}
	return "$" + strconv.FormatFloat(usd, 'f', decimals, 64)
}

// EscapeMarkdown escapes the Markdown metacharacters in line.
func EscapeMarkdown(line string) string {
	var escaped strings.Builder
	for _, r := range line {
		if strings.ContainsRune("\\`*[]<>|~", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

// TruncateBytes truncates s to limit bytes, and appends the count of omitted bytes.
func TruncateBytes(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "\n\n(" + strconv.Itoa(len(s)-limit) + " more bytes are not shown.)"
}

// CollapseWhitespace trims s and replaces each run of whitespace with one space.
func CollapseWhitespace(s string) string { return strings.Join(strings.Fields(s), " ") }
