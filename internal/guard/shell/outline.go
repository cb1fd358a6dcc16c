package shell

import (
	"slices"
	"strconv"
	"strings"
)

// Outline holds the commands of a script as they are written, with the source range of each word. Unlike Analyze, it
// expands nothing. It includes nested code, and any quoted text that reads as a command. The zero value is empty.
type Outline struct {
	Commands []SourceCommand

	// programs holds the first word of each command that is known to be code.
	programs []Word
	bindings []binding
	// references maps the source offset of each variable reference to its use.
	references              map[int32]*reference
	functions               map[string]bool
	depth, scannedByteCount int
}

// SourceCommand is a command of an Outline.
type SourceCommand struct {
	// Program is as in Command.
	Program string
	Args    []Word
	// OwnArgCount is the number of leading Args that belong to Program. The others are nested code.
	OwnArgCount int
	// Stdin is the text that echo, printf, a here-document or a here-string provides.
	Stdin Word
}

// frame is the context in which a text is read.
type frame struct {
	// isCode is set if a shell executes the text. Otherwise it may be data, or code in another language.
	isCode bool
	// parameterScope identifies the function or the shell that the positional parameters belong to.
	parameterScope string
	// stdin is the standard input of each command that has no pipe or redirection of its own.
	stdin Word
}

// AddScript adds source, which a shell executes.
func (o *Outline) AddScript(source Word, dialect Dialect) {
	o.scanSource(source, dialect, frame{isCode: true})
}

// AddText adds the commands in text, which may be data, or code in any language.
func (o *Outline) AddText(text Word) {
	if strings.ContainsAny(text.Text, " \t\n(") {
		o.scanSource(text, POSIX, frame{})
	}
}

// AddCommand adds a command whose words are already split.
func (o *Outline) AddCommand(argv []Word) { o.addCommand(argv, Word{}, frame{}) }

func (o *Outline) scanSource(source Word, dialect Dialect, f frame) {
	o.depth++
	defer func() { o.depth-- }()
	o.scannedByteCount += len(source.Text)
	if source.Text == "" || o.depth > maxNestingDepth || o.scannedByteCount > maxExpandedBytes {
		return
	}
	if dialect == POSIX {
		parse := parsePOSIX
		if !f.isCode {
			parse = parseBash // Zsh would read another language's function call as a glob.
		}
		if file, err := parse(source.Text); err == nil {
			(&syntaxScanner{o, source, f}).scanStatements(file.Stmts)
			return
		}
	}
	newTokenScanner(o, source, dialect, f).scanBlock(0)
}

// addCommand records a command and those that it starts, and returns the literal text that it prints.
func (o *Outline) addCommand(argv []Word, stdin Word, f frame) (output Word) {
	o.depth++
	defer func() { o.depth-- }()
	if len(argv) == 0 || o.depth > maxNestingDepth {
		return Word{}
	}
	if f.isCode {
		o.programs = append(o.programs, argv[0])
	}
	o.AddText(argv[0])
	command := SourceCommand{Program: GetProgramName(argv[0].Text), Args: argv[1:], Stdin: stdin}
	command.OwnArgCount = o.addNestedCode(command, f)
	o.Commands = append(o.Commands, command)
	args := command.Args[:command.OwnArgCount]
	for _, arg := range args {
		o.AddText(arg)
	}
	if o.functions[argv[0].Text] {
		o.bindParameters(argv[0].Text, args, 1)
	}
	switch program := command.Program; {
	case program == "echo" || getPOSIXEquivalent(program) == "echo":
		for len(args) > 0 && isEchoFlag(args[0].Text) {
			args = args[1:]
		}
		return joinWords(args)
	case program == "printf":
		return joinWords(args[min(1, max(len(args)-1, 0)):])
	case program == "shift":
		// After a shift, a parameter's number no longer identifies its argument.
		o.addReference(argv[0], "@", f, false)
	case ContainsWord("cat tr head base64", program):
		return stdin
	}
	return Word{}
}

// addNestedCode records the code that command starts, and returns the number of arguments before that code.
func (o *Outline) addNestedCode(command SourceCommand, f frame) (ownArgCount int) {
	args, texts := command.Args, ListTexts(command.Args)
	f.stdin = command.Stdin
	if flags, _ := getCodeFlags(command.Program, texts); flags != nil {
		for i := 1; i < len(args); i++ {
			if slices.Contains(flags, texts[i-1]) {
				o.scanSource(args[i], POSIX, f)
			}
		}
	}
	switch program := command.Program; {
	case ContainsWord(shellPrograms, program):
		options := parseShellOptions(texts)
		ownArgCount = len(args) - len(options.operands)
		if !options.hasCode || len(options.operands) == 0 {
			if len(options.operands) == 0 || options.readsStdin {
				f.stdin = Word{}
				o.scanSource(command.Stdin, POSIX, f)
			}
			return len(args)
		}
		f.parameterScope = strconv.Itoa(o.scannedByteCount) // The count differs for each source.
		o.bindParameters(f.parameterScope, args[ownArgCount+1:], 0)
		o.scanSource(args[ownArgCount], POSIX, f)
		// The parameters may be a command or its options, as in sh -c 'exec "$@"' _ COMMAND.
		o.AddCommand(args[min(ownArgCount+2, len(args)):])
		return ownArgCount
	case program == "eval" || program == "trap":
		o.scanSource(joinWords(args), POSIX, f)
		return 0
	case ContainsWord("pwsh powershell cmd", program):
		index := slices.IndexFunc(texts, func(arg string) bool {
			return isParameter(arg, "-command") || isBatchCommandFlag(arg)
		})
		if index >= 0 {
			o.scanSource(joinWords(args[index+1:]), PowerShell, f)
			return index + 1
		}
	case program == "find":
		index := slices.IndexFunc(texts, func(arg string) bool { return ContainsWord(findActionFlags, arg) })
		if index >= 0 {
			o.addFindActions(args[index:], f)
			return index
		}
	}
	return o.addWrappedCommand(command, texts, f)
}

func (o *Outline) addFindActions(args []Word, f frame) {
	for len(args) > 0 {
		end := 1
		if ContainsWord(findActionFlags, args[0].Text) {
			for end < len(args) && args[end].Text != ";" && args[end].Text != "+" {
				end++
			}
			o.addCommand(args[1:end], Word{}, f)
		}
		args = args[end:]
	}
}

func (o *Outline) addWrappedCommand(command SourceCommand, texts []string, f frame) (ownArgCount int) {
	w, argv, isWrapper := findWrapper(command.Program, texts)
	if !isWrapper {
		argv = findImplicitCommand(&Command{Program: command.Program, Args: texts})
	}
	ownArgCount = len(texts) - len(argv)
	wrapped := command.Args[ownArgCount:]
	if ContainsWord("env sudo cross-env", command.Program) {
		for _, arg := range command.Args[:ownArgCount] {
			if name, _, _ := strings.Cut(arg.Text, "="); isAssignment(arg.Text) && !IsFlag(name) {
				o.bindings = append(o.bindings, binding{name, arg.SliceFrom(len(name) + 1)})
			}
		}
	}
	if w.takesCode(argv) {
		o.scanSource(joinWords(wrapped), POSIX, f)
	} else {
		o.addCommand(wrapped, command.Stdin, f)
	}
	return ownArgCount
}
