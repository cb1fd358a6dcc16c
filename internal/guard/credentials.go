package guard

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/text"
)

const (
	// deletionWords mark a command whose arguments name what it deletes.
	deletionWords = "rm rmdir unlink shred del delete destroy drop remove purge"
	// colonOperandPrograms take operands such as SOURCE:DESTINATION, HOST:PATH or IMAGE:TAG, which are not headers.
	colonOperandPrograms = "git scp rsync rclone docker podman"
)

var (
	// assignmentPattern matches the name in an argument such as -Dname=value, a=1;name=value or /name:value.
	assignmentPattern = text.NewLazyRegexp(`(?:^/(\w+):|([\w.-]+)=)`)
	headerPattern     = text.NewLazyRegexp(`^(?:[^\s=]+=|-H)?([\w-]+): *(?:(?i:bearer|basic|token) +)?([^\s;(]+)$`)
	// urlPasswordPattern matches the password of a URL's user. An unencoded password may contain "@", and "?"
	// unless a query parameter follows.
	urlPasswordPattern = text.NewLazyRegexp(`://[^\s:/?#]*:([^\s/;?]*(?:\?[^\s/;=]*)?)@`)
	// interpolationPattern matches a call inside another language's string literal, as in "#{f()}" and f"{f()}".
	interpolationPattern = text.NewLazyRegexp(`(?s)\{.*\w\(.*\).*\}`)
	// jsonMemberPattern matches a member with a string value.
	jsonMemberPattern = text.NewLazyRegexp(`"([\w.-]+)"\s*:\s*"((?:[^"\\\n]|\\.)*)"`)
)

// credentialFinder finds the words of a script that are credentials by their position.
type credentialFinder struct {
	data rules.Credentials
	// syntaxesByProgram and isCredentialByName are caches.
	syntaxesByProgram  map[string][]credentialSyntax
	isCredentialByName map[string]bool
	values             []shell.Word
	// lastStdin is the most recent standard input in values, which each command of a nested shell may share.
	lastStdin shell.Word
}

type credentialSyntax struct {
	rules.CredentialSyntax
	pattern        rules.CommandPattern
	operandPattern *regexp.Regexp
}

func newCredentialFinder() *credentialFinder {
	return &credentialFinder{data: rules.GetCredentials(), syntaxesByProgram: map[string][]credentialSyntax{},
		isCredentialByName: map[string]bool{}}
}

// findCredentials returns the credentials in outline's arguments and standard input, and those in its variables.
// arguments starts with knownCredentials, which are words of outline.
func (f *credentialFinder) findCredentials(
	outline *shell.Outline, knownCredentials ...shell.Word,
) (arguments, variableValues []shell.Word) {
	f.values = knownCredentials
	for _, command := range outline.Commands {
		f.scanCommand(command)
	}
	isTarget := findDeletionVariables(outline)
	for _, variable := range outline.FindSelectedVariables(f.values, func(variable shell.Variable) bool {
		// In SECRET=NAME; kubectl delete secret $SECRET, the approver must see NAME.
		isResourceName := isTarget[variable.Name] && variable.SelectedUseCount == 0 &&
			!secrets.IsPasswordName(variable.Name) && !isUnambiguousSecret(variable.Value.Text)
		return !isResourceName && f.isCredentialVariable(variable)
	}) {
		variableValues = append(variableValues, variable.Value)
	}
	return f.values, variableValues
}

// findDeletionVariables returns the names of the variables that a deleting command has in a name or a path.
func findDeletionVariables(outline *shell.Outline) map[string]bool {
	var targets []shell.Word
	for _, command := range outline.Commands {
		args := command.Args[:command.OwnArgCount]
		isDeletionWord := func(arg shell.Word) bool { return hasAnyWord(strings.Split(arg.Text, "-"), deletionWords) }
		if !shell.ContainsWord(deletionWords, command.Program) && !slices.ContainsFunc(args, isDeletionWord) {
			continue
		}
		for _, arg := range args {
			// A header, a URL's user and a query are not targets.
			if !strings.ContainsAny(strings.Replace(arg.Text, "://", "", 1), ":@? ") {
				targets = append(targets, arg)
			}
		}
	}
	names := map[string]bool{}
	isUsed := func(variable shell.Variable) bool { return variable.SelectedUseCount > 0 }
	for _, variable := range outline.FindSelectedVariables(targets, isUsed) {
		names[variable.Name] = true
	}
	return names
}

