package refactor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/spec"
)

// selection is a sequence of complete statements to extract into a function.
type selection struct {
	Span
	name       string
	adapter    languageAdapter
	file       *generate.Source
	statements []*syntax.Node
	// outermost is the enclosing top-level statement, or the first selected statement at the top level.
	outermost *syntax.Node
	// enclosingFunctions are the functions that contain the selection, outermost first.
	enclosingFunctions []*syntax.Node
	// callSpan is the location of the call after the latest applyPlan.
	callSpan Span
}

func selectStatements(file *generate.Source, args spec.ExtractFunctionArguments) (*selection, error) {
	adapter, isSupported := adapters[file.Language]
	s := &selection{Span: Span{args.StartLine, args.EndLine}, name: args.FunctionName, adapter: adapter, file: file}
	usesName := func(n *syntax.Node) bool { return n.Is(syntax.Name, s.name) || n.Is(syntax.Func, s.name) }
	switch {
	case !isSupported:
		return nil, file.NewUnsupportedError()
	case s.StartLine < 1 || s.EndLine < s.StartLine || s.EndLine > len(file.Lines):
		return nil, fmt.Errorf("invalid line range: expected 1 <= startLine <= endLine <= %d", len(file.Lines))
	case !identifierPattern().MatchString(s.name):
		return nil, fmt.Errorf("functionName %q is not an identifier", s.name)
	case containsNode(file.Tree, usesName):
		return nil, fmt.Errorf("functionName %s is already used in %s", s.name, file.Path)
	}
	for n := file.Tree; ; {
		overlapping := slices.DeleteFunc(slices.Clone(n.Children), func(child *syntax.Node) bool {
			return child.EndLine < s.StartLine || child.Line > s.EndLine
		})
		if len(overlapping) == 0 {
			break
		}
		s.outermost = cmp.Or(s.outermost, overlapping[0])
		if n.Is(syntax.Func) {
			s.enclosingFunctions = append(s.enclosingFunctions, n)
		}
		isPartial := func(child *syntax.Node) bool { return !s.containsNode(child) }
		if n.Is(syntax.Block) && !slices.ContainsFunc(overlapping, isPartial) {
			s.statements = overlapping
			if !adapter.requiresFunction || s.enclosingFunctions != nil {
				return s, nil
			}
		}
		if len(overlapping) > 1 {
			break
		}
		n = overlapping[0]
	}
	return nil, fmt.Errorf("lines %d to %d must contain only complete statements of one block", s.StartLine, s.EndLine)
}

func (s *selection) getIndent() string {
	first := s.statements[0].Line
	if s.adapter.dedentsLabels && strings.HasSuffix(s.file.Lines[first-1], ":") {
		first++ // a label is indented one level less
	}
	return generate.GetIndent(s.file.Lines[first-1])
}

// getIndentUnit returns the first indentation at or after the outermost statement, or four spaces.
func (s *selection) getIndentUnit() string {
	for _, line := range s.file.Lines[s.outermost.Line-1:] {
		if indent := generate.GetIndent(line); indent != "" && indent != line && !strings.HasPrefix(line, " *") {
			return indent
		}
	}
	return "    "
}

func containsNode(tree *syntax.Node, matches func(*syntax.Node) bool) (found bool) {
	tree.Walk(func(n *syntax.Node) bool {
		found = found || matches(n)
		return !found
	})
	return found
}

func hasMultilineString(tree *syntax.Node) bool {
	return containsNode(tree, func(n *syntax.Node) bool {
		return n.Is(syntax.String) && n.EndLine > n.Line && strings.Contains(n.Text, "\n")
	})
}
