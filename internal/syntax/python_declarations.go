package syntax

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
)

// pythonLine is a logical line. Its last token is the newline.
type pythonLine []pyToken

// enclosingDefinition is a def or class whose block is open.
type enclosingDefinition struct {
	depth             int
	name              string
	isClass, exported bool
}

func (pythonAdapter) readDeclarations(content string) (d Declarations) {
	tokens := tokenize(content)
	d.Doc, _ = readDocstring(content, tokens)
	var scopes []enclosingDefinition
	var exportedNames []string
	decorators, depth := "", 0
	for tokens[0].kind != endToken {
		switch tokens[0].kind {
		case indentToken:
			tokens, depth = tokens[1:], depth+1
			continue
		case dedentToken:
			tokens, depth = tokens[1:], depth-1
			continue
		}
		length := 1 + slices.IndexFunc(tokens, func(t pyToken) bool { return t.kind == newlineToken })
		line, fromLine := pythonLine(tokens[:length]), tokens
		tokens = tokens[length:]
		start, end := int(line[0].offset), int(line[length-1].offset)
		scopes = slices.DeleteFunc(scopes, func(open enclosingDefinition) bool { return open.depth >= depth })
		if line.hasSymbol(0, "@") {
			decorators += getExcerpt(content, start, end) + "\n"
			continue
		}
		symbol := Symbol{Line: line[0].line, Exported: true, Signature: decorators}
		decorators = ""
		if len(scopes) > 0 {
			outer := scopes[len(scopes)-1]
			if symbol.Name, symbol.Exported = outer.name+".", outer.exported; !outer.isClass {
				continue
			}
		}
		switch keyword := slices.IndexFunc(line, func(t pyToken) bool { return t.text != "async" }); {
		case line.hasSymbol(keyword, "def", "class"):
			name := line[keyword+1].text
			symbol.Name += name
			symbol.Exported = symbol.Exported && (name[0] != '_' || len(scopes) > 0 && strings.HasSuffix(name, "__"))
			scopes = append(scopes, enclosingDefinition{depth, symbol.Name, line.hasSymbol(0, "class"),
				symbol.Exported})
			colon := line.findSymbol(":")
			symbol.Documented = text.ContainsAny(symbol.Signature, "overload\n", ".setter\n")
			symbol.Signature += getExcerpt(content, start, int(line[colon].offset))
			describePythonBody(&symbol, content, fromLine[colon+1:])
			d.Symbols = append(d.Symbols, symbol)
		case depth > 0 || line[0].kind != nameToken:
		case line[0].text == "__all__":
			for _, t := range line {
				if t.kind == textToken {
					exportedNames = append(exportedNames, t.text)
				}
			}
		case line.hasSymbol(1, ":", "=") && line.findSymbol("=") > 0:
			symbol.Name, symbol.Documented = line[0].text, true
			symbol.Signature = abbreviateAssignment(content, start, int(line[line.findSymbol("=")].offset), end)
			symbol.Exported = symbol.Name[0] != '_' && symbol.Name != strings.ToLower(symbol.Name)
			symbol.Doc, _ = readDocstring(content, tokens)
			d.Symbols = append(d.Symbols, symbol)
		}
	}
	for i, symbol := range d.Symbols {
		if top, _, isMember := strings.Cut(symbol.Name, "."); exportedNames != nil {
			d.Symbols[i].Exported = slices.Contains(exportedNames, top) && (symbol.Exported || !isMember)
		}
	}
	return d
}

func (l pythonLine) hasSymbol(index int, symbols ...string) bool {
	return l[index].kind == symbolToken && slices.Contains(symbols, l[index].text)
}

// findSymbol returns the index of the first symbol outside brackets, or -1.
func (l pythonLine) findSymbol(symbol string) int {
	depth := 0
	for i := range l {
		switch {
		case l.hasSymbol(i, "(", "[", "{"):
			depth++
		case l.hasSymbol(i, ")", "]", "}"):
			depth--
		case depth == 0 && l.hasSymbol(i, symbol):
			return i
		}
	}
	return -1
}

// describePythonBody reads the docstring and its position from the tokens after a definition's colon.
func describePythonBody(symbol *Symbol, content string, body []pyToken) {
	if body[0].kind == newlineToken {
		symbol.CommentLine, body = body[0].line+1, body[2:] // An indent follows the newline.
		symbol.Indent, _ = getLineIndent(content, int(body[0].offset))
	}
	doc, hasDocstring := readDocstring(content, body)
	symbol.Doc, symbol.Documented = doc, symbol.Documented || hasDocstring
}

// readDocstring returns the text of a string, other than bytes, that is alone on the line at the start of tokens.
func readDocstring(content string, tokens []pyToken) (doc string, ok bool) {
	if tokens[0].kind != textToken || tokens[1].kind != newlineToken ||
		strings.ContainsAny(strings.TrimLeft(content[tokens[0].offset:], "rR")[:1], "bB") {
		return "", false
	}
	first, rest, _ := strings.Cut(tokens[0].text, "\n")
	if strings.HasPrefix(strings.TrimLeft(rest, " \t"), "\n") {
		first += "\n"
	}
	return strings.TrimSpace(first + "\n" + strings.Join(text.Dedent(rest), "\n")), true
}
