package syntax

import "github.com/dop251/goja/ast"

func (c *scriptConverter) convertStatement(n ast.Node) *Node {
	switch n := n.(type) {
	case *ast.ExpressionStatement:
		return c.convertExpression(n.Expression)
	case *ast.ExpressionBody:
		return c.makeNode(Jump, "return", 0, c.convertExpression(n.Expression))
	case *ast.BlockStatement:
		if n == nil {
			return nil
		}
		return c.extendToBracket(c.makeNode(Block, "", n.LeftBrace, convertAll(n.List, c.convertStatement)...),
			n.RightBrace)
	case *ast.VariableStatement:
		return c.makeNode(Other, "", n.Var, convertAll(n.List, c.convertExpression)...)
	case *ast.LexicalDeclaration:
		return c.makeNode(Other, "", n.Idx, convertAll(n.List, c.convertExpression)...)
	case *ast.FunctionDeclaration:
		return c.convertExpression(n.Function)
	case *ast.ClassDeclaration:
		return c.convertExpression(n.Class)
	case *ast.IfStatement:
		return c.makeNode(If, "", 0, c.convertExpression(n.Test), c.convertStatement(n.Consequent),
			c.convertStatement(n.Alternate))
	case *ast.SwitchStatement:
		children := append([]*Node{c.convertExpression(n.Discriminant)}, convertAll(n.Body, c.convertStatement)...)
		return c.makeNode(Switch, "", 0, children...)
	case *ast.CaseStatement:
		text := ""
		if n.Test == nil {
			text = "default"
		}
		return c.makeNode(Case, text, 0, c.convertExpression(n.Test),
			c.makeNode(Block, "", 0, convertAll(n.Consequent, c.convertStatement)...))
	case *ast.TryStatement:
		body := c.convertStatement(n.Body)
		var catch *Node
		if n.Catch != nil {
			catch = c.makeNode(Catch, "", 0, c.convertStatement(n.Catch.Body))
		}
		return c.makeNode(Try, "", 0, body, catch, c.convertStatement(n.Finally))
	case *ast.ReturnStatement:
		return c.makeNode(Jump, "return", n.Return, c.convertExpression(n.Argument))
	case *ast.ThrowStatement:
		return c.makeNode(Jump, "throw", n.Throw, c.convertExpression(n.Argument))
	case *ast.BranchStatement:
		return c.makeLeaf(Jump, n.Token.String(), n.Idx)
	case *ast.DebuggerStatement:
		return c.makeLeaf(Keyword, "debugger", n.Debugger)
	case *ast.LabelledStatement:
		return c.makeNode(Other, "", 0, c.convertStatement(n.Statement))
	case *ast.WithStatement:
		return c.makeNode(Other, "", 0, c.convertExpression(n.Object), c.convertStatement(n.Body))
	}
	return c.convertLoop(n)
}

func (c *scriptConverter) convertLoop(n ast.Node) *Node {
	switch n := n.(type) {
	case *ast.WhileStatement:
		return c.makeNode(Loop, "", 0, c.convertExpression(n.Test), c.convertStatement(n.Body))
	case *ast.DoWhileStatement:
		return c.makeNode(Loop, "", n.Do, c.convertExpression(n.Test), c.convertStatement(n.Body))
	case *ast.ForStatement:
		return c.makeNode(Loop, "", n.For, c.convertLoop(n.Initializer), c.convertExpression(n.Test),
			c.convertExpression(n.Update), c.convertStatement(n.Body))
	case *ast.ForInStatement:
		return c.makeNode(Loop, "", n.For, c.makeNode(Assign, ":=", 0, c.convertLoop(n.Into),
			c.convertExpression(n.Source)), c.convertStatement(n.Body))
	case *ast.ForOfStatement:
		return c.makeNode(Loop, "", n.For, c.makeNode(Assign, ":=", 0, c.convertLoop(n.Into),
			c.convertExpression(n.Source)), c.convertStatement(n.Body))
	case *ast.ForLoopInitializerExpression:
		return c.convertExpression(n.Expression)
	case *ast.ForLoopInitializerVarDeclList:
		return c.makeNode(Other, "", 0, convertAll(n.List, c.convertExpression)...)
	case *ast.ForLoopInitializerLexicalDecl:
		return c.convertStatement(&n.LexicalDeclaration)
	case *ast.ForIntoVar:
		return c.convertExpression(n.Binding.Target)
	case *ast.ForDeclaration:
		return c.convertExpression(n.Target)
	case *ast.ForIntoExpression:
		return c.convertExpression(n.Expression)
	case nil:
		return nil
	}
	return c.makeNode(Block, "", 0)
}
