// Package normalizetest has the encodings and wrappers that tests apply to a planted value.
package normalizetest

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"mime/quotedprintable"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Wrapper is a transformation of text. Unwrap is independent of package normalize,
// and decodes whatever part of the wrapped text remains after masking.
type Wrapper struct {
	Name         string
	Wrap, Unwrap func(string) string
}

// GetWrappers returns the wrappers, which can be nested in any order.
func GetWrappers() []Wrapper {
	unwrapJSON := replaceMatches(`\\(?:u[0-9a-f]{4}|["\\/nrt])`, func(escape string) string {
		var decoded string
		if json.Unmarshal([]byte(`"`+escape+`"`), &decoded) != nil {
			return escape
		}
		return decoded
	})
	unwrapPercent := replaceMatches(`%[0-9A-F]{2}`, decodeHexEscape)
	unwrapBase64 := replaceMatches(`[A-Za-z0-9+/]{4,}`, func(run string) string {
		data, _ := base64.RawStdEncoding.DecodeString(run) // An error leaves the valid prefix.
		return string(data)
	})
	return []Wrapper{
		{"colour", surround("\x1b[1;32m", "\x1b[0m"), strings.NewReplacer("\x1b[1;32m", "", "\x1b[0m", "").Replace},
		{"HTML cell", func(s string) string { return "<tr><td>" + html.EscapeString(s) + "</td></tr>" }, html.UnescapeString},
		{"entities", formatRunes("&#%d;"), html.UnescapeString},
		{"JSON", func(s string) string { return encodeJSON(map[string]string{"text": "note\n" + s}) }, unwrapJSON},
		{"Unicode escapes", formatRunes(`\u%04x`), unwrapJSON},
		{"notebook", func(s string) string {
			return encodeJSON(map[string]any{"source": strings.SplitAfter(s, "\n")})
		}, func(s string) string { return unwrapJSON(strings.ReplaceAll(s, `\n","`, `\n`)) }},
		{"URL path", url.PathEscape, unwrapPercent},
		{"URL query", func(s string) string { return "https://example.com/?q=" + url.QueryEscape(s) },
			func(s string) string { return unwrapPercent(strings.ReplaceAll(s, "+", " ")) }},
		{"base64", encodeBase64, unwrapBase64},
		{"MIME base64", encodeMIMEBase64, func(s string) string { return unwrapBase64(strings.ReplaceAll(s, "\r\n", "")) }},
		{"hex", func(s string) string { return hex.EncodeToString([]byte(s)) },
			replaceMatches(`[0-9a-f]{2}`, func(pair string) string { return decodeHexEscape("%" + pair) })},
		{"quoted-printable", encodeQuotedPrintable, replaceMatches(`=(?:\r\n|[0-9A-F]{2})`, decodeHexEscape)},
	}
}

func surround(before, after string) func(string) string {
	return func(text string) string { return before + text + after }
}

func formatRunes(format string) func(string) string {
	return func(text string) string {
		var output []byte
		for _, character := range text {
			output = fmt.Appendf(output, format, character)
		}
		return string(output)
	}
}

func replaceMatches(pattern string, replace func(string) string) func(string) string {
	compiled := regexp.MustCompile(pattern)
	return func(text string) string { return compiled.ReplaceAllStringFunc(text, replace) }
}

// decodeHexEscape decodes "%41" or "=41", and returns "" for a soft line break.
func decodeHexEscape(escape string) string {
	code, err := strconv.ParseUint(escape[1:], 16, 8)
	if err != nil {
		return ""
	}
	return string([]byte{byte(code)})
}

func encodeJSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func encodeBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func encodeMIMEBase64(text string) string {
	const lineLength = 76
	var output strings.Builder
	for line := range slices.Chunk([]byte(encodeBase64(text)), lineLength) {
		output.WriteString(string(line) + "\r\n")
	}
	return output.String()
}

func encodeQuotedPrintable(text string) string {
	var output strings.Builder
	writer := quotedprintable.NewWriter(&output)
	writer.Binary = true
	// A strings.Builder returns no errors.
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return output.String()
}
