package shell

import (
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Analysis limits. A script that exceeds one has an Unparsed problem.
const (
	maxStatements    = 20_000
	maxNestingDepth  = 24
	maxExpandedBytes = 16 << 20
	maxVariables     = 1000
	// maxUnrolledItems is the longest list for which a loop's body is analyzed once for each item.
	maxUnrolledItems = 32
)

// stream is the data that flows through a pipe, a file or a substitution.
type stream struct {
	// text is empty if there is no input. Parts that are not known are Unknown.
	text    string
	sources []*Command
}

type function struct {
	body               *syntax.Stmt
	isCalled, isActive bool
}

// trap is a signal handler's code, and the shell that registered it.
type trap struct {
	code  stream
	scope *scope
}

// scope is the state of one shell process.
type scope struct {
	dir, previousDir string
	dirStack         []string
	variables        map[string]variable
	parameters       parameters
	// hasInputArgs is set in a shell that xargs or find -exec starts. inputSources lists the commands that supply them.
	hasInputArgs bool
	inputSources []*Command
	isRemote     bool
}

func (s *scope) clone() *scope {
	clone := *s
	clone.variables, clone.dirStack = maps.Clone(s.variables), slices.Clone(s.dirStack)
	return &clone
}

// mergeBranch makes unknown whatever a branch, which may or may not run, has changed.
func (s *scope) mergeBranch(branch *scope) {
	if branch.dir != s.dir {
		s.dir = Unknown
	}
	s.parameters.invalidateIfChanged(branch.parameters.values)
	for name, value := range branch.variables {
		if previous := s.variables[name]; !slices.Equal(previous.values, value.values) {
			s.variables[name] = variable{values: []string{Unknown}, sources: value.sources}
		}
	}
}

type analyzer struct {
	environment Environment
	script      Script
	functions   map[string]*function
	traps       []trap
	// files holds the content that the script has written, and processOutputs that of its process substitutions.
	files, processOutputs map[string]stream
	// mentionedNames holds the base names of earlier arguments, which may be directories that the script creates.
	mentionedNames                       map[string]bool
	depth, statementCount, expandedBytes int
}

func (a *analyzer) addProblem(kind ProblemKind, detail string) {
	if !slices.ContainsFunc(a.script.Problems, func(p Problem) bool { return p.Kind == kind }) {
		a.script.Problems = append(a.script.Problems, Problem{kind, detail})
	}
}

// isWithinLimits counts one statement, and records a problem if a limit is exceeded.
func (a *analyzer) isWithinLimits() bool {
	a.statementCount++
	if a.statementCount > maxStatements || a.depth > maxNestingDepth || a.expandedBytes > maxExpandedBytes {
		a.addProblem(Unparsed, "the command is too large or too deeply nested to analyze")
		return false
	}
	return true
}

func (a *analyzer) analyzeSource(source string, dialect Dialect, s *scope, input stream) stream {
	a.depth++
	defer func() { a.depth-- }()
	a.expandedBytes += len(source)
	if !a.isWithinLimits() {
		return stream{text: Unknown}
	}
	if dialect != POSIX {
		return a.analyzeWindowsSource(source, dialect, s)
	}
	file, err := parsePOSIX(source)
	if err != nil {
		a.addProblem(Unparsed, err.Error())
		return stream{text: Unknown}
	}
	return a.analyzeStatements(file.Stmts, s, input)
}

func parseBash(source string) (*syntax.File, error) {
	return syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(source), "")
}

// parsePOSIX parses source as Bash, or else as Zsh. If both fail, it returns the error for Bash.
func parsePOSIX(source string) (*syntax.File, error) {
	file, err := parseBash(source)
	if err != nil {
		zshFile, zshErr := syntax.NewParser(syntax.Variant(syntax.LangZsh)).Parse(strings.NewReader(source), "")
		if zshErr == nil {
			return zshFile, nil
		}
	}
	return file, err
}

// analyzeTraps analyzes each handler in its shell's final state, because a script may set a variable after the trap.
func (a *analyzer) analyzeTraps() {
	for ; len(a.traps) > 0; a.traps = a.traps[1:] {
		a.runCode(a.traps[0].code, POSIX, a.traps[0].scope.clone(), stream{})
	}
}

// analyzeUncalledFunctions covers a function that a later command may call, in a shell that persists between calls.
func (a *analyzer) analyzeUncalledFunctions(s *scope) {
	for _, name := range slices.Sorted(maps.Keys(a.functions)) {
		if !a.functions[name].isCalled {
			a.callFunction(name, parameters{}, s.clone(), stream{})
		}
	}
}

