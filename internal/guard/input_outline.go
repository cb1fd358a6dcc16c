package guard

import (
	"encoding/json/jsontext"
	"strings"

	"github.com/conclave/conclave/internal/guard/shell"
)

// jsonMember is a member of a JSON object whose value is a string.
type jsonMember struct {
	key   string
	value shell.Word
}

// buildOutline returns the commands in input, which is a script or a JSON object. It also returns an object's members.
func buildOutline(input string, dialect shell.Dialect) (*shell.Outline, []jsonMember) {
	outline := &shell.Outline{}
	if !isJSONObject(input) {
		outline.AddScript(shell.NewWord(input, 0), dialect)
		return outline, nil
	}
	scanner := &jsonScanner{outline: outline, decoder: jsontext.NewDecoder(strings.NewReader(input),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
	scanner.scanValue()
	return outline, scanner.members
}

func isJSONObject(input string) bool {
	return strings.HasPrefix(strings.TrimSpace(input), "{") &&
		jsontext.Value(input).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// buildCommandOutline returns the text of an analyzed command, and an outline whose ranges refer to that text.
func buildCommandOutline(command *shell.Command) (source string, outline *shell.Outline) {
	argv, offset := []shell.Word{shell.NewWord(command.Program, 0)}, len(command.Program)+1
	for _, arg := range command.Args {
		argv = append(argv, shell.NewWord(arg, offset))
		offset += len(arg) + 1
	}
	outline = &shell.Outline{}
	outline.AddCommand(argv)
	return formatCommand(command), outline
}

// jsonScanner adds the commands in a tool's arguments to an outline. Its input is valid, so reading it cannot fail.
type jsonScanner struct {
	decoder *jsontext.Decoder
	outline *shell.Outline
	members []jsonMember
}

// scanValue reads one value. It returns a string, or the strings that are an array's elements.
func (s *jsonScanner) scanValue() (words []shell.Word, isString bool) {
	switch s.decoder.PeekKind() {
	case '"':
		value, _ := s.decoder.ReadValue()
		start := int(s.decoder.InputOffset()) - len(value) + 1
		return []shell.Word{shell.NewWord(string(value[1:len(value)-1]), start).DecodeEscapes()}, true
	case '[':
		_, _ = s.decoder.ReadToken()
		for s.decoder.PeekKind() != ']' {
			if element, isString := s.scanValue(); isString {
				words = append(words, element...)
			} else {
				s.outline.AddCommand(element)
			}
		}
	case '{':
		_, _ = s.decoder.ReadToken()
		s.scanMembers()
	}
	_, _ = s.decoder.ReadToken()
	return words, false
}

func (s *jsonScanner) scanMembers() {
	program, args := []shell.Word{{}}, []shell.Word(nil)
	for s.decoder.PeekKind() != '}' {
		name, _ := s.scanValue()
		key := name[0].Text
		switch words, isString := s.scanValue(); {
		case isString && shell.ContainsWord(commandKeys, strings.ToLower(key)):
			program = words
			s.outline.AddScript(words[0], shell.POSIX)
		case isString:
			s.members = append(s.members, jsonMember{key, words[0]})
			s.outline.AddText(words[0])
		case key == "args" || key == "arguments":
			args = words
		default:
			s.outline.AddCommand(words)
		}
	}
	if len(args) > 0 {
		s.outline.AddCommand(append(program, args...))
	}
}
