package governance

import (
	_ "embed"
	"slices"
	"sync"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/text"
)

//go:embed data/prompts.yaml
var promptsYAML []byte

// Prompts holds the agents' instructions, which are snapshotted per run.
type Prompts struct {
	Tasks struct {
		Plan         string `json:"Plan"`
		Personal     string `json:"Personal"`
		Business     string `json:"Business"`
		Ethics       string `json:"Ethics"`
		Policy       string `json:"Policy"`
		Select       string `json:"Select"`
		Work         string `json:"Work"`
		Improve      string `json:"Improve"`
		Compose      string `json:"Compose"`
		Revise       string `json:"Revise"`
		Assess       string `json:"Assess"`
		Placeholders string `json:"Placeholders"`
	} `json:"Tasks"`
	Assessors []Assessor `json:"Assessors"`
	Rules     []string   `json:"Rules"`
	Teams     []Team     `json:"Teams"`
}

// Assessor is one of the four QA agents.
type Assessor struct {
	Name       string   `json:"Name"`
	Dimensions []string `json:"Dimensions"`
	Prompt     string   `json:"Prompt"`
}

// Team is a named group that produces a step's output: each member revises the previous member's draft.
type Team struct {
	ID          string   `json:"ID" yaml:"id"`
	Description string   `json:"Description" yaml:"description"`
	Members     []Member `json:"Members" yaml:"members"`
}

// Member is one participant in a Team.
type Member struct {
	Name   string `json:"Name" yaml:"name"`
	Prompt string `json:"Prompt" yaml:"prompt"`
}

var getBuiltInPrompts = sync.OnceValue(func() Prompts { return participants.MustParse[Prompts](promptsYAML) })

// GetPrompts returns the built-in prompts, with the policy's rules and teams.
func (p Policy) GetPrompts() Prompts {
	prompts := getBuiltInPrompts()
	if p.DefaultRules != nil && !*p.DefaultRules {
		prompts.Rules = nil
	}
	prompts.Rules, prompts.Teams = slices.Concat(prompts.Rules, p.Rules), p.ListTeams()
	return prompts
}

// ListTeams lists the built-in teams and the policy's, which replace any of the same id.
func (p Policy) ListTeams() []Team {
	teams := slices.Clone(getBuiltInPrompts().Teams)
	for _, team := range p.Teams {
		teams = append(slices.DeleteFunc(teams,
			func(existing Team) bool { return text.FoldName(existing.ID) == text.FoldName(team.ID) }), team)
	}
	return teams
}
