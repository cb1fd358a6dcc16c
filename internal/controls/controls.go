// Package controls names a run's controls in each interface. Lower layers spell them as CLI flags and
// commands; a front end translates those in the messages that it shows.
package controls

import (
	"slices"
	"strings"
	"sync"

	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// Interface is a front end other than the CLI.
type Interface int

// Interfaces.
const (
	MCP Interface = iota
	Web
)

// control is a CLI flag, or a command in backticks, with its MCP name and its label in the web page.
// An empty name keeps the CLI's spelling.
type control struct{ cli, mcp, web string }

// commonControls holds the controls that are not options of a strategy.
var commonControls = []control{
	{"--max-cost", "maxCost", "Maximum cost"},
	{"--provider", "provider", "Provider"},
	{"--model", "model", "Models"},
	{"--effort", "effort", "Effort"},
	{"--local-only", "localOnly", "Local only"},
	{"--fast", "fastMode", "Fast"},
	{"--council", "council", "Panel"},
	{"--file", "files", "Files"},
	{"--context", "context", "Context"},
	{"--diff", "diff", ""},
	{"--advisor", "advisors", ""},
	{"--estimate", "estimate", "Estimate"},
	{"--save", "save", ""},
	{"--save-run", "saveRun", ""},
	{"--id", "runId", ""},
	{"--detach", "detach", ""},
	{"--priority", "priority", ""},
	{"--user", "userId", ""},
	{"--require-approval", "requiresHumanApproval", ""},
	{"--approve-answer", "approveAnswer", ""},
	{"--deadline", "deadline", ""},
	{"--project", "projectPath", ""},
	{"--focus", "focus", ""},
	{"--request", "request", ""},
	{"--base", "base", ""},
	{"--no-baseline", "noBaseline", ""},
	{"--min-coverage", "minCoverage", ""},
	{"--min-changed-coverage", "minChangedCoverage", ""},
	{"--language", "language", ""},
	{"--kind", "kind", ""},
	{"--status", "status", ""},
	{"--search", "search", ""},
	{"--limit", "limit", ""},
	{"--local", "local", ""},
	{"--wait", "waitSeconds", ""},
	{"`conclave runs`", "list_runs", "Runs"},
	{"`conclave councils`", "list_councils", ""},
	{"`conclave personas`", "list_personas", ""},
	{"`conclave models`", "list_models", ""},
	{"`conclave workflows`", "list_workflows", ""},
}

// getControlsByFlag indexes commonControls and the strategies' options by CLI spelling. The first entry has priority.
var getControlsByFlag = sync.OnceValue(func() map[string]control {
	controlsByFlag := map[string]control{}
	for _, option := range slices.Backward(strategy.ListOptions()) {
		controlsByFlag["--"+option.Flag] = control{"--" + option.Flag, option.Name, option.Label}
	}
	for _, common := range commonControls {
		controlsByFlag[common.cli] = common
	}
	return controlsByFlag
})

// GetName returns the name of a CLI flag in an interface, or "" if it has none there.
func GetName(flag string, target Interface) string {
	if target == Web {
		return getControlsByFlag()[flag].web
	}
	return getControlsByFlag()[flag].mcp
}

// tokenPattern matches a quoted span, a parenthesized span or a flag. Messages quote users' and providers' text
// in those spans, where parentheses need not balance, so a span extends to the last one in the message.
var tokenPattern = text.NewLazyRegexp(`"(?:[^"\\]|\\.)*"|` + "`[^`]*`" + `|\((?s:.*)\)|(?:^|\s)--[a-z][\w/=-]*`)

// Translate replaces the CLI's flags and commands in one of Conclave's own messages.
// Text in double quotes, backticks or parentheses stays as it is.
func Translate(message string, target Interface) string {
	return tokenPattern().ReplaceAllStringFunc(message, func(match string) string {
		token := strings.TrimSpace(match)
		name := GetName(token, target)
		if name == "" {
			return match
		}
		if target == Web {
			name = `"` + name + `"`
		}
		return strings.TrimSuffix(match, token) + name
	})
}

// TranslateEnvelope applies Translate to the fields that only Conclave writes. It skips a rejection, which
// quotes a reviewer or a model, and the error and warnings of a pipeline, which quote tools without delimiters.
func TranslateEnvelope(envelope run.Envelope, target Interface) run.Envelope {
	isPipeline := envelope.Kind == run.Check || envelope.Kind == run.Sequence
	if envelope.Status == run.Failed && (!isPipeline || envelope.Shortfall > 0) {
		envelope.Error = Translate(envelope.Error, target)
	}
	if !isPipeline {
		envelope.Warnings = TranslateAll(envelope.Warnings, target)
	}
	return envelope
}

// TranslateAll returns a copy of messages with Translate applied to each.
func TranslateAll(messages []string, target Interface) []string {
	messages = slices.Clone(messages)
	for i, message := range messages {
		messages[i] = Translate(message, target)
	}
	return messages
}
