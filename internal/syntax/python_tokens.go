package syntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/text"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	nameToken
	symbolToken // an operator or a keyword
	numberToken
	textToken      // a string, or the text between an f-string's fields
	formatToken    // opens an f-string
	formatEndToken // closes it
	newlineToken
	indentToken
	dedentToken
)

type pyToken struct {
	kind tokenKind
	// offset is the start of the token in the source, including a string's prefix and quote.
	offset        int32
	text          string
	line, endLine int
}

// maxPythonDepth exceeds the nesting limit of CPython.
const maxPythonDepth = 1000

// failParse aborts the parse by panicking with a Diagnostic, which pythonAdapter.parse recovers.
func failParse(line int, format string, args ...any) {
	panic(&Diagnostic{Line: line, Message: fmt.Sprintf(format, args...)})
}

type tokenizer struct {
	remaining         string
	size, tokenOffset int
	line              int
	tokens            []pyToken
	indents           []int
	brackets          []pyToken
}

func tokenize(content string) []pyToken {
	t := tokenizer{remaining: strings.ReplaceAll(content, "\r", "\n"), size: len(content), line: 1, indents: []int{0}}
	t.tokens = make([]pyToken, 0, len(content)/6)
	for t.remaining != "" {
		t.scanLogicalLine()
	}
	t.line = max(1, t.line-1)
	t.updateIndent(0)
	t.emitToken(endToken, 0)
	return t.tokens
}

// emitToken appends a token of the next length bytes.
func (t *tokenizer) emitToken(kind tokenKind, length int) {
	text, line := t.remaining[:length], t.line
	if kind == textToken {
		t.line += strings.Count(text, "\n")
	}
	t.tokens, t.remaining = append(t.tokens, pyToken{kind, int32(t.tokenOffset), text, line, t.line}),
		t.remaining[length:]
}

func (t *tokenizer) scanLogicalLine() {
	column := 0
	for ; t.remaining != "" && strings.IndexByte(" \t\f", t.remaining[0]) >= 0; t.remaining = t.remaining[1:] {
		switch t.remaining[0] {
		case ' ':
			column++
		case '\t':
			column += 8 - column%8
		default:
			column = 0
		}
	}
	t.skipSpace()
	if t.remaining != "" && t.remaining[0] != '\n' {
		t.updateIndent(column)
		for ; t.remaining != "" && t.remaining[0] != '\n'; t.skipSpace() {
			t.scanToken()
		}
		t.tokenOffset = t.size - len(t.remaining)
		t.emitToken(newlineToken, 0)
	}
	t.remaining = strings.TrimPrefix(t.remaining, "\n")
	t.line++
}

func (t *tokenizer) updateIndent(column int) {
	if column > t.indents[len(t.indents)-1] {
		t.indents = append(t.indents, column)
		t.emitToken(indentToken, 0)
	}
	for column < t.indents[len(t.indents)-1] {
		t.indents = t.indents[:len(t.indents)-1]
		t.emitToken(dedentToken, 0)
	}
	if column != t.indents[len(t.indents)-1] {
		failParse(t.line, "the indentation matches no outer level")
	}
}

// skipSpace skips whitespace, comments and newlines that do not end a statement.
func (t *tokenizer) skipSpace() {
	for t.remaining != "" {
		length := 1
		switch c := t.remaining[0]; {
		case c == ' ' || c == '\t' || c == '\f':
		case c == '#':
			comment, _, _ := strings.Cut(t.remaining, "\n")
			length = len(comment)
		case c == '\n' && len(t.brackets) > 0:
			t.line++
		case strings.HasPrefix(t.remaining, "\\\n"):
			t.line, length = t.line+1, 2
		default:
			return
		}
		t.remaining = t.remaining[length:]
	}
	if n := len(t.brackets); n > 0 {
		failParse(t.brackets[n-1].line, "%q is never closed", t.brackets[n-1].text)
	}
}

