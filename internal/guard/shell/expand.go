package shell

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxVariableBytes bounds a tracked value. A longer one is Unknown.
	maxVariableBytes = 16 << 10
	maxFields        = 20_000
	// unknownVariable is a name that no script can set.
	unknownVariable = Unknown
)

type variable struct {
	// values has one element, except for an array.
	values  []string
	isArray bool
	sources []*Command
}

// expansion implements expand.WriteEnviron for the words of one command, and collects their sources.
type expansion struct {
	analyzer *analyzer
	scope    *scope
	sources  []*Command
	// isTrimmed marks the variables from whose value the words remove a prefix or a suffix.
	isTrimmed map[string]bool
}

func (e *expansion) Each(func(string, expand.Variable) bool) {}

func (e *expansion) Set(name string, value expand.Variable) error {
	e.analyzer.setVariable(e.scope, name, variable{values: []string{value.String()}})
	return nil
}

func (e *expansion) Get(name string) expand.Variable {
	if _, isSet := e.scope.variables[name]; name == "IFS" && !isSet || strings.HasPrefix(name, "HOME ") {
		return expand.Variable{}
	}
	value := e.analyzer.lookupVariable(e.scope, name)
	if len(value.sources) > 0 && e.isTrimmed[name] {
		// ${file%/*} is not a path that the sources list, so they are indirect, as they are for $(dirname "$file").
		value.sources = []*Command{{Program: Unknown, Sources: value.sources}}
	}
	e.sources = append(e.sources, value.sources...)
	for _, item := range value.values {
		e.analyzer.expandedBytes += len(item) + 1
	}
	e.analyzer.expandedBytes += len(value.sources)
	switch {
	case e.analyzer.expandedBytes > maxExpandedBytes:
		e.sources = nil
		return expand.Variable{Set: true, Kind: expand.String, Str: Unknown}
	case value.isArray:
		return expand.Variable{Set: true, Kind: expand.Indexed, List: value.values}
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: value.values[0]}
}

func (a *analyzer) lookupVariable(s *scope, name string) variable {
	if value, found := s.variables[name]; found {
		return value
	}
	text := Unknown
	position, err := strconv.Atoi(name)
	switch {
	case name == "@" || name == "*":
		return s.parameters.getAll()
	case name == "$" || name == "RANDOM":
		text = "0"
	case err == nil:
		return s.parameters.getByPosition(position)
	case name == "PWD":
		text = s.dir
	case name == "OLDPWD":
		text = cmp.Or(s.previousDir, Unknown)
	case name == "HOME":
		text = a.environment.HomeDir
	case name == "TMPDIR":
		text = a.environment.TempDir
	case !s.isRemote && isInheritedVariable(name):
		text = a.environment.Getenv(name)
	}
	return variable{values: []string{cmp.Or(text, Unknown)}}
}

// isInheritedVariable selects the variables whose value in this process is used. The others may differ in the agent's
// shell, or hold a secret that must not reach a brief.
func isInheritedVariable(name string) bool {
	return strings.HasPrefix(name, "XDG_") || strings.HasSuffix(name, "_HOME") || strings.HasSuffix(name, "_DIR") ||
		ContainsWord("USER SHELL GOPATH VIRTUAL_ENV KUBECONFIG APPDATA LOCALAPPDATA", name)
}

func (a *analyzer) setVariable(s *scope, name string, value variable) {
	size := 0
	for _, item := range value.values {
		size += len(item) + 1
	}
	if size > maxVariableBytes {
		value.values, value.isArray = []string{Unknown}, false
	}
	if _, exists := s.variables[name]; !exists && len(s.variables) >= maxVariables {
		a.addProblem(Unparsed, "the command sets too many variables to analyze")
		return
	}
	s.variables[name] = value
}

func (a *analyzer) assignVariable(assignment *syntax.Assign, s *scope) {
	var value variable
	if assignment.Array != nil {
		var words []*syntax.Word
		for _, element := range assignment.Array.Elems {
			if element.Value != nil {
				words = append(words, element.Value)
			}
		}
		value.values, value.sources = a.expandWords(words, s)
		value.isArray = true
	} else {
		content := a.expandValue(assignment.Value, s)
		value = variable{values: []string{content.text}, sources: content.sources}
	}
	if assignment.Name == nil || assignment.Naked {
		return
	}
	previous := a.lookupVariable(s, assignment.Name.Value)
	switch {
	case assignment.Index != nil:
		value.values, value.isArray = []string{Unknown}, false
	case assignment.Append && value.isArray:
		value.values = slices.Concat(previous.values, value.values)
	case assignment.Append:
		value.values[0] = strings.Join(previous.values, " ") + value.values[0]
	}
	a.setVariable(s, assignment.Name.Value, value)
}

