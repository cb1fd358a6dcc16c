package rules

import (
	"fmt"
	"slices"
	"strings"
)

// AnyOperands, in a command pattern, skips any number of operands.
const AnyOperands = "..."

// CommandPattern is a parsed entry of Selector.Commands. Each of its terms is a list of alternatives.
type CommandPattern struct {
	Operands, Flags, Excluded [][]string
}

// ParseCommandPattern parses terms that spaces separate, as in "git push --force|-f !--dry-run".
//
// The first term is the program. A term that starts with "-" is a flag in any position, with an optional "=VALUE". A
// term that starts with "!" must be absent. Other terms are the leading operands, in order. "|" separates alternatives,
// "*" is a wildcard, and "..." skips operands.
func ParseCommandPattern(source string) (pattern CommandPattern, err error) {
	terms := strings.Fields(source)
	if len(terms) == 0 || strings.ContainsAny(terms[0][:1], "-!") {
		return pattern, fmt.Errorf("invalid commands entry %q: expected a program's name first", source)
	}
	for i, term := range terms {
		term, isExcluded := strings.CutPrefix(term, "!")
		alternatives := strings.Split(term, "|")
		switch {
		case slices.Contains(alternatives, ""):
			return pattern, fmt.Errorf("invalid commands entry %q: an alternative is empty; "+
				"an entry is one command, not a pipeline", source)
		case i == 0: // The caller matches the program in source, before it parses the pattern.
		case isExcluded:
			pattern.Excluded = append(pattern.Excluded, alternatives)
		case len(term) > 1 && term[0] == '-':
			pattern.Flags = append(pattern.Flags, alternatives)
		default:
			pattern.Operands = append(pattern.Operands, alternatives)
		}
	}
	return pattern, nil
}
