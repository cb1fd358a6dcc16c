package syntax

import (
	"strings"

	"github.com/conclave/conclave/internal/text"
)

// pythonParser implements the grammar of the latest Python, so results do not depend on the installed
// version. It accepts a superset of the grammar where that simplifies the parser.
type pythonParser struct {
	file      *File
	token     pyToken
	lookahead []pyToken
	lastLine  int // end line of the last non-whitespace token
	depth     int
	scope     pythonScope
	// allowAs permits "as" after a bracketed item, in "with" and "case".
	allowAs bool
}

type pythonScope struct{ inFunction, inLoop, deferred, typeOnly bool }

type pythonAdapter struct{}

var (
	python2Syntax = text.NewLazyRegexp(
		`(?m)(^|: )[ \t]*((print|exec) +(u?["']|>>|[\w.]+ *([,(\[%+]|$))|except [\w.]+, *\w+:|raise [\w.]+, )|= \d+L$|\blambda ?\(`,
	)
	python2Module = text.NewLazyRegexp(`(?m)^(import|from) (urllib2|cPickle|BaseHTTPServer|ConfigParser)\b`)
	python3Syntax = text.NewLazyRegexp(`(?m)^#!.*python3|^\s*(print\(|async def |def \w+\([^)]*\w: )|[ (=]f["']|\) -> `)
	notebookMagic = text.NewLazyRegexp(`^\s*(\w+ = )?[%!]%?[a-z]`)
)

func (pythonAdapter) detectDialect(f parseFailure) string {
	switch {
	case strings.HasPrefix(f.firstLine, "#!") && strings.Contains(f.firstLine, "python2"),
		python2Syntax().MatchString(f.errorLine) && isPython2(f.content):
		return "Python 2 is not supported"
	case notebookMagic().MatchString(f.errorLine) && text.ContainsAny(f.content, "# %%", "# In[", "# COMMAND ---"):
		return "a notebook with IPython commands"
	}
	return ""
}

// isPython2 requires more than one indicator, because a single print statement may be a typo.
func isPython2(content string) bool {
	return (len(python2Syntax().FindAllStringIndex(content, 2)) > 1 || python2Module().MatchString(content)) &&
		!python3Syntax().MatchString(content)
}

func (pythonAdapter) parse(f *File, _, content string, _ bool) {
	defer func() {
		if cause := recover(); cause != nil {
			failure, ok := cause.(*Diagnostic)
			if !ok {
				panic(cause)
			}
			f.Error = failure
		}
	}()
	p := pythonParser{file: f, lookahead: tokenize(content)}
	p.nextToken()
	f.Tree = p.makeNode(Block, "", 1, p.parseStatements(endToken)...)
}

// nextToken consumes and returns the current token.
func (p *pythonParser) nextToken() pyToken {
	consumed := p.token
	if consumed.kind < newlineToken {
		p.lastLine = consumed.endLine
	}
	if len(p.lookahead) > 0 {
		p.token, p.lookahead = p.lookahead[0], p.lookahead[1:]
	}
	return consumed
}

func (p *pythonParser) isAtSymbol(symbol string) bool {
	return p.token.kind == symbolToken && p.token.text == symbol
}

// isAtSoftKeyword reports whether the current token is the soft keyword word.
func (p *pythonParser) isAtSoftKeyword(word string) bool {
	return p.token.kind == nameToken && p.token.text == word
}

func (p *pythonParser) isFollowedBy(symbol string) bool {
	return len(p.lookahead) > 0 && p.lookahead[0].kind == symbolToken && p.lookahead[0].text == symbol
}

func (p *pythonParser) accept(symbol string) bool {
	found := p.isAtSymbol(symbol)
	if found {
		p.nextToken()
	}
	return found
}

func (p *pythonParser) expect(symbol string) {
	if !p.accept(symbol) {
		p.failUnexpectedToken(`"` + symbol + `"`)
	}
}

func (p *pythonParser) expectToken(kind tokenKind, expected string) string {
	if p.token.kind != kind {
		p.failUnexpectedToken(expected)
	}
	return p.nextToken().text
}

func (p *pythonParser) parseName() string { return p.expectToken(nameToken, "a name") }

func (p *pythonParser) failUnexpectedToken(expected string) {
	failParse(p.token.line, "expected %s but found %s", expected, [...]string{
		endToken: "the end of the file", nameToken: "a name", symbolToken: `"` + p.token.text + `"`,
		numberToken: "a number",
		textToken:   "a string", formatToken: "a string", formatEndToken: "the end of a string",
		newlineToken: "the end of the line", indentToken: "an indent", dedentToken: "the end of the block",
	}[p.token.kind])
}

// makeNode creates a node that ends at the last consumed token.
func (p *pythonParser) makeNode(kind Kind, text string, line int, children ...*Node) *Node {
	return newNode(kind, text, line, p.lastLine, children...)
}

func (p *pythonParser) parseLeaf(kind Kind) *Node {
	token := p.nextToken()
	return &Node{Kind: kind, Text: token.text, Line: token.line, EndLine: token.endLine}
}

func (p *pythonParser) parseStatements(end tokenKind) []*Node {
	var list []*Node
	for p.token.kind != end {
		if compound := p.parseCompoundStatement(); compound != nil {
			list = append(list, compound)
		} else {
			list = append(list, p.parseSimpleStatements()...)
		}
	}
	return list
}