// newExpansion analyzes every substitution in words, even one in a default value that the expansion would skip.
func (a *analyzer) newExpansion(words []*syntax.Word, s *scope) (*expansion, *expand.Config) {
	e := &expansion{analyzer: a, scope: s, isTrimmed: map[string]bool{}}
	outputs, hasInsertedInput := map[syntax.Node]string{}, false
	analyze := func(statements []*syntax.Stmt) stream {
		output := a.analyzeStatements(statements, s.clone(), stream{})
		e.sources = append(e.sources, output.sources...)
		return output
	}
	for _, word := range words {
		syntax.Walk(word, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.CmdSubst:
				outputs[node] = analyze(node.Stmts).text
				return false
			case *syntax.ProcSubst:
				content := analyze(node.Stmts)
				outputs[node] = "/dev/fd/" + strconv.Itoa(len(a.processOutputs)+10)
				a.processOutputs[outputs[node]] = content
				return false
			case *syntax.Lit:
				// xargs -I and find -exec insert their input into the code itself.
				hasInsertedInput = hasInsertedInput || s.hasInputArgs && !IsKnown(node.Value)
			case *syntax.SglQuoted:
				hasInsertedInput = hasInsertedInput || s.hasInputArgs && !IsKnown(node.Value)
			case *syntax.ParamExp:
				if node.Exp != nil && node.Param != nil && isTrimOperator(node.Exp.Op) {
					e.isTrimmed[node.Param.Value] = true
				}
				// A replacement can multiply the size of a value. An indirect name is not tracked.
				if node.Repl != nil || node.Excl || node.Flags != nil || node.Slice != nil {
					node.Param = &syntax.Lit{Value: unknownVariable}
					node.Excl, node.Flags, node.Slice = false, nil, nil
					if node.Repl != nil {
						node.Exp, node.Repl = &syntax.Expansion{Op: syntax.DefaultUnset, Word: node.Repl.With}, nil
					}
				}
			}
			return true
		})
	}
	if hasInsertedInput {
		e.sources = append(e.sources, s.inputSources...)
	}
	return e, &expand.Config{Env: e, ExtGlob: true,
		CmdSubst: func(w io.Writer, node *syntax.CmdSubst) error {
			_, err := io.WriteString(w, outputs[node])
			return err
		},
		ProcSubst: func(node *syntax.ProcSubst) (string, error) { return outputs[node], nil },
	}
}

func isTrimOperator(operator syntax.ParExpOperator) bool {
	return operator == syntax.RemSmallPrefix || operator == syntax.RemLargePrefix ||
		operator == syntax.RemSmallSuffix || operator == syntax.RemLargeSuffix
}

// expandWords returns a command's fields. Globs stay unexpanded.
func (a *analyzer) expandWords(words []*syntax.Word, s *scope) (fields []string, sources []*Command) {
	e, config := a.newExpansion(words, s)
	for _, word := range words {
		for field, err := range expand.FieldsSeq(config, word) {
			a.expandedBytes += len(field) + 1
			if len(fields) > maxFields || a.expandedBytes > maxExpandedBytes {
				a.addProblem(Unparsed, "the command expands to too many arguments to analyze")
				return fields, e.sources
			}
			if err != nil {
				fields = append(fields, Unknown)
				break
			}
			fields = append(fields, field)
		}
	}
	return fields, e.sources
}

// expandValue expands a word without splitting it into fields.
func (a *analyzer) expandValue(word *syntax.Word, s *scope) stream {
	return a.expandWith(expand.AssignValue, word, s)
}

func (a *analyzer) expandDocument(redirect *syntax.Redirect, s *scope) stream {
	if hasQuotedDelimiter(redirect) && redirect.Hdoc != nil {
		return stream{text: redirect.Hdoc.Lit()}
	}
	return a.expandWith(expand.Document, redirect.Hdoc, s)
}

func hasQuotedDelimiter(redirect *syntax.Redirect) bool {
	delimiter := redirect.Word.Lit()
	return delimiter == "" || strings.Contains(delimiter, `\`)
}

func (a *analyzer) expandWith(
	expandWord func(*expand.Config, *syntax.Word) (string, error), word *syntax.Word, s *scope,
) stream {
	if word == nil {
		return stream{}
	}
	e, config := a.newExpansion([]*syntax.Word{word}, s)
	text, err := expandWord(config, word)
	if err != nil {
		text = Unknown
	}
	return stream{text, e.sources}
}

// conventionalPrograms lists the programs that scripts call through a variable of the same name, such as $PYTHON.
const conventionalPrograms = "python python3 pip make cmake cc cxx go cargo node npm yarn pnpm java mvn ruby php " +
	"editor pager browser git docker kubectl helm terraform aws gcloud psql mysql rm cp mv sed awk grep tar curl " +
	"sudo bash sh"

// findLeadingParameter returns the variable reference that word starts with, or nil.
func findLeadingParameter(word *syntax.Word) *syntax.ParamExp {
	parts := word.Parts
	if quoted, isQuoted := parts[0].(*syntax.DblQuoted); isQuoted && len(quoted.Parts) > 0 {
		parts = quoted.Parts
	}
	if parameter, isParameter := parts[0].(*syntax.ParamExp); isParameter && parameter.Param != nil {
		return parameter
	}
	return nil
}

func getVariableName(word *syntax.Word) string {
	if parameter := findLeadingParameter(word); parameter != nil {
		return parameter.Param.Value
	}
	return ""
}

// getDefaultValue returns the WORD of ${NAME:-WORD} or ${NAME-WORD}, or nil.
func getDefaultValue(parameter *syntax.ParamExp) *syntax.Word {
	if e := parameter.Exp; e != nil && (e.Op == syntax.DefaultUnsetOrNull || e.Op == syntax.DefaultUnset) {
		return e.Word
	}
	return nil
}

// inferProgram returns the command that an unknown variable conventionally holds, or Unknown.
func inferProgram(word *syntax.Word) []string {
	parameter := findLeadingParameter(word)
	if parameter == nil {
		return []string{Unknown}
	}
	if fallback := getDefaultValue(parameter); fallback != nil {
		if fields := strings.Fields(fallback.Lit()); len(fields) > 0 {
			return fields
		}
	}
	name, _, _ := strings.Cut(strings.ToLower(parameter.Param.Value), "_")
	if ContainsWord(conventionalPrograms, name) {
		return []string{name}
	}
	return []string{Unknown}
}
