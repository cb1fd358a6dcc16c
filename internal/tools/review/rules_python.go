package review

import (
	"slices"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/run"
)

var pythonOnly = []syntax.Language{syntax.Python}

var pythonRules = []rule{
	{ID: "debugger", Languages: pythonOnly, kind: syntax.Call, Check: reportIf(run.Medium, debuggerMessage,
		func(s *site, n *syntax.Node) bool {
			return len(n.Children) == 1 && slices.Contains(pythonDebuggers, s.file.GetQualifiedName(n.Child(0)))
		})},
	{ID: "assert-tuple", Languages: pythonOnly, kind: syntax.Keyword, Check: reportIf(run.High,
		"A tuple is always true, so this never fails; remove the parentheses.",
		func(_ *site, n *syntax.Node) bool {
			return n.Text == "assert" && n.Child(0).Is(syntax.List, "(") && len(n.Child(0).Children) > 1
		})},
	{ID: "impossible-comparison", Languages: pythonOnly, kind: syntax.Binary, Check: reportIf(run.Medium,
		`"is" compares identity; use == with a string or a number.`,
		func(_ *site, n *syntax.Node) bool {
			return n.Is(syntax.Binary, "is", "is not") && isValueLiteral(n.Child(1))
		})},
	{ID: "bare-except", Languages: pythonOnly, kind: syntax.Catch, Check: reportIf(run.Medium,
		"A bare except also catches KeyboardInterrupt and SystemExit; name the exception.",
		func(_ *site, n *syntax.Node) bool {
			return len(n.Children) == 1 && !n.Child(-1).Child(-1).Is(syntax.Jump, "throw")
		})},
	{ID: "swallowed-error", Languages: pythonOnly, kind: syntax.Catch, Check: reportIf(run.Low, swallowedErrorMessage,
		func(s *site, n *syntax.Node) bool {
			return n.Child(0).Is(syntax.Name, "Exception", "BaseException") && len(n.Child(-1).Children) == 1 &&
				n.Child(-1).Child(0).Is(syntax.Keyword, "pass") && !s.hasComment("#")
		})},
	{ID: "mutable-default", Languages: pythonOnly, kind: syntax.Func, Check: func(s *site) {
		for _, parameter := range s.node.Child(0).Children {
			if parameter.Child(0).Is(syntax.List, "[", "{") {
				s.addMatch(parameter.Line, run.Medium, "Every call shares this default value; use None.")
			}
		}
	}},
}

var pythonDebuggers = []string{"breakpoint", "pdb.set_trace", "ipdb.set_trace", "pudb.set_trace"}

func isValueLiteral(n *syntax.Node) bool {
	return n.Is(syntax.String) || n.Is(syntax.Literal) && !n.Is(syntax.Literal, "None", "True", "False", "...")
}
