package guard

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/text"
)

// Inline Python, JavaScript, Perl, Ruby and PHP are not parsed. These patterns find the common calls in one-liners.
const literalExpression = `'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"`

var (
	literalPattern = text.NewLazyRegexp(literalExpression)
	// dataPattern matches string literals, including multi-line ones, and comments.
	dataPattern = text.NewLazyRegexp(`(?s:""".*?"""|'''.*?''')|` + literalExpression +
		`|(?m:^[ \t]*(?:#|//).*)|[ \t]# .*`)
	// tempDirPattern matches the assignment of a new temporary directory to a variable.
	tempDirPattern = text.NewLazyRegexp(`(\w+)\s*=\s*(?:\w+\.)?mkdtemp(?:Sync)?\([^\n;]*\)(?:[;\n]|$)`)
	// callPattern matches a function's name and the start of its arguments.
	callPattern = text.NewLazyRegexp(`\b(rmtree|remove_tree|rm_rf|rm_r|rmSync|rmdirSync|removeSync|rm|unlink|` +
		`unlinkSync|os\.remove|system|popen|exec|execSync|execFileSync|spawn|spawnSync|shell_exec|run|call|` +
		`check_call|check_output|Popen|open|readFileSync|writeFileSync|appendFileSync|writeFile|Path|` +
		`File\.read|File\.write|file_get_contents|file_put_contents|execute|executescript|query)\b['"\]]*\s*[( ]\s*` +
		`((?:os\.path\.expanduser\()?(?:\[[^\]]*\]|` + literalExpression + `)(?:\s*,\s*\[[^\]]*\])?)?`)
	writeModePattern = text.NewLazyRegexp(`^\)?\s*(?:,\s*(?:mode\s*=\s*)?['"][wax]|\)\s*\.(?:write_|unlink))`)
	downloadPattern  = text.NewLazyRegexp(`\b(?:exec|eval)\s*\([^\n;]*(?:urlopen|requests\.get|fetch)\s*\(`)
)

func (e *evaluator) checkInlineCode(command *shell.Command) {
	code := command.Code
	if code == "" || code == shell.Unknown {
		return
	}
	if dropCallPattern().MatchString(dataPattern().ReplaceAllString(code, "''")) {
		e.reportCommand(ruleDropData, command)
	}
	if downloadPattern().MatchString(code) {
		e.reportCommand(ruleRunDownload, command)
	}
	tempVariables := map[string]bool{}
	for _, match := range tempDirPattern().FindAllStringSubmatch(code, -1) {
		tempVariables[match[1]] = true
	}
	literals := dataPattern().FindAllStringIndex(code, -1)
	for _, match := range callPattern().FindAllStringSubmatchIndex(code, -1) {
		for len(literals) > 0 && literals[0][1] <= match[0] {
			literals = literals[1:]
		}
		if len(literals) > 0 && literals[0][0] < match[0] {
			continue // The call is only text inside a string or a comment.
		}
		var args []string
		if match[4] >= 0 {
			for _, literal := range literalPattern().FindAllString(code[match[4]:match[5]], -1) {
				args = append(args, literal[1:len(literal)-1])
			}
		}
		function, rest := code[match[2]:match[3]], code[match[1]:min(len(code), match[1]+40)]
		if shell.ContainsWord("execute executescript query", function) {
			// The statement may be a multi-line literal, or have a prefix such as Python's f.
			if len(literals) > 0 && literals[0][0] <= match[1]+1 {
				if statement := strings.Trim(code[literals[0][0]:literals[0][1]], `'"`); isDestructiveQuery(statement) {
					e.report(ruleDropData, statement)
				}
			}
			continue
		}
		if len(args) == 0 {
			// Without a parenthesis or a literal, "rm" is a word, as in the regular expression /rm /.
			isWord := function == "rm" && !strings.Contains(code[match[3]:match[1]], "(")
			if end := strings.IndexAny(rest, ",)"); isWord || end > 0 && tempVariables[rest[:end]] {
				continue
			}
		}
		e.checkInlineCall(command, function, args, rest)
	}
}

// checkInlineCall checks a call of function, whose leading string arguments are args. rest is the code after them.
func (e *evaluator) checkInlineCall(command *shell.Command, function string, args []string, rest string) {
	target := shell.Unknown
	if len(args) > 0 {
		target = e.expandHome(args[0])
	}
	access := fileAccess{shell.ResolvePath(command.Dir, target), rules.Read}
	switch {
	case strings.HasPrefix(function, "rm") || strings.Contains(function, "remove") ||
		strings.HasPrefix(function, "unlink"):
		isRecursive := !shell.ContainsWord("os.remove unlink unlinkSync", function)
		e.checkDeletion(deletion{dir: command.Dir, target: target, isRecursive: isRecursive,
			isRemote: command.IsRemote})
		access.kind = rules.Delete
	case len(args) == 0:
		return
	case strings.Contains(function, "write") || strings.Contains(function, "append") ||
		function == "file_put_contents" ||
		writeModePattern().MatchString(rest):
		access.kind = rules.Overwrite
	case !shell.ContainsWord("open readFileSync Path File.read file_get_contents", function):
		// Many libraries have functions with these names, so text that is not valid shell is not a command.
		source := shell.JoinArgs(args)
		isUnparsed := func(problem shell.Problem) bool { return problem.Kind == shell.Unparsed }
		if !shell.ContainsWord("run call", function) ||
			!slices.ContainsFunc(e.analyzeScript(source, shell.POSIX, command.Dir).Problems, isUnparsed) {
			e.checkScript(source, shell.POSIX, command.Dir)
		}
		return
	}
	e.checkFileAccess(access)
}

func (e *evaluator) expandHome(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return e.HomeDir + name[1:]
	}
	return name
}
