package security

import (
	"slices"
	"strings"
	"unicode"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
)

// These match function names in snake case.
var (
	validatorName = text.NewLazyRegexp(`(^|_|^is)(valid|safe|allow|white_?list|permitted|supported|known)|` +
		`^(is|check|assert|ensure|verify)(\w*_)?(int(eger)?|num(ber|eric)|float|finite|digits?|decimal|alnum|` +
		`alpha(numeric)?|identifier|uuid\d?|guid|object_?id|slug|hex|date|ip(v[46])?)$`)
	// invertedValidatorName matches a validator that returns true for the input that it rejects.
	invertedValidatorName = text.NewLazyRegexp(`invalid$|^is_?na_?n$|` +
		`(^|_)(unknown|unsupported|disallow|not_(valid|safe|allow|permitted|supported|known))`)
	patternMatcherName = text.NewLazyRegexp(`^(test|(full_?)?match(es|_?string)?)$`)
	membershipName     = text.NewLazyRegexp(`^(has|has_own(_property)?|has_key|includes|contains|index_of)$`)
)

func convertToSnakeCase(name string) string {
	var snakeCase strings.Builder
	var previous rune
	for _, character := range strings.Trim(name, "_") {
		if unicode.IsUpper(character) && (unicode.IsLower(previous) || unicode.IsDigit(previous)) {
			snakeCase.WriteByte('_')
		}
		snakeCase.WriteRune(unicode.ToLower(character))
		previous = character
	}
	return snakeCase.String()
}

// guard holds the operands that a condition restricts to a list, a pattern or a type, by its result.
type guard struct{ whenTrue, whenFalse []*syntax.Node }

// evalCondition evaluates condition, and validates nothing until a branch is entered.
func (t *taintAnalyzer) evalCondition(condition *syntax.Node) (result guard) {
	wasInCondition := t.scope.isInCondition
	t.scope.isInCondition = true
	t.eval(condition)
	t.scope.isInCondition = wasInCondition
	t.collectGuard(condition, &result.whenTrue, &result.whenFalse)
	return result
}

func (t *taintAnalyzer) collectGuard(n *syntax.Node, whenTrue, whenFalse *[]*syntax.Node) {
	operands := t.getValidatedOperands(n, true)
	switch {
	case n.Is(syntax.Unary, "!"):
		t.collectGuard(n.Child(0), whenFalse, whenTrue)
	case n.Is(syntax.Binary, "&&", "||") && operands == nil:
		for i := range 2 {
			var side guard
			t.collectGuard(n.Child(i), &side.whenTrue, &side.whenFalse)
			// The other side alone can make || true or && false, so it must test the same operand.
			undecided := &side.whenFalse
			if n.Text == "||" {
				undecided = &side.whenTrue
			}
			*undecided = slices.DeleteFunc(*undecided, func(operand *syntax.Node) bool {
				return !containsOperand(n.Child(1-i), operand)
			})
			*whenTrue, *whenFalse = append(*whenTrue, side.whenTrue...), append(*whenFalse, side.whenFalse...)
		}
	case operands != nil && isRejectionTest(n):
		*whenFalse = append(*whenFalse, operands...)
	case operands != nil && isAcceptanceTest(n):
		*whenTrue = append(*whenTrue, operands...)
	default:
		// A pattern or a comparison such as `err != nil` can accept the input with either result.
		n.Walk(func(n *syntax.Node) bool {
			operands := t.getValidatedOperands(n, true)
			*whenTrue, *whenFalse = append(*whenTrue, operands...), append(*whenFalse, operands...)
			return !n.Is(syntax.Func) && !n.Is(syntax.Conditional)
		})
	}
}

func containsOperand(expression, operand *syntax.Node) (found bool) {
	expression.Walk(func(n *syntax.Node) bool {
		found = found || operand != nil && n.Kind == operand.Kind && n.Text == operand.Text
		return !found
	})
	return found
}

// isRejectionTest reports whether the validation n is true for invalid input.
func isRejectionTest(n *syntax.Node) bool {
	return n.Is(syntax.Binary, "not in", "&&") ||
		n.Is(syntax.Call) && invertedValidatorName().MatchString(convertToSnakeCase(n.Child(0).Text))
}

// isAcceptanceTest reports whether the validation n is true for valid input.
// A function named like `validate` can return an error instead.
func isAcceptanceTest(n *syntax.Node) bool {
	if !n.Is(syntax.Call) {
		return true
	}
	name := convertToSnakeCase(n.Child(0).Text)
	return membershipName().MatchString(name) && name != "index_of" ||
		strings.HasPrefix(name, "is") && validatorName().MatchString(name)
}

// evalBranches evaluates an If or a Choice, and returns the riskier value of its branches.
func (t *taintAnalyzer) evalBranches(n *syntax.Node) taintValue {
	restrictions := t.evalCondition(n.Child(0))
	if n.Is(syntax.If) {
		t.scope.branchDepth++
		defer func() { t.scope.branchDepth-- }()
	}
	result := t.evalBranch(n.Child(1), restrictions.whenTrue)
	// A branch that runs for invalid input is assumed to reject or replace it.
	validatedAfter := restrictions.whenFalse
	if len(n.Children) > 2 {
		result = selectMoreTainted(result, t.evalBranch(n.Child(2), restrictions.whenFalse))
		validatedAfter = append(validatedAfter, restrictions.whenTrue...)
	}
	for _, operand := range validatedAfter {
		t.markValidated(operand)
	}
	return result
}