func (f *credentialFinder) isCredentialVariable(variable shell.Variable) bool {
	value := variable.Value.Text
	switch {
	case variable.IsCode || value == "" || interpolationPattern().MatchString(value):
		return false
	case variable.Name == "pat" && variable.SelectedUseCount == 0:
		return false // In lower case, it abbreviates "pattern".
	case variable.OtherUseCount > 0:
		// Another use may take the value as a path, or as code in another language.
		return f.isCredentialSetting(variable.Name, value) && !strings.ContainsAny(value, " \t\n(") &&
			!strings.ContainsAny(value[:1], "/~.-*")
	}
	return variable.SelectedUseCount > 0 || f.isCredentialSetting(variable.Name, value)
}

func toSnakeCase(name string) string { return strings.Join(splitWords(name), "_") }

func (f *credentialFinder) isCredentialName(name string) bool {
	const maxNameLength = 256
	if len(name) > maxNameLength || name == "PWD" {
		return false
	}
	isCredential, isCached := f.isCredentialByName[name]
	if !isCached {
		normalized := "_" + toSnakeCase(name)
		isCredential = matchName(f.data.Names, normalized) && !matchName(f.data.ExcludedNames, normalized)
		f.isCredentialByName[name] = isCredential
	}
	return isCredential
}

// isCredentialSetting reports whether name identifies value as a credential. A Boolean value is none.
func (f *credentialFinder) isCredentialSetting(name, value string) bool {
	return f.isCredentialName(name) && !shell.ContainsWord("true false", strings.ToLower(value))
}

// listSyntaxes returns the descriptions whose pattern matches command.
func (f *credentialFinder) listSyntaxes(command *shell.Command) (matching []credentialSyntax) {
	syntaxes, isCached := f.syntaxesByProgram[command.Program]
	if !isCached {
		for _, description := range f.data.Programs {
			if matchProgram(description.Command, command.Program) {
				syntax := credentialSyntax{CredentialSyntax: description}
				syntax.pattern, _ = rules.ParseCommandPattern(description.Command) // A test validates the data.
				if description.OperandPattern != "" {
					syntax.operandPattern = regexp.MustCompile(description.OperandPattern)
				}
				syntaxes = append(syntaxes, syntax)
			}
		}
		f.syntaxesByProgram[command.Program] = syntaxes
	}
	for _, syntax := range syntaxes {
		if matchArgs(syntax.pattern, command) {
			matching = append(matching, syntax)
		}
	}
	return matching
}

func (f *credentialFinder) scanCommand(command shell.SourceCommand) {
	if shell.ContainsWord(f.data.PlainPrograms, command.Program) {
		return
	}
	args := command.Args[:command.OwnArgCount]
	syntaxes := f.listSyntaxes(&shell.Command{Program: command.Program, Args: shell.ListTexts(args)})
	var plainNames, attachedFlags, assignmentFlags string
	for _, syntax := range syntaxes {
		plainNames += " " + syntax.PlainNames
		attachedFlags += " " + syntax.AttachedFlags
		assignmentFlags += " " + syntax.AssignmentFlags
		f.scanFlags(command, syntax)
		f.scanOperands(args, syntax)
		f.scanStdin(command.Stdin, syntax)
	}
	isCredential := func(name, value string) bool {
		return f.isCredentialSetting(name, value) && !shell.ContainsWord(plainNames, toSnakeCase(name))
	}
	for i, arg := range args {
		if !shell.ContainsWord(colonOperandPrograms, command.Program) || strings.ContainsAny(arg.Text, " =") {
			f.scanHeader(arg, isCredential)
		}
		f.scanEmbeddedValues(arg, isCredential)
		if assignment, found := findFlagValue(command.Args, i, assignmentFlags, false); found {
			name, value, isAssignment := strings.Cut(assignment.Text, "=")
			if isAssignment && isCredential(name, value) {
				f.values = append(f.values, assignment.SliceFrom(len(name)+1))
			}
		}
		name, value, hasValue := strings.Cut(arg.Text, "=")
		switch {
		case !shell.IsFlag(name) || strings.ContainsAny(name, " \t\n"):
		case strings.HasSuffix(name, "-stdin") && f.isCredentialName(strings.TrimSuffix(name, "-stdin")):
			f.addStdin(command.Stdin)
		case hasValue:
			if isCredential(name, value) {
				f.values = append(f.values, arg.SliceFrom(len(name)+1))
			}
		// In a wrapper such as docker run, the value of an unlisted flag is taken for the wrapped program.
		case i+1 < len(command.Args) && !shell.ContainsWord(attachedFlags, name) && !isAttachedValue(name, syntaxes):
			if next := command.Args[i+1]; !shell.IsFlag(next.Text) && isCredential(name, next.Text) {
				f.values = append(f.values, next)
			}
		}
	}
}

