package strategy

import (
	"cmp"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/run"
)

var debate = Descriptor{
	Kind:               run.Debate,
	Summary:            "Pro and con, then a judge",
	Arguments:          "QUESTION",
	ToolSummary:        "pro, con and a judge",
	PromptSummary:      "Have two sides debate a proposal",
	PromptInstructions: "Word it as a question that yes or no answers.",
	AgentSummary:       "a yes or no question, argued both ways",
	Options: []Option{{
		Name: "rounds", Flag: "rounds", Usage: "`N` rounds of rebuttal after the openings (default 2, at most 10)",
		Description: "0 to 10 rebuttals, default 2",
		Label:       "Rounds", Hint: "of rebuttal: 0 to 10, default 2",
		Field: func(request *run.Deliberation) any { return &request.Rounds },
	}, repoOption},
	SeatMode: SeatModeRole,
	NewLayout: func(*run.Deliberation) participants.Layout {
		return participants.Layout{Lead: participants.NewJudge(), Seats: participants.ListDebaters(), HasSides: true}
	},
	ListStages: func(request *run.Deliberation, _ int) (stages []Stage) {
		totalRounds := 1 + *cmp.Or(request.Rounds, new(run.DefaultRounds))
		for round := range totalRounds {
			stages = append(stages, Stage{Role: participants.Advisor, Effort: run.EffortMedium, RepliesRead: 2 * round})
		}
		return append(stages,
			Stage{Role: participants.Judge, Effort: run.EffortHigh, RepliesRead: 2 * totalRounds, LeadCallCount: 2})
	},
}
