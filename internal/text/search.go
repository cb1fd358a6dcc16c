package text

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// FoldForSearch removes letter case and accents, and keeps punctuation and spaces.
// The Turkish dotted and dotless i both become "i", since the text's language is unknown.
func FoldForSearch(s string) string {
	folded := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFKD.String(s))
	return strings.ReplaceAll(folded, "ß", "ss")
}

// ContainsAny reports whether s contains at least one of substrings.
func ContainsAny(s string, substrings ...string) bool {
	return slices.ContainsFunc(substrings, func(substring string) bool { return strings.Contains(s, substring) })
}
