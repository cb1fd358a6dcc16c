package strategy

import (
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/run"
)

var codeReview = Descriptor{
	Kind:      run.CodeReview,
	Summary:   "Find bugs in a git change, and verify each one",
	Arguments: "[INSTRUCTIONS]",
	Example: `  conclave code-review
  conclave code-review --base main --fail-on high
  conclave code-review --staged "Check the locking"
  conclave code-review --pr 42 --post`,
	ToolSummary:        "verified bugs in the project's git change, by default the uncommitted one; needs no question",
	PromptSummary:      "Review a change for bugs",
	PromptInstructions: "It reads the change from git itself, so pass no diff. Set post only if I ask for it.",
	Input:              InstructionInput,
	Options: []Option{
		{
			Name: "base", Flag: "base", Description: "a branch to compare with",
			Usage: "review the changes since the merge base with `REF`, uncommitted ones included",
			Label: "Base", Hint: "optional: review the changes since this branch",
			Field: func(request *run.Deliberation) any { return &request.BaseRef },
		},
		{
			Name: "staged", Flag: "staged", Usage: "review the staged changes", Description: "the index",
			Label: "Staged changes only",
			Field: func(request *run.Deliberation) any { return &request.Staged },
		},
		{
			Name: "commit", Flag: "commit", Usage: "review the commit `SHA`", Description: "one commit",
			Label: "Commit", Hint: "optional: review one commit",
			Field: func(request *run.Deliberation) any { return &request.Commit },
		},
		{
			Name: "pr", Flag: "pr", Usage: "review the GitHub pull request `N`", Description: "a GitHub pull request",
			Label: "Pull request", Hint: "optional: its number on GitHub",
			Field: func(request *run.Deliberation) any { return &request.PullRequest },
		},
		{
			Name: "post", Flag: "post", Description: "publish on the pr; only if the user asks",
			Usage: "post the findings as a review of the pull request",
			Field: func(request *run.Deliberation) any { return &request.Post },
		},
		{
			Name: "exclude", Flag: "exclude", Description: "globs to skip",
			Usage: "skip the files that match `GLOB` (repeatable)",
			Label: "Exclude", Hint: "optional: globs of files to skip, one a line",
			Field: func(request *run.Deliberation) any { return &request.Exclude },
		},
		{
			Name: "fresh", Flag: "fresh", Description: "reuse no earlier review",
			Usage: "reuse nothing from earlier reviews of the branch",
			Field: func(request *run.Deliberation) any { return &request.Fresh },
		},
		newFailOnOption("confirmed finding"),
	},
	SeatMode: SeatModeRole,
	NewLayout: func(*run.Deliberation) participants.Layout {
		return participants.Layout{Lead: participants.Participant{ID: "verifier", Name: "Verifier"},
			Seats: listFinders()}
	},
	// The change determines how often each seat is called; see codereview.NewPlan.
	ListStages: func(*run.Deliberation, int) []Stage {
		return []Stage{
			{Role: participants.Advisor, Effort: run.EffortMedium},
			{Role: participants.Judge, Effort: run.EffortMedium, LeadCallCount: 1},
		}
	},
}

// listFinders returns the default finders. The first reads the plain diff, and the others have tools.
func listFinders() []participants.Participant {
	return []participants.Participant{
		{ID: "diff", Name: "Diff finder", PersonaPrompt: "Read the diff from start to end, and pay most attention " +
			"to mistakes that are visible in it, and to files that disagree with each other."},
		{ID: "logic", Name: "Logic finder", PersonaPrompt: "Pay most attention to boundary values, error paths, " +
			"concurrency, resource lifetimes, and callers that the change breaks."},
		{ID: "security", Name: "Security finder", PersonaPrompt: "Pay most attention to untrusted input, " +
			"authorization, exposed data, and the project's rules."},
	}
}
