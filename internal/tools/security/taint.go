package security

import (
	"slices"
	"strings"
	"sync"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// taintAnalyzer propagates taint through the variables of one file, in source order.
type taintAnalyzer struct {
	path             string
	rules            []codeRule
	site             site
	adapter          languageAdapter
	file             *syntax.File
	lines            syntax.Lines
	scope            *scope
	pendingFunctions []func() // function bodies, analysed after their enclosing scope
	matches          []toolkit.Match
	matchIndexes     map[matchKey]int // indexes into matches
	checkedSQL       map[sqlCheckKey]bool
	// functions holds the file's functions by name. The entry is nil for an ambiguous name.
	functions map[string]*localFunction
	queued    map[*syntax.Node]bool
	// callbackArguments maps each callback to the value passed to it.
	callbackArguments  map[*syntax.Node]taintValue
	usesPwnedPasswords func() bool
}

type matchKey struct {
	rule string
	line int
}

type scope struct {
	parent    *scope
	variables map[string]taintValue
	// requestVariables are the Go parameters that hold an HTTP request.
	requestVariables []string
	// branchDepth is the number of enclosing conditional statements.
	branchDepth int
	// isInCondition is set while a condition is evaluated.
	isInCondition bool
}

func (s *scope) lookup(name string) (taintValue, bool) {
	for ; s != nil; s = s.parent {
		if v, ok := s.variables[name]; ok {
			return v, true
		}
	}
	return nil, false
}

func analyzeTaint(d toolkit.Document, file *syntax.File, rules []codeRule) []toolkit.Match {
	t := taintAnalyzer{
		path: d.Path, file: file, rules: rules, adapter: adapters[file.Language], lines: syntax.SplitLines(d.Content),
		scope: &scope{variables: map[string]taintValue{}}, matchIndexes: map[matchKey]int{},
		checkedSQL: map[sqlCheckKey]bool{},
		functions:  map[string]*localFunction{}, queued: map[*syntax.Node]bool{},
		callbackArguments: map[*syntax.Node]taintValue{},
		usesPwnedPasswords: sync.OnceValue(func() bool {
			return strings.Contains(strings.ToLower(d.Content), "pwned")
		}),
	}
	t.eval(file.Tree)
	for i := 0; i < len(t.pendingFunctions); i++ {
		t.pendingFunctions[i]()
	}
	return t.matches
}

// eval applies the rules to n and its descendants, and returns the value of n.
func (t *taintAnalyzer) eval(n *syntax.Node) taintValue {
	switch n.Kind {
	case syntax.String:
		return newLiteralValue(n.Text)
	case syntax.Literal:
		return newDynamicValue(originSafe)
	case syntax.Name:
		return t.evalVariable(n)
	case syntax.Member:
		return t.evalMember(n)
	case syntax.Index:
		return t.evalAll(n.Children)[0].getElement()
	case syntax.Format:
		return t.checkBuiltString(n, concatValues(n, t.evalAll(n.Children)...))
	case syntax.Binary:
		return t.evalBinary(n)
	case syntax.Conditional:
		return t.evalBranches(n)
	case syntax.Unary:
		if operands := t.evalAll(n.Children); n.Is(syntax.Unary, "await", "&", "...", "*") {
			return operands[0]
		}
		return newDynamicValue(originSafe)
	case syntax.Call:
		return t.evalCall(n)
	case syntax.Assign:
		return t.evalAssignment(n)
	case syntax.Pair:
		return t.evalPair(n)
	case syntax.List:
		return t.evalList(n)
	case syntax.Func:
		t.queueFunction(n, nil)
		if n.Text != "" {
			t.scope.variables[n.Text] = newDynamicValue(originComputed)
		}
	default:
		t.evalStatement(n)
	}
	return newDynamicValue(originComputed)
}

func (t *taintAnalyzer) evalAll(nodes []*syntax.Node) []taintValue {
	values := make([]taintValue, len(nodes))
	for i, n := range nodes {
		values[i] = t.eval(n)
	}
	return values
}

func (t *taintAnalyzer) evalStatement(n *syntax.Node) {
	switch n.Kind {
	case syntax.If:
		if len(n.Children) > 0 {
			t.evalBranches(n)
		}
	case syntax.Switch:
		if len(n.Children) > 0 {
			restrictions := t.evalCondition(n.Child(0))
			for _, operand := range slices.Concat(restrictions.whenTrue, restrictions.whenFalse, n.Children[:1]) {
				t.markValidated(operand)
			}
			t.scope.branchDepth++
			t.evalAll(n.Children[1:])
			t.scope.branchDepth--
		}
	case syntax.Jump:
		if values := t.evalAll(n.Children); n.Text == "return" {
			t.applyRules(outputSite, n, "", values...)
		}
	case syntax.Other:
		if function := n.Child(-1); function.Is(syntax.Func) {
			t.queueFunction(function, findRoutePath(n.Children))
			return
		}
		fallthrough
	default:
		t.evalAll(n.Children)
	}
}

func (t *taintAnalyzer) evalVariable(n *syntax.Node) taintValue {
	if v, ok := t.scope.lookup(n.Text); ok {
		return v
	}
	switch {
	case isConstantName(n.Text) || strings.HasPrefix(n.Text, "__"):
		return newDynamicValue(originSafe)
	case hasUntrustedName(n.Text):
		return newDynamicValue(originRequest)
	case t.adapter.hasPackageScope || t.file.GetQualifiedName(n) != n.Text:
		return newDynamicValue(originComputed) // Package-level or imported, so probably a constant.
	}
	return newDynamicValue(originStored)
}

func (t *taintAnalyzer) evalMember(n *syntax.Node) taintValue {
	receiver := t.eval(n.Child(0))
	t.applyRules(memberSite, n, "")
	if receiver.getMaxOrigin() == originRequest {
		if validatedValue, ok := t.scope.lookup(t.file.GetQualifiedName(n)); ok {
			return validatedValue
		}
	}
	if o := t.getInputOrigin(n); o != originLiteral {
		return newDynamicValue(o)
	}
	if n.Text == "length" || isConstantName(n.Text) {
		return newDynamicValue(originSafe)
	}
	return receiver.getElement()
}

func (t *taintAnalyzer) evalBinary(n *syntax.Node) taintValue {
	switch {
	case n.Text == "+":
		var operands []*syntax.Node
		left := n
		for ; left.Is(syntax.Binary, "+"); left = left.Child(0) {
			operands = append(operands, left.Child(1))
		}
		operands = append(operands, left)
		slices.Reverse(operands)
		return t.checkBuiltString(n, concatValues(n, t.evalAll(operands)...))
	case n.Text == "%" && t.adapter.hasPercentFormat:
		format, right := t.eval(n.Child(0)), n.Children[1:]
		if right[0].Is(syntax.List, "(", "{") {
			right = right[0].Children
		}
		return t.checkBuiltString(n, applyFormat(n, format, percentPlaceholder(), 0, t.evalArguments(right)))
	}
	operands := t.evalAll(n.Children)
	if n.Is(syntax.Binary, "||", "&&", "??") {
		return selectMoreTainted(operands[0], operands[1])
	}
	return newDynamicValue(originSafe)
}

func (t *taintAnalyzer) evalAssignment(n *syntax.Node) taintValue {
	if targets, values := n.Child(0), n.Child(1); targets.Is(syntax.List, "(") && values.Is(syntax.List, "(") &&
		len(targets.Children) == len(values.Children) {
		for i, v := range t.evalAll(values.Children) {
			t.bindTarget(targets.Child(i), v, n.Text == "=" && t.scope.branchDepth > 0)
		}
		return newDynamicValue(originComputed)
	}
	target, v := n.Child(0), t.eval(n.Child(1))
	t.applyRules(assignmentSite, n, "", v)
	if target.Is(syntax.Name) && n.Child(1).Is(syntax.Func) {
		t.declareFunction(target.Text, n.Child(1))
	}
	if n.Text == "+=" && target.Is(syntax.Name) {
		v = t.checkBuiltString(n, concatValues(n, t.evalVariable(target), v))
	}
	t.bindTarget(target, v, n.Text == "=" && t.scope.branchDepth > 0)
	return v
}

// bindTarget assigns v to a name, or its elements to the names in a destructuring pattern. A conditional assignment of
// a literal does not lower a variable's taint.
func (t *taintAnalyzer) bindTarget(target *syntax.Node, v taintValue, conditional bool) {
	switch {
	case target.Is(syntax.Name):
		if old, ok := t.scope.lookup(target.Text); ok && conditional && v.getMaxOrigin() == originLiteral {
			v = selectMoreTainted(v, old)
		}
		t.scope.variables[target.Text] = v
	case target.Is(syntax.List):
		for _, child := range target.Children {
			t.bindTarget(child, v.getElement(), conditional)
		}
	case target.Is(syntax.Pair):
		t.bindTarget(target.Child(0), v, conditional)
	}
}

func (t *taintAnalyzer) evalPair(n *syntax.Node) taintValue {
	if len(n.Children) == 0 {
		return nil
	}
	v := t.eval(n.Child(0))
	t.applyRules(propertySite, n, "", v)
	return v
}

func (t *taintAnalyzer) evalList(n *syntax.Node) taintValue {
	items := t.evalAll(n.Children)
	t.applyRules(listSite, n, "", items...)
	if n.Child(0).Is(syntax.String, "-c") && len(items) > 1 {
		return slices.Concat(items[0], items[1]) // for spawn("sh", ["-c", script])
	}
	mostTainted := newDynamicValue(originSafe)
	for _, item := range items {
		mostTainted = selectMoreTainted(mostTainted, item)
	}
	// The element that will be read is unknown.
	return newDynamicValue(min(mostTainted.getMaxOrigin(), originComputed))
}
