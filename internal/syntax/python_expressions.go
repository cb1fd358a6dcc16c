package syntax

// Precedence levels of Python's operators, lowest first.
const (
	logicalOr = iota + 1
	logicalAnd
	logicalNot
	comparison
	bitwiseOr
	arithmetic
	unarySign
	power
)

// getPrecedence returns 0 for a token that is not a binary operator. Arithmetic has only three levels,
// because the rules distinguish no more.
func getPrecedence(t pyToken) int {
	if t.kind != symbolToken {
		return 0
	}
	switch t.text {
	case "or":
		return logicalOr
	case "and":
		return logicalAnd
	case "<", ">", "<=", ">=", "==", "!=", "in", "not", "is":
		return comparison
	case "|", "^", "&", "<<", ">>", "+", "-":
		return bitwiseOr
	case "*", "/", "//", "%", "@":
		return arithmetic
	case "**":
		return power
	}
	return 0
}

func (p *pythonParser) startsExpression() bool {
	switch p.token.kind {
	case nameToken, numberToken, textToken, formatToken:
		return true
	case symbolToken:
		switch p.token.text {
		case "(", "[", "{", "-", "+", "~", "*", "...", "not", "lambda", "await", "None", "True", "False":
			return true
		}
	}
	return false
}

func (p *pythonParser) parseOptional(parse func() *Node) *Node {
	if p.startsExpression() {
		return parse()
	}
	return nil
}

// parseExpressionAfter parses the expression that follows symbol, if symbol comes next.
func (p *pythonParser) parseExpressionAfter(symbol string) *Node {
	if p.accept(symbol) {
		return p.parseExpression()
	}
	return nil
}

// parseTuple parses comma-separated items. Without a comma, it returns the single item.
func (p *pythonParser) parseTuple(item func() *Node) *Node {
	first := item()
	if !p.isAtSymbol(",") {
		return first
	}
	items := []*Node{first}
	for p.accept(",") && p.startsExpression() {
		items = append(items, item())
	}
	return p.makeNode(List, "(", first.Line, items...)
}

// parseExpressionList parses the right-hand side of an assignment.
func (p *pythonParser) parseExpressionList() *Node {
	if line := p.token.line; p.accept("yield") {
		if from := p.parseExpressionAfter("from"); from != nil {
			return p.makeNode(Unary, "yield", line, from)
		}
		return p.makeNode(Unary, "yield", line, p.parseOptional(func() *Node { return p.parseTuple(p.parseItem) }))
	}
	return p.parseTuple(func() *Node { return p.parseStarred(p.parseExpression) })
}

func (p *pythonParser) parseStarred(operand func() *Node) *Node {
	if line := p.token.line; p.accept("*") {
		return p.makeNode(Unary, "*", line, operand())
	}
	return operand()
}

// parseItem parses one element between brackets.
func (p *pythonParser) parseItem() *Node { return p.parseAlias(p.parseStarred(p.parseNamedExpression)) }

func (p *pythonParser) parseAlias(value *Node) *Node {
	if p.allowAs && p.accept("as") {
		return p.makeNode(Assign, ":=", value.Line, p.checkAssignable(p.parsePrimary()), value)
	}
	return value
}

func (p *pythonParser) parseNamedExpression() *Node {
	left := p.parseExpression()
	if left.Is(Name) && p.accept(":=") {
		return p.makeNode(Assign, ":=", left.Line, left, p.parseExpression())
	}
	return left
}

func (p *pythonParser) incrementDepth() {
	p.depth++
	if p.depth > 4*maxPythonDepth {
		failParse(p.token.line, "an expression is nested too deeply")
	}
}

func (p *pythonParser) parseExpression() (n *Node) {
	p.incrementDepth()
	if line := p.token.line; p.accept("lambda") {
		parameters := p.parseParameters(":")
		p.expect(":")
		n = p.makeNode(Func, "", line, parameters, p.parseExpression())
	} else if n = p.parseDisjunction(); p.accept("if") {
		condition := p.parseDisjunction()
		p.expect("else")
		n = p.makeNode(Conditional, "", line, condition, n, p.parseExpression())
	}
	p.depth--
	return n
}

func (p *pythonParser) parseDisjunction() *Node { return p.parseBinary(logicalOr) }

// parseBinary parses operators with a precedence of at least minPrecedence.
func (p *pythonParser) parseBinary(minPrecedence int) (left *Node) {
	p.incrementDepth()
	switch line, operator := p.token.line, p.token.text; {
	case minPrecedence <= logicalNot && p.accept("not"):
		left = p.makeNode(Unary, "!", line, p.parseBinary(logicalNot))
	case p.accept("-") || p.accept("+") || p.accept("~") || p.accept("await"):
		left = p.makeNode(Unary, operator, line, p.parseBinary(unarySign))
	default:
		left = p.parsePrimary()
	}
	for precedence := getPrecedence(p.token); precedence >= minPrecedence; precedence = getPrecedence(p.token) {
		operator := p.nextToken().text
		switch {
		case operator == "or":
			operator = "||"
		case operator == "and":
			operator = "&&"
		case operator == "not":
			p.expect("in")
			operator = "not in"
		case operator == "is" && p.accept("not"):
			operator = "is not"
		}
		left = p.makeNode(Binary, operator, left.Line, left, p.parseBinary(precedence+1))
	}
	p.depth--
	return left
}

