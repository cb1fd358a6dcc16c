package routing

import (
	"context"
	"strings"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

// SimulationProvider is the provider of every participant when the caller supplies the replies.
const SimulationProvider = "simulation"

// Plan holds a deliberation's participants, their models and its cost limit.
type Plan struct {
	participants.Panel
	MaxCost  float64  `json:"maxCost"`
	Warnings []string `json:"warnings,omitempty"`
	// Stages is empty only in a format 1 history.
	Stages []strategy.Stage `json:"stages,omitempty"`
	// MaterialTokens estimates the input that is common to every call.
	MaterialTokens int `json:"materialTokens,omitempty"`
	// AnswerWords is the word limit of an answer in prose.
	AnswerWords int `json:"answerWords,omitempty"`
	// Calibration holds a vote's weights, whose Models are in the order of Seats. It is nil for a majority.
	Calibration *run.VoteWeights `json:"calibration,omitempty"`
}

// PlanDeliberation plans a normalised request whose files have been loaded.
func PlanDeliberation(ctx context.Context, settings config.Settings, request *run.Deliberation) (Plan, error) {
	withDefaults := *request
	ApplyDefaultCouncil(&withDefaults, settings.Config)
	descriptor := strategy.Get(request.Kind())
	layout := descriptor.NewLayout(&withDefaults)
	panel, err := participants.NewRoster(settings.Config.Roster, request.Roster).BuildPanel(&withDefaults, layout)
	if err != nil {
		return Plan{}, err
	}
	assigner := ModelAssigner{
		Settings:    settings,
		Request:     &request.Common,
		InputTokens: estimateDeliberationTokens(request),
	}
	plan := Plan{Panel: panel, MaxCost: assigner.GetMaxCost(), Stages: assigner.listStages(request, len(panel.Seats)),
		MaterialTokens: assigner.InputTokens, AnswerWords: participants.GetAnswerWordLimit(assigner.InputTokens)}
	if descriptor.SeatMode == strategy.SeatModeModel && !request.Simulate {
		return assigner.assignVoters(ctx, plan, request)
	}
	for rotationIndex, participant := range plan.listAllParticipants() {
		// The first model is the preferred one. A judge of two sides takes the next instead, to differ from both.
		if participant == &plan.Lead && !layout.HasSides {
			rotationIndex = 0
		}
		if request.Simulate {
			participant.Models = []llm.Model{{Provider: SimulationProvider, ID: "caller", Price: &llm.Price{}}}
			assigner.addWarning(
				"This run is a simulation: one model, the caller, played every seat. Its agreement with itself is not a second opinion.",
			)
		} else if err := assigner.AssignModels(ctx, participant, rotationIndex); err != nil {
			return Plan{}, err
		}
	}
	plan.Warnings = assigner.Warnings
	return plan, nil
}

// listStages returns the stages of the request's strategy, with the efforts that the request or the config chooses.
func (a *ModelAssigner) listStages(request *run.Deliberation, participantCount int) []strategy.Stage {
	stages := strategy.Get(request.Kind()).ListStages(request, participantCount)
	if request.Repo && request.Simulate {
		a.addWarning("repo was not used: a simulation has no tools. Read the files yourself before you answer.")
	}
	for i, stage := range stages {
		stages[i].HasTools = stage.HasTools || request.Repo && !request.Simulate && stage.Role == participants.Advisor
		if effort := a.getEffort(stage.Role); effort != "" {
			stages[i].Effort, stages[i].IsEffortChosen = effort, true
		}
	}
	return stages
}

// ApplyDefaultCouncil sets the configured default council on a council run that names none.
func ApplyDefaultCouncil(request *run.Deliberation, configured config.Config) {
	if request.Strategy == run.Council && request.Council == "" {
		request.Council = configured.DefaultCouncil
	}
}

// HasLineNumbers reports whether models read an attachment with line numbers. They would copy them into a
// quote of a document.
func HasLineNumbers(kind run.Kind, name, content string) bool {
	return strategy.Get(kind).Input != strategy.DocumentInput && participants.IsSourceCode(name, content)
}

// EstimateLineNumberTokens estimates the tokens that line numbers add to content.
func EstimateLineNumberTokens(content string) int {
	const tokensPerLine = 3
	return tokensPerLine * strings.Count(content, "\n")
}

func estimateDeliberationTokens(request *run.Deliberation) int {
	tokens := EstimateInputTokens(request.Question, request.Material)
	for _, attachment := range request.Attachments {
		if HasLineNumbers(request.Strategy, attachment.Name, attachment.Text) {
			tokens += EstimateLineNumberTokens(attachment.Text)
		}
	}
	for _, option := range request.Options {
		tokens += llm.EstimateTokens(option)
	}
	return tokens
}

// EstimateInputTokens estimates the token count of the input that is common to every participant.
func EstimateInputTokens(question string, material run.Material) int {
	tokens := llm.EstimateTokens(question) + llm.EstimateTokens(material.Context)
	for _, attachment := range material.Attachments {
		tokens += llm.EstimateTokens(attachment.Text)
	}
	return tokens
}

func (p *Plan) listAllParticipants() []*participants.Participant {
	var seats []*participants.Participant
	for i := range p.Seats {
		seats = append(seats, &p.Seats[i])
	}
	if p.Lead.ID != "" {
		seats = append(seats, &p.Lead)
	}
	return seats
}
