package syntax

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/conclave/conclave/internal/text"
)

var (
	// strictJSONName matches files whose consumers accept exactly one standard JSON value.
	strictJSONName = text.NewLazyRegexp(`^(package(-lock)?|npm-shrinkwrap|composer)\.json$|\.ipynb$`)
	// jsoncPath matches files whose consumers accept trailing commas.
	jsoncPath = text.NewLazyRegexp(`\.jsonc$|(^|/)(\.[^/]+|[^/]*[tj]sconfig[^/]*|zed|snippets|themes)/|` +
		`(^|/)(\.[^/]*|[^/]*([tj]sconfig|settings|theme|devcontainer|eslint|tslint|language-configuration|keybindings)[^/]*|` +
		`deno|biome|turbo|nx|angular|project|rush|typedoc|tsdoc|api-extractor[^/]*|cspell|pyrightconfig|wrangler|` +
		`opencode|launch|tasks|knip|dprint|global)\.json$`)
	// json5Name matches .json files whose consumers parse JSON5.
	json5Name = text.NewLazyRegexp(`^(\.?renovate(rc)?|\.babelrc|babel\.config)\.json$`)
	// jsonPlaceholder matches a substitution in place of a value: $X, ${X}, @X@, %X%, %(x)s, #{x}, <X> or __X__.
	jsonPlaceholder = text.NewLazyRegexp(`^(\$[\w{(]|@\w[\w.]*@|%[\w(]|#\{|<\w[\w -]*>|__\w+__)`)
)

func parseJSON(file, content string) (diagnostic *Diagnostic, skipReason string) {
	name := strings.ToLower(path.Base(file))
	isStrict := strictJSONName().MatchString(name)
	data := []byte(content)
	offset, err := findJSONError(data, !isStrict)
	if err != nil && !isStrict {
		// A comment indicates JSONC. A trailing comma alone does not.
		if hasComments := blankJSONExtensions(data); hasComments || jsoncPath().MatchString(strings.ToLower(file)) {
			blankTrailingCommas(data)
		}
		offset, err = findJSONError(data, true)
	}
	if err == nil {
		return nil, ""
	}
	offset = min(offset, len(strings.TrimRight(content, " \t\n")))
	line := getLineNumber(content, offset)
	switch {
	case json5Name().MatchString(name) || strings.Contains(err.Error(), "max depth"):
		return nil, unsupportedSyntaxReason
	case strings.HasPrefix(content, "---\n"), jsonPlaceholder().MatchString(content[offset:]),
		text.ContainsAny(removeJSONStrings(SplitLines(content).Line(line)), "{{", "{%", "<%"):
		return nil, templateReason
	}
	return &Diagnostic{Line: line, Message: "invalid JSON: " + err.Error()}, ""
}

// findJSONError returns the first error and its byte offset. With allowLines,
// data may hold any number of values, each starting on a new line.
func findJSONError(data []byte, allowLines bool) (offset int, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true),
		jsontext.AllowInvalidUTF8(true))
	for valueCount := 0; ; valueCount++ {
		previousEnd := int(decoder.InputOffset())
		value, err := decoder.ReadValue()
		if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			// The wrapped error omits the JSON pointer, whose keys may be secrets.
			return int(syntaxErr.ByteOffset), syntaxErr.Err
		}
		switch start := int(decoder.InputOffset()) - len(value); {
		case errors.Is(err, io.EOF) && (allowLines || valueCount > 0):
			return 0, nil
		case err != nil:
			return len(data), io.ErrUnexpectedEOF
		case valueCount > 0 && (!allowLines || !bytes.ContainsRune(data[previousEnd:start], '\n')):
			return start, errors.New("unexpected value after the top-level value")
		}
	}
}

// blankJSONExtensions overwrites comments, and Python's NaN and Infinity, without changing any offset.
func blankJSONExtensions(data []byte) (hasComments bool) {
	for i := 0; i < len(data); i++ {
		rest, length := data[i:], 0
		switch {
		case rest[0] == '"':
			i += getJSONStringLength(rest) - 1
		case bytes.HasPrefix(rest, []byte("//")):
			comment, _, _ := bytes.Cut(rest, []byte("\n"))
			length = len(comment)
		case bytes.HasPrefix(rest, []byte("/*")):
			end := bytes.Index(rest[2:], []byte("*/"))
			if end < 0 {
				return hasComments
			}
			length = end + len("/**/")
		case bytes.HasPrefix(rest, []byte("NaN")):
			copy(rest, "0  ")
		case bytes.HasPrefix(rest, []byte("Infinity")):
			copy(rest, "0       ")
		}
		for j := range length {
			hasComments = true
			if rest[j] != '\n' {
				rest[j] = ' '
			}
		}
	}
	return hasComments
}

func blankTrailingCommas(data []byte) {
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i += getJSONStringLength(data[i:]) - 1
		case ',':
			if rest := bytes.TrimLeft(data[i+1:], " \t\r\n"); len(rest) > 0 && (rest[0] == '}' || rest[0] == ']') {
				data[i] = ' '
			}
		}
	}
}

// getJSONStringLength measures the string literal that starts data, with its quotes.
func getJSONStringLength(data []byte) int {
	for i := 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(data)
}

var (
	jsonString         = text.NewLazyRegexp(`"(\\.|[^"\\\n])*"`)
	templateExpression = text.NewLazyRegexp(`\{\{[^{}]*\}\}|\{%[^%]*%\}|<%[^%]*%>`)
)

// removeJSONStrings empties each string literal. It keeps the opening delimiter of a template
// expression that does not end in the literal, as in "{{ env "HOME" }}".
func removeJSONStrings(content string) string {
	return jsonString().ReplaceAllStringFunc(content, func(literal string) string {
		if rest := templateExpression().ReplaceAllString(literal, ""); text.ContainsAny(rest, "{{", "{%", "<%") {
			return rest
		}
		return `""`
	})
}
