// Package shell lists the commands that a script would run, without running any. It expands variables, follows
// changes of directory, and unwraps wrappers and nested shells.
package shell

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Unknown replaces each part of a word whose value is known only at run time. It is a private-use character, so it
// survives being parsed again by a nested shell.
const Unknown = "\ue000"

// IsKnown reports whether text has no Unknown part.
func IsKnown(text string) bool { return !strings.Contains(text, Unknown) }

// Dialect is a script's language.
type Dialect int

// Dialects.
const (
	POSIX Dialect = iota
	PowerShell
	// Batch is the language of cmd.exe.
	Batch
)

// Environment is the state in which a script starts. Its paths are absolute, with forward slashes.
type Environment struct {
	Dir, ProjectRoot, HomeDir, TempDir string
	Getenv                             func(string) string
}

// Command is one program invocation. A PowerShell or cmd.exe built-in appears as its POSIX equivalent.
type Command struct {
	// Program is the executable's base name, in lower case and without a Windows extension. It is empty for a
	// statement that has only redirections.
	Program string
	// Executable is the first word, as written.
	Executable string
	Args       []string
	// Dir is the working directory, or Unknown.
	Dir string
	// IsRemote is set for a command that runs on another host or in a container.
	IsRemote bool
	// IsWrapper is set if Args contains another command, which is listed separately.
	IsWrapper bool
	// HasInputArgs is set if more arguments come from Sources at run time, as with xargs and find -exec.
	HasInputArgs bool
	// IsExported is set if the output becomes environment variables, as in export $(cat .env).
	IsExported bool
	// AbsentFile is a path that does not exist whenever the command runs, as in [ -f PATH ] || COMMAND.
	AbsentFile string
	// Stdin is the known part of standard input.
	Stdin string
	// Code is the program text that an interpreter other than a shell receives inline.
	Code string
	// Sources holds the commands whose output reaches this one through a pipe or a substitution.
	Sources []*Command
	// InputFiles and OutputFiles hold the targets of redirections. TruncatedFiles is a subset of OutputFiles.
	InputFiles, OutputFiles, TruncatedFiles []string
}

// ProblemKind is a reason why part of a script could not be analyzed.
type ProblemKind int

// Kinds of problem.
const (
	// Unparsed is a syntax error, or a script that exceeds an analysis limit.
	Unparsed ProblemKind = iota
	// DynamicCode is code that is computed at run time.
	DynamicCode
	// DownloadedCode is code that comes from the network.
	DownloadedCode
)

// Problem is a part of a script that could not be analyzed.
type Problem struct {
	Kind   ProblemKind
	Detail string
}

// Script is the result of Analyze.
type Script struct {
	Commands []*Command
	Problems []Problem
}

// Analyze returns the commands that source may run. It reads file metadata, and runs nothing.
func Analyze(source string, dialect Dialect, environment Environment) Script {
	a := &analyzer{environment: environment, functions: map[string]*function{}, files: map[string]stream{},
		processOutputs: map[string]stream{}, mentionedNames: map[string]bool{}}
	root := &scope{dir: environment.Dir, variables: map[string]variable{}}
	a.analyzeSource(source, dialect, root, stream{})
	a.analyzeTraps()
	a.analyzeUncalledFunctions(root)
	a.analyzeTraps()
	return a.script
}

