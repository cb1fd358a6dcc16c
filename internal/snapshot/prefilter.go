package snapshot

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// literalFilter rejects most of the texts that a pattern cannot match, many times faster than the pattern does.
type literalFilter struct {
	// literals holds strings of which every match contains at least one. If it is empty, any text may match.
	literals []string
	// ignoresCase is set if literals must be compared in lower case.
	ignoresCase bool
}

func newLiteralFilter(pattern *regexp.Regexp) literalFilter {
	tree, _ := syntax.Parse(pattern.String(), syntax.Perl) // The pattern has been compiled.
	filter := findRequiredLiterals(tree)
	if filter.ignoresCase {
		for i, literal := range filter.literals {
			filter.literals[i] = foldCase(literal)
		}
	}
	return filter
}

func (f literalFilter) mayMatch(content string) bool {
	if f.ignoresCase {
		content = foldCase(content)
	}
	isInContent := func(literal string) bool { return strings.Contains(content, literal) }
	return len(f.literals) == 0 || slices.ContainsFunc(f.literals, isInContent)
}

// foldCase also converts the long s, the only letter that matches an ASCII letter and has another lower-case form.
func foldCase(content string) string { return strings.ReplaceAll(strings.ToLower(content), "ſ", "s") }

func findRequiredLiterals(tree *syntax.Regexp) (filter literalFilter) {
	switch tree.Op {
	case syntax.OpLiteral:
		// Beyond ASCII, letters that differ only in case can have different lower-case forms.
		ignoresCase := tree.Flags&syntax.FoldCase != 0
		if !ignoresCase || slices.Max(tree.Rune) < utf8.RuneSelf {
			return literalFilter{[]string{string(tree.Rune)}, ignoresCase}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return findRequiredLiterals(tree.Sub[0])
	case syntax.OpConcat:
		for _, part := range tree.Sub {
			if candidate := findRequiredLiterals(part); candidate.getMinimumLength() > filter.getMinimumLength() {
				filter = candidate
			}
		}
	case syntax.OpAlternate:
		for _, part := range tree.Sub {
			alternative := findRequiredLiterals(part)
			if len(alternative.literals) == 0 {
				return literalFilter{}
			}
			filter.literals = append(filter.literals, alternative.literals...)
			filter.ignoresCase = filter.ignoresCase || alternative.ignoresCase
		}
	}
	return filter
}

func (f literalFilter) getMinimumLength() int {
	if len(f.literals) == 0 {
		return 0
	}
	return len(slices.MinFunc(f.literals, func(a, b string) int { return len(a) - len(b) }))
}
