package guard

import (
	"path"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
)

// checkCommandName covers the programs that have no patterns of their own, and a project's scripts and tasks.
func (e *evaluator) checkCommandName(command *shell.Command) {
	const (
		words = "destroy nuke wipe purge drop delete teardown obliterate"
		// localPrograms use those words only for packages, processes or generated files.
		localPrograms = "apt apt-get dpkg dnf yum brew pip pip3 snap pm2 rails rake defaults man help pytest go " +
			"cargo ip nmcli tmux conda pyenv jest vitest mocha playwright cypress rspec phpunit"
		taskRunners     = "npm pnpm yarn bun make just task bash sh python python3 node ansible-playbook"
		maxOperandCount = 3
	)
	program, operands := command.Program, command.ListOperands("--filter --workspace --prefix --dir --cwd -C")
	isTaskRunner := shell.ContainsWord(taskRunners, program)
	if !shell.IsKnown(program) || shell.ContainsWord(localPrograms+" "+fileProgramNames+" "+databaseClients, program) ||
		slices.Contains(operands, "cache") || slices.Contains(operands, "config") {
		return
	}
	if program == "node" && command.HasFlag("--check", "--test") ||
		shell.ContainsWord("bash sh", program) && len(command.Args) > 0 && command.Args[0] == "-n" {
		return
	}
	isDestructive, taskIndex := hasAnyWord(splitWords(program), words), findTaskIndex(program, operands)
	for i, operand := range operands[:min(len(operands), maxOperandCount)] {
		if shell.ContainsWord("test install add i", operand) {
			break
		}
		isTask := isTaskRunner && (taskIndex < 0 || i <= taskIndex) &&
			!strings.Contains(operand, " ") && !strings.Contains(operand, "test")
		isDestructive = isDestructive || shell.ContainsWord(words, operand) ||
			isTask && hasAnyWord(splitWords(path.Base(operand)), words)
	}
	if isDestructive && (isTaskRunner || !hasDefaultPatterns(program)) {
		e.reportCommand(ruleDestructiveCommand, command)
	}
}

// findTaskIndex returns the index of a package manager's script or subcommand, after which operands name packages and
// files. It returns -1 for any other program.
func findTaskIndex(program string, operands []string) int {
	switch {
	case !shell.ContainsWord("npm pnpm yarn bun", program):
		return -1
	case slices.Contains(operands, "workspace"):
		return slices.Index(operands, "workspace") + 2
	}
	return max(slices.Index(operands, "run"), slices.Index(operands, "run-script")) + 1
}

func hasDefaultPatterns(program string) bool {
	return slices.ContainsFunc(rules.Policy{}.ListRules(), func(rule rules.Rule) bool {
		return slices.ContainsFunc(rule.Commands, func(source string) bool {
			return matchProgram(source, program)
		})
	})
}
