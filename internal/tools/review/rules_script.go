package review

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/run"
)

var scripts = []syntax.Language{syntax.JavaScript, syntax.TypeScript}

var scriptRules = []rule{
	{ID: "constant-assignment", Languages: scripts, Check: reportWarnings(
		parserWarning{"assign-to-constant", run.High, "Assigning to a constant throws a TypeError."})},
	{ID: "impossible-comparison", Languages: scripts, Check: reportWarnings(
		parserWarning{"equals-nan", run.High, "Nothing equals NaN; use Number.isNaN."},
		parserWarning{"impossible-typeof", run.Medium, "typeof never gives this string."},
		parserWarning{"equals-new-object", run.High, "Nothing is identical to a new object or array."})},
	{ID: "misplaced-not", Languages: scripts, Check: reportWarnings(
		parserWarning{"suspicious-boolean-not", run.High, `"!" applies to the left operand only; write !(a in b).`})},
	{ID: "constant-operand", Languages: scripts, Check: reportWarnings(
		parserWarning{"suspicious-nullish-coalescing suspicious-logical-operator", run.Medium,
			"This operator always picks the same side; check the parentheses."})},
	{ID: "duplicate-condition", Languages: scripts, Check: reportWarnings(
		parserWarning{"duplicate-case", run.Medium, "An earlier case has the same value, so this one never runs."})},
	{ID: "duplicate-key", Languages: scripts, Check: reportWarnings(
		parserWarning{"duplicate-object-key duplicate-class-member", run.Medium,
			"This name is defined twice; the later one wins."})},
	{ID: "debugger", Languages: scripts, kind: syntax.Keyword, Check: reportIf(run.Medium, debuggerMessage,
		func(_ *site, n *syntax.Node) bool {
			return n.Text == "debugger"
		})},
	{ID: "focused-test", Languages: scripts, kind: syntax.Call, Check: reportIf(run.Medium,
		".only turns off the other tests.",
		func(s *site, n *syntax.Node) bool {
			return s.isTest && n.Child(0).Is(syntax.Member, "only") &&
				n.Child(0).Child(0).Is(syntax.Name, "it", "test", "describe")
		})},
	{ID: "assignment-in-condition", Languages: scripts, kind: syntax.If, Check: reportIf(run.High,
		"The condition assigns a constant; === was probably meant.",
		func(_ *site, n *syntax.Node) bool {
			value := n.Child(0).Child(1)
			return n.Child(0).Is(syntax.Assign, "=") && (value.Is(syntax.Literal) || value.Is(syntax.String))
		})},
	{ID: "swallowed-error", Languages: scripts, kind: syntax.Catch, Check: reportIf(run.Low, swallowedErrorMessage,
		func(s *site, n *syntax.Node) bool {
			return len(n.Child(-1).Children) == 0 && !s.hasComment("//", "/*")
		})},
	{ID: "loose-equality", Languages: scripts, kind: syntax.Binary, Check: func(s *site) {
		if n := s.node; n.Is(syntax.Binary, "==", "!=") && !slices.ContainsFunc(n.Children, isExactComparand) {
			s.addMatch(n.Line, run.Low, n.Text+" converts types; use "+n.Text+"=.")
		}
	}},
}

// parserWarning replaces the message of esbuild's warnings, because esbuild's own quotes the source.
type parserWarning struct {
	ids      string // separated by spaces
	severity run.Severity
	message  string
}

func reportWarnings(warnings ...parserWarning) func(*site) {
	return func(s *site) {
		for _, diagnostic := range s.file.Warnings {
			for _, w := range warnings {
				if slices.Contains(strings.Fields(w.ids), diagnostic.ID) {
					s.addMatch(diagnostic.Line, w.severity, w.message)
				}
			}
		}
	}
}

// isExactComparand reports whether == with operand n is idiomatic or involves no type coercion.
func isExactComparand(n *syntax.Node) bool {
	return n.Is(syntax.Literal, "null") || n.Is(syntax.Unary, "typeof", "void")
}
