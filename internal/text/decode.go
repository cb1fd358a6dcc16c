package text

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrBinary reports content that is not text.
var ErrBinary = errors.New("binary content, not text")

// EncodingError reports text that is not valid UTF-8.
type EncodingError struct {
	// Line is the 1-based line of Byte, the first invalid byte.
	Line int
	Byte byte
}

func (e *EncodingError) Error() string {
	return fmt.Sprintf("invalid UTF-8 (byte 0x%02X on line %d), probably a legacy encoding such as Windows-1252; "+
		"save it as UTF-8, or convert it with `iconv -f WINDOWS-1252 -t UTF-8`", e.Byte, e.Line)
}

// Decode reads UTF-8, or UTF-16 with a byte order mark, and normalizes line endings to LF.
// Bytes in any other encoding pass through unchanged, so that scanners can still search them.
func Decode(data []byte) (string, error) {
	content, err := decodeUnicode(data)
	return NormalizeLineEndings(content), err
}

// DecodeStrict is Decode for text that a model or a person will read: invalid UTF-8 is an *EncodingError.
func DecodeStrict(data []byte) (string, error) {
	content, err := DecodeExactly(data)
	return NormalizeLineEndings(content), err
}

// DecodeExactly is DecodeStrict without the change to line endings.
func DecodeExactly(data []byte) (string, error) {
	content, err := decodeUnicode(data)
	if err != nil {
		return "", err
	}
	if err := ValidateUTF8(content); err != nil {
		return "", err
	}
	return content, nil
}

func decodeUnicode(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", ErrBinary
	}
	return string(data), nil
}

// ValidateUTF8 returns an *EncodingError for the first invalid byte of content.
func ValidateUTF8(content string) error {
	if utf8.ValidString(content) {
		return nil
	}
	for offset, r := range content {
		if r == utf8.RuneError && !strings.HasPrefix(content[offset:], "\uFFFD") {
			line := strings.Count(NormalizeLineEndings(content[:offset]), "\n") + 1
			return &EncodingError{Line: line, Byte: content[offset]}
		}
	}
	return nil
}

// NormalizeLineEndings converts CRLF to LF. It converts a lone CR only where CR is the most frequent
// line ending: a stray CR in an LF file must not shift line numbers away from git's.
func NormalizeLineEndings(content string) string {
	content = strings.ReplaceAll(content, "\r\n", "\n")
	if crCount := strings.Count(content, "\r"); crCount > 0 && crCount >= strings.Count(content, "\n") {
		return strings.ReplaceAll(content, "\r", "\n")
	}
	return content
}
