package refactor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
)

// applyPlan applies p to the file and runs the language-independent checks.
func (s *selection) applyPlan(p *extractionPlan, result *Extraction) (*generate.Source, error) {
	function, err := s.buildFunction(p)
	if err != nil {
		return nil, err
	}
	result.Function = strings.Join(function, "\n")
	call := generate.Edit{StartLine: s.StartLine, RemoveCount: s.EndLine - s.StartLine + 1,
		Insert: generate.PrefixLines(s.getIndent(), text.Dedent(p.Call))}
	if result.Patch, err = generate.ApplyEdits(s.file.Path, s.file.RawContent,
		s.buildEdits(function, call)); err != nil {
		return nil, generate.Abort(err)
	}
	after, err := parseSource(s.file.Path, result.Content)
	if err != nil {
		return nil, err
	}
	if len(secrets.FindMasks(after.Text)) > len(secrets.FindMasks(s.file.Text)) {
		return nil, errors.New("the reply contains a [secret:...] mask; leave lines that have one unchanged")
	}
	rewrittenLiterals := collectStringLiterals(after.Tree)
	for literal, line := range collectStringLiterals(s.file.Tree) {
		if _, ok := rewrittenLiterals[literal]; !ok {
			return nil, fmt.Errorf("the string on line %d was changed or removed", line)
		}
	}
	defined := slices.ContainsFunc(after.Tree.Children, func(n *syntax.Node) bool { return n.Is(syntax.Func, s.name) })
	if !defined || !containsNode(after.Tree, func(n *syntax.Node) bool { return n.Is(syntax.Name, s.name) }) {
		return nil, fmt.Errorf("signature must declare a function %s, and call must call it", s.name)
	}
	return after, nil
}

// collectStringLiterals maps each string literal in tree to a line on which it occurs.
func collectStringLiterals(tree *syntax.Node) map[string]int {
	found := map[string]int{}
	tree.Walk(func(n *syntax.Node) bool {
		if n.Is(syntax.String) {
			found[n.Text] = n.Line
		}
		return true
	})
	return found
}

func (s *selection) buildFunction(p *extractionPlan) ([]string, error) {
	moved := slices.Clone(s.file.Lines[s.StartLine-1 : s.EndLine])
	for _, change := range p.ChangedLines {
		if change.Line < s.StartLine || change.Line > s.EndLine {
			return nil, fmt.Errorf("changedLines has line %d, which is not one of the moved lines", change.Line)
		}
		indent := generate.GetIndent(s.file.Lines[change.Line-1])
		moved[change.Line-s.StartLine] = strings.Join(generate.PrefixLines(indent, text.Dedent(change.Text)), "\n")
	}
	body, indentUnit := generate.SplitLines(strings.Join(moved, "\n")), s.getIndentUnit()
	// Indentation inside a string that spans lines is part of its value.
	if slices.ContainsFunc(s.statements, hasMultilineString) {
		indentUnit = s.getIndent()
	} else {
		body = generate.PrefixLines(indentUnit, text.Dedent(strings.Join(body, "\n")))
	}
	body = append(body, generate.PrefixLines(indentUnit, text.Dedent(p.Ending))...)
	signature := strings.TrimRight(strings.TrimSpace(p.Signature), " {:")
	return s.adapter.formatFunction(signature, body), nil
}

// buildEdits returns the edits that insert function and call, in line order, and updates s.callSpan.
func (s *selection) buildEdits(function []string, call generate.Edit) []generate.Edit {
	definition := s.adapter.insertFunction(s, function)
	edits, callLine := []generate.Edit{call, definition}, call.StartLine
	if definition.StartLine <= call.StartLine {
		edits, callLine = []generate.Edit{definition, call}, callLine+len(definition.Insert)
	}
	s.callSpan = Span{callLine, callLine + len(call.Insert) - 1}
	return edits
}
