package syntax

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"
	"github.com/go-sourcemap/sourcemap"
)

// scriptConverter converts goja's AST to Nodes with the line numbers of the original file.
type scriptConverter struct {
	lineOffsets []int // the offset of each line of the parsed code
	sourceMap   *sourcemap.Consumer
	lastLine    int // the last resolved line, used for unmapped positions
}

func newScriptConverter(code string, sourceMap *sourcemap.Consumer) *scriptConverter {
	c := &scriptConverter{sourceMap: sourceMap, lastLine: 1}
	offset := 0
	for line := range strings.Lines(code) {
		c.lineOffsets = append(c.lineOffsets, offset)
		offset += len(line)
	}
	return c
}

func (c *scriptConverter) findOriginalLine(position file.Idx) (line int, ok bool) {
	// file.Idx is 1-based. So are source map lines, which the line prepended by convertModuleToScript offsets.
	next, _ := slices.BinarySearch(c.lineOffsets, int(position))
	if next == 0 || c.sourceMap == nil {
		return 0, false
	}
	_, _, line, _, ok = c.sourceMap.Source(next-1, int(position)-1-c.lineOffsets[next-1])
	return line, ok
}

func (c *scriptConverter) resolveLine(position file.Idx) int {
	if line, ok := c.findOriginalLine(position); ok {
		c.lastLine = line
	}
	return c.lastLine
}

func (c *scriptConverter) makeLeaf(kind Kind, text string, position file.Idx) *Node {
	line := c.resolveLine(position)
	return &Node{Kind: kind, Text: text, Line: line, EndLine: line}
}

// makeNode creates a node that spans from start to its last child. If start is 0, it begins at its first child.
func (c *scriptConverter) makeNode(kind Kind, text string, start file.Idx, children ...*Node) *Node {
	n := newNode(kind, text, c.lastLine, 0, children...)
	if start != 0 {
		n.Line = c.resolveLine(start)
	} else if len(n.Children) > 0 {
		n.Line = n.Children[0].Line
	}
	n.EndLine = n.Line
	for _, child := range n.Children {
		n.EndLine = max(n.EndLine, child.EndLine)
	}
	return n
}

// extendToBracket extends n to its closing bracket.
func (c *scriptConverter) extendToBracket(n *Node, bracket file.Idx) *Node {
	n.EndLine = max(n.EndLine, c.resolveLine(bracket))
	return n
}

// convertModule converts the top-level statements, omitting esbuild's leading helpers, which have no source mapping.
func (c *scriptConverter) convertModule(statements []ast.Statement) *Node {
	for len(statements) > 0 {
		helper, ok := statements[0].(*ast.VariableStatement)
		if !ok {
			break
		}
		if _, mapped := c.findOriginalLine(helper.Var); mapped {
			break
		}
		statements = statements[1:]
	}
	return c.makeNode(Block, "", 0, convertAll(statements, c.convertStatement)...)
}

func (c *scriptConverter) convertExpression(n ast.Node) *Node {
	switch n := n.(type) {
	case *ast.Identifier:
		return c.makeLeaf(Name, n.Name.String(), n.Idx)
	case *ast.PrivateIdentifier:
		return c.makeLeaf(Name, "#"+n.Name.String(), n.Idx)
	case *ast.ThisExpression, *ast.SuperExpression, *ast.MetaProperty:
		return c.makeLeaf(Name, "this", n.Idx0())
	case *ast.StringLiteral:
		return c.makeLeaf(String, n.Value.String(), n.Idx)
	case *ast.NumberLiteral:
		return c.makeLeaf(Literal, n.Literal, n.Idx)
	case *ast.BooleanLiteral:
		return c.makeLeaf(Literal, n.Literal, n.Idx)
	case *ast.NullLiteral:
		return c.makeLeaf(Literal, n.Literal, n.Idx)
	case *ast.RegExpLiteral:
		return c.makeLeaf(Literal, n.Literal, n.Idx)
	case *ast.TemplateLiteral:
		return c.convertTemplate(n)
	case *ast.DotExpression:
		return c.extendToBracket(c.makeNode(Member, n.Identifier.Name.String(), 0, c.convertExpression(n.Left)),
			n.Identifier.Idx)
	case *ast.PrivateDotExpression:
		return c.makeNode(Member, "#"+n.Identifier.Name.String(), 0, c.convertExpression(n.Left))
	case *ast.BracketExpression:
		return c.makeNode(Index, "", 0, c.convertExpression(n.Left), c.convertExpression(n.Member))
	case *ast.OptionalChain:
		return c.convertExpression(n.Expression)
	case *ast.Optional:
		return c.convertExpression(n.Expression)
	case *ast.CallExpression:
		return c.extendToBracket(c.convertCall("", n.Callee, n.ArgumentList), n.RightParenthesis)
	case *ast.NewExpression:
		return c.extendToBracket(c.convertCall("new", n.Callee, n.ArgumentList), n.RightParenthesis)
	case *ast.UnaryExpression:
		return c.makeNode(Unary, n.Operator.String(), 0, c.convertExpression(n.Operand))
	case *ast.AwaitExpression:
		return c.makeNode(Unary, "await", n.Await, c.convertExpression(n.Argument))
	case *ast.YieldExpression:
		return c.makeNode(Unary, "yield", n.Yield, c.convertExpression(n.Argument))
	case *ast.SpreadElement:
		return c.makeNode(Unary, "...", 0, c.convertExpression(n.Expression))
	case *ast.BinaryExpression:
		return c.makeNode(Binary, n.Operator.String(), 0, c.convertExpression(n.Left), c.convertExpression(n.Right))
	case *ast.AssignExpression:
		operator := "="
		if n.Operator != token.ASSIGN {
			operator = n.Operator.String() + "="
		}
		return c.makeNode(Assign, operator, 0, c.convertExpression(n.Left), c.convertExpression(n.Right))
	case *ast.ConditionalExpression:
		return c.makeNode(Conditional, "", 0, c.convertExpression(n.Test), c.convertExpression(n.Consequent),
			c.convertExpression(n.Alternate))
	case *ast.SequenceExpression:
		return c.makeNode(Other, "", 0, convertAll(n.Sequence, c.convertExpression)...)
	}
	return c.convertComposite(n)
}

