package strategy

import (
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/run"
)

var specReview = Descriptor{
	Kind:               run.SpecReview,
	Summary:            "Specialist reviews of a specification, and a risk matrix",
	Arguments:          "FILE...|-",
	ToolSummary:        "the risks in a specification",
	PromptSummary:      "Find the risks in a specification",
	PromptInstructions: "If I name a file, pass it in files.",
	AgentSummary:       "the risks in a specification",
	Input:              DocumentInput,
	Options: []Option{
		{
			Name: "areas", Flag: "area", Usage: "review only the area `NAME`, which may be any subject (repeatable)",
			Description: "the specialities",
			Label:       "Areas", Hint: "optional, one a line; six specialists by default",
			Field: func(request *run.Deliberation) any { return &request.Areas },
		},
		newFailOnOption("risk"),
		repoOption,
	},
	SeatMode: SeatModeRole,
	NewLayout: func(request *run.Deliberation) participants.Layout {
		if request.Council != "" && len(request.Areas) == 0 {
			return participants.Layout{}
		}
		return participants.Layout{Seats: participants.ListSpecialists(request.Areas)}
	},
	ListStages: listSingleStage,
}