func (p *pythonParser) parseSimpleStatements() []*Node {
	list := []*Node{p.parseSimpleStatement()}
	for p.accept(";") && p.token.kind != newlineToken {
		list = append(list, p.parseSimpleStatement())
	}
	p.expectToken(newlineToken, "the end of the line")
	return list
}

func (p *pythonParser) parseSimpleStatement() *Node {
	line, word := p.token.line, p.token.text
	switch {
	case p.isAtSymbol("import") || p.isAtSymbol("from"):
		return p.parseImport(false)
	case p.isAtSoftKeyword("lazy") && (p.isFollowedBy("import") || p.isFollowedBy("from")):
		p.nextToken()
		return p.parseImport(true)
	case p.isAtSoftKeyword("type") && p.lookahead[0].kind == nameToken:
		p.nextToken()
		p.parseName()
		p.parseTypeParameters()
		p.expect("=")
		return p.makeNode(Other, "", line, p.parseExpression())
	case p.accept("pass"):
		return p.makeNode(Keyword, word, line)
	case p.accept("assert"):
		return p.makeNode(Keyword, word, line, p.parseExpression(), p.parseExpressionAfter(","))
	case p.accept("del") || p.accept("global") || p.accept("nonlocal"):
		return p.makeNode(Other, "", line, p.checkAssignable(p.parseExpressionList()))
	case p.accept("raise"):
		return p.makeNode(Jump, "throw", line, p.parseOptional(p.parseExpression), p.parseExpressionAfter("from"))
	case p.accept("return"):
		if !p.scope.inFunction {
			failParse(line, `"return" is outside any function`)
		}
		return p.makeNode(Jump, word, line, p.parseOptional(p.parseExpressionList))
	case p.accept("break") || p.accept("continue"):
		if !p.scope.inLoop {
			failParse(line, "%q is outside any loop", word)
		}
		return p.makeNode(Jump, word, line)
	}
	return p.parseAssignment()
}

func (p *pythonParser) parseAssignment() *Node {
	left := p.parseExpressionList()
	if p.parseExpressionAfter(":") != nil && !p.isAtSymbol("=") {
		return p.makeNode(Other, "", left.Line, p.checkAssignable(left))
	}
	if operator := p.token.text; p.token.kind == symbolToken && len(operator) > 1 && strings.HasSuffix(operator, "=") &&
		operator != ":=" {
		p.nextToken()
		return p.makeNode(Assign, operator, left.Line, p.checkAssignable(left), p.parseExpressionList())
	}
	chain := []*Node{left}
	for p.accept("=") {
		chain = append(chain, p.parseExpressionList())
	}
	value := chain[len(chain)-1]
	for i := len(chain) - 2; i >= 0; i-- {
		value = p.makeNode(Assign, "=", chain[i].Line, p.checkAssignable(chain[i]), value)
	}
	return value
}

// checkAssignable returns n, and fails the parse if n is not a valid assignment target.
func (p *pythonParser) checkAssignable(n *Node) *Node {
	switch {
	case n.Is(List, "(", "[") || n.Is(Unary, "*"):
		for _, child := range n.Children {
			p.checkAssignable(child)
		}
	case !n.Is(Name) && !n.Is(Member) && !n.Is(Index):
		failParse(n.Line, "this expression cannot be assigned to")
	}
	return n
}

func (p *pythonParser) parseImport(lazy bool) *Node {
	line := p.token.line
	record := func(path string, names []string) {
		p.file.Imports = append(p.file.Imports, Import{Path: path, Names: names, Line: line,
			Deferred: lazy || p.scope.deferred, TypeOnly: p.scope.typeOnly})
	}
	if p.nextToken().text == "import" {
		for hasMore := true; hasMore; hasMore = p.accept(",") {
			module := p.parseDottedName()
			record(module, nil)
			if p.accept("as") {
				p.file.aliases[p.parseName()] = module
			}
		}
		return p.makeNode(Other, "", line)
	}
	var module strings.Builder
	for p.isAtSymbol(".") || p.isAtSymbol("...") {
		module.WriteString(p.nextToken().text)
	}
	if module.Len() == 0 || !p.isAtSymbol("import") {
		module.WriteString(p.parseDottedName())
	}
	p.expect("import")
	record(module.String(), p.parseImportedNames(module.String()))
	return p.makeNode(Other, "", line)
}

func (p *pythonParser) parseImportedNames(module string) (names []string) {
	if p.accept("*") {
		return []string{"*"}
	}
	bracketed := p.accept("(")
	for hasMore := true; hasMore; hasMore = p.accept(",") && (!bracketed || !p.isAtSymbol(")")) {
		name := p.parseName()
		local := name
		if p.accept("as") {
			local = p.parseName()
		}
		names, p.file.aliases[local] = append(names, name), module+"."+name
	}
	if bracketed {
		p.expect(")")
	}
	return names
}

func (p *pythonParser) parseDottedName() string {
	parts := []string{p.parseName()}
	for p.accept(".") {
		parts = append(parts, p.parseName())
	}
	return strings.Join(parts, ".")
}
