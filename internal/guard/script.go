package guard

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
)

// maxEmbeddingDepth bounds shell code inside another language's code inside shell code.
const maxEmbeddingDepth = 3

// rulePattern is a command pattern and its rule. An empty ruleID marks a pattern of the policy's allow list.
type rulePattern struct {
	rules.CommandPattern
	ruleID    string
	isDefault bool
}

func (e *evaluator) analyzeScript(source string, dialect shell.Dialect, dir string) shell.Script {
	return shell.Analyze(source, dialect, shell.Environment{Dir: dir, ProjectRoot: e.ProjectRoot, HomeDir: e.HomeDir,
		TempDir: e.TempDir, Getenv: e.Getenv})
}

func (e *evaluator) checkScript(source string, dialect shell.Dialect, dir string) {
	e.depth++
	defer func() { e.depth-- }()
	if e.depth > maxEmbeddingDepth {
		e.report(ruleUnparsedCommand, "the command is too deeply nested to analyze")
		return
	}
	script := e.analyzeScript(source, dialect, dir)
	for _, problem := range script.Problems {
		e.report([]string{shell.Unparsed: ruleUnparsedCommand, shell.DynamicCode: ruleDynamicCode,
			shell.DownloadedCode: ruleRunDownload}[problem.Kind], problem.Detail)
	}
	for _, command := range script.Commands {
		e.checkCommand(command)
	}
	e.checkOutgoingData(source, script)
}

func (e *evaluator) listPatterns(program string) []rulePattern {
	patterns, isCached := e.patternsByProgram[program]
	if isCached {
		return patterns
	}
	for _, rule := range append([]rules.Rule{{Selector: e.policy.Allow}}, e.rules...) {
		for _, source := range rule.Commands {
			if matchProgram(source, program) {
				pattern, _ := rules.ParseCommandPattern(source) // The policy has been validated.
				patterns = append(patterns, rulePattern{pattern, rule.ID, rule.Source == "default"})
			}
		}
	}
	e.patternsByProgram[program] = patterns
	return patterns
}

func (e *evaluator) checkCommand(command *shell.Command) {
	wasExempt := e.isExempt
	defer func() { e.isExempt = wasExempt }()
	if command.Program != "" && command.Program == shell.GetProgramName(e.Executable) {
		command.Program = "conclave"
	}
	if isHelpRequest(command) {
		return
	}
	// A preview flag may be another flag's value, so it does not exempt a command from the locked rules.
	e.isExempt = e.isExempt || isPreview(command)
	hasDefaultMatch := false
	for _, pattern := range e.listPatterns(command.Program) {
		switch {
		case !matchArgs(pattern.CommandPattern, command):
		case pattern.ruleID == "":
			e.isExempt = true
		default:
			// A configured rule must not replace destructive-command, whose severity may be higher.
			hasDefaultMatch = hasDefaultMatch || pattern.isDefault
			if !e.isRecoverable(pattern.ruleID, command) {
				e.reportCommand(pattern.ruleID, command)
			}
		}
	}
	for _, access := range listFileAccesses(command) {
		if access.kind == rules.Overwrite && access.path == command.AbsentFile {
			access.kind = rules.Write
		}
		// Exporting a .env file reveals no more than sourcing it.
		if access.kind == rules.Read && command.IsExported && matchName(".env .env.*", path.Base(access.path)) {
			access.kind = rules.Mention
		}
		e.checkFileAccess(access)
		if access.kind == rules.Overwrite && !command.IsRemote {
			e.checkOverwrite(access.path)
		}
	}
	if command.IsWrapper {
		return
	}
	e.hasStashCommand = e.hasStashCommand || command.Program == "git" && slices.Contains(command.Args, "stash")
	e.checkDeletionCommand(command)
	e.checkDatabaseClient(command)
	e.checkReviewAnswer(command)
	e.checkInlineCode(command)
	e.checkProgram(command)
	if !hasDefaultMatch {
		e.checkCommandName(command)
	}
}

// isHelpRequest reports whether a conclave command only prints its help.
func isHelpRequest(command *shell.Command) bool {
	index := slices.IndexFunc(command.Args, shell.IsFlag)
	return command.Program == "conclave" && index >= 0 && slices.Equal(command.Args[index:], []string{"--help"})
}

// isPreview reports whether a command only prints help, or what it would do.
func isPreview(command *shell.Command) bool {
	// The arguments of a wrapper or an interpreter belong to other code, which may ignore these flags.
	if command.IsWrapper || command.Code != "" {
		return false
	}
	for _, arg := range command.Args {
		if arg == "--" {
			break
		}
		if shell.ContainsWord("--help -help --dry-run --dryrun --dry-run=client --dry-run=server --dry-run=true "+
			"-whatif",
			strings.ToLower(arg)) {
			return true
		}
	}
	return slices.Equal(command.Args, []string{"--version"}) ||
		command.Program == "aws" && len(command.Args) > 0 && command.Args[len(command.Args)-1] == "help"
}

// checkProgram applies the checks that depend on the file system or on another command.
func (e *evaluator) checkProgram(command *shell.Command) {
	switch command.Program {
	case "git":
		// "git checkout NAME" discards changes if NAME is a path.
		operands := command.ListOperands("-C -c -b -B")
		if len(operands) < 2 || operands[0] != "checkout" || command.HasFlag("-b", "-B", "--ours", "--theirs") {
			return
		}
		if e.isRecoverable(ruleDiscardChanges, command) {
			return
		}
		target := shell.ResolvePath(getGitDir(command), operands[len(operands)-1])
		if _, err := os.Lstat(target); len(operands) > 2 || isGlob(target) || err == nil && e.hasModifiedFiles(target) {
			e.reportCommand(ruleDiscardChanges, command)
		}
	case shell.Unknown:
		if command.HasFlag("-r", "-R", "-f", "-D", "--force", "--hard") ||
			slices.ContainsFunc(command.Args, func(arg string) bool {
				return hasAnyWord(splitWords(arg), destructiveWords)
			}) {
			e.reportCommand(ruleDynamicCode, command)
		}
	case "apply_patch", "applypatch":
		e.checkPatch(strings.Join(append([]string{command.Stdin}, command.Args...), "\n"), command.Dir)
	case "chmod", "chown", "chgrp":
		operands := command.ListOperands("")
		if !command.HasFlag("-R", "--recursive") || len(operands) == 0 {
			return
		}
		for _, operand := range operands[1:] {
			target := shell.ResolvePath(command.Dir, operand)
			if shell.IsKnown(target) && !isWithin(target, e.ProjectRoot) && !e.isDisposable(target) {
				e.reportCommand(ruleChangeSystem, command)
			}
		}
	case "docker", "podman":
		isListing := func(source *shell.Command) bool {
			return source.Program == command.Program && source.HasFlag("-q")
		}
		isRemoval := slices.Contains(command.Args, "rm") || slices.Contains(command.Args, "rmi")
		if isRemoval && shell.FindSource(command.Sources, isListing) != nil {
			e.reportCommand(ruleDeleteVolumes, command)
		}
	}
}

func getGitDir(command *shell.Command) string {
	dir := command.Dir
	for args := command.Args; len(args) > 1 && args[0] == "-C"; args = args[2:] {
		dir = shell.ResolvePath(dir, args[1])
	}
	return dir
}

func formatCommand(command *shell.Command) string {
	return strings.Join(append([]string{command.Program}, command.Args...), " ")
}
