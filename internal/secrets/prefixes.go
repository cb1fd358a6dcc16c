package secrets

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxPrefixCount = 32
	maxClassRunes  = 4
)

// getRequiredPrefixes returns lower-case strings, one of which starts every match of tree, or nil if there is no small
// set of such prefixes.
func getRequiredPrefixes(tree *syntax.Regexp) []string {
	all, _ := getLiteralPrefixes(tree)
	slices.Sort(all)
	var shortest []string
	for _, prefix := range all {
		if len(shortest) == 0 || !strings.HasPrefix(prefix, shortest[len(shortest)-1]) {
			shortest = append(shortest, prefix)
		}
	}
	if slices.Contains(shortest, "") {
		return nil
	}
	return shortest
}

// getLiteralPrefixes also reports whether prefixes are the complete set of strings that re matches, in which case
// they can be extended with the next subexpression.
func getLiteralPrefixes(re *syntax.Regexp) (prefixes []string, isComplete bool) {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpWordBoundary:
		return []string{""}, true
	case syntax.OpLiteral:
		return []string{toLowerASCII(string(re.Rune))}, true
	case syntax.OpCharClass:
		return getClassPrefixes(re.Rune)
	case syntax.OpCapture:
		return getLiteralPrefixes(re.Sub[0])
	case syntax.OpQuest:
		prefixes, isComplete = getLiteralPrefixes(re.Sub[0])
		return append(prefixes, ""), isComplete
	case syntax.OpAlternate:
		isComplete = true
		for _, sub := range re.Sub {
			subPrefixes, isSubComplete := getLiteralPrefixes(sub)
			prefixes, isComplete = append(prefixes, subPrefixes...), isComplete && isSubComplete
		}
		return prefixes, isComplete
	case syntax.OpConcat:
		return getConcatPrefixes(re.Sub)
	}
	return []string{""}, false
}

func getClassPrefixes(ranges []rune) (prefixes []string, isComplete bool) {
	for i := 0; i < len(ranges); i += 2 {
		for c := ranges[i]; c <= ranges[i+1]; c++ {
			if len(prefixes) == maxClassRunes || c >= utf8.RuneSelf {
				return []string{""}, false
			}
			prefixes = append(prefixes, toLowerASCII(string(c)))
		}
	}
	return prefixes, true
}

func getConcatPrefixes(parts []*syntax.Regexp) (prefixes []string, isComplete bool) {
	prefixes = []string{""}
	for _, part := range parts {
		tails, isPartComplete := getLiteralPrefixes(part)
		if len(prefixes) > 1 && len(prefixes)*len(tails) > maxPrefixCount {
			return prefixes, false
		}
		var extendedPrefixes []string
		for _, head := range prefixes {
			for _, tail := range tails {
				extendedPrefixes = append(extendedPrefixes, head+tail)
			}
		}
		prefixes = extendedPrefixes
		if !isPartComplete {
			return prefixes, false
		}
	}
	return prefixes, true
}
