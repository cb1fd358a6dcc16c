package shell

import (
	"encoding/base64"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

const (
	shellPrograms   = "sh bash zsh dash ksh ash fish csh tcsh"
	findActionFlags = "-exec -execdir -ok -okdir"
)

// runNested analyzes the code or command that command starts. It reports false for a command that starts none.
func (a *analyzer) runNested(command *Command, call invocation, s *scope) (output stream, isHandled bool) {
	args := command.Args
	if ContainsWord(shellPrograms, command.Program) {
		return a.runShell(command, call, s), true
	}
	if flags, isRemote := getCodeFlags(command.Program, args); flags != nil {
		for _, code := range command.ListFlagValues(flags...) {
			child, input := s.clone(), call.input
			if isRemote {
				child.isRemote, child.dir, input = true, Unknown, stream{}
			}
			command.IsWrapper = !isRemote
			a.runCode(stream{code, call.argSources}, POSIX, child, input)
		}
		return stream{}, false
	}
	switch command.Program {
	case "eval":
		command.IsWrapper = true
		return a.runCode(stream{strings.Join(args, " "), call.argSources}, POSIX, s, call.input), true
	case "source", ".":
		if len(args) > 0 {
			a.runScriptFile(args[0], POSIX, call, s)
		}
	case "trap":
		if operands := command.ListOperands(""); len(operands) > 1 && operands[0] != "-" {
			command.IsWrapper = true
			a.traps = append(a.traps, trap{stream{operands[0], call.argSources}, s})
		}
	case "alias":
		for _, arg := range args {
			if _, code, found := strings.Cut(arg, "="); found {
				a.runCode(stream{code + " " + Unknown, call.argSources}, POSIX, s.clone(), stream{})
			}
		}
	case "awk", "gawk":
		command.Code = strings.Join(args, "\n")
	case "at", "batch":
		a.runCode(call.input, POSIX, s.clone(), stream{})
	case "pwsh", "powershell":
		return a.runPowerShell(command, call, s), true
	case "cmd":
		if index := slices.IndexFunc(args, isBatchCommandFlag); index >= 0 {
			command.IsWrapper = true
			return a.runCode(stream{strings.Join(args[index+1:], " "), call.argSources}, Batch, s.clone(), stream{}),
				true
		}
	case "find", "fd", "fdfind":
		a.runFindActions(command, s)
	default:
		if output, isWrapper := a.runWrapped(command, call, s); isWrapper {
			return output, true
		}
		a.runInterpreter(command, call, s)
	}
	return stream{}, false
}

// getCodeFlags returns the flags with which program takes shell code, or nil, and whether another host runs that code.
func getCodeFlags(program string, args []string) (flags []string, isRemote bool) {
	switch {
	case ContainsWord("su runuser script sg nix-shell", program):
		return []string{"-c", "--command", "--run"}, false
	case program == "ansible" || ContainsWord("gcloud vagrant fly flyctl", program) && slices.Contains(args, "ssh"):
		return []string{"-a", "--args", "-c", "-C", "--command"}, true
	}
	return nil, false
}

func isBatchCommandFlag(arg string) bool { return ContainsWord("/c /k //c", strings.ToLower(arg)) }

// runCode analyzes text that a shell would execute.
func (a *analyzer) runCode(code stream, dialect Dialect, s *scope, input stream) stream {
	if strings.Trim(code.text, Unknown+" \n") == "" && !IsKnown(code.text) {
		a.reportUnknownCode(code, "the shell code is computed at run time")
		return stream{text: Unknown}
	}
	return a.analyzeSource(code.text, dialect, s, input)
}

func (a *analyzer) reportUnknownCode(code stream, detail string) {
	if !a.reportDownloadedCode(code) && (len(code.sources) == 0 ||
		slices.ContainsFunc(code.sources, isArbitrarySource)) {
		a.addProblem(DynamicCode, detail)
	}
}

func (a *analyzer) reportDownloadedCode(code stream) bool {
	download := FindSource(code.sources, IsDownload)
	if download != nil {
		a.addProblem(DownloadedCode, "the code is downloaded by "+download.Program)
	}
	return download != nil
}

// isArbitrarySource is false for a command that prints shell set-up code, as in eval "$(pyenv init -)", and for a
// script file, which is not analyzed when it is run directly either.
func isArbitrarySource(command *Command) bool {
	isSetupWord := func(arg string) bool {
		return strings.Contains(arg, "complet") || ContainsWord("init env shellenv hook activate export docker-env "+
			"shell.bash shell.zsh virtualenv-init --bash --zsh --fish", arg)
	}
	return !ContainsWord("ssh-agent dircolors", command.Program) &&
		(command.Program != "cat" || len(command.Sources) > 0) &&
		!slices.ContainsFunc(command.Args, isSetupWord)
}

// shellOptions is the parsed command line of a POSIX shell.
type shellOptions struct {
	hasCode, readsStdin, isSyntaxCheck bool
	// operands holds the code or the script's path, and then the parameters.
	operands []string
}

func parseShellOptions(args []string) (options shellOptions) {
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.HasPrefix(args[0], "+")) {
		flag := args[0]
		if args = args[1:]; flag == "--" {
			break
		}
		options.hasCode = options.hasCode || IsSameFlag(flag, "-c") || flag == "--command"
		options.readsStdin = options.readsStdin || IsSameFlag(flag, "-s")
		options.isSyntaxCheck = options.isSyntaxCheck || flag == "-n"
		takesValue := ContainsWord("--rcfile --init-file -O", flag) || !strings.HasPrefix(flag, "--") &&
			strings.HasSuffix(flag, "o")
		if takesValue && len(args) > 0 {
			args = args[1:]
		}
	}
	options.operands = args
	return options
}

