package refactor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// variableReference is one occurrence of a variable.
type variableReference struct {
	name                    string
	line                    int
	reads, writes, declares bool
}

// collectReferences returns the variable references under n in evaluation order. It identifies variables by
// name and ignores scopes.
func collectReferences(n *syntax.Node, file *generate.Source) (references []variableReference) {
	hasFunctionScope := adapters[file.Language].hasFunctionScope
	var visit, assign func(*syntax.Node)
	var operator string
	assign = func(target *syntax.Node) {
		switch {
		case target.Is(syntax.Name):
			isSimpleAssignment := operator == "=" || operator == ":="
			references = append(references, variableReference{target.Text, target.Line, !isSimpleAssignment, true,
				operator == ":=" || hasFunctionScope && isSimpleAssignment})
		case target.Is(syntax.List), target.Is(syntax.Pair), target.Is(syntax.Unary):
			for _, child := range target.Children {
				assign(child)
			}
		default:
			visit(target)
		}
	}
	visit = func(n *syntax.Node) {
		switch {
		case n == nil:
			return
		case n.Is(syntax.Name):
			references = append(references, variableReference{name: n.Text, line: n.Line, reads: true})
		case n.Is(syntax.Assign), n.Is(syntax.Unary, "++", "--"):
			visit(n.Child(1))
			operator = n.Text
			assign(n.Child(0))
			return
		case n.Is(syntax.Func):
			references = append(references, variableReference{name: n.Text, line: n.Line, declares: true})
			for _, parameter := range n.Child(0).Children {
				references = append(references,
					variableReference{name: parameter.Text, line: parameter.Line, declares: true})
			}
		}
		for _, child := range n.Children {
			visit(child)
		}
	}
	visit(n)
	resolveSpelling := newSpellingResolver(file)
	for i, m := range references {
		references[i].name = resolveSpelling(m.name, m.line)
	}
	return references
}

// newSpellingResolver returns a function that resolves a name to its spelling on the given source line.
func newSpellingResolver(file *generate.Source) func(name string, line int) string {
	lines := map[int]toolkit.NameResolver{}
	return func(name string, line int) string {
		if _, known := lines[line]; !known {
			lines[line] = toolkit.NewNameResolver(syntax.Lines(file.Lines).Line(line))
		}
		return lines[line].ResolveName(name)
	}
}

// checkVariables detects common extraction errors in languages without a type checker: a local
// variable that is not passed as a parameter, a discarded result, and a return that no longer exits
// the caller.
func (s *selection) checkVariables(after *generate.Source) error {
	scope := s.file.Tree
	if s.enclosingFunctions != nil {
		scope = s.enclosingFunctions[0]
	}
	local, changed, nested, readAfter := map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, m := range collectReferences(scope, s.file) {
		switch {
		case m.line < s.StartLine:
			local[m.name] = local[m.name] || m.declares && s.enclosingFunctions != nil && m.name != scope.Text
		case m.line <= s.EndLine:
			changed[m.name] = changed[m.name] || m.writes
			nested[m.name] = nested[m.name] ||
				m.declares && !s.adapter.hasFunctionScope && !s.declaresAtTopLevel(m.name)
		default:
			if _, seen := readAfter[m.name]; !seen {
				readAfter[m.name] = m.reads
			}
		}
	}
	var function *syntax.Node
	inside, assignedByCall := map[string]bool{}, map[string]bool{}
	after.Tree.Walk(func(n *syntax.Node) bool {
		if n.Is(syntax.Func, s.name) {
			function = n
		}
		return function == nil
	})
	for _, m := range collectReferences(function, after) {
		inside[m.name] = inside[m.name] || m.declares
	}
	call := s.findCallSite(after)
	for _, m := range collectReferences(call, after) {
		assignedByCall[m.name] = assignedByCall[m.name] || m.writes
	}
	var failures []string
	for name, declared := range inside {
		switch {
		case local[name] && !declared:
			failures = append(failures,
				fmt.Sprintf("%s uses the caller's variable %s, which is not a parameter", s.name, name))
		case changed[name] && readAfter[name] && !nested[name] && !assignedByCall[name] && (declared || local[name]):
			failures = append(failures,
				fmt.Sprintf("the moved lines set %s and later code reads it, so call must assign it", name))
		case name == "this" && !containsNode(call, func(n *syntax.Node) bool { return n.Is(syntax.Member, "call") }):
			failures = append(failures,
				fmt.Sprintf("%s uses this: pass it as a parameter, or use %[1]s.call(this)", s.name))
		}
	}
	if containsReturn(&syntax.Node{Children: s.statements}) && !containsReturn(call) {
		failures = append(failures, "the moved lines return from the caller, so call must return too")
	}
	isAwait := func(n *syntax.Node) bool { return n.Is(syntax.Unary, "await") }
	if containsOutsideFunctions(function.Child(-1), isAwait) && !containsNode(call, isAwait) && !containsReturn(call) {
		failures = append(failures, "the moved lines await, so call must await too")
	}
	slices.Sort(failures)
	if failures != nil {
		return errors.New(strings.Join(failures, "\n"))
	}
	return nil
}

func (s *selection) declaresAtTopLevel(name string) bool {
	resolveSpelling := newSpellingResolver(s.file)
	return slices.ContainsFunc(s.statements, func(statement *syntax.Node) bool {
		return statement.Is(syntax.Other) && slices.ContainsFunc(statement.Children, func(binding *syntax.Node) bool {
			return binding.Is(syntax.Assign, ":=") && containsNode(binding.Child(0), func(n *syntax.Node) bool {
				return n.Is(syntax.Name) && resolveSpelling(n.Text, n.Line) == name
			})
		})
	})
}

// findCallSite returns the statements that replaced the extracted lines.
func (s *selection) findCallSite(after *generate.Source) *syntax.Node {
	site := &syntax.Node{}
	after.Tree.Walk(func(n *syntax.Node) bool {
		isContained := s.callSpan.containsNode(n) && n != after.Tree
		if isContained {
			site.Children = append(site.Children, n)
		}
		return !isContained
	})
	return site
}

func containsReturn(tree *syntax.Node) bool {
	return containsOutsideFunctions(tree, func(n *syntax.Node) bool { return n.Is(syntax.Jump, "return") })
}

// containsOutsideFunctions is like containsNode, but skips nested functions.
func containsOutsideFunctions(tree *syntax.Node, matches func(*syntax.Node) bool) (found bool) {
	tree.Walk(func(n *syntax.Node) bool {
		found = found || matches(n)
		return !n.Is(syntax.Func)
	})
	return found
}
