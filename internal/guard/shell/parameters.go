package shell

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// parameters holds the positional parameters of a shell or a function. The zero value means that they are unknown.
type parameters struct {
	// name is $0, and values holds $1 and up. values is nil if even their number is unknown.
	name   string
	values []string
	// sources lists the commands whose output the unknown parameters may contain.
	sources []*Command
}

func isPartlyUnknown(text string) bool { return !IsKnown(text) }

// newParameters returns the parameters of a shell that call starts. argv begins with $0.
func newParameters(argv []string, call invocation) parameters {
	p := parameters{sources: call.argSources}
	if call.hasInputArgs && !slices.ContainsFunc(argv, isPartlyUnknown) {
		argv = append(slices.Clone(argv), Unknown) // xargs appends its input.
	}
	if len(argv) > 0 {
		p.name = argv[0]
	}
	if len(argv) > 1 {
		p.values = argv[1:]
	}
	return p
}

// getAll returns $@.
func (p parameters) getAll() variable {
	if p.values == nil {
		return variable{values: []string{Unknown}, sources: p.sources}
	}
	all := variable{values: p.values, isArray: true}
	if slices.ContainsFunc(p.values, isPartlyUnknown) {
		all.sources = p.sources
	}
	return all
}

func (p parameters) getByPosition(position int) variable {
	value := Unknown
	if position == 0 {
		value = cmp.Or(p.name, Unknown)
	} else if position > 0 && position <= len(p.values) {
		value = cmp.Or(p.values[position-1], Unknown)
	}
	if IsKnown(value) {
		return variable{values: []string{value}}
	}
	return variable{values: []string{value}, sources: p.sources}
}

// invalidateIfChanged makes the parameters unknown if they differ from other, and reports whether they did.
func (p *parameters) invalidateIfChanged(other []string) bool {
	isChanged := !slices.Equal(p.values, other)
	if isChanged {
		p.values = nil
	}
	return isChanged
}

// shift applies the shift built-in, whose argument is countText.
func (p *parameters) shift(countText string) {
	count, err := strconv.Atoi(countText)
	// An unknown parameter may stand for any number of arguments.
	if err != nil || count < 0 || count > len(p.values) || slices.ContainsFunc(p.values[:count], isPartlyUnknown) {
		p.values = nil
		return
	}
	p.values = p.values[count:]
}

// applySet applies the set built-in, which changes the parameters only if it has operands or "--".
func (p *parameters) applySet(args []string, sources []*Command) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			p.values, p.sources = args[i+1:], sources
			return
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+"):
			p.values, p.sources = args[i:], sources
			return
		case strings.HasSuffix(arg, "o"):
			i++
		}
	}
}
