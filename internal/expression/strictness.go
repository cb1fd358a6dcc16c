package expression

import (
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const requireFieldFunction = "$requireField"

// strictnessChecker turns misspelt fields and statuses into errors. They would make a condition false, and skip a gate.
type strictnessChecker struct {
	references []run.Reference
	err        error
}

// Visit implements ast.Visitor.
func (c *strictnessChecker) Visit(node *ast.Node) {
	switch node := (*node).(type) {
	case *ast.MemberNode:
		if name, isField := node.Property.(*ast.StringNode); isField && !node.Optional && !node.Method {
			node.Node = &ast.CallNode{Callee: &ast.IdentifierNode{Value: requireFieldFunction},
				Arguments: []ast.Node{node.Node, &ast.StringNode{Value: name.Value}}}
		}
	case *ast.BinaryNode:
		if node.Operator == "==" || node.Operator == "!=" {
			c.validateStatusComparison(node.Left, node.Right)
			c.validateStatusComparison(node.Right, node.Left)
		} else if list, isList := node.Right.(*ast.ArrayNode); isList && node.Operator == "in" {
			for _, element := range list.Nodes {
				c.validateStatusComparison(node.Left, element)
			}
		}
	}
}

func (c *strictnessChecker) validateStatusComparison(operand, other ast.Node) {
	call, isCall := operand.(*ast.CallNode)
	literal, isString := other.(*ast.StringNode)
	if !isCall || !isString || call.Callee.String() != run.ReferenceFunction || len(call.Arguments) != 1 {
		return
	}
	index, isInteger := call.Arguments[0].(*ast.IntegerNode)
	if !isInteger || index.Value >= len(c.references) || !c.references[index.Value].IsStatus {
		return
	}
	// After any other status of a dependency, the step is skipped without evaluating its expressions.
	if !slices.Contains([]run.Status{run.Completed, run.Skipped, run.Rejected}, run.Status(literal.Value)) {
		c.err = run.Invalid("%s is never %q in an expression; expected completed, skipped or rejected",
			c.references[index.Value].Written, text.TruncateLine(literal.Value, 80))
	}
}

// requireField returns its first argument, or an error if that is an object without the field that the second names.
func (e *evaluation) requireField(arguments ...any) (any, error) {
	object, isObject := arguments[0].(map[string]any)
	name, _ := arguments[len(arguments)-1].(string)
	if _, exists := object[name]; isObject && !exists {
		e.err = run.Invalid("unknown field %q; choose from: %s; or read an optional field with ?.", name,
			text.TruncateLine(strings.Join(slices.Sorted(maps.Keys(object)), ", "), 200))
	}
	return arguments[0], e.err
}
