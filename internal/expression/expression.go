// Package expression evaluates the if and forEach expressions of a sequence, at a bounded cost.
// Workflow code must not call it: an activity does, so that replay does not depend on the library's version.
package expression

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/conclave/conclave/run"
)

const (
	maxNodes = 1000
	// maxCost bounds the total size of the values that predicates return, counted in values.
	maxCost = 5_000_000
	// stringBytesPerCost is the length of text that costs as much as one value.
	stringBytesPerCost = 16
	// timeout bounds the predicates that are slow although their results are small.
	timeout        = 20 * time.Second
	chargeFunction = "$charge"
)

// allowedBuiltins omits the functions that read the clock, depend on map order, or take more than linear space.
var allowedBuiltins = []string{
	"all", "any", "none", "one", "count", "filter", "find", "map", "sort", "sortBy", "first", "last", "take", "concat",
	"flatten", "len", "sum", "min", "max", "mean", "abs", "round", "floor", "ceil", "int", "float", "string", "trim",
	"trimPrefix", "trimSuffix", "upper", "lower", "split", "fromJSON",
}

var errCostLimitExceeded = errors.New("the expression iterates over too much data")

// Resolver returns the decoded JSON value of a reference.
type Resolver func(run.Reference) (any, error)

// evaluation is the state of one evaluation of an expression.
type evaluation struct {
	ctx        context.Context
	resolve    Resolver
	references []run.Reference
	// values caches each reference's value by its index.
	values map[int]any
	cost   int
	// err is the first error of a Resolver or of a limit, which the library would wrap.
	err error
}

// Validate reports a syntax error, an unknown name or an unsupported function in source.
func Validate(source run.Expression) error {
	code, references, err := source.Parse()
	if err == nil && !json.Valid([]byte(code)) {
		_, err = (&evaluation{references: references}).compile(code)
	}
	return err
}

// Evaluate returns the value of source. It resolves only the references that it reaches, and returns an error
// of resolve unchanged.
func Evaluate(ctx context.Context, source run.Expression, resolve Resolver) (any, error) {
	code, references, err := source.Parse()
	switch {
	case err != nil:
		return nil, err
	case json.Valid([]byte(code)):
		return run.DecodeExactly([]byte(code))
	case code == run.ReferenceFunction+"(0)" && len(references) == 1:
		return resolve(references[0]) // Its numbers stay exact.
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errCostLimitExceeded)
	defer cancel()
	e := &evaluation{ctx: ctx, resolve: resolve, references: references, values: map[int]any{}}
	program, err := e.compile(code)
	if err != nil {
		return nil, err
	}
	value, err := expr.Run(program, newVariables())
	if err != nil {
		return nil, cmp.Or(e.err, convertError(err))
	}
	return value, nil
}

func newVariables() map[string]any { return map[string]any{"null": nil} }

func (e *evaluation) compile(code string) (*vm.Program, error) {
	limiter, checker, comparisons := &costLimiter{}, &strictnessChecker{references: e.references}, &comparisonChecker{}
	options := []expr.Option{
		expr.Env(newVariables()), expr.MaxNodes(maxNodes), expr.Optimize(false), expr.Patch(limiter),
		expr.Function(run.ReferenceFunction, e.getReference), expr.Function(chargeFunction, e.chargeValue),
		expr.Patch(checker), expr.Function(requireFieldFunction, e.requireField), expr.DisableAllBuiltins(),
		expr.Patch(comparisons), expr.Function(compareFunction, compareOperands),
	}
	for _, name := range allowedBuiltins {
		options = append(options, expr.EnableBuiltin(name))
	}
	program, err := expr.Compile(code, options...)
	if visitorErr := cmp.Or(limiter.err, checker.err, comparisons.err); visitorErr != nil || err == nil {
		return program, visitorErr
	}
	return nil, convertError(err)
}

// convertError drops the library's code excerpt, which would show the rewritten references.
func convertError(err error) error {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return run.Invalid("%s", located.Message)
	}
	return run.Invalid("%v", err)
}

func (e *evaluation) getReference(arguments ...any) (any, error) {
	index, _ := arguments[0].(int)
	if _, isCached := e.values[index]; !isCached {
		var value any
		if value, e.err = e.resolve(e.references[index]); e.err != nil {
			return nil, e.err
		}
		e.values[index] = convertNumbers(value)
	}
	return e.values[index], nil
}

// convertNumbers returns a copy of value with an int or a float64 for each json.Number.
func convertNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if integer, err := strconv.Atoi(value.String()); err == nil {
			return integer
		}
		number, _ := value.Float64() // A number out of range becomes an infinity.
		return number
	case []any:
		list := make([]any, len(value))
		for i, element := range value {
			list[i] = convertNumbers(element)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(value))
		for name, member := range value {
			object[name] = convertNumbers(member)
		}
		return object
	}
	return value
}

// chargeValue returns its argument, and adds its size to the evaluation's cost.
func (e *evaluation) chargeValue(arguments ...any) (any, error) {
	if e.addCost(arguments[0]); e.cost > maxCost || e.ctx.Err() != nil {
		e.err = run.Invalid("%v", cmp.Or(context.Cause(e.ctx), errCostLimitExceeded))
	}
	return arguments[0], e.err
}

func (e *evaluation) addCost(value any) {
	if e.cost++; e.cost > maxCost {
		return
	}
	switch value := value.(type) {
	case string:
		e.cost += len(value) / stringBytesPerCost
	case []string:
		e.cost += len(value)
	case []int:
		e.cost += len(value)
	case []any:
		for _, element := range value {
			e.addCost(element)
		}
	case map[string]any:
		for _, member := range value {
			e.addCost(member)
		}
	}
}

// costLimiter makes each predicate call chargeFunction, and refuses the constructs that could bypass it.
type costLimiter struct{ err error }

// Visit implements ast.Visitor.
func (l *costLimiter) Visit(node *ast.Node) {
	switch node := (*node).(type) {
	case *ast.PredicateNode:
		node.Node = &ast.CallNode{Callee: &ast.IdentifierNode{Value: chargeFunction}, Arguments: []ast.Node{node.Node}}
	case *ast.VariableDeclaratorNode:
		l.err = run.Invalid("let is not supported")
	case *ast.BuiltinNode:
		if !slices.Contains(allowedBuiltins, node.Name) {
			l.err = run.Invalid("unknown name %s", node.Name)
		}
	}
}
