package testgen

import (
	"path"
	"runtime"
	"slices"
	"strings"

	shell "mvdan.cc/sh/v3/syntax"

	"github.com/conclave/conclave/internal/text"
)

// maxScriptExpansions bounds the references that are followed from one script, since scripts can form a cycle.
const maxScriptExpansions = 50

// shellWord is a word of a script. value has no quotes, and start and end are byte offsets in the script.
type shellWord struct {
	value      string
	start, end int
}

// simpleCommand is a command of a script. start is the offset of its first variable assignment or word.
type simpleCommand struct {
	start int
	words []shellWord
}

// listSimpleCommands returns the commands of script in order, or nil if it does not parse.
func listSimpleCommands(script string) (commands []simpleCommand) {
	file, err := shell.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	shell.Walk(file, func(node shell.Node) bool {
		call, isCall := node.(*shell.CallExpr)
		if !isCall || len(call.Args) == 0 {
			return true
		}
		command := simpleCommand{start: int(call.Pos().Offset())}
		for _, word := range call.Args {
			start, end := int(word.Pos().Offset()), int(word.End().Offset())
			value := strings.NewReplacer(`"`, "", `'`, "").Replace(script[start:end])
			command.words = append(command.words, shellWord{value, start, end})
		}
		commands = append(commands, command)
		return false
	})
	return commands
}

func (c simpleCommand) getWord(index int) string {
	if index >= len(c.words) {
		return ""
	}
	return c.words[index].value
}

// findRunner returns the test runner that c starts, or "", and the index of the runner's first argument.
func (c simpleCommand) findRunner() (runner string, argumentIndex int) {
	// These programs take file names, which may equal a runner's name.
	fileCommands := []string{"echo", "rm", "rimraf", "mkdir", "cp", "cd", "eslint", "prettier", "tsc"}
	runsNoTests := slices.ContainsFunc(c.words, func(word shellWord) bool { return word.value == "--clearCache" })
	if runsNoTests || slices.Contains(fileCommands, c.getWord(0)) {
		return "", 0
	}
	for index, word := range c.words {
		name := word.value
		if strings.Contains(name, "node_modules/") || strings.Contains(name, "bin") {
			name = strings.TrimSuffix(path.Base(name), path.Ext(name))
		}
		switch {
		case name == jest || name == vitest:
			return name, index + 1
		case name == "bun" && c.getWord(index+1) == "test":
			return bunTest, index + 2
		}
	}
	return "", 0
}

// findScriptReference recognizes commands such as `npm run NAME -- ARGS`. It returns NAME, or "", and the indexes of
// the package manager and of the first argument.
func (c simpleCommand) findScriptReference(scripts map[string]string) (name string, managerIndex, argumentIndex int) {
	managerIndex = slices.IndexFunc(c.words, func(word shellWord) bool {
		return slices.Contains([]string{"npm", "pnpm", "yarn", "bun", "node"}, word.value)
	})
	if managerIndex < 0 {
		return "", 0, 0
	}
	manager, index := c.getWord(managerIndex), managerIndex+1
	if manager == "node" && c.getWord(index) != "--run" || manager == "bun" && c.getWord(index) == "test" {
		return "", 0, 0
	}
	skipWords := func(words ...string) {
		for slices.Contains(words, c.getWord(index)) {
			index++
		}
	}
	skipWords("run", "run-script", "--run", "-s", "--silent")
	name = c.getWord(index)
	index++
	skipWords("-s", "--silent")
	// npm takes the options before "--" for itself, and --workspaces among them changes which script runs.
	if scripts[name] == "" || manager == "npm" && strings.HasPrefix(c.getWord(index), "-") && c.getWord(index) != "--" {
		return "", 0, 0
	}
	skipWords("--")
	return name, managerIndex, index
}

// runnerCall is a command of a package script that starts a test runner.
type runnerCall struct {
	runner string
	// prefix is the script's text from the command's variable assignments to the runner's name.
	prefix string
	// arguments are the values of the runner's arguments, and quotedArguments their text in the script.
	arguments, quotedArguments []string
}

// scriptRewriter replaces the runner calls of a package script, and inlines the scripts through which it makes them.
type scriptRewriter struct {
	scripts map[string]string
	// rewriteCall returns the text that replaces a call.
	rewriteCall    func(call runnerCall) string
	expansionCount int
	// hasCall is true once a call has been rewritten, and hasLaterCommand once any command has followed one.
	hasCall, hasLaterCommand bool
}

