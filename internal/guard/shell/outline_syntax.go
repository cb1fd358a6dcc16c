package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// syntaxScanner adds the syntax tree of source to an Outline.
type syntaxScanner struct {
	outline *Outline
	source  Word
	frame   frame
}

func (s *syntaxScanner) scanStatements(statements []*syntax.Stmt) (output Word) {
	for _, statement := range statements {
		output = s.scanStatement(statement, s.frame.stdin)
	}
	return output
}

// scanStatement returns the literal text that statement prints.
func (s *syntaxScanner) scanStatement(statement *syntax.Stmt, stdin Word) (output Word) {
	for _, redirect := range statement.Redirs {
		if input, isInput := s.scanRedirect(redirect); isInput {
			stdin = input
			s.outline.AddText(stdin)
		}
	}
	switch node := statement.Cmd.(type) {
	case nil:
		return Word{}
	case *syntax.CallExpr:
		s.scanAssignments(node.Assigns)
		argv := make([]Word, len(node.Args))
		for i, arg := range node.Args {
			argv[i] = s.decodeWord(arg, true)
		}
		return s.outline.addCommand(argv, stdin, s.frame)
	case *syntax.DeclClause:
		s.scanAssignments(node.Args)
		return Word{}
	case *syntax.BinaryCmd:
		if output = s.scanStatement(node.X, stdin); node.Op != syntax.Pipe && node.Op != syntax.PipeAll {
			output = stdin
		}
		return s.scanStatement(node.Y, output)
	case *syntax.FuncDecl:
		if node.Name != nil {
			if s.outline.functions == nil {
				s.outline.functions = map[string]bool{}
			}
			s.outline.functions[node.Name.Value] = true
			bodyFrame := frame{isCode: s.frame.isCode, parameterScope: node.Name.Value}
			(&syntaxScanner{s.outline, s.source, bodyFrame}).scanChildren(node)
			return Word{}
		}
	}
	s.scanChildren(statement.Cmd)
	return Word{}
}

func (s *syntaxScanner) scanChildren(parent syntax.Node) {
	syntax.Walk(parent, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			s.scanStatement(node, Word{})
			return false
		case *syntax.Word:
			s.decodeWord(node, true)
			return false
		}
		return true
	})
}

func (s *syntaxScanner) scanRedirect(redirect *syntax.Redirect) (input Word, isInput bool) {
	switch {
	case redirect.Hdoc != nil:
		var document wordBuilder
		for _, part := range redirect.Hdoc.Parts {
			if literal, isLiteral := part.(*syntax.Lit); !isLiteral {
				s.appendPart(&document, part, true, false)
			} else if hasQuotedDelimiter(redirect) {
				document.appendWord(s.sliceLiteral(literal))
			} else {
				document.appendUnescaped(s.sliceLiteral(literal), "$`\\")
			}
		}
		return document.build(), true
	case redirect.Op == syntax.RdrIn && len(redirect.Word.Parts) == 1:
		if substitution, isProcess := redirect.Word.Parts[0].(*syntax.ProcSubst); isProcess {
			return s.scanStatements(substitution.Stmts), true
		}
	}
	return s.decodeWord(redirect.Word, false), redirect.Op == syntax.WordHdoc
}

func (s *syntaxScanner) scanAssignments(assignments []*syntax.Assign) {
	for _, assignment := range assignments {
		if assignment.Name == nil || assignment.Value == nil {
			s.scanChildren(assignment)
			continue
		}
		value := s.decodeWord(assignment.Value, false)
		s.outline.bindings = append(s.outline.bindings, binding{assignment.Name.Value, value})
		s.outline.AddText(value)
	}
}

func (s *syntaxScanner) sliceSource(start, end uint) Word {
	end = min(end, uint(len(s.source.Text)))
	return s.source.Slice(int(min(start, end)), int(end))
}

func (s *syntaxScanner) sliceLiteral(literal *syntax.Lit) Word {
	source := s.sliceSource(literal.Pos().Offset(), literal.End().Offset())
	// The range of a here-document's last part includes the delimiter.
	if strings.HasPrefix(source.Text, literal.Value) {
		return source.Slice(0, len(literal.Value))
	}
	return source
}

// decodeWord removes the quotes and escapes of word. isSplit is set if a shell splits it into fields.
func (s *syntaxScanner) decodeWord(word *syntax.Word, isSplit bool) Word {
	var decoded wordBuilder
	for _, part := range word.Parts {
		s.appendPart(&decoded, part, false, isSplit)
	}
	// A brace expansion gives several arguments.
	if clone := *word; isSplit && syntax.SplitBraces(&clone) {
		for _, part := range clone.Parts {
			if _, isExpansion := part.(*syntax.BraceExp); isExpansion {
				clear(decoded.origins)
			}
		}
	}
	return decoded.build()
}

func (s *syntaxScanner) appendPart(word *wordBuilder, part syntax.WordPart, isQuoted, isSplit bool) {
	markReparsed := func(text Word, context quoting) Word {
		if s.frame.isCode {
			s.outline.addQuoting(text, context)
		}
		return text
	}
	switch part := part.(type) {
	case *syntax.Lit:
		if isQuoted {
			word.appendUnescaped(markReparsed(s.sliceLiteral(part), parsedInDoubleQuotes), "$`\"\\")
		} else {
			literal := markReparsed(s.sliceLiteral(part), parsedUnquoted)
			// A Zsh glob qualifier may contain code.
			if start := strings.IndexByte(literal.Text, '('); start == 0 || start > 0 && literal.Text[start-1] != '\\' {
				defer word.appendText(Unknown, origin{})
				literal = literal.Slice(0, start)
			}
			word.appendUnescaped(literal, "")
		}
	case *syntax.SglQuoted:
		if part.Dollar {
			word.appendWord(s.sliceSource(part.Left.Offset()+2, part.Right.Offset()).DecodeEscapes())
		} else {
			content := s.sliceSource(part.Left.Offset()+1, part.Right.Offset())
			word.appendWord(markReparsed(content, parsedInSingleQuotes))
		}
	case *syntax.DblQuoted:
		for _, inner := range part.Parts {
			s.appendPart(word, inner, true, false)
		}
	case *syntax.ParamExp:
		var valueOrigin origin
		if part.Param != nil {
			source := s.sliceSource(part.Pos().Offset(), part.End().Offset())
			valueOrigin = s.outline.addReference(source, part.Param.Value, s.frame, isSplit)
		}
		word.appendText(Unknown, valueOrigin)
		fallback := getDefaultValue(part)
		if fallback == nil || isSplit && strings.ContainsAny(fallback.Lit(), " \t\n") {
			s.scanChildren(part)
			return
		}
		for _, inner := range fallback.Parts {
			s.appendPart(word, inner, isQuoted, isSplit)
		}
	default:
		word.appendText(Unknown, origin{})
		s.scanChildren(part)
	}
}
