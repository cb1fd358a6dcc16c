package governance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// modelPool selects the models that the run may call. Its restrictions are never lifted.
type modelPool struct {
	config *payload.GovernanceConfig
	models *execution.ModelCaller

	// usePlaceholders replaces personal data with placeholders, because no local model is available.
	usePlaceholders bool
}

// restrictToLocal restricts every later call to a local model, if there is one.
func (p *modelPool) restrictToLocal() {
	if len(p.config.Local) > 0 {
		p.models.RestrictToLocal(p.config.Local[0])
	}
}

// getAllowedModels returns the models that the run may currently call.
func (p *modelPool) getAllowedModels() []llm.Model {
	if p.models.IsLocalOnly() {
		return p.config.Local
	}
	return p.config.Models
}

// newParticipant assigns an agent the first ranked model, with one failover model from each other provider.
func (p *modelPool) newParticipant(name, personaPrompt string, ranked []llm.Model) participants.Participant {
	if p.usePlaceholders {
		personaPrompt = strings.TrimSpace(personaPrompt + "\n\n" + p.config.Prompts.Tasks.Placeholders)
	}
	participant := participants.Participant{ID: name, Name: name, PersonaPrompt: personaPrompt}
	for _, model := range ranked {
		hasProvider := slices.ContainsFunc(participant.Models,
			func(m llm.Model) bool { return m.Provider == model.Provider })
		if !hasProvider && (model.Local || !ranked[0].Local) {
			participant.Models = append(participant.Models, model)
		}
	}
	return participant
}

func (p *modelPool) describeDestination() string {
	switch {
	case p.models.IsLocalOnly():
		return fmt.Sprintf("The run continues on this machine only (%s).", p.config.Local[0])
	case p.usePlaceholders:
		return "The text goes to " + strings.Join(p.listProviders(), ", ") +
			", with placeholders for the personal data that was found. " +
			"Names and other facts about people may remain in it."
	}
	return "The run continues with " + strings.Join(p.listProviders(), ", ") + "."
}

// listCallableModels returns every model that the run may call unless it is local-only.
func (p *modelPool) listCallableModels() []llm.Model {
	if p.config.Planner == nil {
		return p.config.Models
	}
	return append(slices.Clone(p.config.Models), *p.config.Planner)
}

// listProviders returns the providers of listCallableModels, or nil in a local-only run.
func (p *modelPool) listProviders() (names []string) {
	if p.models.IsLocalOnly() {
		return nil
	}
	for _, model := range p.listCallableModels() {
		if !slices.Contains(names, model.Provider) {
			names = append(names, model.Provider)
		}
	}
	return names
}

// getModelTextTag returns the exhibit tag for model output. Without a local model, it already has placeholders.
func (p *modelPool) getModelTextTag() string {
	if len(p.config.Local) == 0 {
		return payload.TagRedacted
	}
	return ""
}

func (p *modelPool) isLocalModel(name string) bool {
	for _, model := range p.config.Local {
		if model.String() == name {
			return true
		}
	}
	return false
}