// expandScript returns a shell command that runs the script called name with its pre and post scripts, as npm does.
func (r *scriptRewriter) expandScript(name, arguments string) (command string, callsRunner bool) {
	var parts []string
	for _, script := range []string{r.scripts["pre"+name], r.scripts[name] + arguments, r.scripts["post"+name]} {
		if strings.TrimSpace(script) != "" {
			rewritten, hasCall := r.rewriteScript(script)
			parts, callsRunner = append(parts, formatSubshell(rewritten)), callsRunner || hasCall
		}
	}
	return strings.Join(parts, " && "), callsRunner
}

func (r *scriptRewriter) rewriteScript(script string) (rewritten string, callsRunner bool) {
	var output strings.Builder
	offset := 0
	for _, command := range listSimpleCommands(script) {
		r.hasLaterCommand = r.hasCall
		end := command.words[len(command.words)-1].end
		if replacement, start := r.rewriteCommand(script, command); replacement != "" {
			output.WriteString(script[offset:start] + replacement)
			offset, callsRunner = end, true
		}
	}
	return output.String() + script[offset:], callsRunner
}

// rewriteCommand returns the text that replaces command from the offset start, or "" if it starts no runner.
func (r *scriptRewriter) rewriteCommand(script string, command simpleCommand) (replacement string, start int) {
	words := command.words
	if name, managerIndex, argumentIndex := command.findScriptReference(r.scripts); name != "" {
		if r.expansionCount++; r.expansionCount > maxScriptExpansions {
			return "", 0
		}
		arguments := script[words[argumentIndex-1].end:words[len(words)-1].end]
		if expanded, callsRunner := r.expandScript(name, arguments); callsRunner {
			return formatSubshell(expanded), words[managerIndex].start
		}
		return "", 0
	}
	runner, argumentIndex := command.findRunner()
	if runner == "" {
		return "", 0
	}
	call := runnerCall{runner: runner, prefix: script[command.start:words[argumentIndex-1].end]}
	for _, word := range words[argumentIndex:] {
		call.arguments = append(call.arguments, word.value)
		call.quotedArguments = append(call.quotedArguments, script[word.start:word.end])
	}
	r.hasCall = true
	return r.rewriteCall(call), command.start
}

// listRunnerCalls returns the runner calls that `npm test` makes, in order.
func listRunnerCalls(scripts map[string]string) (calls []runnerCall) {
	rewriter := scriptRewriter{scripts: scripts, rewriteCall: func(call runnerCall) string {
		calls = append(calls, call)
		return call.prefix
	}}
	rewriter.expandScript("test", "")
	return calls
}

// findOption returns the value of the first option of the call that has one of names, or "".
func (c runnerCall) findOption(names ...string) string {
	for index, argument := range c.arguments {
		name, value, hasValue := strings.Cut(argument, "=")
		switch {
		case !slices.Contains(names, name):
		case hasValue:
			return value
		case index+1 < len(c.arguments):
			return c.arguments[index+1]
		}
	}
	return ""
}

// formatWithOptions returns the call with options in place of its conflicting ones. The runners reject a repeated
// option. removedFlags take at most true or false as a value, and removedOptions take one.
func (c runnerCall) formatWithOptions(removedFlags, removedOptions, options []string) string {
	words := []string{c.prefix}
	for index := 0; index < len(c.arguments); index++ {
		name, _, hasValue := strings.Cut(c.arguments[index], "=")
		isOption, isFlag := slices.Contains(removedOptions, name), slices.Contains(removedFlags, name)
		hasNext := index+1 < len(c.arguments)
		precedesBoolean := hasNext && (c.arguments[index+1] == "true" || c.arguments[index+1] == "false")
		switch {
		case !hasValue && (isOption || isFlag && precedesBoolean):
			index++
		case !isOption && !isFlag:
			words = append(words, c.quotedArguments[index])
		}
	}
	for _, option := range options {
		words = append(words, quoteScriptWord(option))
	}
	return strings.Join(words, " ")
}

// formatSubshell returns one command that runs script. Variable assignments may precede it.
func formatSubshell(script string) string {
	if runtime.GOOS == "windows" {
		return "(" + script + ")"
	}
	return "sh -c " + text.QuoteShellWord(script)
}

func quoteScriptWord(word string) string {
	if runtime.GOOS == "windows" {
		return `"` + word + `"`
	}
	return text.QuoteShellWord(word)
}
