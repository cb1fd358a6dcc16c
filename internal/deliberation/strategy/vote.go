package strategy

import (
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/run"
)

var vote = Descriptor{
	Kind:      run.Vote,
	Summary:   "Distinct models vote on a closed question",
	Arguments: "QUESTION --option X --option Y",
	Example: `  conclave vote "Is this crash a regression?" --option yes --option no --file crash.log
  conclave vote "Which team owns this?" --option billing --option search --confidence 0.9`,
	ToolSummary:        "distinct models pick an option",
	PromptSummary:      "Have several models vote on a closed question",
	PromptInstructions: "Pass every possible answer in options.",
	Options: []Option{
		newChoicesOption("a possible answer `X`"),
		{
			Name: "confidence", Flag: "confidence",
			Usage:       "with a saved calibration, stop at the probability `P`, from 0 to 1",
			Description: "if calibrated, stop at this probability",
			Label:       "Confidence", Hint: "optional, 0 to 1; needs a saved calibration",
			Field: func(request *run.Deliberation) any { return &request.Confidence },
		},
		{
			Name: "majority", Flag: "majority", Usage: "count equal votes, and ignore any saved calibration",
			Description: "ignore calibrations",
			Field:       func(request *run.Deliberation) any { return &request.Majority },
		},
		repoOption,
	},
	SeatMode: SeatModeModel,
	// Routing replaces this seat with one for each distinct model. A simulation has only one model, the caller.
	NewLayout: func(*run.Deliberation) participants.Layout {
		return participants.Layout{Seats: []participants.Participant{{ID: "voter", Name: "Voter"}}}
	},
	ListStages: func(*run.Deliberation, int) []Stage {
		return []Stage{{Role: participants.Advisor, Effort: DefaultVoteEffort}}
	},
}

// DefaultVoteEffort is the reasoning effort of a vote's calls, and of a calibration's.
const DefaultVoteEffort = run.EffortMedium