// convertComposite converts collections, functions, classes and their parts.
func (c *scriptConverter) convertComposite(n ast.Node) *Node {
	switch n := n.(type) {
	case *ast.ArrayLiteral:
		return c.extendToBracket(c.makeNode(List, "[", n.LeftBracket, convertAll(n.Value, c.convertExpression)...),
			n.RightBracket)
	case *ast.ObjectLiteral:
		return c.extendToBracket(c.makeNode(List, "{", n.LeftBrace, convertAll(n.Value, c.convertExpression)...),
			n.RightBrace)
	case *ast.ArrayPattern:
		return c.makeNode(List, "[", n.LeftBracket,
			append(convertAll(n.Elements, c.convertExpression), c.convertExpression(n.Rest))...)
	case *ast.ObjectPattern:
		return c.makeNode(List, "{", n.LeftBrace,
			append(convertAll(n.Properties, c.convertExpression), c.convertExpression(n.Rest))...)
	case *ast.PropertyShort:
		return c.makeNode(Pair, n.Name.Name.String(), 0, c.convertExpression(&n.Name),
			c.convertExpression(n.Initializer))
	case *ast.PropertyKeyed:
		return c.convertPair(n.Key, n.Value)
	case *ast.FieldDefinition:
		return c.convertPair(n.Key, n.Initializer)
	case *ast.MethodDefinition:
		return c.convertPair(n.Key, n.Body)
	case *ast.ClassStaticBlock:
		return c.convertStatement(n.Block)
	case *ast.ClassLiteral:
		members := append(convertAll(n.Body, c.convertExpression), c.convertExpression(n.SuperClass))
		return c.extendToBracket(c.makeNode(Class, getIdentifierName(n.Name), n.Class, members...), n.RightBrace)
	case *ast.FunctionLiteral:
		return c.makeNode(Func, getIdentifierName(n.Name), n.Function, c.convertParameters(n.ParameterList),
			c.convertStatement(n.Body))
	case *ast.ArrowFunctionLiteral:
		return c.makeNode(Func, "", n.Start, c.convertParameters(n.ParameterList), c.convertStatement(n.Body))
	case *ast.Binding:
		value := c.convertExpression(n.Initializer)
		if value == nil {
			value = c.makeNode(Other, "", n.Idx0())
		}
		return c.makeNode(Assign, ":=", 0, c.convertExpression(n.Target), value)
	case nil:
		return nil
	}
	return c.makeNode(Other, "", 0)
}

func getIdentifierName(name *ast.Identifier) string {
	if name == nil {
		return ""
	}
	return name.Name.String()
}

func (c *scriptConverter) convertPair(key ast.Expression, value ast.Node) *Node {
	name := c.convertExpression(key)
	if name.Is(String, "get"+fieldSuffix, "set"+fieldSuffix, "async"+fieldSuffix) {
		name.Text = strings.TrimSuffix(name.Text, fieldSuffix)
	}
	pair := newNode(Pair, name.Text, name.Line, 0, c.convertExpression(value))
	if value := pair.Child(0); value != nil {
		pair.EndLine = max(pair.Line, value.EndLine)
	}
	return pair
}

func (c *scriptConverter) convertCall(text string, callee ast.Expression, arguments []ast.Expression) *Node {
	children := append(make([]*Node, 0, 1+len(arguments)), c.convertExpression(callee))
	for _, argument := range arguments {
		children = append(children, c.convertExpression(argument))
	}
	return c.makeNode(Call, text, 0, children...)
}

func (c *scriptConverter) convertTemplate(n *ast.TemplateLiteral) *Node {
	if n.Tag != nil {
		return c.convertCall("tag", n.Tag, n.Expressions)
	}
	var parts []*Node
	for i, element := range n.Elements {
		text := c.makeLeaf(String, element.Parsed.String(), element.Idx)
		text.EndLine += strings.Count(element.Literal, "\n")
		parts = append(parts, text)
		if i < len(n.Expressions) {
			parts = append(parts, c.convertExpression(n.Expressions[i]))
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return c.makeNode(Format, "", n.OpenQuote, parts...)
}

// convertParameters returns a Pair for each parameter name, including names in destructuring patterns.
func (c *scriptConverter) convertParameters(list *ast.ParameterList) *Node {
	var pairs []*Node
	add := func(target, value *Node) {
		target.Walk(func(n *Node) bool {
			if n.Is(Name) {
				pairs, value = append(pairs, newNode(Pair, n.Text, n.Line, n.Line, value)), nil
			}
			return n.Is(List) || n.Is(Pair)
		})
	}
	for _, binding := range list.List {
		add(c.convertExpression(binding.Target), c.convertExpression(binding.Initializer))
	}
	add(c.convertExpression(list.Rest), nil)
	return c.makeNode(List, "(", list.Opening, pairs...)
}
