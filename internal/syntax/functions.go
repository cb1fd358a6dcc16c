package syntax

import (
	"cmp"
	"slices"
)

// Function is a function or a method. Nested functions are measured separately.
type Function struct {
	// Name is "" for an anonymous function that is not assigned to a name.
	Name string
	// Owner is the class, receiver type or object that a method belongs to.
	Owner         string
	Line, EndLine int
	// Complexity is cyclomatic: 1, plus 1 for each branch, loop, case, catch, && and ||.
	Complexity int
	// Nesting is the depth of its most deeply nested if, loop, switch or try.
	Nesting int
}

// FullName is "Owner.Name", "Name", or "an anonymous function".
func (f Function) FullName() string {
	if f.Owner != "" && f.Name != "" {
		return f.Owner + "." + f.Name
	}
	return cmp.Or(f.Name, "an anonymous function")
}

// visitContext is the lexical context of a node during traversal.
type visitContext struct {
	name, owner string    // the name and owner of a function or class at this node
	function    *Function // nil at the top level
	depth       int
}

type metricsVisitor struct {
	file      *File
	functions []Function
}

func measureFunctions(f *File) []Function {
	m := metricsVisitor{file: f}
	m.visit(f.Tree, visitContext{})
	slices.SortStableFunc(m.functions, func(a, b Function) int { return cmp.Or(a.Line-b.Line, b.EndLine-a.EndLine) })
	return m.functions
}

func (m *metricsVisitor) visit(n *Node, scope visitContext) {
	name := scope.name
	scope.name = ""
	switch n.Kind {
	case Func:
		m.measureFunction(n, cmp.Or(name, n.Text), scope)
		return
	case Class, List:
		if n.Kind == Class {
			name = cmp.Or(name, n.Text)
		}
		scope.owner = name
	case Pair:
		scope.name = n.Text
	case Assign:
		if target := n.Child(0); target.Is(Name) ||
			target.Is(Member) && m.file.GetQualifiedName(target) != "module.exports" {
			scope.name = target.Text
		}
	case If, Loop, Switch, Try:
		scope.depth++
	}
	if f := scope.function; f != nil {
		f.Nesting = max(f.Nesting, scope.depth)
		if isDecision(n) {
			f.Complexity++
		}
	}
	for i, child := range n.Children {
		inner := scope
		if n.Kind == If && i == 2 && child.Kind == If {
			inner.depth-- // "else if" continues a chain
		}
		m.visit(child, inner)
	}
}

func isDecision(n *Node) bool {
	return n.Is(If) || n.Is(Conditional) || n.Is(Loop) || n.Is(Catch) || n.Is(Case, "") ||
		n.Is(Binary, "&&", "||", "??")
}

func (m *metricsVisitor) measureFunction(n *Node, name string, scope visitContext) {
	f := Function{Name: name, Owner: scope.owner, Line: n.Line, EndLine: n.EndLine, Complexity: 1}
	for _, child := range n.Children {
		m.visit(child, visitContext{function: &f})
	}
	m.functions = append(m.functions, f)
}