// evalBranch evaluates branch with operands validated in it alone.
func (t *taintAnalyzer) evalBranch(branch *syntax.Node, operands []*syntax.Node) taintValue {
	if branch == nil {
		return newDynamicValue(originComputed)
	}
	previousValues := map[string]taintValue{}
	for _, operand := range operands {
		var name string
		switch {
		case operand.Is(syntax.Name):
			name = operand.Text
		case operand.Is(syntax.Member):
			name = t.file.GetQualifiedName(operand)
		}
		if _, isSaved := previousValues[name]; !isSaved {
			previousValues[name], _ = t.scope.lookup(name)
		}
		t.markValidated(operand)
	}
	pendingCount := len(t.pendingFunctions)
	result := t.eval(branch)
	// A callback in the branch is traced later, with the final values of this scope.
	if len(t.pendingFunctions) > pendingCount {
		return result
	}
	for name, previous := range previousValues {
		switch current := t.scope.variables[name]; {
		case previous == nil && strings.Contains(name, "."):
			delete(t.scope.variables, name)
		case previous != nil && !current.hasText() && current.getMaxOrigin() < previous.getMaxOrigin():
			t.scope.variables[name] = previous
		}
	}
	return result
}

// applyValidation handles a call outside a condition, since a validator may throw or have its result stored.
func (t *taintAnalyzer) applyValidation(call *syntax.Node) {
	if t.scope.isInCondition {
		return
	}
	for _, operand := range t.getValidatedOperands(call, true) {
		t.markValidated(operand)
	}
}

// getValidatedOperands returns the operands whose content n restricts. With
// followCalls, a function of this file counts if its body restricts a parameter.
func (t *taintAnalyzer) getValidatedOperands(n *syntax.Node, followCalls bool) []*syntax.Node {
	switch {
	case n.Is(syntax.Binary, "in", "not in"):
		if container := n.Child(1); container.Is(syntax.Member) && t.eval(container).getMaxOrigin() == originRequest {
			return nil // The caller chooses what it contains.
		}
		return n.Children[:1]
	case n.Is(syntax.Binary, "&&", "||") && isStringComparison(n.Child(0)) && isStringComparison(n.Child(1)):
		return n.Child(0).Children[:1] // Equivalent to a two-element allowlist.
	case n.Is(syntax.Index):
		return []*syntax.Node{n.Child(1)}
	case !n.Is(syntax.Call):
		return nil
	}
	callee, arguments := n.Child(0), n.Children[1:]
	name := convertToSnakeCase(callee.Text)
	switch {
	case validatorName().MatchString(name), invertedValidatorName().MatchString(name),
		patternMatcherName().MatchString(name):
		return append(slices.Clone(arguments), callee.Child(0))
	case membershipName().MatchString(name):
		// The element is looked up in the collection. A search of the input for a substring restricts nothing.
		return []*syntax.Node{n.Child(-1)}
	case followCalls && len(arguments) > 0 && t.isLocalValidator(callee.Text):
		return arguments
	}
	return nil
}

func (t *taintAnalyzer) isLocalValidator(name string) bool {
	f := t.functions[name]
	if f == nil || name == "" {
		return false
	}
	if f.isValidator == nil {
		f.isValidator = new(t.returnsValidation(f.node))
	}
	return *f.isValidator
}

// returnsValidation reports whether a function returns the result of validating one of its parameters.
func (t *taintAnalyzer) returnsValidation(function *syntax.Node) (found bool) {
	parameters := map[string]bool{}
	for _, parameter := range function.Child(0).Children {
		parameters[parameter.Text] = true
	}
	findValidation := func(n *syntax.Node) bool {
		found = found || !n.Is(syntax.Index) &&
			slices.ContainsFunc(t.getValidatedOperands(n, false), func(operand *syntax.Node) bool {
				return operand.Is(syntax.Name) && parameters[operand.Text]
			})
		return !found
	}
	function.Child(1).Walk(func(n *syntax.Node) bool {
		if n.Is(syntax.Jump, "return") {
			n.Walk(findValidation)
			return false
		}
		return !n.Is(syntax.Func)
	})
	return found
}

func isStringComparison(n *syntax.Node) bool {
	return n.Is(syntax.Binary, "==", "===", "!=", "!==") && n.Child(1).Is(syntax.String) && n.Child(1).Text != ""
}

func (t *taintAnalyzer) markValidated(n *syntax.Node) {
	switch {
	case n.Is(syntax.Name):
		if v, _ := t.scope.lookup(n.Text); v.getMaxOrigin() > originComputed && !v.hasText() {
			t.scope.variables[n.Text] = newDynamicValue(originComputed)
		}
	case n.Is(syntax.Member):
		if name := t.file.GetQualifiedName(n); name != "" {
			t.scope.variables[name] = newDynamicValue(originDerived)
		}
	}
}
