package shell

import "strings"

// tokenScanner adds to an Outline the text that has no syntax tree: PowerShell, a script with a syntax error, or code
// in another language. It recognizes only quotes, escapes, variables, separators and parentheses.
type tokenScanner struct {
	outline *Outline
	rest    Word
	frame   frame
	// escape is the dialect's escape character.
	escape byte
	// minRestLength maps a quote to the length of rest at its last occurrence, which cannot open a string.
	minRestLength map[byte]int
}

func newTokenScanner(outline *Outline, source Word, dialect Dialect, f frame) *tokenScanner {
	s := &tokenScanner{outline: outline, rest: source, frame: f, escape: '`', minRestLength: map[byte]int{}}
	if dialect == POSIX {
		s.escape = '\\'
	}
	for _, quote := range []byte(`'"`) {
		s.minRestLength[quote] = len(source.Text) - strings.LastIndexByte(source.Text, quote)
	}
	return s
}

func (s *tokenScanner) consume(byteCount int) Word {
	consumed := s.rest.Slice(0, byteCount)
	s.rest = s.rest.SliceFrom(byteCount)
	return consumed
}

// scanNestedBlock adds the commands up to closer. Past a depth limit, it leaves them to the enclosing block.
func (s *tokenScanner) scanNestedBlock(closer byte) {
	// The other half of the limit remains for the commands' wrappers and quoted code.
	if s.outline.depth < maxNestingDepth/2 {
		s.outline.depth++
		s.scanBlock(closer)
		s.outline.depth--
	}
}

// scanBlock adds the commands up to closer, which is 0 at the top level.
func (s *tokenScanner) scanBlock(closer byte) {
	var argv []Word
	var stdin Word
	isExpression := false
	endCommand := func() (output Word) {
		f := frame{isCode: s.frame.isCode && !isExpression, parameterScope: s.frame.parameterScope}
		if output = s.outline.addCommand(argv, stdin, f); isExpression && len(argv) == 1 {
			output = argv[0]
		}
		argv, stdin, isExpression = nil, Word{}, false
		return output
	}
	defer endCommand()
	for s.rest.Text != "" {
		text := s.rest.Text
		switch c := text[0]; {
		case c == closer && closer != 0:
			s.consume(1)
			return
		case c == '|' && !strings.HasPrefix(text, "||"):
			s.consume(1)
			stdin = endCommand()
		case strings.IndexByte("\n;&|){}#", c) >= 0:
			s.consume(1)
			endCommand()
		case c == s.escape && (strings.HasPrefix(text[1:], "\n") || strings.HasPrefix(text[1:], "\r\n")):
			s.consume(strings.IndexByte(text, '\n') + 1)
		case strings.IndexByte(" \t\r,<>]", c) >= 0 || strings.HasPrefix(text, `["`) || strings.HasPrefix(text, "['"):
			s.consume(1)
		case len(argv) > 0 || !s.scanAssignment(closer):
			isExpression = isExpression || len(argv) == 0 && (c == '"' || c == '\'')
			argv = append(argv, s.scanWord(closer))
		}
	}
}

// scanAssignment consumes a leading NAME=VALUE, or PowerShell's $NAME = "VALUE", and reports whether there was one.
func (s *tokenScanner) scanAssignment(closer byte) bool {
	text, isPowerShell := strings.CutPrefix(s.rest.Text, "$")
	name, rest := cutVariableName(text)
	if isPowerShell {
		rest = strings.TrimLeft(rest, " \t")
	} else {
		name = text[:len(text)-len(rest)]
	}
	rest, isAssignment := strings.CutPrefix(rest, "=")
	if name == "" || !isAssignment {
		return false
	}
	if isPowerShell {
		rest = strings.TrimLeft(rest, " \t")
	}
	s.consume(len(s.rest.Text) - len(rest))
	// In PowerShell, an unquoted value is a command.
	if !isPowerShell || strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, "'") {
		value := s.scanWord(closer)
		s.outline.bindings = append(s.outline.bindings, binding{name, value})
		s.outline.AddText(value)
	}
	return true
}

func (s *tokenScanner) scanWord(closer byte) Word {
	var word wordBuilder
	var quote byte
	for s.rest.Text != "" {
		text := s.rest.Text
		switch c := text[0]; {
		case quote != 0 && c == quote:
			s.consume(1)
			// A list of string literals is a command's arguments.
			if quote = 0; strings.HasPrefix(s.rest.Text, ",") || strings.HasPrefix(s.rest.Text, "]") {
				return word.build()
			}
		case quote == '\'':
			word.appendWord(s.consume(1))
		case quote == 0 && (c == closer && closer != 0 || strings.IndexByte(" \t\r\n;&|)<>", c) >= 0):
			return word.build()
		case quote == 0 && (c == '"' || c == '\'') && len(text) > s.minRestLength[c]:
			quote = s.consume(1).Text[0]
		case c == s.escape && len(text) > 1:
			word.appendEscape(text[1:2], s.consume(2))
		case c == '`' && len(text) > 1:
			s.consume(1)
			word.appendText(Unknown, origin{})
			s.scanNestedBlock('`')
		case strings.HasPrefix(text, "$(") || quote == 0 && c == '(':
			if c == '(' && !s.frame.isCode {
				clear(word.origins) // The text before the parenthesis is a function's name.
			}
			s.consume(strings.IndexByte(text, '(') + 1)
			word.appendText(Unknown, origin{})
			s.scanNestedBlock(')')
		case c == '$':
			s.scanReference(&word)
		default:
			word.appendWord(s.consume(1))
		}
	}
	return word.build()
}

func (s *tokenScanner) scanReference(word *wordBuilder) {
	text, hasBrace := strings.CutPrefix(s.rest.Text[1:], "{")
	name, rest := cutVariableName(text)
	if name == "" {
		word.appendWord(s.consume(1))
		return
	}
	if s.escape == '\\' {
		name = text[:len(text)-len(rest)]
	}
	if hasBrace {
		rest = strings.TrimPrefix(rest, "}")
	}
	word.appendText(Unknown, s.outline.addReference(s.consume(len(s.rest.Text)-len(rest)), name, s.frame, false))
}
