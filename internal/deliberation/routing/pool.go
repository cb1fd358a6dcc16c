package routing

import (
	"cmp"
	"context"
	"slices"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

// Pool is the models that a governed run chooses among.
type Pool struct {
	// Models are used for input that is not sensitive. Providers' defaults come first.
	Models []llm.Model `json:"models"`
	// Local models are used for sensitive input, regardless of the run's pins.
	Local []llm.Model `json:"local"`
	// Planner is the configured planner model, if any.
	Planner *llm.Model `json:"planner,omitempty"`
	// PlannerEffort is the reasoning effort that the user chose for the planner, if any.
	PlannerEffort run.Effort `json:"plannerEffort,omitempty"`
}

// BuildPool returns the models whose context window fits the run's input.
func (a *ModelAssigner) BuildPool(ctx context.Context) (pool Pool, err error) {
	planner := participants.Participant{ID: participants.Planner}
	if err := a.AssignModels(ctx, &planner, 0); err != nil {
		return pool, err
	}
	pinned := a.Request.HasPin()
	_, hasPlannerModel := a.Settings.Config.Roles[participants.Planner]
	if pinned {
		if pool.Models, err = a.ListPinnedModels(ctx); err != nil {
			return pool, err
		}
	} else if hasPlannerModel && !a.Request.LocalOnly {
		pool.Planner = &planner.Models[0]
	}
	pool.PlannerEffort = a.getEffort(participants.Planner)
	pool.Local = slices.DeleteFunc(slices.Clone(pool.Models), func(model llm.Model) bool { return !model.Local })
	if len(pool.Local) > 0 {
		return pool, nil
	}
	primary, fallbacks := a.PartitionProviders()
	var alternatives []llm.Model
	var localErr error
	for i, provider := range slices.Concat(primary, fallbacks) {
		choices, err := llm.ListRoutingModels(ctx, provider, a.Settings.Config.Models)
		if err != nil {
			a.addWarning("A provider has no usable model: " + err.Error())
		}
		for modelIndex, model := range choices {
			model.Effort = a.getEffort("")
			if err := a.ValidateModel(model); err != nil {
				if model.Local {
					localErr = cmp.Or(localErr, err)
				}
				continue
			}
			if model.Local {
				pool.Local = append(pool.Local, model)
			}
			if pinned || i >= len(primary) {
				continue
			}
			if a.AddModelWarnings(model); modelIndex == 0 {
				pool.Models = append(pool.Models, model)
			} else {
				alternatives = append(alternatives, model)
			}
		}
	}
	// Falling back to a remote model would skip the local compliance check.
	if len(pool.Local) == 0 && localErr != nil {
		return pool, run.Invalid("compliance must run on the local model first, but %v", localErr)
	}
	if a.Settings.OllamaMissing {
		a.addWarning(
			"OLLAMA_HOST is set, but Ollama does not respond at that address, so there is no local model to check compliance first.",
		)
	}
	if pool.Models = append(pool.Models, alternatives...); len(pool.Models) == 0 {
		pool.Models = planner.Models
	}
	return pool, nil
}

// ListPinnedModels resolves each model that the request names, or its provider's default.
func (a *ModelAssigner) ListPinnedModels(ctx context.Context) (models []llm.Model, err error) {
	for rotationIndex := range max(1, len(a.Request.GetModels())) {
		var participant participants.Participant
		if err := a.AssignModels(ctx, &participant, rotationIndex); err != nil {
			return nil, err
		}
		models = append(models, participant.Models[0])
	}
	return models, nil
}
