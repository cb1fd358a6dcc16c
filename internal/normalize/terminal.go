package normalize

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/ascii"
)

// findTerminalEscapes returns the ECMA-48 escape sequences in text. A sequence
// starts with the ESC byte, or with its spelling in a string literal or a log.
func findTerminalEscapes(text string) []formatting {
	var found []formatting
	for _, introducer := range []string{"\x1b", `\x1b`, `\x1B`, `\u001b`, `\u001B`, `\033`, `\e`, "^[", "␛"} {
		for offset := 0; ; {
			index := strings.Index(text[offset:], introducer)
			if index < 0 {
				break
			}
			start := offset + index
			offset = start + len(introducer)
			length := getSequenceLength(text[offset:], introducer == "\x1b")
			if length == 0 {
				continue
			}
			// A nested string literal doubles the backslash.
			for introducer[0] == '\\' && ascii.GetByte(text, start-1) == '\\' {
				start--
			}
			offset += length
			found = append(found, formatting{start: start, end: offset})
		}
	}
	slices.SortFunc(found, func(a, b formatting) int { return a.start - b.start })
	disjoint := found[:0]
	for _, current := range found {
		if len(disjoint) == 0 || current.start >= disjoint[len(disjoint)-1].end {
			disjoint = append(disjoint, current)
		}
	}
	return disjoint
}

// getSequenceLength returns the length of the sequence that follows ESC, or 0.
// Unless isRawEscape is set, only a CSI sequence that ends in a letter is accepted.
func getSequenceLength(text string, isRawEscape bool) int {
	first := ascii.GetByte(text, 0)
	switch {
	case first == '[':
		end := 1 + ascii.CountPrefix(text[1:], func(c byte) bool { return ascii.IsDigit(c) || ascii.IsOneOf(c, ";:?") })
		if ascii.IsLetter(ascii.GetByte(text, end)) {
			return end + 1
		}
	case !isRawEscape:
	case first == ']':
		// The payload of an OSC sequence, such as a hyperlink's URL, is content.
		end := 1 + ascii.CountPrefix(text[1:], ascii.IsDigit)
		return end + ascii.CountPrefix(text[end:], func(c byte) bool { return c == ';' })
	case ascii.IsOneOf(first, "()") && ascii.IsWord(ascii.GetByte(text, 1)): // character set selection
		return 2
	case ascii.IsOneOf(first, "78cDEM"):
		return 1
	}
	return 0
}
