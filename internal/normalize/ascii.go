package normalize

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/conclave/conclave/internal/ascii"
)

// otherSymbol substitutes for a character that has no ASCII equivalent.
const otherSymbol = "|"

// FoldToASCII returns a layer with each character as at most one ASCII byte.
// Accents and zero-width characters are removed, and full-width forms, spaces,
// dashes and digits become their ASCII equivalents.
func (l *Layer) FoldToASCII() *Layer {
	builder := layerBuilder{parent: l}
	for offset := 0; offset < len(l.Text); {
		if c := l.Text[offset]; ' ' <= c && c <= '~' || c == '\n' || c == '\t' || c == FieldSeparator {
			offset++
			continue
		}
		character, length := utf8.DecodeRuneInString(l.Text[offset:])
		folded := foldRune(character)
		// An en or em dash joins digits, but is punctuation next to a letter.
		if character == '–' || character == '—' {
			before, _ := utf8.DecodeLastRuneInString(l.Text[:offset])
			after, _ := utf8.DecodeRuneInString(l.Text[offset+length:])
			if unicode.IsLetter(before) || unicode.IsLetter(after) {
				folded = otherSymbol
			}
		}
		start := offset
		offset += length
		// Combining marks belong to the range of their base character.
		for ascii.GetByte(l.Text, offset) >= utf8.RuneSelf {
			mark, markLength := utf8.DecodeRuneInString(l.Text[offset:])
			if !unicode.Is(unicode.Mn, mark) {
				break
			}
			offset += markLength
		}
		if unicode.Is(unicode.Mn, character) && start > builder.copiedEnd {
			start--
			folded = l.Text[start : start+1]
		}
		builder.replaceRange(start, offset, folded, false)
	}
	if len(builder.replacements) == 0 {
		return &Layer{Text: l.Text, parent: l}
	}
	return builder.buildLayer()
}

func foldRune(character rune) string {
	switch {
	case unicode.IsSpace(character):
		return " "
	case unicode.In(character, unicode.Cf, unicode.Mn):
		return ""
	case unicode.Is(unicode.Pd, character) || character == '−':
		return "-"
	case character == '’':
		return "'"
	case character == 'ı':
		return "i"
	case character == 'ß':
		return "s"
	case unicode.IsDigit(character):
		// Unicode allocates each script's digits contiguously, in ascending order.
		zero := character
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return string('0' + (character-zero)%10)
	}
	decomposition := norm.NFKD.PropertiesString(string(character)).Decomposition()
	switch {
	case len(decomposition) > 0 && decomposition[0] < utf8.RuneSelf && !unicode.In(character, unicode.No, unicode.So):
		return string(decomposition[:1])
	case unicode.IsUpper(character):
		return "O"
	case unicode.IsLower(character):
		return "o"
	}
	// Scripts without case have no space around a number, so their letters must not be word bytes.
	return otherSymbol
}
