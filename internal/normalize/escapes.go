package normalize

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/conclave/conclave/internal/ascii"
)

const (
	maxEntityLength = 32
	// maxKeyLength is the longest line that is tested for being an empty assignment.
	maxKeyLength = 64
)

// decodeEscape decodes the escape at text[offset:]. length is 0 if there is
// none. value is empty for a soft line break.
func decodeEscape(text string, offset int, options Options) (value string, length int) {
	rest := text[offset:]
	if len(rest) < 2 {
		return "", 0
	}
	switch rest[0] {
	case '%':
		return decodePercentEscape(rest, options)
	case '=':
		if !options.skipsQuotedPrintable {
			return decodeQuotedPrintable(text, offset)
		}
	case '&':
		return decodeEntity(rest)
	case '\\':
		return decodeBackslashEscape(rest, options)
	case '"':
		// The line break was decoded by an earlier pass than the quotes.
		if options.StringEscapes && ascii.GetByte(text, offset-1) == '\n' {
			return "", getStringJoinLength(rest)
		}
	case 'U':
		if code, ok := parseHex(rest, 2, 4); ok && rest[1] == '+' {
			length = len("U+0000")
			if ascii.GetByte(rest, length) == ' ' {
				length++
			}
			return string(code), length
		}
	}
	return "", 0
}

// parseHex parses digitCount hexadecimal digits at text[offset:].
func parseHex(text string, offset, digitCount int) (code rune, ok bool) {
	if len(text) < offset+digitCount ||
		ascii.CountPrefix(text[offset:offset+digitCount], ascii.IsHexDigit) < digitCount {
		return 0, false
	}
	parsed, err := strconv.ParseInt(text[offset:offset+digitCount], 16, 32)
	return rune(parsed), err == nil
}

// decodeEscapedRune decodes one UTF-8 character whose bytes are each written as
// prefix and two hexadecimal digits.
func decodeEscapedRune(text, prefix string) (value string, length int) {
	var buffer [utf8.UTFMax]byte
	for count := 1; count <= len(buffer) && strings.HasPrefix(text[length:], prefix); count++ {
		code, ok := parseHex(text, length+len(prefix), 2)
		if !ok {
			break
		}
		buffer[count-1], length = byte(code), length+len(prefix)+2
		if isText(buffer[:count]) {
			return string(buffer[:count]), length
		}
		if utf8.FullRune(buffer[:count]) {
			break
		}
	}
	return "", 0
}

func decodePercentEscape(text string, options Options) (value string, length int) {
	value, length = decodeEscapedRune(text, "%")
	// In form encoding, "+" after escaped punctuation is a space. After "/" or "+" it can be base64.
	if options.StringEscapes && length > 0 && ascii.GetByte(text, length) == '+' && ascii.IsOneOf(value[0], ":,;=#") {
		return value + " ", length + 1
	}
	return value, length
}

// decodeQuotedPrintable decodes a soft line break or an "=XX" escape. An
// assignment such as "phone=2025550132" has the same syntax, and is not decoded.
func decodeQuotedPrintable(text string, offset int) (value string, length int) {
	rest := text[offset:]
	if breakLength := getLineBreakLength(rest[1:]); breakLength > 0 {
		after := rest[1+breakLength:]
		// An encoded quote can start the join between two lines of a notebook, which a later pass sees.
		isBeforeQuote := strings.HasPrefix(after, "&#34;") || strings.HasPrefix(after, "&quot;")
		if isBeforeQuote || !isSoftLineBreak(text[:offset], after) {
			return "", 0
		}
		return "", 1 + breakLength + getStringJoinLength(after)
	}
	value, length = decodeEscapedRune(rest, "=")
	if length == 0 || strings.ToUpper(rest[:length]) != rest[:length] {
		return "", 0
	}
	_, followsEscape := parseHex(text, max(0, offset-2), 2)
	followsEscape = followsEscape && ascii.GetByte(text, offset-3) == '='
	if followsEscape || ascii.GetByte(rest, length) == '=' || len(value) > 1 {
		return value, length
	}
	isNumber := ascii.CountPrefix(rest[1:3], ascii.IsDigit) == 2 &&
		(value != "@" && value != " " || !ascii.IsLetter(ascii.GetByte(rest, 3)))
	if isNumber || ascii.IsLetter(value[0]) {
		return "", 0
	}
	return value, length
}