func (a *analyzer) runShell(command *Command, call invocation, s *scope) stream {
	options := parseShellOptions(command.Args)
	if options.isSyntaxCheck {
		return stream{}
	}
	args, hasCode, readsStdin := options.operands, options.hasCode, options.readsStdin
	child := s.clone()
	child.parameters = parameters{}
	if call.hasInputArgs {
		child.hasInputArgs, child.inputSources = true, call.argSources
	}
	switch {
	case hasCode && len(args) > 0:
		command.IsWrapper, child.parameters = true, newParameters(args[1:], call)
		return a.runCode(stream{args[0], command.Sources}, POSIX, child, call.input)
	case hasCode && call.hasInputArgs:
		return a.runCode(stream{Unknown, command.Sources}, POSIX, child, stream{})
	case len(args) > 0 && !readsStdin:
		child.parameters = newParameters(args, call)
		a.runScriptFile(args[0], POSIX, call, child)
	case len(call.input.sources) > 0 || IsKnown(call.input.text):
		child.parameters = newParameters(append([]string{command.Executable}, args...), call)
		a.runCode(call.input, POSIX, child, stream{})
	}
	return stream{text: Unknown, sources: []*Command{command}}
}

// runScriptFile analyzes a script file only if the same call has written it.
func (a *analyzer) runScriptFile(name string, dialect Dialect, call invocation, s *scope) {
	content := a.readFile(s.dir, name)
	if name == "/dev/stdin" {
		content = call.input
	}
	if content.text != Unknown || len(content.sources) > 0 {
		a.runCode(content, dialect, s, stream{})
	}
}

func (a *analyzer) runWrittenFile(content stream, command *Command, call invocation, s *scope) {
	firstLine, _, _ := strings.Cut(content.text, "\n")
	if strings.HasPrefix(firstLine, "#!") && !strings.Contains(firstLine, "sh") {
		command.Code = content.text
		return
	}
	child := s.clone()
	child.parameters = newParameters(call.argv, call)
	child.hasInputArgs = child.hasInputArgs || call.hasInputArgs
	a.runCode(content, POSIX, child, stream{})
}

func (a *analyzer) runPowerShell(command *Command, call invocation, s *scope) stream {
	code := call.input
	for i := 0; i < len(command.Args); i++ {
		arg, rest := strings.ToLower(command.Args[i]), command.Args[i+1:]
		switch {
		case isParameter(arg, "-file") || strings.HasSuffix(arg, ".ps1"):
			return stream{text: Unknown, sources: []*Command{command}}
		case (isParameter(arg, "-encodedcommand") || arg == "-ec") && len(rest) > 0:
			code, i = stream{text: decodePowerShellCommand(rest[0])}, len(command.Args)
		case isParameter(arg, "-command") && !slices.Equal(rest, []string{"-"}):
			code, i = stream{strings.Join(rest, " "), call.argSources}, len(command.Args)
		case isParameter(arg, "-executionpolicy") || isParameter(arg, "-windowstyle") || arg == "-ep":
			i++
		case !strings.HasPrefix(arg, "-"):
			code, i = stream{strings.Join(command.Args[i:], " "), call.argSources}, len(command.Args)
		}
	}
	command.IsWrapper = true
	return a.runCode(code, PowerShell, s.clone(), stream{})
}

func decodePowerShellCommand(encoded string) string {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err == nil {
		data, err = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	}
	if err != nil {
		return Unknown
	}
	return string(data)
}

// runFindActions analyzes the commands after -exec and its variants.
func (a *analyzer) runFindActions(command *Command, s *scope) {
	actionFlags := findActionFlags
	if command.Program != "find" {
		actionFlags = "-x -X --exec --exec-batch"
	}
	for args := command.Args; len(args) > 0; args = args[1:] {
		if !ContainsWord(actionFlags, args[0]) {
			continue
		}
		var argv []string
		for len(args) > 1 && args[1] != ";" && args[1] != "+" {
			argv, args = append(argv, strings.ReplaceAll(args[1], "{}", Unknown)), args[1:]
		}
		a.runCommand(invocation{argv: argv, argSources: []*Command{command}, hasInputArgs: true}, s.clone())
	}
}

// getInterpreterCodeFlags returns the flags that take inline code, or nil if program is not an interpreter.
func getInterpreterCodeFlags(program string) []string {
	switch strings.TrimRight(program, "0123456789.") {
	case "python", "pypy", "py":
		return []string{"-c"}
	case "node", "nodejs", "bun", "deno", "tsx", "ts-node":
		return []string{"-e", "-p", "--eval", "--print"}
	case "perl", "ruby", "lua", "osascript", "rscript":
		return []string{"-e", "-E"}
	case "php":
		return []string{"-r"}
	}
	return nil
}

// runInterpreter sets command.Code, and reports code that is downloaded.
func (a *analyzer) runInterpreter(command *Command, call invocation, s *scope) {
	flags := getInterpreterCodeFlags(command.Program)
	if flags == nil {
		return
	}
	code := stream{strings.Join(command.ListFlagValues(flags...), "\n"), call.argSources}
	operands := slices.DeleteFunc(command.ListOperands(""), func(operand string) bool { return operand == "run" })
	switch {
	case code.text != "":
	case len(operands) > 1 && operands[0] == "eval":
		code.text = operands[1]
	case len(operands) == 0 || operands[0] == "-" || slices.Contains(command.Args, "--"):
		code = call.input
	default:
		code = a.readFile(s.dir, operands[0])
	}
	command.Code = code.text
	if strings.TrimSpace(code.text) == Unknown {
		a.reportDownloadedCode(code)
	}
}
