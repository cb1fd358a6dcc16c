package guard

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/secrets"
)

// Words in a tool's name.
const (
	destructiveWords = "delete destroy drop remove purge truncate terminate wipe erase prune revoke uninstall " +
		"teardown deprovision flush reset publish unpublish"
	readOnlyWords = "get list search read describe find show preview check view fetch count"
	writerWords   = "write edit replace create patch move rename insert append copy save"
	readerWords   = "read grep view cat search get upload"
	// userInterfaceWords mark the tools whose "drop" or "reset" concerns a page or a pointer.
	userInterfaceWords = "drag browser zoom"
)

// commandKeys lists the keys of a tool's input whose value is a command.
const commandKeys = "command cmd run argv"

func (e *evaluator) checkTool(call Call) {
	e.isExempt = slices.ContainsFunc(e.policy.Allow.Tools, func(pattern string) bool {
		return matchTool(pattern, call)
	})
	for _, rule := range e.rules {
		for _, pattern := range rule.Tools {
			// Cursor does not report the server, so a rule applies to every server's tool of that name.
			_, toolPattern, hasServer := strings.Cut(strings.TrimPrefix(pattern, "mcp__"), "__")
			mayMatch := hasServer && call.MCPServer == "" && call.MCPTool != "" && toolPattern != "*" &&
				matchWildcard(toolPattern, call.MCPTool)
			if mayMatch || matchTool(pattern, call) {
				e.report(rule.ID, call.Tool)
			}
		}
	}
	if call.Input == nil {
		e.checkScript(call.Script, call.Dialect, call.Dir)
		return
	}
	words := splitWords(call.Tool)
	if call.MCPTool != "" {
		words = splitWords(call.MCPTool)
		isReadOnly := len(words) > 0 && shell.ContainsWord(readOnlyWords, words[0]) && !slices.Contains(words, "and")
		if hasAnyWord(words, destructiveWords) && !isReadOnly && !hasAnyWord(words, userInterfaceWords) {
			e.report(ruleDestructiveTool, call.Tool)
		}
	}
	arguments := listArguments("", call.Input, nil)
	for _, argument := range arguments {
		e.checkArgument(call, words, argument)
	}
	// Conclave masks the secrets in its own tools' arguments.
	if call.MCPTool != "" && call.MCPServer != "conclave" || hasAnyWord(words, "web fetch") {
		var outgoing strings.Builder
		for _, argument := range arguments {
			outgoing.WriteString(argument.key + ": " + strings.Join(argument.values, "\n") + "\n")
		}
		e.checkSecrets(outgoing.String(), secrets.KindJWT, func(string) bool { return true })
	}
}

func matchTool(pattern string, call Call) bool {
	return matchWildcard(pattern, call.Tool) || call.MCPTool != "" &&
		(matchWildcard(pattern, call.MCPTool) || matchWildcard(pattern,
			"mcp__"+call.MCPServer+"__"+call.MCPTool))
}

// argument is a string, or a list of strings, at any depth of a tool's input.
type argument struct {
	key    string
	values []string
}

func listArguments(key string, node any, arguments []argument) []argument {
	switch node := node.(type) {
	case string:
		return append(arguments, argument{key, []string{node}})
	case []any:
		list := argument{key: key}
		for _, item := range node {
			if value, isString := item.(string); isString {
				list.values = append(list.values, value)
			} else {
				arguments = listArguments(key, item, arguments)
			}
		}
		if len(list.values) > 0 {
			arguments = append(arguments, list)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(node)) {
			arguments = listArguments(name, node[name], arguments)
		}
	}
	return arguments
}

// checkArgument interprets an argument by its key and by the words of the tool's name.
func (e *evaluator) checkArgument(call Call, words []string, a argument) {
	key, value, isMCP := strings.Join(splitWords(a.key), ""), a.values[0], call.MCPTool != ""
	switch {
	case slices.Contains(words, "patch") && strings.Contains(value, "*** Begin Patch"):
		e.checkPatch(value, call.Dir)
	case shell.ContainsWord("path paths filepath filepaths absolutepath notebookpath targetfile file filename "+
		"source destination include", key):
		for _, name := range a.values {
			e.checkToolPath(words, e.expandHome(name), call.Dir)
		}
	case shell.ContainsWord(commandKeys, key) && (isMCP || slices.Contains(words, "monitor")) &&
		!hasAnyWord(words, writerWords):
		e.checkScript(shell.JoinArgs(a.values), shell.POSIX, call.Dir)
	case !isMCP && !hasAnyWord(words, "web fetch"):
	case shell.ContainsWord("sql statement statements", key) || key == "query" && !hasAnyWord(words, "search docs"):
		if slices.ContainsFunc(a.values, isDestructiveQuery) {
			e.report(ruleDropData, value)
		}
	case shell.ContainsWord("url uri", key) && isReviewURL(value),
		strings.HasPrefix(value, approvalIDPrefix) &&
			hasAnyWord(words, "approve reject decide answer signal update cancel retry delete terminate reset"),
		value == "review" && slices.Contains(words, "signal"):
		e.report(rules.AnswerReview, call.Tool)
	}
}

func (e *evaluator) checkToolPath(words []string, name, dir string) {
	access := fileAccess{path: shell.ResolvePath(dir, name)}
	switch {
	case len(name) > maxPathLength || name == "":
		return
	case hasAnyWord(words, "delete remove"):
		access.kind = rules.Delete
		e.checkDeletion(deletion{dir: dir, target: name, isRecursive: shell.IsDirectory(access.path)})
	case slices.Contains(words, "write"):
		access.kind = rules.Overwrite
		// A file tool routinely replaces the agent's own files outside the project, so only .env is checked.
		if path.Base(access.path) == ".env" {
			e.checkOverwrite(access.path)
		}
	case hasAnyWord(words, writerWords):
		access.kind = rules.Write
	case hasAnyWord(words, readerWords):
		access.kind = rules.Read
	default:
		return
	}
	e.checkFileAccess(access)
}

// checkPatch checks the files that a Codex apply_patch call names. The patch's content is data.
func (e *evaluator) checkPatch(patch, dir string) {
	for line := range strings.Lines(patch) {
		header, name, _ := strings.Cut(strings.TrimSpace(line), ": ")
		switch header {
		case "*** Add File", "*** Move to":
			e.checkToolPath([]string{"write"}, strings.TrimSpace(name), dir)
		case "*** Update File":
			e.checkToolPath([]string{"edit"}, strings.TrimSpace(name), dir)
		case "*** Delete File":
			e.checkToolPath([]string{"delete"}, strings.TrimSpace(name), dir)
		}
	}
}

// splitWords splits a snake_case, kebab-case or camelCase name into lower-case words.
func splitWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

func hasAnyWord(words []string, list string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return shell.ContainsWord(list, word) })
}
