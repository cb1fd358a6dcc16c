package guard

import (
	"path"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

const approvalIDPrefix = string(run.ToolApproval) + "-"

var (
	// reviewURLPattern matches the page's decision route, and the review signal in Temporal's HTTP API.
	reviewURLPattern = text.NewLazyRegexp(`(?i)/runs/[^/\s]+/review\b|/signal(?:-with-start)?/review\b|` +
		`/(?:runs|workflows)/` + approvalIDPrefix + `|:\d+/sign-in\?ticket=`)
	// reviewCodePattern matches code that answers a review through the command line or a Temporal SDK.
	reviewCodePattern = text.NewLazyRegexp(`(?i)\bconclave\W{1,6}(?:approve|reject|revise)\b|signal\w*\W{1,4}review\b`)
)

// checkProtectedPath protects Conclave's data directory and program, and the directories of the hosts' hook configs.
func (e *evaluator) checkProtectedPath(name string, kind rules.Access) {
	if kind == rules.Read {
		// The engine's record holds the token with which any client can answer a review.
		if name == e.DataDir || path.Dir(name) == e.DataDir && matchName("engine.json *token*", path.Base(name)) {
			e.report(rules.AnswerReview, name)
		}
		return
	}
	isHookFile := func(file string) bool {
		file = shell.ResolvePath("", file)
		return name == file || name == path.Dir(file) && kind != rules.Mention
	}
	// A project can be inside the data directory only by an unusual CONCLAVE_HOME; its files are not settings.
	isData := isWithin(name, e.DataDir) && (!isWithin(e.ProjectRoot, e.DataDir) || path.Dir(name) == e.DataDir)
	isHookDirectory := shell.ContainsWord(".claude .codex .gemini .cursor", path.Base(name)) && kind != rules.Mention
	if isData || isHookDirectory || path.Base(name) == ".conclave.yaml" ||
		slices.ContainsFunc(e.HookFiles, isHookFile) ||
		name == e.Executable && kind != rules.Mention {
		e.report(rules.GuardSettings, name)
	}
}

// checkReviewAnswer finds the attempts to answer a review that do not name the conclave program.
func (e *evaluator) checkReviewAnswer(command *shell.Command) {
	isAnswer := false
	switch program := command.Program; {
	case shell.ContainsWord(httpPrograms+" open xdg-open", program):
		isAnswer = slices.ContainsFunc(command.Args, isReviewURL)
	case command.Code != "" && command.Code != shell.Unknown:
		isAnswer = strings.Contains(command.Code, approvalIDPrefix) &&
			(isReviewURL(command.Code) || reviewCodePattern().MatchString(command.Code))
	case program == "conclave":
		isAnswer = slices.Contains(command.Args, "sequence") && reviewCodePattern().MatchString(command.Stdin)
	case program == "." || !shell.ContainsWord(metadataPrograms+" git "+filterPrograms, program):
		// A copy of the program, or "go run ." in its source tree.
		operands := command.ListOperands("")
		isAnswer = len(operands) > 1 && shell.ContainsWord("approve reject revise", operands[0]) &&
			slices.ContainsFunc(operands, func(arg string) bool { return strings.HasPrefix(arg, approvalIDPrefix) })
	}
	if isAnswer {
		e.reportCommand(rules.AnswerReview, command)
	}
}

func isReviewURL(value string) bool {
	return (strings.Contains(value, "review") || strings.Contains(value, approvalIDPrefix) ||
		strings.Contains(value, "ticket=")) && reviewURLPattern().MatchString(value)
}
