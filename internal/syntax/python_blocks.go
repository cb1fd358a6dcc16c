package syntax

import "slices"

// parseCompoundStatement parses a statement that has a block, or returns nil if none starts here.
func (p *pythonParser) parseCompoundStatement() *Node {
	line := p.token.line
	if p.accept("async") && !p.isAtSymbol("def") && !p.isAtSymbol("for") && !p.isAtSymbol("with") {
		p.failUnexpectedToken(`"def", "for" or "with"`)
	}
	switch {
	case p.accept("if"):
		return p.parseIf(line)
	case p.accept("while"):
		return p.parseLoop(line, p.parseNamedExpression())
	case p.accept("for"):
		return p.parseLoop(line, p.parseForClause(p.parseExpressionList))
	case p.accept("try"):
		return p.parseTry(line)
	case p.accept("with"):
		return p.makeNode(Other, "", line, p.parseAliasedItems(p.parseItem), p.parseBlock(p.scope))
	case p.accept("def"):
		return p.parseFunction(line)
	case p.accept("class"):
		return p.parseClass(line)
	case p.isAtSymbol("@"):
		return p.parseDecorated(line)
	case p.isAtMatch():
		return p.parseMatch(line)
	}
	return nil
}

// parseBlock parses a colon and the statement block after it.
func (p *pythonParser) parseBlock(scope pythonScope) *Node {
	defer func(outer pythonScope) { p.scope = outer }(p.scope)
	p.scope = scope
	line := p.token.line
	p.expect(":")
	if p.token.kind != newlineToken {
		return p.makeNode(Block, "", line, p.parseSimpleStatements()...)
	}
	p.nextToken()
	p.expectToken(indentToken, "an indented block")
	body := p.parseStatements(dedentToken)
	p.nextToken()
	return p.makeNode(Block, "", line, body...)
}

// parseOptionalClause parses "keyword: block" if it comes next.
func (p *pythonParser) parseOptionalClause(keyword string) *Node {
	if p.accept(keyword) {
		return p.parseBlock(p.scope)
	}
	return nil
}

func (p *pythonParser) parseIf(line int) *Node {
	condition, scope := p.parseNamedExpression(), p.scope
	scope.typeOnly = scope.typeOnly || condition.Is(Name, "TYPE_CHECKING", "MYPY") ||
		condition.Is(Member, "TYPE_CHECKING") || condition.Is(Literal, "False")
	// Code under a __main__ guard does not run when the module is imported.
	scope.deferred = scope.deferred || condition.Is(Binary, "==") && condition.Child(1).Is(String, "__main__")
	then := p.parseBlock(scope)
	if p.isAtSymbol("elif") {
		return p.makeNode(If, "", line, condition, then, p.parseIf(p.nextToken().line))
	}
	return p.makeNode(If, "", line, condition, then, p.parseOptionalClause("else"))
}

func (p *pythonParser) parseLoop(line int, head *Node) *Node {
	scope := p.scope
	scope.inLoop = true
	loop := p.makeNode(Loop, "", line, head, p.parseBlock(scope))
	if elseBlock := p.parseOptionalClause("else"); elseBlock != nil {
		return p.makeNode(Other, "", line, loop, elseBlock)
	}
	return loop
}

// parseForClause parses "targets in source", after "for".
func (p *pythonParser) parseForClause(source func() *Node) *Node {
	targets := p.checkAssignable(p.parseTuple(func() *Node {
		return p.parseStarred(func() *Node { return p.parseBinary(bitwiseOr) })
	}))
	p.expect("in")
	return p.makeNode(Assign, ":=", targets.Line, targets, source())
}

func (p *pythonParser) parseTry(line int) *Node {
	children := []*Node{p.parseBlock(p.scope)}
	if !p.isAtSymbol("except") && !p.isAtSymbol("finally") {
		p.failUnexpectedToken(`"except" or "finally"`)
	}
	for p.isAtSymbol("except") {
		start := p.nextToken().line
		p.accept("*")
		types := p.parseOptional(p.parseExpressionList)
		if types != nil && p.accept("as") {
			p.parseName()
		}
		children = append(children, p.makeNode(Catch, "", start, types, p.parseBlock(p.scope)))
	}
	return p.makeNode(Try, "", line,
		append(children, p.parseOptionalClause("else"), p.parseOptionalClause("finally"))...)
}