func (a *analyzer) callFunction(name string, args parameters, s *scope, input stream) stream {
	called := a.functions[name]
	if called.isActive {
		a.addProblem(Unparsed, "the function "+name+" is recursive")
		return stream{text: Unknown}
	}
	callerParameters := s.parameters
	called.isCalled, called.isActive, s.parameters = true, true, args
	defer func() { called.isActive, s.parameters = false, callerParameters }()
	return a.analyzeStatement(called.body, s, input)
}

func (a *analyzer) analyzeStatements(statements []*syntax.Stmt, s *scope, input stream) (output stream) {
	var text strings.Builder
	for _, statement := range statements {
		dir, previousValues := s.dir, s.parameters.values
		result := a.analyzeStatement(statement, s, input)
		// In "test && shift; command", the shift may not have run. A cd is assumed to succeed.
		if list, isList := statement.Cmd.(*syntax.BinaryCmd); isList && !isDirectoryChange(list.X) {
			s.parameters.invalidateIfChanged(previousValues)
		}
		if a.expandedBytes += len(result.text); a.expandedBytes <= maxExpandedBytes {
			text.WriteString(result.text)
		}
		output.sources = append(output.sources, result.sources...)
		// After "cd missing; rm -r *", the second command runs in the previous directory.
		if _, isCall := statement.Cmd.(*syntax.CallExpr); isCall && s.dir != dir && !a.mayExist(s) {
			s.dir = Unknown
		}
	}
	output.text = text.String()
	return output
}

func isDirectoryChange(statement *syntax.Stmt) bool {
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	return isCall && len(call.Args) > 0 && call.Args[0].Lit() == "cd"
}

func (a *analyzer) mayExist(s *scope) bool {
	return s.isRemote || a.mentionedNames[path.Base(s.dir)] || path.Base(s.dir) == tempName || IsDirectory(s.dir)
}

func (a *analyzer) analyzeStatement(statement *syntax.Stmt, s *scope, input stream) stream {
	if statement == nil || !a.isWithinLimits() {
		return stream{}
	}
	if statement.Background {
		s = s.clone()
	}
	redirections := &Command{Dir: s.dir, IsRemote: s.isRemote}
	for _, redirect := range statement.Redirs {
		input = a.applyRedirect(redirect, redirections, s, input)
	}
	output := a.analyzeCommand(statement.Cmd, s, input)
	if statement.Cmd == nil && len(redirections.InputFiles) > 0 {
		output = input // $(<file)
	}
	a.recordRedirections(redirections, output)
	return output
}

func (a *analyzer) recordRedirections(redirections *Command, output stream) {
	if len(redirections.InputFiles)+len(redirections.OutputFiles) == 0 {
		return
	}
	redirections.Sources = output.sources
	a.script.Commands = append(a.script.Commands, redirections)
	for _, name := range redirections.OutputFiles {
		resolved, content := ResolvePath(redirections.Dir, name), output
		if strings.HasPrefix(resolved, "/dev/") {
			continue
		}
		if previous := a.files[resolved]; !slices.Contains(redirections.TruncatedFiles, name) {
			content = a.concatenate(previous, output)
		}
		a.files[resolved] = content
	}
}

func (a *analyzer) concatenate(first, second stream) stream {
	a.expandedBytes += len(first.text) + len(second.text) + len(first.sources)
	if a.expandedBytes > maxExpandedBytes {
		return stream{text: Unknown}
	}
	return stream{first.text + second.text, slices.Concat(first.sources, second.sources)}
}

// applyRedirect adds a redirection's file to command, and returns the statement's standard input.
func (a *analyzer) applyRedirect(redirect *syntax.Redirect, command *Command, s *scope, input stream) stream {
	if redirect.Op == syntax.Hdoc || redirect.Op == syntax.DashHdoc {
		return a.expandDocument(redirect, s)
	}
	target := a.expandValue(redirect.Word, s)
	switch redirect.Op {
	case syntax.WordHdoc:
		return target
	case syntax.DplIn:
	case syntax.RdrIn:
		command.InputFiles = append(command.InputFiles, target.text)
		return a.readFile(s.dir, target.text)
	case syntax.AppOut, syntax.AppAll, syntax.RdrInOut:
		command.OutputFiles = append(command.OutputFiles, target.text)
	default:
		if redirect.Op != syntax.DplOut || strings.Trim(target.text, "0123456789-") != "" {
			command.OutputFiles = append(command.OutputFiles, target.text)
			command.TruncatedFiles = append(command.TruncatedFiles, target.text)
		}
	}
	return input
}