// isAttachedValue reports whether arg is a short flag and its value, as in -pMyPassword, rather than an option's name.
func isAttachedValue(arg string, syntaxes []credentialSyntax) bool {
	return slices.ContainsFunc(syntaxes, func(syntax credentialSyntax) bool {
		return shell.ContainsWord(syntax.AttachedFlags, arg[:2]) || shell.ContainsWord(syntax.Flags, arg[:2])
	})
}

// findFlagValue returns the value of args[index], if that is one of the space-separated flags.
func findFlagValue(args []shell.Word, index int, flags string, isAttachedOnly bool) (value shell.Word, found bool) {
	const maxGroupLength = 5
	arg := args[index]
	if !shell.IsFlag(arg.Text) {
		return shell.Word{}, false
	}
	for flag := range strings.FieldsSeq(flags) {
		rest, hasPrefix := strings.CutPrefix(arg.Text, flag)
		isShort := len(flag) == 2
		// A short flag may end a group, as in zip -rP VALUE.
		isGroup := isShort && !hasPrefix && len(arg.Text) <= maxGroupLength && arg.Text[1] != '-' &&
			strings.HasSuffix(arg.Text, flag[1:])
		switch {
		case hasPrefix && strings.HasPrefix(rest, "="):
			return arg.SliceFrom(len(flag) + 1), true
		case hasPrefix && rest != "" && flag[1] != '-' && (isShort || isAttachedOnly):
			return arg.SliceFrom(len(flag)), true
		case isAttachedOnly || index+1 == len(args):
		case arg.Text == flag && !strings.HasPrefix(args[index+1].Text, "--"),
			isGroup && !shell.IsFlag(args[index+1].Text):
			return args[index+1], true
		}
	}
	return shell.Word{}, false
}

func (f *credentialFinder) scanFlags(command shell.SourceCommand, syntax credentialSyntax) {
	for i, arg := range command.Args[:command.OwnArgCount] {
		if shell.ContainsWord(syntax.SeparateFlags, arg.Text) && i+1 < len(command.Args) {
			f.values = append(f.values, command.Args[i+1])
		}
		if value, found := findFlagValue(command.Args, i, syntax.Flags, false); found {
			f.values = append(f.values, value)
		}
		if value, found := findFlagValue(command.Args, i, syntax.AttachedFlags, true); found {
			f.values = append(f.values, value)
		}
		if value, found := findFlagValue(command.Args, i, syntax.UserFlags, false); found {
			separator := cmp.Or(syntax.UserSeparator, ":")
			if key, hasOnlyKey := strings.CutSuffix(value.Text, separator); hasOnlyKey && separator == ":" {
				f.values = append(f.values, value.Slice(0, len(key))) // The user name is an API key.
			} else if user, _, hasPassword := strings.Cut(value.Text, separator); hasPassword {
				f.values = append(f.values, value.SliceFrom(len(user)+1))
			}
		}
	}
}

