package governance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/run"
)

// Name prefixes of the agents that can execute a step.
const (
	TeamPrefix     = "team:"
	AdvisorPrefix  = "advisor:"
	StrategyPrefix = "strategy:"
	// EvaluationAgent is the only agent that requires options.
	EvaluationAgent = StrategyPrefix + string(run.Evaluate)
)

// minReportedBias is the minimum absolute bias that the selector's prompt mentions.
const minReportedBias = 0.1

// DescribeAgents returns the agents that can execute a step, and their descriptions for the selector's prompt.
func DescribeAgents(
	teams []Team,
	personas []run.Persona,
	preferences run.Preferences,
) (agents []string, descriptions string) {
	addAgent := func(agent, description string) {
		for _, preference := range preferences.Agents {
			if preference.Name == agent && preference.Bias >= minReportedBias {
				description += " (has done well here: prefer it when it fits)"
			} else if preference.Name == agent && preference.Bias <= -minReportedBias {
				description += " (has done poorly here: prefer another that fits)"
			}
		}
		agents, descriptions = append(agents, agent), descriptions+"- "+agent+": "+description+"\n"
	}
	for _, team := range teams {
		addAgent(TeamPrefix+team.ID, team.Description)
	}
	for _, persona := range personas {
		addAgent(AdvisorPrefix+persona.ID, strings.TrimSpace(persona.Speciality+" "+persona.Language))
	}
	for _, descriptor := range strategy.List() {
		if descriptor.AgentSummary != "" {
			addAgent(StrategyPrefix+string(descriptor.Kind), descriptor.AgentSummary)
		}
	}
	return agents, descriptions
}

// ValidateRoute returns an error for an evaluation route with invalid options.
func ValidateRoute(route run.Route) error {
	if route.Agent != EvaluationAgent {
		return nil
	}
	request := run.Deliberation{Strategy: run.Evaluate, Question: route.Rationale, Options: route.Options}
	if err := request.Normalize(); err != nil {
		return fmt.Errorf("%s: %w", EvaluationAgent, err)
	}
	return nil
}

// FindTeam returns the team whose prefixed id equals agent.
func FindTeam(teams []Team, agent string) (Team, bool) {
	index := slices.IndexFunc(teams, func(team Team) bool { return TeamPrefix+team.ID == agent })
	if index < 0 {
		return Team{}, false
	}
	return teams[index], true
}
