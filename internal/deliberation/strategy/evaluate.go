package strategy

import (
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/run"
)

var evaluate = Descriptor{
	Kind:               run.Evaluate,
	Summary:            "Score options on weighted criteria",
	Arguments:          "QUESTION --option X --option Y",
	ToolSummary:        "weighted scoring of options",
	PromptSummary:      "Score options on weighted criteria",
	PromptInstructions: "Pass the options that I name, and any criteria; ask me if there are fewer than two options.",
	AgentSummary:       "named alternatives, scored on criteria",
	Options: []Option{
		newChoicesOption("an option `X` to score"),
		{
			Name: "criteria", Flag: "criterion",
			Usage:       "a criterion, as `NAME=WEIGHT`; 0.4, 40% and 2 are all weights (repeatable)",
			Description: "optional",
			Label:       "Criteria", Hint: "optional",
			Field: func(request *run.Deliberation) any { return &request.Criteria },
		},
		repoOption,
	},
	NewLayout: func(*run.Deliberation) participants.Layout {
		return participants.Layout{Personas: []string{"pragmatist", "skeptic", "business_analyst"}}
	},
	ListStages: listSingleStage,
}
