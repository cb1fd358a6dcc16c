package syntax

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"
)

type goAdapter struct{}

func (goAdapter) detectDialect(f parseFailure) string {
	if strings.Contains(f.content, "//go:build ignore") {
		return "excluded from the build, and does not parse"
	}
	return ""
}

func (goAdapter) parse(f *File, _, content string, _ bool) {
	files := token.NewFileSet()
	syntax, err := parser.ParseFile(files, "", content, parser.SkipObjectResolution)
	list, _ := errors.AsType[scanner.ErrorList](err)
	// Go 1.27 allows generic methods, which this parser parses but reports as errors.
	list = slices.DeleteFunc(list, func(e *scanner.Error) bool {
		return e.Msg == "method must have no type parameters"
	})
	if len(list) > 0 {
		// The error's position is adjusted by //line directives, so compute the unadjusted line.
		position := files.File(syntax.FileStart).Pos(list[0].Pos.Offset)
		f.Error = &Diagnostic{Line: files.PositionFor(position, false).Line, Message: list[0].Msg}
		return
	}
	c := goConverter{files.File(syntax.FileStart)}
	for _, spec := range syntax.Imports {
		imported := c.convertNode(spec.Path)
		f.Imports = append(f.Imports, Import{Path: imported.Text, Line: imported.Line})
		if spec.Name != nil {
			f.aliases[spec.Name.Name] = path.Base(imported.Text)
		}
	}
	f.Tree = c.makeNode(Block, "", syntax, convertAll(syntax.Decls, c.convertNode)...)
}

// convertAll applies convert to each item of list. In must implement the interface Syntax.
func convertAll[In, Syntax any](list []In, convert func(Syntax) *Node) []*Node {
	nodes := make([]*Node, 0, len(list))
	for _, item := range list {
		if syntax, ok := any(item).(Syntax); ok {
			nodes = append(nodes, convert(syntax))
		}
	}
	return nodes
}

type goConverter struct{ file *token.File }

func (c goConverter) makeNode(kind Kind, text string, astNode ast.Node, children ...*Node) *Node {
	return newNode(kind, text, c.file.PositionFor(astNode.Pos(), false).Line,
		c.file.PositionFor(astNode.End(), false).Line, children...)
}

// makeChainedNode creates a node that starts at its first child. Calling Pos on the go/ast node would traverse
// the whole chain for each element, in quadratic time.
func (c goConverter) makeChainedNode(kind Kind, text string, astNode ast.Node, children ...*Node) *Node {
	return newNode(kind, text, children[0].Line, c.file.PositionFor(astNode.End(), false).Line, children...)
}

// convertChildren converts the direct children of n.
func (c goConverter) convertChildren(n ast.Node) []*Node {
	var children []*Node
	ast.Inspect(n, func(child ast.Node) bool {
		if child != n && child != nil {
			children = append(children, c.convertNode(child))
		}
		return child == n
	})
	return children
}

func (c goConverter) convertNode(n ast.Node) *Node {
	switch n := n.(type) {
	case nil, *ast.TypeSpec, *ast.ImportSpec, *ast.EmptyStmt:
		return nil
	case *ast.Ident:
		if n.Name == "nil" || n.Name == "true" || n.Name == "false" {
			return c.makeNode(Literal, n.Name, n)
		}
		return c.makeNode(Name, n.Name, n)
	case *ast.BasicLit:
		if value, err := strconv.Unquote(n.Value); err == nil && n.Kind == token.STRING {
			return c.makeNode(String, value, n)
		}
		return c.makeNode(Literal, n.Value, n)
	case *ast.ParenExpr:
		return c.convertNode(n.X)
	case *ast.SelectorExpr:
		return c.makeChainedNode(Member, n.Sel.Name, n, c.convertNode(n.X))
	case *ast.IndexExpr:
		return c.makeChainedNode(Index, "", n, c.convertChildren(n)...)
	case *ast.CompositeLit:
		return c.makeNode(List, "{", n, convertAll(n.Elts, c.convertNode)...)
	case *ast.KeyValueExpr:
		return c.makeNode(Pair, c.convertNode(n.Key).Text, n, c.convertNode(n.Value))
	case *ast.UnaryExpr:
		return c.makeNode(Unary, n.Op.String(), n, c.convertNode(n.X))
	case *ast.BinaryExpr:
		return c.makeChainedNode(Binary, n.Op.String(), n, c.convertNode(n.X), c.convertNode(n.Y))
	case *ast.CallExpr:
		return c.makeChainedNode(Call, "", n, c.convertChildren(n)...)
	case *ast.FuncLit:
		return c.makeNode(Func, "", n, c.convertParameters(n.Type), c.convertNode(n.Body))
	case *ast.FuncDecl:
		return c.convertFunction(n)
	}
	return c.convertStatement(n)
}

