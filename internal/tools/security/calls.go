package security

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
)

func (t *taintAnalyzer) evalArguments(nodes []*syntax.Node) callArguments {
	var args callArguments
	for _, n := range nodes {
		if v := t.eval(n); !n.Is(syntax.Pair) {
			args.positional = append(args.positional, v)
		} else if args.named == nil {
			args.named = map[string]taintValue{n.Text: v}
		} else {
			args.named[n.Text] = v
		}
	}
	return args
}

func (t *taintAnalyzer) evalCall(n *syntax.Node) taintValue {
	callee := n.Child(0)
	var receiver taintValue
	if callee.Is(syntax.Member) {
		receiver = t.eval(callee.Child(0))
		if t.getInputOrigin(callee) == originRequest {
			receiver = newDynamicValue(originRequest)
		}
	} else {
		t.eval(callee)
	}
	args := t.evalArguments(n.Children[1:])
	if callee.Is(syntax.Member, "map", "flatMap", "forEach", "then") && n.Child(1).Is(syntax.Func) {
		t.callbackArguments[n.Child(1)] = receiver.getElement()
	}
	if n.Text == "tag" {
		return newDynamicValue(originSafe) // A tagged template receives its values separately from the text.
	}
	name := t.file.GetQualifiedName(callee)
	t.applyRules(callSite, n, name, args.positional...)
	t.traceLocalCall(callee, args)
	t.applyValidation(n)
	return t.evalCallResult(n, name, receiver, args)
}

func (t *taintAnalyzer) evalCallResult(n *syntax.Node, name string, receiver taintValue,
	args callArguments) taintValue {
	sprintf := func(format, first int) taintValue {
		rest := callArguments{positional: args.positional[min(format+1, len(args.positional)):]}
		return t.checkBuiltString(n, applyFormat(n, args.getPositional(format), percentPlaceholder(), first, rest))
	}
	isRequestInput := func(v taintValue) bool { return v.getMaxOrigin() == originRequest }
	switch callee := n.Child(0); {
	case name == "fmt.Sprintf" || name == "util.format":
		return sprintf(0, 1)
	case name == "fmt.Sprint":
		return concatValues(n, args.positional...)
	case name == "fmt.Fprintf":
		t.applyRules(outputSite, n, "", sprintf(1, 1))
	case callee.Is(syntax.Member, "format") && receiver.hasText():
		return t.checkBuiltString(n, applyFormat(n, receiver, bracePlaceholder(), 0, args))
	case callee.Is(syntax.Member, "concat") && receiver.hasText():
		return t.checkBuiltString(n, concatValues(n, append([]taintValue{receiver}, args.positional...)...))
	case isEscaper(callee.Text):
		return newDynamicValue(originSafe)
	case name == "URLSearchParams":
		return taintValue{{origin: max(args.getPositional(0).getMaxOrigin(), originSafe), isURLEncoded: true}}
	case name == "input":
		return newDynamicValue(originParameter)
	case preservesText(callee.Text) &&
		(callee.Is(syntax.Name) || strings.HasPrefix(name, "strings.") || strings.HasPrefix(name, "textwrap.")):
		return args.getPositional(0)
	case preservesText(callee.Text):
		return receiver
	case callee.Is(syntax.Other) && t.adapter.hasTypeConversions:
		return args.getPositional(0) // A type conversion, such as []byte(s).
	case receiver.getMaxOrigin() == originRequest && !receiver.hasText() &&
		(t.getInputOrigin(callee) == originRequest || isAccessorMethod(callee.Text)):
		return newDynamicValue(originRequest)
	case receiver.getMaxOrigin() == originRequest || slices.ContainsFunc(args.positional, isRequestInput):
		return newDynamicValue(originDerived)
	}
	return newDynamicValue(originComputed)
}

// checkBuiltString applies the rules to v, which n concatenated or formatted, and returns v.
func (t *taintAnalyzer) checkBuiltString(n *syntax.Node, v taintValue) taintValue {
	if v.getMaxOrigin() > originComputed && v.hasText() {
		t.applyRules(stringSite, n, "", v)
	}
	return v
}