// readFile returns what the script has written to a file. Any other file's text is Unknown, with no sources.
func (a *analyzer) readFile(dir, name string) stream {
	if content, found := a.processOutputs[name]; found {
		return content
	}
	if content, found := a.files[ResolvePath(dir, name)]; found {
		return content
	}
	return stream{text: Unknown}
}

func (a *analyzer) analyzeCommand(node syntax.Command, s *scope, input stream) stream {
	switch node := node.(type) {
	case nil:
		return stream{}
	case *syntax.CallExpr:
		return a.analyzeCall(node, s, input)
	case *syntax.BinaryCmd:
		return a.analyzeBinary(node, s, input)
	case *syntax.Block:
		return a.analyzeStatements(node.Stmts, s, input)
	case *syntax.Subshell:
		return a.analyzeStatements(node.Stmts, s.clone(), input)
	case *syntax.TimeClause:
		return a.analyzeStatement(node.Stmt, s, input)
	case *syntax.DeclClause:
		for _, assignment := range node.Args {
			start := len(a.script.Commands)
			a.assignVariable(assignment, s)
			for _, command := range a.script.Commands[start:] {
				command.IsExported = assignment.Name == nil && node.Variant.Value == "export"
			}
		}
		return stream{}
	case *syntax.FuncDecl:
		if node.Name != nil {
			if previous := a.functions[node.Name.Value]; previous != nil && !previous.isCalled {
				a.callFunction(node.Name.Value, parameters{}, s.clone(), stream{})
			}
			a.functions[node.Name.Value] = &function{body: node.Body}
			return stream{}
		}
	case *syntax.IfClause:
		a.analyzeStatements(node.Cond, s, input)
		alternative, markAbsentFile := s.clone(), a.trackFileTest(node.Cond, true)
		output := a.analyzeBranch(node.Then, s, input)
		markAbsentFile()
		if node.Else != nil {
			output = a.concatenate(output, a.analyzeCommand(node.Else, alternative, input))
			s.mergeBranch(alternative)
		}
		return output
	case *syntax.WhileClause:
		return a.analyzeWhile(node, s, input)
	case *syntax.ForClause:
		if loop, isList := node.Loop.(*syntax.WordIter); isList && loop.Name != nil {
			return a.analyzeLoop(loop, node.Do, s, input)
		}
		return a.analyzeRepeatedly(s, func() stream { return a.analyzeChildren(node, s, input) })
	}
	return a.analyzeChildren(node, s, input)
}

// analyzeChildren analyzes a construct in which each statement may run.
func (a *analyzer) analyzeChildren(node syntax.Command, s *scope, input stream) (output stream) {
	syntax.Walk(node, func(child syntax.Node) bool {
		statement, isStatement := child.(*syntax.Stmt)
		if isStatement {
			output = a.concatenate(output, a.analyzeBranch([]*syntax.Stmt{statement}, s, input))
		}
		return !isStatement
	})
	return output
}

func (a *analyzer) analyzeBranch(statements []*syntax.Stmt, s *scope, input stream) stream {
	branch := s.clone()
	defer s.mergeBranch(branch)
	return a.analyzeStatements(statements, branch, input)
}

func (a *analyzer) analyzeBinary(node *syntax.BinaryCmd, s *scope, input stream) stream {
	switch node.Op {
	case syntax.AndStmt:
		first := a.analyzeStatement(node.X, s, input)
		defer a.trackFileTest([]*syntax.Stmt{node.X}, true)()
		return a.concatenate(first, a.analyzeStatement(node.Y, s, input))
	case syntax.OrStmt:
		first := a.analyzeStatement(node.X, s, input)
		defer a.trackFileTest([]*syntax.Stmt{node.X}, false)()
		return a.concatenate(first, a.analyzeBranch([]*syntax.Stmt{node.Y}, s, input))
	}
	return a.analyzeStatement(node.Y, s.clone(), a.analyzeStatement(node.X, s.clone(), input))
}