func (f *credentialFinder) scanOperands(args []shell.Word, syntax credentialSyntax) {
	var operands []shell.Word
	for i, arg := range args {
		if !shell.IsFlag(arg.Text) && (i == 0 || !shell.ContainsWord(syntax.ValueFlags, args[i-1].Text)) {
			operands = append(operands, arg)
		}
	}
	for i, operand := range operands {
		isCredential := syntax.OperandIndex != nil && i == *syntax.OperandIndex ||
			syntax.LastOperand && i == len(operands)-1 ||
			i > 0 && matchName(syntax.ValueAfter, operands[i-1].Text) ||
			i > 0 && syntax.HasSettings && !strings.Contains(operands[i-1].Text, "=") &&
				f.isCredentialSetting(operands[i-1].Text, operand.Text)
		if isCredential {
			f.values = append(f.values, operand)
		} else if syntax.operandPattern != nil {
			if match := syntax.operandPattern.FindStringSubmatchIndex(operand.Text); match != nil {
				f.values = append(f.values, operand.Slice(match[2], match[3]))
			}
		}
	}
}

func (f *credentialFinder) scanStdin(stdin shell.Word, syntax credentialSyntax) {
	if syntax.Stdin {
		f.addStdin(stdin)
	} else if syntax.StdinFirstLine {
		firstLine, _, _ := strings.Cut(stdin.Text, "\n")
		firstLine, _, _ = strings.Cut(firstLine, `\n`)
		// If sudo needs no password, the wrapped program reads the first line too, and may execute it.
		if !strings.ContainsAny(firstLine, " \t") {
			f.addStdin(stdin.Slice(0, len(firstLine)))
		}
	}
}

func (f *credentialFinder) addStdin(stdin shell.Word) {
	if stdin.Text != "" && !stdin.IsSame(f.lastStdin) {
		f.values, f.lastStdin = append(f.values, stdin), stdin
	}
}

func (f *credentialFinder) scanHeader(arg shell.Word, isCredential func(name, value string) bool) {
	match := headerPattern().FindStringSubmatchIndex(arg.Text)
	// In the argument of docker run -v, a colon separates two paths.
	if match != nil && !strings.HasPrefix(arg.Text[match[3]:], ":/") &&
		isCredential(arg.Text[match[2]:match[3]], arg.Text[match[4]:match[5]]) {
		f.values = append(f.values, arg.Slice(match[4], match[5]))
	}
}

// scanEmbeddedValues finds the credentials that are part of arg: in a URL, JSON or a list of settings.
func (f *credentialFinder) scanEmbeddedValues(arg shell.Word, isCredential func(name, value string) bool) {
	addNamedValue := func(name string, start, end int) {
		if isCredential(name, arg.Text[start:end]) {
			f.values = append(f.values, arg.Slice(start, end))
		}
	}
	if strings.Contains(arg.Text, ":") {
		for _, match := range jsonMemberPattern().FindAllStringSubmatchIndex(arg.Text, -1) {
			addNamedValue(arg.Text[match[2]:match[3]], match[4], match[5])
		}
		for _, match := range urlPasswordPattern().FindAllStringSubmatchIndex(arg.Text, -1) {
			f.values = append(f.values, arg.Slice(match[2], match[3]))
		}
	}
	if !strings.ContainsAny(arg.Text, "=:") {
		return
	}
	end := 0
	for _, match := range assignmentPattern().FindAllStringSubmatchIndex(arg.Text, -1) {
		name, start := arg.Text[match[0]:match[1]-1], match[1]
		// After whitespace, the outline has the assignment as a word of its own.
		if start <= end || !f.isCredentialName(name) || match[0] > 0 && arg.Text[match[0]-1] <= ' ' {
			continue
		}
		if match[0] > 1 && arg.Text[match[0]-1] == '/' {
			continue // It is a path segment, as in s3://bucket/token=a/day=1.
		}
		// The argument may be code for an unknown program, so the value ends at any operator.
		end = len(arg.Text)
		if length := strings.IndexAny(arg.Text[start:], " \t\n;&|(`'\""); length >= 0 {
			end = start + length
		}
		if !strings.HasPrefix(arg.Text[end:], "(") && !strings.HasPrefix(arg.Text[start:], "$") {
			addNamedValue(name, start, end)
		}
	}
}
