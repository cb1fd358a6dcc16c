package refactor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// Thresholds above which a function gets a suggestion.
const (
	maxComplexity = 10
	maxNesting    = 4
	maxLines      = 60
)

// Span is an inclusive range of lines.
type Span struct {
	StartLine int `json:"startLine"`
	EndLine   int `json:"endLine"`
}

func (s Span) containsNode(n *syntax.Node) bool {
	return s.StartLine <= n.Line && n.EndLine <= s.EndLine
}

// Suggestion is a refactoring suggestion with the metric that triggered it.
type Suggestion struct {
	// Kind is complexity, nesting, length or duplication.
	Kind     string `json:"kind"`
	Function string `json:"function,omitempty"`
	Span
	Measured int    `json:"measured"`
	Message  string `json:"message"`
	// Extract is a block that extract_function could move out.
	Extract *Span `json:"extract,omitempty"`
	// Original is the first occurrence of duplicated code.
	Original *Span `json:"original,omitempty"`
}

// Suggestions is the result of suggest_refactorings.
type Suggestions struct {
	File        string       `json:"file"`
	Functions   int          `json:"functions"`
	Suggestions []Suggestion `json:"suggestions"`
	generate.Report
}

func suggestRefactorings(_ context.Context, env toolkit.Env, args spec.SourceArguments) (*Suggestions, error) {
	file, err := loadSource(env, args)
	if err != nil {
		return nil, err
	}
	result := &Suggestions{File: file.Path, Functions: len(file.Functions), Suggestions: findDuplicates(file.Tree)}
	bodies := map[Span]*syntax.Node{}
	file.Tree.Walk(func(n *syntax.Node) bool {
		if n.Is(syntax.Func) {
			bodies[Span{n.Line, n.EndLine}] = n.Child(-1)
		}
		return true
	})
	nameResolver := toolkit.NewNameResolver(file.Text)
	for _, f := range file.Functions {
		span := Span{f.Line, f.EndLine}
		for _, measure := range []struct {
			kind         string
			value, limit int
			message      string
		}{
			{"complexity", f.Complexity, maxComplexity,
				"%s has a cyclomatic complexity of %d (over %d): move a branch or loop into its own function"},
			{"nesting", f.Nesting, maxNesting,
				"%s nests %d levels deep (over %d): return early, or move the inner levels into a function"},
			{"length", f.EndLine - f.Line + 1, maxLines, "%s is %d lines long (over %d): split it into named steps"},
		} {
			if measure.value > measure.limit {
				name := nameResolver.ResolveFunctionName(f)
				result.Suggestions = append(result.Suggestions, Suggestion{
					Kind: measure.kind, Function: name, Span: span, Measured: measure.value,
					Extract: findLargestBlock(bodies[span], span),
					Message: fmt.Sprintf(measure.message, name, measure.value, measure.limit),
				})
			}
		}
	}
	slices.SortStableFunc(result.Suggestions, func(a, b Suggestion) int {
		return cmp.Compare(a.StartLine, b.StartLine)
	})
	result.AddPassedChecks("parses", "complexity, nesting and length measured", "duplication measured")
	return result, nil
}

// findLargestBlock returns the longest if, loop or try statement that spans at most 75% of the function.
func findLargestBlock(body *syntax.Node, function Span) (best *Span) {
	const minLineCount = 4
	maxLineCount := minLineCount - 1
	body.Walk(func(n *syntax.Node) bool {
		for _, child := range n.Children {
			length := child.EndLine - child.Line + 1
			isBlock := n.Is(syntax.Block) && (child.Is(syntax.If) || child.Is(syntax.Loop) || child.Is(syntax.Try))
			if isBlock && length > maxLineCount && 4*length <= 3*(function.EndLine-function.StartLine+1) {
				best, maxLineCount = &Span{child.Line, child.EndLine}, length
			}
		}
		return !n.Is(syntax.Func)
	})
	return best
}
