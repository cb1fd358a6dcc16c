package review

import (
	"math"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

// rule is checked at each node of its kind, or once at the root if kind is not set. Every file is parsed for its
// syntax errors, so no rule needs Keywords.
type rule struct {
	toolkit.Rule[*site]
	kind syntax.Kind
}

var ruleSets = [][]rule{commonRules, goRules, pythonRules, scriptRules}

// site is a node that a rule checks, with the state of its file.
type site struct {
	node         *syntax.Node
	ruleID       string
	file         *syntax.File
	lines        syntax.Lines
	level        strictnessLevel
	nameResolver toolkit.NameResolver
	isTest       bool
	matches      []toolkit.Match
	// visitedElseIfs holds the "else if" statements that were seen as part of a chain.
	visitedElseIfs map[*syntax.Node]bool
}

func applyRules(d toolkit.Document, file *syntax.File, level strictnessLevel) []toolkit.Match {
	s := &site{file: file, lines: syntax.SplitLines(d.Content), level: level,
		nameResolver: toolkit.NewNameResolver(d.Content), isTest: syntax.IsTest(d.Path),
		visitedElseIfs: map[*syntax.Node]bool{}}
	var rulesByKind [math.MaxUint8 + 1][]*rule
	for _, rules := range ruleSets {
		for i := range rules {
			if r := &rules[i]; r.AppliesTo(file.Language) {
				rulesByKind[r.kind] = append(rulesByKind[r.kind], r)
			}
		}
	}
	check := func(kind syntax.Kind, n *syntax.Node) {
		for _, r := range rulesByKind[kind] {
			s.node, s.ruleID = n, r.ID
			r.Check(s)
		}
	}
	check(syntax.Other, file.Tree)
	file.Tree.Walk(func(n *syntax.Node) bool {
		if n.Kind != syntax.Other {
			check(n.Kind, n)
		}
		return true
	})
	return s.matches
}

func (s *site) addMatch(line int, severity run.Severity, message string) {
	// Tests often contain these patterns intentionally, so the severity is lowered.
	if s.isTest && severity == run.High {
		severity = run.Medium
	}
	s.matches = append(s.matches, toolkit.Match{Line: line, Rule: s.ruleID, Severity: severity, Message: message})
}

// reportIf returns a Check that reports each node for which matches is true.
func reportIf(severity run.Severity, message string, matches func(s *site, n *syntax.Node) bool) func(*site) {
	return func(s *site) {
		if matches(s, s.node) {
			s.addMatch(s.node.Line, severity, message)
		}
	}
}
