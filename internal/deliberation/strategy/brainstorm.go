package strategy

import (
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/run"
)

var brainstorm = Descriptor{
	Kind:               run.Brainstorm,
	Summary:            "Ideas, scored and clustered",
	Arguments:          "QUESTION",
	ToolSummary:        "scored ideas",
	PromptSummary:      "Gather and score ideas",
	PromptInstructions: "Put any constraints in context.",
	AgentSummary:       "many ideas, scored",
	Options:            []Option{repoOption},
	NewLayout: func(*run.Deliberation) participants.Layout {
		return participants.Layout{Lead: participants.NewJudge(),
			Personas: []string{"visionary", "expansionist", "outsider", "growth_hacker", "first_principles"}}
	},
	ListStages: func(_ *run.Deliberation, participantCount int) []Stage {
		return []Stage{
			{Role: participants.Advisor, Effort: run.EffortMedium},
			{Role: participants.Judge, Effort: run.EffortMedium, RepliesRead: participantCount, LeadCallCount: 2},
		}
	},
}