// parseAliasedItems parses a list whose items, bracketed or not, may be followed by "as".
func (p *pythonParser) parseAliasedItems(item func() *Node) *Node {
	p.allowAs = true
	defer func() { p.allowAs = false }()
	return p.parseTuple(item)
}

// isAtMatch reports whether the line starts with "match" and ends with a colon, which distinguishes a
// match statement from an identifier named match.
func (p *pythonParser) isAtMatch() bool {
	if !p.isAtSoftKeyword("match") {
		return false
	}
	end := slices.IndexFunc(p.lookahead, func(t pyToken) bool { return t.kind == newlineToken })
	return end > 1 && p.lookahead[end-1].kind == symbolToken && p.lookahead[end-1].text == ":"
}

func (p *pythonParser) parseMatch(line int) *Node {
	p.nextToken()
	children := []*Node{p.parseTuple(p.parseItem)}
	p.expect(":")
	p.expectToken(newlineToken, "the end of the line")
	p.expectToken(indentToken, "an indented block")
	for p.token.kind != dedentToken {
		if !p.isAtSoftKeyword("case") {
			p.failUnexpectedToken(`"case"`)
		}
		start, text := p.nextToken().line, ""
		pattern := p.parseAliasedItems(func() *Node { return p.parseAlias(p.parseStarred(p.parseDisjunction)) })
		var guard *Node
		if p.accept("if") {
			guard = p.parseNamedExpression()
		} else if pattern.Is(Name, "_") {
			text = "default"
		}
		children = append(children, p.makeNode(Case, text, start, pattern, guard, p.parseBlock(p.scope)))
	}
	p.nextToken()
	return p.makeNode(Switch, "", line, children...)
}

func (p *pythonParser) parseDecorated(line int) *Node {
	var children []*Node
	for p.accept("@") {
		children = append(children, p.parseNamedExpression())
		p.expectToken(newlineToken, "the end of the line")
	}
	if !p.isAtSymbol("def") && !p.isAtSymbol("class") && !p.isAtSymbol("async") {
		p.failUnexpectedToken("a function or a class")
	}
	return p.makeNode(Other, "", line, append(children, p.parseCompoundStatement())...)
}

func (p *pythonParser) parseClass(line int) *Node {
	name := p.parseName()
	p.parseTypeParameters()
	if p.accept("(") {
		p.parseArguments()
	}
	return p.makeNode(Class, name, line,
		p.parseBlock(pythonScope{deferred: p.scope.deferred, typeOnly: p.scope.typeOnly}))
}

func (p *pythonParser) parseFunction(line int) *Node {
	name := p.parseName()
	p.parseTypeParameters()
	p.expect("(")
	parameters := p.parseParameters(")")
	p.expect(")")
	p.parseExpressionAfter("->")
	return p.makeNode(Func, name, line, parameters,
		p.parseBlock(pythonScope{inFunction: true, deferred: true, typeOnly: p.scope.typeOnly}))
}

func (p *pythonParser) parseTypeParameters() {
	if p.accept("[") {
		p.parseParameters("]")
		p.expect("]")
	}
}

// parseParameters parses up to end, which is ":" for a lambda.
func (p *pythonParser) parseParameters(end string) *Node {
	line := p.token.line
	var pairs []*Node
	seen := map[string]bool{}
	var starred, needsDefault bool
	for hasMore := true; hasMore && !p.isAtSymbol(end); hasMore = p.accept(",") {
		if p.accept("/") {
			continue
		}
		if p.accept("*") || p.accept("**") {
			starred = true
			if p.isAtSymbol(",") {
				continue
			}
		}
		start, name := p.token.line, p.parseName()
		if seen[name] {
			failParse(start, "two parameters have the same name")
		}
		seen[name] = true
		if end != ":" && p.accept(":") {
			p.parseStarred(p.parseExpression)
		}
		var value *Node
		if p.accept("=") {
			value, needsDefault = p.parseStarred(p.parseExpression), true
		} else if needsDefault && !starred {
			failParse(start, "a parameter without a default follows one with a default")
		}
		pairs = append(pairs, p.makeNode(Pair, name, start, value))
	}
	return p.makeNode(List, "(", line, pairs...)
}