func (c goConverter) convertStatement(n ast.Node) *Node {
	switch n := n.(type) {
	case *ast.ExprStmt:
		return c.convertNode(n.X)
	case *ast.AssignStmt:
		return c.convertAssignment(n, n.Tok.String(), convertAll(n.Lhs, c.convertNode), n.Rhs)
	case *ast.ValueSpec:
		return c.convertAssignment(n, ":=", convertAll(n.Names, c.convertNode), n.Values)
	case *ast.BlockStmt:
		return c.makeNode(Block, "", n, convertAll(n.List, c.convertNode)...)
	case *ast.IfStmt:
		condition := c.convertNode(n.Cond)
		if n.Init != nil {
			condition = c.makeNode(Other, "", n.Init, c.convertNode(n.Init), condition)
		}
		return c.makeNode(If, "", n, condition, c.convertNode(n.Body), c.convertNode(n.Else))
	case *ast.ForStmt:
		return c.makeNode(Loop, "", n, c.convertChildren(n)...)
	case *ast.RangeStmt:
		target := c.makeNode(List, "(", n.X, c.convertNode(n.Key), c.convertNode(n.Value))
		return c.makeNode(Loop, "", n, c.makeNode(Assign, ":=", n.X, target, c.convertNode(n.X)), c.convertNode(n.Body))
	case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
		return c.makeNode(Switch, "", n, c.convertChildren(n)...)
	case *ast.CaseClause:
		return c.convertClause(n, convertAll(n.List, c.convertNode), n.Body)
	case *ast.CommClause:
		return c.convertClause(n, convertAll([]ast.Stmt{n.Comm}, c.convertNode), n.Body)
	case *ast.ReturnStmt:
		return c.makeNode(Jump, "return", n, c.convertChildren(n)...)
	case *ast.BranchStmt:
		if n.Tok == token.BREAK || n.Tok == token.CONTINUE {
			return c.makeNode(Jump, n.Tok.String(), n)
		}
	case *ast.DeferStmt:
		return c.makeNode(Keyword, "defer", n, c.convertNode(n.Call))
	}
	return c.makeNode(Other, "", n, c.convertChildren(n)...)
}

func (c goConverter) convertClause(n ast.Node, tests []*Node, body []ast.Stmt) *Node {
	text := ""
	if len(tests) == 0 {
		text = "default"
	}
	return c.makeNode(Case, text, n, append(tests, c.makeNode(Block, "", n, convertAll(body, c.convertNode)...))...)
}

func (c goConverter) convertAssignment(n ast.Node, operator string, targets []*Node, values []ast.Expr) *Node {
	wrapList := func(nodes []*Node) *Node {
		if len(nodes) == 1 {
			return nodes[0]
		}
		return c.makeNode(List, "(", n, nodes...)
	}
	return c.makeNode(Assign, operator, n, wrapList(targets), wrapList(convertAll(values, c.convertNode)))
}

// convertParameters returns a Pair for each parameter. Its value is the type, where other languages have the
// default value.
func (c goConverter) convertParameters(signature *ast.FuncType) *Node {
	var pairs []*Node
	for _, field := range signature.Params.List {
		fieldType := c.convertNode(field.Type)
		for _, name := range field.Names {
			pairs = append(pairs, c.makeNode(Pair, name.Name, name, fieldType))
		}
	}
	return c.makeNode(List, "(", signature, pairs...)
}

func (c goConverter) convertFunction(n *ast.FuncDecl) *Node {
	body := c.makeNode(Block, "", n)
	if n.Body != nil {
		body = c.convertNode(n.Body)
	}
	function := c.makeNode(Func, n.Name.Name, n, c.convertParameters(n.Type), body)
	if n.Recv.NumFields() > 0 {
		for part := range ast.Preorder(n.Recv.List[0].Type) {
			if receiver, ok := part.(*ast.Ident); ok {
				return c.makeNode(Class, receiver.Name, n, function)
			}
		}
	}
	return function
}