// trackFileTest is called between the analysis of condition and that of the branch which runs if its result is outcome.
// If that result means that a file does not exist, the returned function sets AbsentFile on the branch's commands.
func (a *analyzer) trackFileTest(condition []*syntax.Stmt, outcome bool) (markAbsentFile func()) {
	start, name := len(a.script.Commands), ""
	if len(condition) == 1 && start > 0 {
		call, isCall := condition[0].Cmd.(*syntax.CallExpr)
		if isCall && len(call.Args) > 0 && ContainsWord("test [", call.Args[0].Lit()) {
			test := a.script.Commands[start-1]
			args := slices.DeleteFunc(slices.Clone(test.Args), func(arg string) bool { return arg == "]" })
			isNegated := condition[0].Negated
			if len(args) > 0 && args[0] == "!" {
				args, isNegated = args[1:], !isNegated
			}
			if len(args) == 2 && ContainsWord("-f -e", args[0]) && isNegated == outcome {
				name = ResolvePath(test.Dir, args[1])
			}
		}
	}
	return func() {
		if name != "" {
			for _, command := range a.script.Commands[start:] {
				command.AbsentFile = name
			}
		}
	}
}

// analyzeRepeatedly calls analyze for code that runs an unknown number of times. If the code changes the positional
// parameters, it is analyzed again with unknown ones.
func (a *analyzer) analyzeRepeatedly(s *scope, analyze func() stream) stream {
	previous := s.parameters.values
	output := analyze()
	if s.parameters.invalidateIfChanged(previous) && previous != nil {
		output = a.concatenate(output, analyze())
		s.parameters.values = nil
	}
	return output
}

// analyzeWhile analyzes a loop once, and again for as long as it shifts the positional parameters.
func (a *analyzer) analyzeWhile(loop *syntax.WhileClause, s *scope, input stream) (output stream) {
	a.analyzeRepeatedly(s, func() stream { return a.analyzeStatements(loop.Cond, s, input) })
	body := s.clone()
	defer s.mergeBranch(body)
	for iteration := 1; ; iteration++ {
		previous := body.parameters.values
		output = a.concatenate(output, a.analyzeStatements(loop.Do, body, input))
		current := body.parameters.values
		if previous == nil || slices.Equal(current, previous) || current != nil && len(current) == 0 {
			return output
		}
		if iteration >= maxUnrolledItems || len(current) >= len(previous) {
			body.parameters.values = nil
		}
		a.analyzeStatements(loop.Cond, body, input)
	}
}

func (a *analyzer) analyzeLoop(loop *syntax.WordIter, body []*syntax.Stmt, s *scope, input stream) (output stream) {
	items, sources := a.expandWords(loop.Items, s)
	if !loop.InPos.IsValid() {
		all := s.parameters.getAll()
		items, sources = all.values, all.sources
	}
	if len(items) == 0 || len(items) > maxUnrolledItems {
		items = []string{Unknown}
	}
	analyzeBody := func() stream { return a.analyzeStatements(body, s, input) }
	for _, item := range items {
		a.setVariable(s, loop.Name.Value, variable{values: []string{item}, sources: sources})
		if IsKnown(item) && !strings.ContainsAny(item, "*?[") {
			output = a.concatenate(output, analyzeBody())
		} else {
			output = a.concatenate(output, a.analyzeRepeatedly(s, analyzeBody))
		}
	}
	return output
}

func (a *analyzer) analyzeCall(call *syntax.CallExpr, s *scope, input stream) stream {
	if len(call.Args) == 0 {
		for _, assignment := range call.Assigns {
			a.assignVariable(assignment, s)
		}
		return stream{}
	}
	argv, sources := a.expandWords(call.Args, s)
	if len(call.Assigns) > 0 {
		s = s.clone()
		for _, assignment := range call.Assigns {
			a.assignVariable(assignment, s)
		}
	}
	if len(argv) == 0 {
		return stream{}
	}
	if argv[0] == Unknown {
		argv = append(inferProgram(call.Args[0]), argv[1:]...)
	}
	if name := getVariableName(call.Args[0]); argv[0] == Unknown && (name == "" || len(s.variables[name].sources) > 0) {
		if !a.reportDownloadedCode(stream{sources: sources}) && len(argv) > 1 {
			a.addProblem(DynamicCode, unknownProgramDetail)
		}
	}
	// Inside a function, its own name usually means the program that it wraps, but a fork bomb has no arguments.
	if called := a.functions[argv[0]]; called != nil && (!called.isActive || len(argv) == 1) {
		return a.callFunction(argv[0], parameters{s.parameters.name, argv[1:], sources}, s, input)
	}
	// The shell's input arguments are unknown, so only an unknown argument can contain one.
	hasInputArgs := s.hasInputArgs && slices.ContainsFunc(argv, isPartlyUnknown)
	return a.runCommand(invocation{argv: argv, argSources: sources, input: input, hasInputArgs: hasInputArgs}, s)
}