var pythonNumber = text.NewLazyRegexp(
	`^(?i:0x(_?[\da-f])+|0o(_?[0-7])+|0b(_?[01])+|(\d(_?\d)*(\.(\d(_?\d)*)?)?|\.\d(_?\d)*)(e[-+]?\d(_?\d)*)?j?)`,
)

func (t *tokenizer) scanToken() {
	t.tokenOffset = t.size - len(t.remaining)
	isDigit := func(i int) bool { return ascii.IsDigit(ascii.GetByte(t.remaining, i)) }
	switch c := t.remaining[0]; {
	case isDigit(0) || c == '.' && isDigit(1):
		number := pythonNumber().FindString(t.remaining)
		if c == '0' && strings.Trim(number, "0_") != "" && strings.Trim(number, "0123456789_") == "" {
			failParse(t.line, "a whole number cannot start with 0; write 0o for octal")
		}
		t.emitToken(numberToken, len(number))
	case c == '"' || c == '\'':
		t.scanString("")
	case isIdentifierByte(c):
		t.scanWord()
	default:
		t.scanOperator()
	}
}

func (t *tokenizer) scanWord() {
	length := 0
	for length < len(t.remaining) && isIdentifierByte(t.remaining[length]) {
		length++
	}
	word := t.remaining[:length]
	for _, r := range word {
		// An undecodable byte may be a letter in the file's declared encoding.
		if r >= utf8.RuneSelf && r != utf8.RuneError && unicode.In(r, unicode.Z, unicode.Pi, unicode.Pf, unicode.Pd) {
			failParse(t.line, "invalid character %U", r)
		}
	}
	if length <= 2 && length < len(t.remaining) && (t.remaining[length] == '"' || t.remaining[length] == '\'') {
		switch prefix := strings.ToLower(word); prefix {
		case "r", "u", "b", "f", "t", "br", "rb", "fr", "rf", "tr", "rt":
			t.remaining = t.remaining[length:]
			t.scanString(prefix)
			return
		}
	}
	switch word {
	case "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue", "def",
		"del", "elif", "else", "except", "finally", "for", "from", "global", "if", "import", "in", "is",
		"lambda", "nonlocal", "not", "or", "pass", "raise", "return", "try", "while", "with", "yield":
		t.emitToken(symbolToken, length)
	default:
		t.emitToken(nameToken, length)
	}
}

func (t *tokenizer) scanOperator() {
	for length := min(3, len(t.remaining)); length > 0; length-- {
		switch text := t.remaining[:length]; text {
		case "(", "[", "{":
			t.openBracket()
			return
		case ")", "]", "}":
			t.closeBracket()
			return
		case "**=", "//=", ">>=", "<<=", "...", "**", "//", ">>", "<<", "<=", ">=", "==", "!=", "->", ":=",
			"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "@=",
			"+", "-", "*", "/", "%", "&", "|", "^", "@", "~", "<", ">", "=", ".", ",", ":", ";":
			t.emitToken(symbolToken, length)
			return
		}
	}
	failParse(t.line, "unexpected character %q", t.remaining[0])
}

func (t *tokenizer) openBracket() {
	t.emitToken(symbolToken, 1)
	t.brackets = append(t.brackets, t.tokens[len(t.tokens)-1])
	if len(t.brackets) > maxPythonDepth {
		failParse(t.line, "too many nested brackets")
	}
}

func (t *tokenizer) closeBracket() {
	last := len(t.brackets) - 1
	if last < 0 {
		failParse(t.line, "%q closes nothing", t.remaining[:1])
	}
	if opening := t.brackets[last]; getClosingBracket(opening.text) != t.remaining[:1] {
		failParse(t.line, "%q does not match the %q on line %d", t.remaining[:1], opening.text, opening.line)
	}
	t.brackets = t.brackets[:last]
	t.emitToken(symbolToken, 1)
}

func getClosingBracket(bracket string) string {
	i := strings.Index("([{", bracket)
	return ")]}"[i : i+1]
}
