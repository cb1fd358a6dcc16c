package syntax

import "slices"

// Kind is the type of a Node. It determines the meaning of Text and Children.
type Kind uint8

// The node kinds. Syntax that no rule inspects becomes Other, with its operands as Children.
const (
	Other       Kind = iota
	Name             // Text
	Member           // Text is the member of Children[0]
	Index            // Children[0] indexed by the rest
	String           // Text, without quotes
	Literal          // any other constant: Text as written
	Format           // a template literal or an f-string: Strings and expressions in order
	List             // an array, tuple, map or object; Text is its opening bracket
	Pair             // a property, keyword argument or parameter: Text is the key, Children[0] any value
	Unary            // Text is the operator
	Binary           // Text is the operator; Python's "and" and "or" are "&&" and "||"
	Conditional      // a conditional expression: condition, then, else
	Call             // Children[0] called with the rest; Text is "new", "tag" or ""
	Assign           // target and value; Text is "=", ":=" for a declaration, "+=" and so on
	Func             // Text is the name; Children are a List of Pairs, and the body
	Class            // Text is the name
	Block            // statements
	If               // condition, then, and optional else
	Loop             // the body is last
	Switch           // holds Cases
	Case             // Text is "default" or ""; the body is last
	Try              // the body, Catches, and other Blocks
	Catch            // the body is last, after Python's exception type
	Jump             // Text is "return", "throw", "break" or "continue"
	Keyword          // Text is "defer", "debugger", "assert" or "pass"
)

// Node is a language-independent syntax tree node. Its methods accept a nil receiver.
type Node struct {
	Kind          Kind
	Line, EndLine int
	Text          string
	Children      []*Node
}

func newNode(kind Kind, text string, line, endLine int, children ...*Node) *Node {
	children = slices.DeleteFunc(children, func(child *Node) bool { return child == nil })
	return &Node{Kind: kind, Text: text, Line: line, EndLine: max(line, endLine), Children: children}
}

// Is reports whether n is of this kind and, if any texts are given, has one of them.
func (n *Node) Is(kind Kind, texts ...string) bool {
	return n != nil && n.Kind == kind && (len(texts) == 0 || slices.Contains(texts, n.Text))
}

// Child returns child i, counting back from the end if i is negative, or nil.
func (n *Node) Child(i int) *Node {
	if n == nil || i >= len(n.Children) || i < -len(n.Children) {
		return nil
	}
	if i < 0 {
		i += len(n.Children)
	}
	return n.Children[i]
}

// Walk visits n and then, if visit returns true, its children recursively.
func (n *Node) Walk(visit func(*Node) bool) {
	if n != nil && visit(n) {
		for _, child := range n.Children {
			child.Walk(visit)
		}
	}
}

// GetOption returns the value of key in a call or an object, or nil. For a call, key is a keyword
// argument or a property of an object argument.
func (n *Node) GetOption(key string) *Node {
	for _, child := range n.Children {
		if child.Is(Pair, key) {
			return child.Child(0)
		}
		if n.Is(Call) && child.Is(List, "{") && child.GetOption(key) != nil {
			return child.GetOption(key)
		}
	}
	return nil
}
