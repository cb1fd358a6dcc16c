package syntax

import (
	"slices"
	"strings"
	"unicode"
)

// scriptToken is a word, an operator, a literal, or a pair of brackets with the tokens between them.
type scriptToken struct {
	// text is the opening bracket of a pair, and `"` for a string, a template or a regular expression.
	text             string
	start, end, line int
	startsLine       bool
	children         scriptTokens
}

type scriptTokens []scriptToken

// scriptSource is tokenized JavaScript or TypeScript. esbuild exposes neither tokens nor comments, and goja sees the
// code only after esbuild has removed its types.
type scriptSource struct {
	content string
	tokens  scriptTokens
	// code is content with spaces in place of the comments.
	code []byte
	// commentStarts maps the end offset of each comment to its start offset.
	commentStarts map[int]int
}

// StripScriptComments returns JavaScript or TypeScript with spaces in place of its comments.
func StripScriptComments(content string) string { return string(scanScript(content).code) }

func scanScript(content string) *scriptSource {
	s := &scriptSource{content: content, code: []byte(content), commentStarts: map[int]int{}}
	var openIndexes []int
	previous, line, startsLine := ";", 1, true
	for offset, end := 0, 0; offset < len(content); offset = end {
		tokenText, length := scanScriptToken(content[offset:], previous)
		end = offset + length
		tokenLine := line
		line += strings.Count(content[offset:end], "\n")
		switch last := len(openIndexes) - 1; tokenText {
		case " ":
			startsLine = startsLine || line > tokenLine
			continue
		case "//":
			s.commentStarts[offset+len(strings.TrimRight(content[offset:end], " \t"))] = offset
			copy(s.code[offset:], strings.Repeat(" ", length))
			continue
		case "(", "[", "{":
			openIndexes = append(openIndexes, len(s.tokens))
		case ")", "]", "}":
			// JSX text may contain an unmatched parenthesis, but never an unmatched brace.
			for tokenText == "}" && last >= 0 && s.tokens[openIndexes[last]].text != "{" {
				openIndexes, last = openIndexes[:last], last-1
			}
			if last >= 0 && (tokenText == "}" || s.tokens[openIndexes[last]].text != "{") {
				index := openIndexes[last]
				s.tokens[index].children, s.tokens[index].end = slices.Clone(s.tokens[index+1:]), end
				s.tokens, openIndexes, previous, startsLine = s.tokens[:index+1], openIndexes[:last], tokenText, false
				continue
			}
		}
		s.tokens = append(s.tokens, scriptToken{tokenText, offset, end, tokenLine, startsLine, nil})
		previous, startsLine = tokenText, false
	}
	return s
}

// scanScriptToken returns the text and length of the first token. Whitespace is " ", and a comment is "//".
func scanScriptToken(rest, previous string) (tokenText string, length int) {
	isWordRune := func(r rune) bool {
		return r == '$' || r == '#' || isIdentifierByte(byte(min(r, 0x80))) && !unicode.IsSpace(r)
	}
	switch c := rest[0]; {
	case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "#!"):
		comment, _, _ := strings.Cut(rest, "\n")
		return "//", len(comment)
	case strings.HasPrefix(rest, "/*") && strings.Contains(rest[2:], "*/"):
		return "//", strings.Index(rest[2:], "*/") + len("/**/")
	case strings.HasPrefix(rest, "=>"):
		return "=>", 2
	case c == '"' || c == '\'' || c == '`', c == '/' && precedesExpression(previous):
		if length = getLiteralLength(rest); length > 0 {
			return `"`, length
		}
	}
	if length = len(rest) - len(strings.TrimLeftFunc(rest, unicode.IsSpace)); length > 0 {
		return " ", length
	}
	length = max(1, len(rest)-len(strings.TrimLeftFunc(rest, isWordRune)))
	return rest[:length], length
}

func precedesExpression(tokenText string) bool {
	return len(tokenText) == 1 && strings.Contains("(,=:[!&|?{;+*%~^", tokenText) ||
		slices.Contains([]string{"=>", "return", "typeof", "case"}, tokenText)
}

// getLiteralLength returns the length of the string, template or regular expression at the start of rest. It returns 0
// for an unmatched delimiter, such as an apostrophe in JSX.
func getLiteralLength(rest string) int {
	delimiter, depth := rest[0], 0 // depth counts the open braces of a template's ${ }, or is 1 in a character class.
	for i := 1; i < len(rest); i++ {
		switch c := rest[i]; {
		case c == '\\':
			i++
		case c == '\n' && delimiter != '`':
			return 0
		case depth == 0 && c == delimiter:
			return i + 1
		case delimiter == '/' && c == '[':
			depth = 1
		case delimiter == '/' && c == ']':
			depth = 0
		case delimiter != '`':
		case depth > 0 && (c == '`' || c == '"' || c == '\'') && rest[i-1] != '/':
			i += max(0, getLiteralLength(rest[i:])-1)
		case c == '{' && (depth > 0 || rest[i-1] == '$' && rest[i-2] != '\\'):
			depth++
		case depth > 0 && c == '}':
			depth--
		}
	}
	return 0
}

// is reports whether the token at index exists and has one of texts.
func (ts scriptTokens) is(index int, texts ...string) bool {
	return 0 <= index && index < len(ts) && slices.Contains(texts, ts[index].text)
}

func (ts scriptTokens) isIdentifier(index int) bool {
	return index < len(ts) && (isIdentifierByte(ts[index].text[0]) || strings.ContainsAny(ts[index].text[:1], "$#"))
}

// findToken returns the index of the first token with tokenText, or len(ts).
func (ts scriptTokens) findToken(tokenText string) (index int) {
	for index < len(ts) && !ts.is(index, tokenText) {
		index++
	}
	return index
}

// cutPrefix removes the tokens that are listed in prefix, separated by spaces.
func (ts scriptTokens) cutPrefix(prefix string) (rest scriptTokens, found bool) {
	rest = ts
	for tokenText := range strings.FieldsSeq(prefix) {
		if !rest.is(0, tokenText) {
			return ts, false
		}
		rest = rest[1:]
	}
	return rest, true
}