// isSoftLineBreak reports whether the "=" and line break between before and after
// are quoted-printable, rather than an assignment or an underline.
func isSoftLineBreak(before, after string) bool {
	previous, next := ascii.GetByte(before, len(before)-1), ascii.GetByte(after, 0)
	if previous == '=' || next == 0 || isSpace(previous) && isSpace(next) {
		return false
	}
	line := before[max(0, len(before)-maxKeyLength):]
	line = line[strings.LastIndexByte(line, '\n')+1:]
	if len(line) == maxKeyLength {
		return true
	}
	trimKeyPrefix := func(assignment string) string {
		return strings.TrimPrefix(strings.TrimLeft(assignment, " \t#-+"), "export ")
	}
	key := strings.TrimSpace(trimKeyPrefix(line))
	if key == "" || ascii.CountPrefix(key, ascii.IsName) < len(key) {
		return true
	}
	nextLine := trimKeyPrefix(truncateText(after, 2*maxKeyLength))
	afterKey := strings.TrimLeft(nextLine[ascii.CountPrefix(nextLine, ascii.IsName):], " ")
	return !isSpace(next) && (!strings.HasPrefix(afterKey, "=") || strings.HasPrefix(afterKey, "=3D"))
}

func decodeEntity(text string) (value string, length int) {
	length = 2 + ascii.CountPrefix(truncateText(text[1:], maxEntityLength), func(c byte) bool {
		return ascii.IsWord(c) || c == '#'
	})
	if ascii.GetByte(text, length-1) != ';' {
		return "", 0
	}
	// UnescapeString also decodes a prefix, such as "&reg" in "&region;", and keeps the remainder.
	value = html.UnescapeString(text[:length])
	if len(value) > 1 && strings.HasSuffix(value, ";") {
		return "", 0
	}
	return value, length
}

func decodeBackslashEscape(text string, options Options) (value string, length int) {
	switch {
	case text[1] == 'u' || text[1] == 'U':
		return decodeUnicodeEscape(text, len(`\u`))
	case !options.StringEscapes && strings.HasPrefix(text, `\\u`):
		return decodeUnicodeEscape(text, len(`\\u`))
	case !options.StringEscapes:
		return "", 0
	case text[1] == 'x':
		return decodeEscapedRune(text, `\x`)
	case text[1] == 'n':
		return "\n", len(`\n`) + getStringJoinLength(text[len(`\n`):])
	case text[1] == 'r':
		return "\r", 2
	case text[1] == 't':
		return "\t", 2
	case ascii.IsOneOf(text[1], `"'\/_@.-`): // JSON's escapes, and Markdown's that occur inside values
		return text[1:2], 2
	}
	return "", 0
}

func decodeUnicodeEscape(text string, prefixLength int) (value string, length int) {
	code, ok := parseHex(text, prefixLength, 4)
	if !ok {
		return "", 0
	}
	length = prefixLength + 4
	if utf16.IsSurrogate(code) && strings.HasPrefix(text[length:], text[:prefixLength]) {
		if low, ok := parseHex(text, length+prefixLength, 4); ok && utf16.IsSurrogate(low) {
			return string(utf16.DecodeRune(code, low)), 2 * length
		}
	}
	return string(code), length
}

// getStringJoinLength returns the length of the `", "` between two elements of a
// JSON array, or 0. A notebook stores the lines of a cell as such elements.
func getStringJoinLength(text string) int {
	if !strings.HasPrefix(text, `",`) {
		return 0
	}
	end := len(`",`) + ascii.CountPrefix(text[len(`",`):], isSpace)
	if ascii.GetByte(text, end) != '"' {
		return 0
	}
	keyEnd := end + 1 + ascii.CountPrefix(text[end+1:], ascii.IsName)
	if strings.HasPrefix(text[keyEnd:], `":`) {
		return 0
	}
	return end + 1
}
