package shell

import (
	"cmp"
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// tempName is the base name of every path that mktemp returns during analysis.
const tempName = "mktemp.XXXXXX"

const unknownProgramDetail = "the program's name is computed at run time"

// invocation is a command whose words have been expanded.
type invocation struct {
	argv         []string
	argSources   []*Command
	input        stream
	hasInputArgs bool
}

// runCommand records a command and those that it starts, and returns its output.
func (a *analyzer) runCommand(call invocation, s *scope) stream {
	a.depth++
	defer func() { a.depth-- }()
	if len(call.argv) == 0 || !a.isWithinLimits() {
		return stream{}
	}
	command := &Command{Program: GetProgramName(call.argv[0]), Executable: call.argv[0], Args: call.argv[1:],
		Dir: s.dir, IsRemote: s.isRemote, HasInputArgs: call.hasInputArgs, Stdin: call.input.text,
		Sources: slices.Concat(call.argSources, call.input.sources)}
	a.expandedBytes += len(call.input.text) + len(command.Sources)
	a.script.Commands = append(a.script.Commands, command)
	if !IsKnown(command.Program) {
		command.Program = Unknown
	}
	if command.Executable == Unknown {
		// A variable may name a program, as in $BINARY --version, or a wrapper, as in $SUDO, or hold a whole command.
		if index := slices.IndexFunc(command.Args, IsKnown); index >= 0 {
			call.argv = command.Args[index:]
			a.runCommand(call, s.clone())
			return stream{Unknown, []*Command{command}}
		}
		a.reportUnknownCode(stream{sources: call.argSources}, unknownProgramDetail)
	}
	if content, isWritten := a.files[ResolvePath(s.dir, call.argv[0])]; isWritten &&
		strings.Contains(call.argv[0], "/") {
		a.runWrittenFile(content, command, call, s)
	}
	if output, isHandled := a.runNested(command, call, s); isHandled {
		return output
	}
	if !a.applyBuiltin(command, call, s) {
		for _, arg := range command.Args {
			a.mentionedNames[strings.TrimSuffix(path.Base(arg), ".git")] = true
		}
	}
	output := stream{text: a.predictOutput(command, s), sources: []*Command{command}}
	a.recordWrittenFiles(command, output)
	return output
}

// applyBuiltin applies a command that changes the shell's state, and reports whether it was one.
func (a *analyzer) applyBuiltin(command *Command, call invocation, s *scope) bool {
	operands := command.ListOperands("")
	switch command.Program {
	case "cd", "chdir", "pushd":
		target := append(operands, a.environment.HomeDir)[0]
		if target == "-" {
			target = cmp.Or(s.previousDir, Unknown)
		}
		if command.Program == "pushd" {
			s.dirStack = append(s.dirStack, s.dir)
		}
		s.previousDir, s.dir = s.dir, ResolvePath(s.dir, target)
	case "popd":
		s.dir = Unknown
		if last := len(s.dirStack) - 1; last >= 0 {
			s.dir, s.dirStack = s.dirStack[last], s.dirStack[:last]
		}
	case "read", "mapfile", "readarray", "unset":
		for _, name := range operands {
			a.setVariable(s, name, variable{values: []string{Unknown}, sources: call.input.sources})
		}
	case "shift":
		s.parameters.shift(append(operands, "1")[0])
	case "set":
		s.parameters.applySet(command.Args, call.argSources)
	default:
		return false
	}
	return true
}

// predictOutput returns the standard output of the commands that scripts use to build paths and code.
func (a *analyzer) predictOutput(command *Command, s *scope) string {
	operands := command.ListOperands("")
	first := append(slices.Clone(operands), Unknown)[0]
	switch command.Program {
	case "echo":
		args := command.Args
		for len(args) > 0 && isEchoFlag(args[0]) {
			args = args[1:]
		}
		return strings.ReplaceAll(strings.Join(args, " "), `\n`, "\n") + "\n"
	case "printf":
		return a.predictPrintf(command.Args)
	case "cat":
		if len(operands) == 0 || first == "-" {
			return cmp.Or(command.Stdin, Unknown)
		}
		var content stream
		for _, name := range operands {
			content = a.concatenate(content, a.readFile(s.dir, name))
		}
		command.Sources = append(command.Sources, content.sources...)
		return content.text
	case "tee":
		return command.Stdin
	case "base64":
		decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(command.Stdin))
		if err == nil && len(decoded) > 0 && command.HasFlag("-d", "-D", "--decode") {
			return string(decoded)
		}
	case "pwd":
		return s.dir
	case "mktemp":
		return a.environment.TempDir + "/" + tempName
	case "which", "type":
		return first
	case "realpath", "readlink":
		return ResolvePath(s.dir, first)
	case "dirname":
		if IsKnown(first) {
			return path.Dir(first)
		}
	case "git":
		if slices.Equal(command.Args, []string{"rev-parse", "--show-toplevel"}) && s.dir == a.environment.Dir {
			return a.environment.ProjectRoot
		}
	case "cd", "true", ":", "mkdir", "set":
		return ""
	}
	return Unknown
}

func isEchoFlag(arg string) bool { return IsFlag(arg) && strings.Trim(arg, "-neE") == "" }

func (a *analyzer) predictPrintf(args []string) string {
	// A field width could make the output arbitrarily large.
	if len(args) == 0 || strings.Count(args[0], "%") != strings.Count(args[0], "%s")+strings.Count(args[0], "%b") {
		return Unknown
	}
	var output strings.Builder
	for format, rest := args[0], args[1:]; ; {
		text, usedCount, err := expand.Format(nil, format, rest)
		if a.expandedBytes += len(text); err != nil || a.expandedBytes > maxExpandedBytes {
			return Unknown
		}
		output.WriteString(text)
		if rest = rest[usedCount:]; usedCount == 0 || len(rest) == 0 {
			return output.String()
		}
	}
}

// recordWrittenFiles tracks the files that tee and downloads write, in case the script then runs one.
func (a *analyzer) recordWrittenFiles(command *Command, output stream) {
	var names []string
	switch command.Program {
	case "tee":
		names = command.ListOperands("")
	case "curl", "wget":
		names = command.ListFlagValues("-o", "-O", "--output", "--output-document")
		if command.Program == "wget" || command.HasFlag("-O", "--remote-name") {
			for _, operand := range command.ListOperands("") {
				names = append(names, path.Base(operand))
			}
		}
	}
	for _, name := range names {
		a.files[ResolvePath(command.Dir, name)] = output
	}
}

// IsDownload reports whether a command's output comes from the network.
func IsDownload(command *Command) bool {
	return ContainsWord("curl wget fetch http https xh curlie aria2c nc ncat netcat socat lynx", command.Program) ||
		command.Program == "gh" && slices.Contains(command.Args, "api") ||
		slices.ContainsFunc(command.Args, func(arg string) bool {
			return strings.HasPrefix(arg, "s3://") || strings.HasPrefix(arg, "gs://")
		})
}
