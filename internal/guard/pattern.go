package guard

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
)

// matchProgram reports whether the pattern in source can match a command of program, without parsing all of it.
func matchProgram(source, program string) bool {
	for term := range strings.FieldsSeq(source) {
		for name := range strings.SplitSeq(term, "|") {
			if matchWildcard(shell.GetProgramName(name), program) {
				return true
			}
		}
		break
	}
	return false
}

// matchArgs reports whether command's arguments match the pattern. matchProgram checks its program.
func matchArgs(p rules.CommandPattern, command *shell.Command) bool {
	isPresent := func(alternatives []string) bool {
		return slices.ContainsFunc(alternatives, func(term string) bool { return hasTerm(command, term) })
	}
	isAbsent := func(alternatives []string) bool { return !isPresent(alternatives) }
	return matchOperands(p, command.Args) &&
		!slices.ContainsFunc(p.Flags, isAbsent) && !slices.ContainsFunc(p.Excluded, isPresent)
}

// matchOperands runs the operand terms as a nondeterministic automaton. An argument that follows a flag may be that
// flag's value, so it can be skipped; this needs no table of each program's flags.
func matchOperands(p rules.CommandPattern, args []string) bool {
	count := len(p.Operands)
	isReached := make([]bool, count+1)
	isReached[0] = true
	followsFlag := false
	for _, arg := range args {
		if shell.IsFlag(arg) {
			followsFlag = !strings.Contains(arg, "=")
			continue
		}
		for i := range count {
			isReached[i+1] = isReached[i+1] || isReached[i] && p.Operands[i][0] == rules.AnyOperands
		}
		for i := count - 1; i >= 0; i-- {
			isReached[i+1] = isReached[i+1] || isReached[i] && matchAny(p.Operands[i], arg)
			isReached[i] = isReached[i] && (followsFlag || p.Operands[i][0] == rules.AnyOperands)
		}
		followsFlag = false
	}
	return isReached[count]
}

func hasTerm(command *shell.Command, term string) bool {
	if !shell.IsFlag(term) {
		return slices.ContainsFunc(command.Args, func(arg string) bool { return matchWildcard(term, arg) })
	}
	if flag, value, hasValue := strings.Cut(term, "="); hasValue {
		return slices.ContainsFunc(command.ListFlagValues(flag), func(v string) bool { return matchWildcard(value, v) })
	}
	if term == "--" || strings.Contains(term, "*") {
		return slices.ContainsFunc(command.Args, func(arg string) bool { return matchWildcard(term, arg) })
	}
	if command.HasFlag(term) {
		return true
	}
	// A short group, such as -rf, also matches its letters in any order or apart.
	const maxGroupLength = 4
	if term[1] == '-' || len(term) > maxGroupLength {
		return false
	}
	return !strings.ContainsFunc(term[1:], func(letter rune) bool { return !command.HasFlag("-" + string(letter)) })
}

func matchAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matchWildcard(pattern, text) })
}

// matchWildcard reports whether text matches pattern in any letter case. "*" matches any characters, including "/".
func matchWildcard(pattern, text string) bool {
	if !strings.Contains(pattern, "*") {
		return strings.EqualFold(pattern, text)
	}
	parts := strings.Split(strings.ToLower(pattern), "*")
	text, found := strings.CutPrefix(strings.ToLower(text), parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if found {
			_, text, found = strings.Cut(text, part)
		}
	}
	return found && strings.HasSuffix(text, parts[len(parts)-1])
}
