// Package guard decides whether a coding agent's tool call is allowed, held for review or denied. It needs no engine
// and no model. It catches mistakes; it is not a sandbox.
package guard

import (
	"cmp"
	"context"
	"slices"

	"github.com/conclave/conclave/internal/guard/rules"
	"github.com/conclave/conclave/internal/guard/shell"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// The default rules that code applies.
const (
	ruleOutgoingSecret     = "outgoing-secret"
	ruleDeleteOutside      = "delete-outside-project"
	ruleDeleteUnrestorable = "delete-unrestorable"
	ruleDeleteUnknown      = "delete-unknown-path"
	ruleOverwriteFile      = "overwrite-file"
	ruleDiscardChanges     = "git-discard-changes"
	ruleDropData           = "drop-data"
	ruleDeleteVolumes      = "delete-volumes"
	ruleDeleteHosted       = "delete-hosted-resource"
	ruleRunDownload        = "run-download"
	ruleSendEnvironment    = "send-environment"
	ruleChangeSystem       = "change-system"
	ruleDestructiveCommand = "destructive-command"
	ruleDestructiveTool    = "destructive-tool"
	ruleDynamicCode        = "dynamic-code"
	ruleUnparsedCommand    = "unparsed-command"
)

// Call is one tool call, in a form that does not depend on the host.
type Call struct {
	// Tool is the host's name for the tool. For an MCP tool, MCPTool is the name without the host's prefix, and
	// MCPServer is set if the host reports it.
	Tool, MCPServer, MCPTool string
	// Dir is the absolute working directory.
	Dir string
	// Script is the source of a shell call, in Dialect.
	Script  string
	Dialect shell.Dialect
	// Input holds the arguments of any other call.
	Input map[string]any
}

// Environment describes the machine and the project. Its paths are absolute.
type Environment struct {
	ProjectRoot, HomeDir, TempDir string
	// DataDir is Conclave's home, and Executable is its program.
	DataDir, Executable string
	// HookFiles lists the hosts' hook configs, which variables may have moved from their default paths.
	HookFiles []string
	Getenv    func(string) string
	// RunGit runs git in ProjectRoot, and returns its output.
	RunGit func(ctx context.Context, args ...string) (string, error)
}

// Verdict is the result of Evaluate. Rule, Severity and Reason are those of the strictest match.
type Verdict struct {
	Decision rules.Decision `json:"decision"`
	Rule     string         `json:"rule"`
	Reason   string         `json:"reason"`
	Severity run.Severity   `json:"severity,omitempty"`
	// Matches lists every rule that matched, strictest first.
	Matches []run.RuleMatch `json:"matches,omitempty"`
}

// matchDetail is what a rule matched: a command if that is not nil, or else a text.
type matchDetail struct {
	command *shell.Command
	text    string
}

type evaluator struct {
	ctx context.Context
	Environment
	policy rules.Policy
	rules  []rules.Rule
	// patternsByProgram caches the parsed command patterns that can match a program.
	patternsByProgram map[string][]rulePattern
	// realPaths caches the real path of each path, or "" for a missing one.
	realPaths       map[string]string
	isAccessChecked map[fileAccess]bool
	// details maps the id of each rule that matched to what it matched.
	details map[string]matchDetail
	// isExempt is set while a command or tool that the policy allows is checked.
	isExempt bool
	// hasStashCommand is set after a git stash command, which makes the current git status out of date.
	hasStashCommand bool
	// movedFrom maps the destination of each earlier mv in the script to its sources.
	movedFrom              map[string][]string
	depth, gitCommandCount int
}

// Evaluate applies policy to call. It runs no part of the call; it may run git status and read file metadata.
func Evaluate(ctx context.Context, call Call, policy rules.Policy, environment Environment) Verdict {
	e := &evaluator{ctx: ctx, Environment: environment, policy: policy, rules: policy.ListRules(),
		patternsByProgram: map[string][]rulePattern{}, details: map[string]matchDetail{},
		movedFrom: map[string][]string{}, realPaths: map[string]string{}, isAccessChecked: map[fileAccess]bool{}}
	for _, dir := range []*string{&e.ProjectRoot, &e.HomeDir, &e.TempDir, &e.DataDir, &e.Executable, &call.Dir} {
		*dir = e.resolveSymlinks(shell.ResolvePath("", cmp.Or(*dir, shell.Unknown)))
	}
	e.checkTool(call)
	return e.buildVerdict(call)
}

func (e *evaluator) report(ruleID, detail string) { e.recordMatch(ruleID, matchDetail{text: detail}) }

func (e *evaluator) reportCommand(ruleID string, command *shell.Command) {
	e.recordMatch(ruleID, matchDetail{command: command})
}

// recordMatch records a rule's first match, unless the current command is exempt.
func (e *evaluator) recordMatch(ruleID string, detail matchDetail) {
	if _, isReported := e.details[ruleID]; !isReported && (!e.isExempt || rules.IsLocked(ruleID)) {
		e.details[ruleID] = detail
	}
}

func (e *evaluator) buildVerdict(call Call) Verdict {
	const maxDetailLength = 200
	matched := slices.DeleteFunc(slices.Clone(e.rules), func(rule rules.Rule) bool {
		_, isReported := e.details[rule.ID]
		return !isReported
	})
	if len(matched) == 0 {
		return Verdict{Decision: rules.Allow}
	}
	// "deny" sorts before "review".
	slices.SortStableFunc(matched, func(a, b rules.Rule) int {
		return cmp.Or(cmp.Compare(a.Decision, b.Decision), b.Severity.Rank()-a.Severity.Rank())
	})
	masker := newDetailMasker(call.Script, call.Dialect)
	var matches []run.RuleMatch
	for _, rule := range matched {
		detail := masker.maskDetail(e.details[rule.ID])
		matches = append(matches, run.RuleMatch{Rule: rule.ID, Severity: rule.Severity, Reason: rule.Reason,
			Detail: text.TruncateLine(detail, maxDetailLength)})
	}
	return Verdict{Decision: matched[0].Decision, Rule: matched[0].ID, Severity: matched[0].Severity,
		Reason: matches[0].Describe(), Matches: matches}
}
