package strategy

import (
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/scoring"
	"github.com/conclave/conclave/run"
)

var council = Descriptor{
	Kind:      run.Council,
	Summary:   "Opinions, anonymous peer review, and a chair's synthesis",
	Arguments: "QUESTION",
	Example: `  conclave council "Should we move to microservices?"
  git diff | conclave council "Is this safe?"
  conclave council "What should change?" --diff=main --file 'docs/**/*.md'
  conclave council "Buy or build?" --advisor skeptic=anthropic --advisor ethicist`,
	ToolSummary:        "opinions, anonymous peer review and a synthesis",
	PromptSummary:      "Ask a council of advisors",
	PromptInstructions: "Choose the council that fits, from list_councils.",
	AgentSummary:       "a hard decision, from several points of view",
	Options:            []Option{repoOption},
	NewLayout: func(request *run.Deliberation) participants.Layout {
		if participants.IsMostlySourceCode(request) {
			return participants.Layout{Lead: participants.NewChair(), Council: participants.CodeCouncil}
		}
		return participants.Layout{Lead: participants.NewChair(), Council: participants.DefaultCouncil}
	},
	ListStages: func(_ *run.Deliberation, participantCount int) []Stage {
		return []Stage{
			{Role: participants.Advisor, Effort: run.EffortHigh},
			{Role: participants.Reviewer, Effort: run.EffortLow, IsOptional: true,
				RepliesRead: min(participantCount-1, scoring.MaxAnswersPerBallot)},
			{Role: participants.Chair, Effort: run.EffortHigh, RepliesRead: participantCount, LeadCallCount: 1},
		}
	},
}
