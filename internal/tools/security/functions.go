package security

import (
	"slices"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/syntax"
)

// localFunction is a named function declared in the analysed file.
type localFunction struct {
	node        *syntax.Node
	parentScope *scope
	// tracedParameters lists the parameters already traced as untrusted. Each is traced once, so recursion terminates.
	tracedParameters []*syntax.Node
	// isValidator caches taintAnalyzer.returnsValidation.
	isValidator *bool
}

func (t *taintAnalyzer) queueFunction(n, route *syntax.Node) {
	parentScope := t.scope
	t.declareFunction(n.Text, n)
	if t.queued[n] {
		return // Already queued; the enclosing function is being traced again.
	}
	t.queued[n] = true
	t.pendingFunctions = append(t.pendingFunctions, func() {
		t.enterFunction(n, parentScope, route)
		for _, p := range getResolverArguments(n) {
			if t.scope.variables[p.Text].getMaxOrigin() == originParameter && !hasNumericDefault(p) {
				t.scope.variables[p.Text] = newDynamicValue(originRequest)
			}
		}
		t.eval(n.Child(1))
	})
}

func hasNumericDefault(p *syntax.Node) bool {
	return p.Child(0).Is(syntax.Literal) && p.Child(0).Text != "" && ascii.IsDigit(p.Child(0).Text[0])
}

func (t *taintAnalyzer) enterFunction(n *syntax.Node, parentScope *scope, route *syntax.Node) {
	t.scope = &scope{parent: parentScope, variables: map[string]taintValue{},
		requestVariables: slices.Clip(parentScope.requestVariables)}
	for _, p := range n.Child(0).Children {
		v := newDynamicValue(t.adapter.getParameterOrigin(t, p, route))
		if argument, ok := t.callbackArguments[n]; ok && v.getMaxOrigin() == originParameter {
			v = argument
		}
		t.scope.variables[p.Text] = v
	}
}

func (t *taintAnalyzer) declareFunction(name string, n *syntax.Node) {
	if existing, exists := t.functions[name]; !exists {
		t.functions[name] = &localFunction{node: n, parentScope: t.scope}
	} else if existing != nil && existing.node != n {
		t.functions[name] = nil
	}
}

// traceLocalCall queues another analysis of a local function for each untrusted argument in args.
func (t *taintAnalyzer) traceLocalCall(callee *syntax.Node, args callArguments) {
	f := t.functions[callee.Text]
	if f == nil || callee.Text == "" || !callee.Is(syntax.Name) && !callee.Child(0).Is(syntax.Name, "self", "this") {
		return
	}
	parameters := f.node.Child(0).Children
	if len(parameters) > 0 && parameters[0].Text == "self" {
		parameters = parameters[1:]
	}
	for i, p := range parameters {
		v, named := args.named[p.Text]
		if !named {
			v = args.getPositional(i)
		}
		if v.getMaxOrigin() != originRequest || slices.Contains(f.tracedParameters, p) ||
			len(f.tracedParameters) == maxTracedParameters {
			continue
		}
		f.tracedParameters = append(f.tracedParameters, p)
		t.pendingFunctions = append(t.pendingFunctions, func() {
			t.enterFunction(f.node, f.parentScope, nil)
			if t.scope.variables[p.Text].getMaxOrigin() == originParameter {
				t.scope.variables[p.Text] = v
				t.eval(f.node.Child(1))
			}
		})
	}
}

// maxTracedParameters limits the traced parameters per function, which keeps the analysis linear.
const maxTracedParameters = 4
