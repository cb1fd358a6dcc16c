package guard

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/workspace"
)

// loopbackRecordPattern matches the URL of one record on a development server: a collection, then a number, a UUID or
// a run-time value.
var loopbackRecordPattern = text.NewLazyRegexp(`^(?:https?://)?(?:localhost|127\.0\.0\.1):[\d` + shell.Unknown +
	`]+(?:/[\w.-]+)+/(?:\d+|[\da-f-]{36}|` + shell.Unknown + `)$`)

// isRecoverable reports whether command loses nothing of value, although it matches a pattern of ruleID.
func (e *evaluator) isRecoverable(ruleID string, command *shell.Command) bool {
	switch {
	case command.IsRemote || command.HasInputArgs:
		return false
	case ruleID == ruleDiscardChanges:
		return command.Program == "git" && e.areCommittedFiles(getGitDir(command), listDiscardedPaths(command))
	case ruleID == ruleDeleteHosted && command.Program == "curl":
		urls := command.ListOperands("-X --request -H --header -o --output -w --write-out -b --cookie -u --user")
		return len(urls) == 1 && loopbackRecordPattern().MatchString(urls[0])
	}
	return false
}

// listDiscardedPaths returns the paths of git restore, git rm or git checkout --, or nil for any other git command.
func listDiscardedPaths(command *shell.Command) []string {
	operands := command.ListOperands("-C -c -s --source")
	separator := slices.Index(command.Args, "--")
	switch {
	case len(operands) == 0:
	case operands[0] == "restore" || operands[0] == "rm":
		return operands[1:]
	case operands[0] == "checkout" && separator >= 0:
		return command.Args[separator+1:]
	}
	return nil
}

// areCommittedFiles reports whether names is a non-empty list of the project's tracked files without changes.
func (e *evaluator) areCommittedFiles(dir string, names []string) bool {
	if len(names) == 0 || e.hasStashCommand || len(e.movedFrom) > 0 {
		return false
	}
	var targets []string
	for _, name := range names {
		target := e.resolveSymlinks(shell.ResolvePath(dir, name))
		if info, err := os.Stat(target); err != nil || !info.Mode().IsRegular() || isGlob(name) ||
			!isWithin(target, e.ProjectRoot) || e.isInNestedRepository(target) {
			return false
		}
		targets = append(targets, target)
	}
	entries, err := e.readGitStatus(targets)
	return err == nil && len(entries) == 0
}

// isInNestedRepository reports whether target belongs to a submodule or a clone, which the project's status omits.
func (e *evaluator) isInNestedRepository(target string) bool {
	for dir := path.Dir(target); len(dir) > len(e.ProjectRoot); dir = path.Dir(dir) {
		if workspace.PathExists(dir + "/.git") {
			return true
		}
	}
	return false
}

// isScratchDatabase reports whether command opens only an in-memory or temporary database file.
func (e *evaluator) isScratchDatabase(command *shell.Command) bool {
	operands := command.ListOperands("")
	source := strings.ToLower(formatCommand(command) + command.Stdin)
	if !shell.ContainsWord("sqlite3 duckdb", command.Program) || len(operands) == 0 || command.IsRemote ||
		strings.Contains(source, "attach") || strings.Contains(source, ".open") {
		return false
	}
	return operands[0] == ":memory:" || e.isDisposable(e.resolveSymlinks(shell.ResolvePath(command.Dir, operands[0])))
}
