package review

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

const (
	debuggerMessage       = "A debugger breakpoint was left in."
	swallowedErrorMessage = "Every error is dropped here; handle it, or say why in a comment."
)

var commonRules = []rule{
	{ID: "identical-operands", kind: syntax.Binary, Check: checkIdenticalOperands},
	{ID: "duplicate-condition", kind: syntax.If, Check: checkDuplicateConditions},
	{ID: "unreachable-code", kind: syntax.Block, Check: checkUnreachableCode},
	{ID: "complexity", Check: func(s *site) {
		s.checkFunctionLimit(run.Medium, "%s has a cyclomatic complexity of %d; the limit is %d.",
			s.level.maxComplexity, func(f syntax.Function) int { return f.Complexity })
	}},
	{ID: "nesting", Check: func(s *site) {
		s.checkFunctionLimit(run.Medium, "%s has a nesting depth of %d; the limit is %d.",
			s.level.maxNesting, func(f syntax.Function) int { return f.Nesting })
	}},
	{ID: "long-function", Check: func(s *site) {
		if !s.isTest {
			s.checkFunctionLimit(run.Low, "%s has a line count of %d; the limit is %d.",
				s.level.maxLineCount, func(f syntax.Function) int { return f.EndLine - f.Line + 1 })
		}
	}},
}

func (s *site) checkFunctionLimit(severity run.Severity, format string, limit int, measure func(syntax.Function) int) {
	for _, f := range s.file.Functions {
		if value := measure(f); value > limit {
			name := s.nameResolver.ResolveFunctionName(f)
			s.matches = append(s.matches, toolkit.Match{Line: f.Line, EndLine: f.EndLine, Rule: s.ruleID,
				Severity: severity, Message: fmt.Sprintf(format, name, value, limit), Identity: name})
		}
	}
}

func checkIdenticalOperands(s *site) {
	// x != x tests for NaN, and tests compare a value with itself to check equality.
	if n := s.node; n.Is(syntax.Binary, "&&", "||", "<", ">", "==", "===") && !s.isTest && isVariable(n.Child(0)) &&
		isSameExpression(n.Child(0), n.Child(1)) {
		s.addMatch(n.Line, run.Medium, n.Text+" has the same operand on both sides.")
	}
}

func checkDuplicateConditions(s *site) {
	n := s.node
	if s.visitedElseIfs[n] || !n.Child(2).Is(syntax.If) {
		return
	}
	seen := map[string]bool{}
	for ; n.Is(syntax.If); n = n.Child(2) {
		s.visitedElseIfs[n] = true
		condition, ok := serializeExpression(n.Child(0))
		if !ok {
			clear(seen) // A side effect may invalidate the earlier conditions.
			continue
		}
		if seen[condition] && !n.Child(0).Is(syntax.Literal) {
			s.addMatch(n.Child(0).Line, run.Medium,
				"An earlier branch tests the same condition, so this one never runs.")
		}
		seen[condition] = true
	}
}

func checkUnreachableCode(s *site) {
	jump := slices.IndexFunc(s.node.Children, func(n *syntax.Node) bool { return n.Is(syntax.Jump) })
	if jump < 0 {
		return
	}
	// Other statements are not reported: functions and declarations are hoisted, labels are jump targets, a yield
	// defines a generator, and a break after a return is idiomatic.
	if next := s.node.Child(jump + 1); next.Is(syntax.Call) || next.Is(syntax.Assign) || next.Is(syntax.If) ||
		next.Is(syntax.Loop) || next.Is(syntax.Jump, "return", "throw") {
		s.addMatch(next.Line, run.Medium, "This never runs: the statement before it always leaves the block.")
	}
}

func (s *site) hasComment(commentPrefixes ...string) bool {
	for line := s.node.Line; line <= s.node.EndLine; line++ {
		if text.ContainsAny(s.lines.Line(line), commentPrefixes...) {
			return true
		}
	}
	return false
}

func isVariable(n *syntax.Node) bool {
	return n.Is(syntax.Name) || n.Is(syntax.Member) || n.Is(syntax.Index)
}

func isSameExpression(a, b *syntax.Node) bool {
	if a.Kind != b.Kind || a.Text != b.Text {
		return false
	}
	left, ok := serializeExpression(a)
	right, _ := serializeExpression(b)
	return ok && left == right
}

// serializeExpression returns a comparable encoding of n. It returns false if n is too long or may have side effects.
func serializeExpression(n *syntax.Node) (string, bool) {
	const maxLength = 500
	var text strings.Builder
	ok := true
	n.Walk(func(n *syntax.Node) bool {
		pure := isVariable(n) || n.Is(syntax.String) || n.Is(syntax.Literal) || n.Is(syntax.Binary) ||
			n.Is(syntax.Unary, "!", "-", "typeof")
		ok = ok && pure && text.Len() < maxLength
		if ok {
			text.WriteString(strconv.Itoa(int(n.Kind)) + strconv.Quote(n.Text))
		}
		return ok
	})
	return text.String(), ok
}