func (p *pythonParser) parsePrimary() *Node {
	for n := p.parseAtom(); ; {
		switch {
		case p.accept("."):
			n = p.makeNode(Member, p.parseName(), n.Line, n)
		case p.accept("("):
			n = p.makeNode(Call, "", n.Line, append([]*Node{n}, p.parseArguments()...)...)
		case p.accept("["):
			if p.isAtSymbol("]") {
				p.failUnexpectedToken("an index")
			}
			n = p.makeNode(Index, "", n.Line, append([]*Node{n}, p.parseItems("]", p.parseSlice)...)...)
		default:
			return n
		}
	}
}

func (p *pythonParser) parseAtom() *Node {
	switch line, bracket := p.token.line, p.token.text; {
	case p.token.kind == nameToken:
		return p.parseLeaf(Name)
	case p.token.kind == textToken || p.token.kind == formatToken:
		return p.parseConcatenatedStrings()
	case p.token.kind == numberToken || p.isAtSymbol("None") || p.isAtSymbol("True") || p.isAtSymbol("False") ||
		p.isAtSymbol("..."):
		return p.parseLeaf(Literal)
	case p.accept("["):
		return p.makeNode(List, bracket, line, p.parseItems("]", p.parseItem)...)
	case p.accept("{"):
		return p.makeNode(List, bracket, line, p.parseItems("}", p.parseDictEntry)...)
	case p.accept("("):
		if p.accept(")") {
			return p.makeNode(List, bracket, line)
		}
		var inner *Node
		if p.isAtSymbol("yield") {
			inner = p.parseExpressionList()
		} else {
			inner = p.parseComprehension(p.parseTuple(p.parseItem))
		}
		p.expect(")")
		return inner
	}
	p.failUnexpectedToken("an expression")
	return nil
}

// parseItems parses a list or a comprehension, and its closing bracket.
func (p *pythonParser) parseItems(end string, item func() *Node) []*Node {
	var list []*Node
	for hasMore := true; hasMore && !p.isAtSymbol(end); hasMore = p.accept(",") {
		list = append(list, p.parseComprehension(item()))
	}
	p.expect(end)
	return list
}

// parseComprehension parses any "for" clauses that follow element.
func (p *pythonParser) parseComprehension(element *Node) *Node {
	if !p.isAtSymbol("for") && !p.isAtSymbol("async") {
		return element
	}
	var children []*Node
	for p.accept("async") || p.isAtSymbol("for") {
		p.expect("for")
		children = append(children, p.parseForClause(p.parseDisjunction))
		for p.accept("if") {
			children = append(children, p.parseDisjunction())
		}
	}
	return p.makeNode(Loop, "", element.Line, append(children, element)...)
}

func (p *pythonParser) parseDictEntry() *Node {
	if line := p.token.line; p.accept("**") {
		return p.makeNode(Unary, "**", line, p.parseExpression())
	}
	key := p.parseItem()
	if value := p.parseExpressionAfter(":"); value != nil {
		return p.makeNode(Pair, key.Text, key.Line, p.parseAlias(value), key)
	}
	return key
}

func (p *pythonParser) parseSlice() *Node {
	line := p.token.line
	bounds := []*Node{p.parseOptional(p.parseItem)}
	for len(bounds) < 3 && p.accept(":") {
		bounds = append(bounds, p.parseOptional(p.parseExpression))
	}
	if len(bounds) > 1 {
		return p.makeNode(Other, "", line, bounds...)
	}
	if bounds[0] == nil {
		p.failUnexpectedToken("an index")
	}
	return bounds[0]
}

func (p *pythonParser) parseArguments() []*Node {
	var keywords map[string]bool
	return p.parseItems(")", func() *Node {
		line := p.token.line
		switch {
		case p.isAtSymbol("**"):
			return p.parseDictEntry()
		case p.token.kind == nameToken && p.isFollowedBy("="):
			name := p.parseName()
			if keywords[name] {
				failParse(line, "a keyword argument is repeated")
			} else if keywords == nil {
				keywords = map[string]bool{}
			}
			keywords[name] = true
			return p.makeNode(Pair, name, line, p.parseAlias(p.parseExpressionAfter("=")))
		case keywords != nil && !p.isAtSymbol("*"):
			failParse(line, "a positional argument follows a keyword argument")
		}
		return p.parseItem()
	})
}
