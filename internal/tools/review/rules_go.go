package review

import (
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/run"
)

var goOnly = []syntax.Language{syntax.Go}

var goRules = []rule{
	{ID: "defer-in-loop", Languages: goOnly, kind: syntax.Loop, Check: func(s *site) {
		body := s.node.Child(-1)
		for _, statement := range body.Children {
			if statement.Is(syntax.Keyword, "defer") && !s.isTest && !body.Child(-1).Is(syntax.Jump) {
				s.addMatch(statement.Line, run.Medium,
					"This runs when the function returns, not after each pass of the loop.")
			}
		}
	}},
	{ID: "swallowed-error", Languages: goOnly, kind: syntax.If, Check: reportIf(run.Medium,
		"The error is checked, and then nothing is done about it.",
		func(s *site, n *syntax.Node) bool {
			return len(n.Children) == 2 && len(n.Child(1).Children) == 0 && isErrorCheck(n.Child(0)) &&
				!s.hasComment("//", "/*")
		})},
	{ID: "unused-result", Languages: goOnly, kind: syntax.Block, Check: func(s *site) {
		for _, statement := range s.node.Children {
			if name := s.file.GetQualifiedName(statement.Child(0)); statement.Is(syntax.Call) && isPureFunction(name) {
				s.addMatch(statement.Line, run.High, name+" changes nothing, and its result is not used.")
			}
		}
	}},
}

func isErrorCheck(condition *syntax.Node) bool {
	if condition.Is(syntax.Other) {
		condition = condition.Child(-1)
	}
	return condition.Is(syntax.Binary, "!=") && condition.Child(0).Is(syntax.Name, "err")
}

func isPureFunction(function string) bool {
	switch function {
	case "fmt.Errorf", "fmt.Sprintf", "errors.New", "strings.Replace", "strings.ReplaceAll", "strings.ToLower",
		"strings.ToUpper":
		return true
	}
	return strings.HasPrefix(function, "strings.Trim")
}
