package shell

import (
	"slices"
	"strconv"
	"strings"
)

// quoting is a set of the contexts in which a shell interprets a variable's value, rather than passing it on whole.
type quoting uint8

const (
	splitIntoFields quoting = 1 << iota
	// The parsed contexts are those of a value that an outer shell has inserted into an inner shell's code.
	parsedUnquoted
	parsedInSingleQuotes
	parsedInDoubleQuotes
	usedAsProgram
)

// isInterpreted reports whether a shell reads value as more than one argument in any context of q.
func (q quoting) isInterpreted(value string) bool {
	return q&usedAsProgram != 0 ||
		q&splitIntoFields != 0 && strings.ContainsAny(value, " \t\n") ||
		q&parsedUnquoted != 0 && strings.ContainsAny(value, " \t\n;&|<>(`") ||
		q&parsedInSingleQuotes != 0 && strings.Contains(value, "'") ||
		q&parsedInDoubleQuotes != 0 && (strings.ContainsAny(value, "\"`") || strings.Contains(value, "$("))
}

type reference struct {
	name    string
	quoting quoting
}

// binding is an assignment, or an argument that becomes a positional parameter.
type binding struct {
	name  string
	value Word
}

// Variable is the value of an assignment or of a positional parameter, and a summary of its uses.
type Variable struct {
	Name  string
	Value Word
	// IsCode is set if a shell runs the value, or splits it into several arguments.
	IsCode bool
	// SelectedUseCount counts the references inside selected words, and OtherUseCount the rest.
	SelectedUseCount, OtherUseCount int
}

func qualifyParameter(scope, name string) string { return scope + "$" + name }

func (o *Outline) bindParameters(scope string, values []Word, firstPosition int) {
	for i, value := range values {
		o.bindings = append(o.bindings, binding{qualifyParameter(scope, strconv.Itoa(firstPosition+i)), value})
	}
}

// addReference records a reference to the variable name, whose text is source, and returns the origin of its value.
func (o *Outline) addReference(source Word, name string, f frame, isSplit bool) origin {
	if name == "" || source.Text == "" || source.origins[0].kind != originLiteral {
		return origin{}
	}
	if name == "*" {
		name = "@"
	}
	if name == "@" || name[0] >= '0' && name[0] <= '9' {
		name = qualifyParameter(f.parameterScope, name)
	}
	if o.references == nil {
		o.references = map[int32]*reference{}
	}
	start := source.origins[0].start
	o.references[start] = &reference{name: name}
	if isSplit {
		o.references[start].quoting = splitIntoFields
	}
	return origin{start: start, kind: originReference}
}

func (o *Outline) addQuoting(word Word, context quoting) {
	for offset := range word.iterateReferences() {
		o.references[offset].quoting |= context
	}
}

// FindSelectedVariables returns the variables for which isSelected is true. A use is selected if it is inside one of
// words, or inside the value of another selected variable.
func (o *Outline) FindSelectedVariables(words []Word, isSelected func(Variable) bool) (selected []Variable) {
	type usage struct {
		quoting              quoting
		count, selectedCount int
	}
	for _, program := range o.programs {
		o.addQuoting(program, usedAsProgram)
	}
	usages, isCounted := map[string]*usage{}, map[int32]bool{}
	for _, r := range o.references {
		if usages[r.name] == nil {
			usages[r.name] = &usage{}
		}
		usages[r.name].quoting |= r.quoting
		usages[r.name].count++
	}
	selectReferences := func(word Word) {
		for offset := range word.iterateReferences() {
			if !isCounted[offset] {
				isCounted[offset] = true
				usages[o.references[offset].name].selectedCount++
			}
		}
	}
	for _, word := range words {
		selectReferences(word)
	}
	// A later binding may copy an earlier variable, which then has its uses.
	for _, b := range slices.Backward(o.bindings) {
		var u usage
		if usages[b.name] != nil {
			u = *usages[b.name]
		}
		scope, _, isParameter := strings.Cut(b.name, "$")
		if isParameter && usages[qualifyParameter(scope, "@")] != nil {
			u.count++
		}
		for offset := range b.value.iterateReferences() {
			usages[o.references[offset].name].quoting |= u.quoting
		}
		variable := Variable{Name: b.name, Value: b.value, IsCode: u.quoting.isInterpreted(b.value.Text),
			SelectedUseCount: u.selectedCount, OtherUseCount: u.count - u.selectedCount}
		if isSelected(variable) {
			selected = append(selected, variable)
			selectReferences(b.value)
		}
	}
	return selected
}

// ListCodeWords returns the name of each program that the script runs, and each variable's value that is code.
func (o *Outline) ListCodeWords() []Word {
	words := slices.Clone(o.programs)
	for _, variable := range o.FindSelectedVariables(nil, func(v Variable) bool { return v.IsCode }) {
		words = append(words, variable.Value)
	}
	return words
}
