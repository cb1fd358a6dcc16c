package expression

import (
	"maps"
	"reflect"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/conclave/conclave/run"
)

const compareFunction = "$compare"

// JSON type names, as errors show them.
const (
	typeNull    = "null"
	typeBoolean = "boolean"
	typeNumber  = "number"
	typeString  = "string"
	typeList    = "list"
	typeObject  = "object"
)

// comparisonChecker replaces ==, != and in with calls of compareFunction. The library evaluates a comparison of
// different types to false, which would skip a gate.
type comparisonChecker struct{ err error }

// Visit implements ast.Visitor.
func (c *comparisonChecker) Visit(node *ast.Node) {
	binary, isBinary := (*node).(*ast.BinaryNode)
	if !isBinary || !slices.Contains([]string{"==", "!=", "in"}, binary.Operator) {
		return
	}
	leftType, rightType := getTypeName(binary.Left.Type()), getTypeName(binary.Right.Type())
	if binary.Operator != "in" && leftType != typeNull && rightType != typeNull && leftType != rightType {
		c.err = newTypeMismatchError(leftType, rightType)
	}
	ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: compareFunction},
		Arguments: []ast.Node{&ast.StringNode{Value: binary.Operator}, binary.Left, binary.Right}})
}

// getTypeName returns the JSON type of goType. It is typeNull for nil, and for a type that is known only at run time.
func getTypeName(goType reflect.Type) string {
	if goType == nil {
		return typeNull
	}
	switch goType.Kind() {
	case reflect.Interface:
		return typeNull
	case reflect.Bool:
		return typeBoolean
	case reflect.String:
		return typeString
	case reflect.Slice:
		return typeList
	case reflect.Map:
		return typeObject
	default:
		return typeNumber
	}
}

func newTypeMismatchError(leftType, rightType string) error {
	return run.Invalid("cannot compare %s with %s; the operands must have the same type, or one must be null",
		leftType, rightType)
}

// compareOperands evaluates a comparison. Its arguments are the operator, the left operand and the right operand.
func compareOperands(arguments ...any) (any, error) {
	operator, left, right := arguments[0], arguments[1], arguments[2]
	if operator == "in" {
		return containsValue(right, left)
	}
	isEqual, err := compareValues(left, right)
	return isEqual == (operator == "=="), err
}

// compareValues reports whether left equals right. It returns an error if they have different types, or if their
// first elements or fields that differ do. Null is comparable with every type.
func compareValues(left, right any) (isEqual bool, err error) {
	leftType, rightType := getTypeName(reflect.TypeOf(left)), getTypeName(reflect.TypeOf(right))
	switch {
	case left == nil || right == nil:
		return leftType == rightType, nil
	case leftType != rightType:
		return false, newTypeMismatchError(leftType, rightType)
	case leftType == typeList:
		return compareLists(reflect.ValueOf(left), reflect.ValueOf(right))
	}
	leftObject, isLeftObject := left.(map[string]any)
	rightObject, isRightObject := right.(map[string]any)
	if isLeftObject && isRightObject {
		return compareObjects(leftObject, rightObject)
	}
	return runtime.Equal(left, right), nil
}

func compareLists(left, right reflect.Value) (bool, error) {
	if left.Len() != right.Len() {
		return false, nil
	}
	for i := range left.Len() {
		if isEqual, err := compareValues(left.Index(i).Interface(), right.Index(i).Interface()); !isEqual {
			return false, err
		}
	}
	return true, nil
}

func compareObjects(left, right map[string]any) (bool, error) {
	if len(left) != len(right) {
		return false, nil
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		rightValue, exists := right[name]
		if !exists {
			return false, nil
		}
		if isEqual, err := compareValues(left[name], rightValue); !isEqual {
			return false, err
		}
	}
	return true, nil
}

// containsValue reports whether value is an element of a list, or a field name of an object. A list may mix types, so
// a type mismatch is an error only if no non-null element is comparable with value.
func containsValue(collection, value any) (bool, error) {
	collectionType, valueType := getTypeName(reflect.TypeOf(collection)), getTypeName(reflect.TypeOf(value))
	switch {
	case collection == nil || collectionType == typeObject && value == nil:
		return false, nil
	case collectionType == typeObject && valueType == typeString:
		return runtime.In(value, collection), nil
	case collectionType != typeList:
		return false, run.Invalid("cannot evaluate %s in %s; expected a value in a list, or a string in an object",
			valueType, collectionType)
	}
	var mismatchErr error
	hasComparableElement := false
	for _, element := range reflect.ValueOf(collection).Seq2() {
		switch isEqual, err := compareValues(value, element.Interface()); {
		case isEqual:
			return true, nil
		case err != nil:
			mismatchErr = err
		case element.Interface() != nil:
			hasComparableElement = true
		}
	}
	if hasComparableElement {
		return false, nil
	}
	return false, mismatchErr
}