// ResolvePath returns the absolute form of a path argument. It starts with Unknown if the base directory is unknown.
func ResolvePath(dir, name string) string {
	name = filepath.ToSlash(name)
	if hasDriveLetter(name) {
		return path.Clean(strings.ReplaceAll(name, `\`, "/"))
	}
	if !strings.HasPrefix(name, "/") && !strings.HasPrefix(name, Unknown) {
		name = dir + "/" + name
	}
	if !IsKnown(name) && strings.Contains(name, "..") {
		return Unknown + "/" + path.Base(name) // Cleaning would cancel ".." against the unknown part.
	}
	return path.Clean(name)
}

func hasDriveLetter(name string) bool {
	return len(name) > 2 && name[1] == ':' && (name[2] == '/' || name[2] == '\\')
}

// GetProgramName returns the Command.Program of an executable's path.
func GetProgramName(executable string) string {
	name := strings.ToLower(executable[strings.LastIndexAny(executable, `/\`)+1:])
	for _, extension := range []string{".exe", ".cmd", ".bat", ".com"} {
		name = strings.TrimSuffix(name, extension)
	}
	if index := strings.IndexByte(name, '@'); index > 0 {
		name = name[:index] // npx accepts a version, as in prisma@latest.
	}
	return name
}

// ListOperands returns the arguments that are not flags. It omits the argument after each of valueFlags, which is a
// space-separated list.
func (c *Command) ListOperands(valueFlags string) []string {
	var operands []string
	for i := 0; i < len(c.Args); i++ {
		switch arg := c.Args[i]; {
		case arg == "--":
			return append(operands, c.Args[i+1:]...)
		case !IsFlag(arg):
			operands = append(operands, arg)
		case ContainsWord(valueFlags, arg):
			i++
		}
	}
	return operands
}

// HasFlag reports whether the command has one of flags. A single-letter flag may be part of a group, as in -rf.
func (c *Command) HasFlag(flags ...string) bool {
	for _, arg := range c.Args {
		if arg == "--" {
			break
		}
		if slices.ContainsFunc(flags, func(flag string) bool { return IsSameFlag(arg, flag) }) {
			return true
		}
	}
	return false
}

// ListFlagValues returns the values of flags, whether written as -f x, -fx or --flag=x.
func (c *Command) ListFlagValues(flags ...string) []string {
	var values []string
	for i, arg := range c.Args {
		for _, flag := range flags {
			rest, hasPrefix := strings.CutPrefix(arg, flag)
			isShort := len(flag) == 2
			switch {
			case hasPrefix && (strings.HasPrefix(rest, "=") || isShort && rest != ""):
				values = append(values, strings.TrimPrefix(rest, "="))
			case i+1 < len(c.Args) && IsSameFlag(arg, flag) && (!isShort || arg[len(arg)-1] == flag[1]):
				values = append(values, c.Args[i+1])
			}
		}
	}
	return values
}

// IsFlag reports whether arg starts with a hyphen and is not "-" alone.
func IsFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// IsSameFlag reports whether arg sets flag. Long flags match in any letter case, and with a value attached.
func IsSameFlag(arg, flag string) bool {
	if !IsFlag(arg) {
		return false
	}
	name, _, _ := strings.Cut(arg, "=")
	if len(flag) != 2 {
		return strings.EqualFold(name, flag)
	}
	isNotAlphanumeric := func(r rune) bool { return (r|0x20 < 'a' || r|0x20 > 'z') && (r < '0' || r > '9') }
	if end := strings.IndexFunc(name[1:], isNotAlphanumeric); end >= 0 {
		name = name[:end+1]
	}
	return strings.Contains(name[1:], flag[1:])
}

// ContainsWord reports whether word is in the space-separated list.
func ContainsWord(list, word string) bool {
	if word == "" || len(word) > len(list) || strings.Contains(word, " ") {
		return false
	}
	for start := 0; ; start++ {
		index := strings.Index(list[start:], word)
		if index < 0 {
			return false
		}
		start += index
		if end := start + len(word); (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
	}
}

// FindSource returns the first command that satisfies match among the direct and indirect sources, or nil.
func FindSource(sources []*Command, match func(*Command) bool) *Command {
	visited := map[*Command]bool{}
	for queue := slices.Clone(sources); len(queue) > 0; queue = queue[1:] {
		if command := queue[0]; !visited[command] {
			if match(command) {
				return command
			}
			visited[command], queue = true, append(queue, command.Sources...)
		}
	}
	return nil
}

// JoinArgs returns shell source for a command line, or for a list of arguments.
func JoinArgs(argv []string) string {
	if len(argv) == 1 {
		return argv[0]
	}
	var source strings.Builder
	for _, arg := range argv {
		source.WriteString(Quote(arg) + " ")
	}
	return source.String()
}

// Quote returns arg as one word of a POSIX shell.
func Quote(arg string) string { return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'" }

// IsDirectory reports whether name is an existing directory.
func IsDirectory(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
