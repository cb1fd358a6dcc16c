// Package strategy describes each strategy once. The CLI, MCP, the web form, cost estimates and governance read
// these descriptors.
package strategy

import (
	"slices"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/run"
)

// List returns the descriptors in the order of run.Strategies.
func List() []Descriptor {
	return []Descriptor{
		council,
		debate,
		brainstorm,
		evaluate,
		specReview,
		codeReview,
		vote,
	}
}

// Get returns the descriptor of kind, or the zero Descriptor if kind is not a strategy.
func Get(kind run.Kind) Descriptor {
	descriptors := List()
	if index := slices.IndexFunc(descriptors, func(d Descriptor) bool { return d.Kind == kind }); index >= 0 {
		return descriptors[index]
	}
	return Descriptor{}
}

// Descriptor describes one strategy.
type Descriptor struct {
	Kind run.Kind
	// Summary is one line for a person, in the CLI's help and the form.
	Summary string
	// Arguments and Example are for the CLI's help.
	Arguments, Example string
	// ToolSummary describes the strategy to an editor's model, which receives it with every prompt.
	ToolSummary string
	// PromptSummary and PromptInstructions make the strategy's MCP prompt.
	PromptSummary, PromptInstructions string
	// AgentSummary tells governance which steps suit the strategy. If it is empty, no step is routed to it.
	AgentSummary string

	Input    Input
	Options  []Option
	SeatMode SeatMode
	// NewLayout returns the participants that a request has by default.
	NewLayout func(request *run.Deliberation) participants.Layout
	// ListStages returns the groups of model calls, in order.
	ListStages func(request *run.Deliberation, participantCount int) []Stage
}

// Input is what a strategy's free text holds.
type Input int

// Inputs.
const (
	// QuestionInput is a required question.
	QuestionInput Input = iota
	// DocumentInput is a document that models quote. The CLI's arguments name its files.
	DocumentInput
	// InstructionInput is optional guidance, for a strategy whose options select the material.
	InstructionInput
)

// SeatMode is how a strategy's participants are chosen.
type SeatMode int

// Seat modes.
const (
	// SeatModePersona gives each persona of a council a seat.
	SeatModePersona SeatMode = iota
	// SeatModeRole has seats for roles that the strategy defines, so the form offers no council.
	SeatModeRole
	// SeatModeModel has no personas: routing creates one seat for each distinct model.
	SeatModeModel
)

// Stage is one group of parallel calls.
type Stage struct {
	// Role selects the effort in the config that overrides Effort.
	Role string `json:"-"`
	// LeadCallCount is the number of calls by the chair or judge. 0 means one call for each participant.
	LeadCallCount int `json:"leadCallCount,omitempty"`
	// RepliesRead is how many earlier replies each call reads.
	RepliesRead int        `json:"repliesRead,omitempty"`
	Effort      run.Effort `json:"effort"`
	// IsEffortChosen is true when the user set Effort, which is then never lowered to fit the budget.
	IsEffortChosen bool `json:"isEffortChosen,omitempty"`
	// HasTools is true when each call is a tool loop.
	HasTools bool `json:"hasTools,omitempty"`
	// IsOptional is true when the run reaches a verdict without the stage, so other stages have priority in the budget.
	IsOptional bool `json:"isOptional,omitempty"`
}

// listSingleStage is the ListStages of a strategy in which each participant answers once.
func listSingleStage(*run.Deliberation, int) []Stage {
	return []Stage{{Role: participants.Advisor, Effort: run.EffortHigh}}
}

// BuildPanel selects the participants of a normalized request. It assigns no models.
func BuildPanel(roster participants.Roster, request *run.Deliberation) (participants.Panel, error) {
	return roster.BuildPanel(request, Get(request.Kind()).NewLayout(request))
}

// CountDefaultCalls returns the number of model calls, and of sequential stages, in a run with default options.
func (d Descriptor) CountDefaultCalls() (callCount, stageCount int) {
	request := &run.Deliberation{Strategy: d.Kind}
	panel, _ := BuildPanel(participants.NewRoster(), request) // A default layout names only built-in personas.
	stages := d.ListStages(request, len(panel.Seats))
	for _, stage := range stages {
		if stage.LeadCallCount > 0 {
			callCount += stage.LeadCallCount
		} else {
			callCount += len(panel.Seats)
		}
	}
	return callCount, len(stages)
}
