package secrets

import (
	"strings"

	"github.com/conclave/conclave/internal/ascii"
)

var (
	// jsonSyntax matches the text that can occur between two JSON strings.
	jsonSyntax = newPatternList(`^(?:[\s,:\[\]{}]|true|false|null|[-+.\deE])*$`)
	jsonNumber = newPatternList(`^-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?$`)
)

// A rewriter copies text and inserts masks, keeping any embedded JSON valid. It needs no parser, because a JSON
// string never spans lines.
type rewriter struct {
	text      string
	out       strings.Builder
	copiedEnd int // offset up to which text is copied to out
	offset    int // read offset; never inside an escape
	inString  bool
	count     int
}

// applyMasks masks the sorted secrets in found, and counts those that changed text.
func applyMasks(text string, found []Secret) (string, int) {
	w := &rewriter{text: text}
	for _, s := range found {
		before := w.copiedEnd
		w.maskSecret(s)
		if w.copiedEnd > before {
			w.count++
		}
	}
	w.out.WriteString(text[w.copiedEnd:])
	return w.out.String(), w.count
}

// maskSecret masks s in segments, preserving the double quotes inside its range.
func (w *rewriter) maskSecret(s Secret) {
	for w.offset+w.getTokenLength() <= s.Start {
		w.advance()
	}
	for w.offset < s.End {
		start, inString := w.offset, w.inString
		for w.offset < s.End && w.text[w.offset] != '"' {
			if w.offset == s.End-1 && w.getTokenLength() == 2 {
				s.End-- // The secret's last backslash belongs to the next escape.
				break
			}
			w.advance()
		}
		segment := w.text[start:w.offset]
		isAdjacentToQuote := start > s.Start || w.offset < s.End
		switch {
		case strings.TrimSpace(segment) == "":
		case !inString && !isAdjacentToQuote && w.maskNumber(s.Rule, start):
		case inString || !jsonSyntax.match(segment) || !isAdjacentToQuote && strings.ContainsAny(segment, "0123456789"):
			w.writeMask(start, maskPrefix+s.Rule+"]"+extractLineBreaks(segment))
		}
		if w.offset < s.End {
			w.advance()
		}
	}
}

// maskNumber replaces a JSON number that contains a secret with a mask string.
func (w *rewriter) maskNumber(rule string, start int) bool {
	inNumber := func(c byte) bool { return strings.IndexByte("0123456789+-.eE", c) >= 0 }
	for start > w.copiedEnd && inNumber(w.text[start-1]) {
		start--
	}
	end := w.offset + ascii.CountPrefix(w.text[w.offset:], inNumber)
	before := strings.TrimRight(w.text[:start], " \t\r\n")
	isValue := strings.HasSuffix(before, "[") || strings.HasSuffix(before, ",") ||
		strings.HasSuffix(before, ":") && strings.HasSuffix(strings.TrimRight(before[:len(before)-1], " \t\r\n"), `"`)
	if !isValue || !jsonNumber.match(w.text[start:end]) {
		return false
	}
	w.offset = end
	w.writeMask(start, `"`+maskPrefix+rule+`]"`)
	return true
}

// writeMask replaces text[start:offset] with mask.
func (w *rewriter) writeMask(start int, mask string) {
	w.out.WriteString(w.text[w.copiedEnd:start])
	w.out.WriteString(mask)
	w.copiedEnd = w.offset
}

// getTokenLength returns the length of the escape sequence at offset in a string, or 1.
func (w *rewriter) getTokenLength() int {
	rest := w.text[w.offset:]
	if !w.inString || len(rest) < 2 || rest[0] != '\\' {
		return 1
	}
	if rest[1] == 'u' && ascii.CountPrefix(rest[2:min(len(rest), len(`\u0000`))], ascii.IsHexDigit) == 4 {
		return len(`\u0000`)
	}
	if strings.IndexByte(`"\/bfnrt`, rest[1]) >= 0 {
		return 2
	}
	return 1
}

func (w *rewriter) advance() {
	c := w.text[w.offset]
	w.offset += w.getTokenLength()
	w.inString = c != '\n' && w.inString != (c == '"')
}

func extractLineBreaks(s string) string {
	lineBreak := "\n"
	if strings.Contains(s, "\r\n") {
		lineBreak = "\r\n"
	}
	return strings.Repeat(lineBreak, strings.Count(s, "\n"))
}
