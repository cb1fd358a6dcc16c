package routing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/strategy"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// defaultVoterCount bounds a panel for which the request names no models.
const defaultVoterCount = 5

// assignVoters gives plan one seat for each distinct model, and the calibration that measured exactly those models.
// A seat has no failover: another model's answer would be a second vote, or would get the wrong weight.
func (a *ModelAssigner) assignVoters(ctx context.Context, plan Plan, request *run.Deliberation) (Plan, error) {
	calibrations := request.Calibrations
	if request.Majority {
		calibrations = nil
	}
	models, err := a.listVoters(ctx, calibrations)
	if err != nil {
		return Plan{}, err
	}
	for _, weights := range calibrations {
		if ordered := orderByNames(models, weights.Models); ordered != nil {
			models, plan.Calibration = ordered, &weights
			break
		}
	}
	effort := a.getVoteEffort("")
	switch {
	case plan.Calibration != nil:
		effort = a.getVoteEffort(plan.Calibration.Effort)
		a.addCalibrationWarnings(plan.Calibration, request, effort)
	case len(calibrations) > 0:
		a.addWarning(fmt.Sprintf("No saved calibration measured exactly these models, so the vote is a majority "+
			"with no confidence. The latest measured %s.", strings.Join(calibrations[0].Models, ", ")))
	case request.Confidence != nil:
		a.addWarning("--confidence was not used: the vote is a majority until `conclave calibrate FILE --save` " +
			"has measured these models.")
	}
	if len(models) == 1 {
		a.addWarning(fmt.Sprintf("Only %s votes, so no other model checks its answer. Add models with --model.",
			models[0]))
	}
	plan.Seats = nil
	for _, model := range models {
		model.Effort = effort
		plan.Seats = append(plan.Seats, NewVoter(model))
	}
	plan.Stages[0].Effort, plan.Stages[0].IsEffortChosen, plan.Warnings = effort, true, a.Warnings
	return plan, nil
}

// NewVoter returns the participant that is model, with no persona.
func NewVoter(model llm.Model) participants.Participant {
	return participants.Participant{ID: model.String(), Name: model.String(), Models: []llm.Model{model}}
}

// getVoteEffort prefers the user's choice, then the calibration's. The budget never lowers it, since a model's
// accuracy depends on it.
func (a *ModelAssigner) getVoteEffort(calibrated run.Effort) run.Effort {
	return cmp.Or(a.getEffort(participants.Advisor), calibrated, strategy.DefaultVoteEffort)
}

func (a *ModelAssigner) addCalibrationWarnings(weights *run.VoteWeights, request *run.Deliberation, effort run.Effort) {
	if weights.QuestionCount < run.MinReliableQuestions {
		a.addWarning(
			fmt.Sprintf("The calibration has only %s, so the confidence is imprecise; a reliable estimate requires %d.",
				text.Pluralize(weights.QuestionCount, "question"), run.MinReliableQuestions),
		)
	}
	if request.Repo {
		a.addWarning("The calibration measured the models without repository tools, so the " +
			"confidence is an extrapolation.")
	}
	if optionCount := len(request.Options); optionCount < weights.MinOptions || optionCount > weights.MaxOptions {
		a.addWarning(fmt.Sprintf("The question has %d options, outside the calibration's range of %d to %d, "+
			"so the confidence is an extrapolation.", optionCount, weights.MinOptions, weights.MaxOptions))
	}
	if weights.Effort != "" && weights.Effort != effort {
		a.addWarning(fmt.Sprintf("The calibration measured the models at %s effort and this vote uses %s, "+
			"so the confidence is an extrapolation.", weights.Effort, effort))
	}
}

// listVoters returns the request's models, or else those of the first usable calibration, or else the defaults.
func (a *ModelAssigner) listVoters(ctx context.Context,
	calibrations []run.VoteWeights) (models []llm.Model, err error) {
	if len(a.Request.GetModels()) > 0 {
		pinned, err := a.ListPinnedModels(ctx)
		if models = removeDuplicateModels(pinned); len(models) < len(pinned) {
			a.addWarning("A model was named more than once, and votes once.")
		}
		if len(models) > run.MaxSeats {
			return nil, run.Invalid("got %d models, and the limit is %d", len(models), run.MaxSeats)
		}
		return models, err
	}
	for _, weights := range calibrations {
		if models = a.resolveModelNames(ctx, weights.Models); models != nil {
			return models, nil
		}
	}
	return a.listDefaultVoters(ctx)
}

// resolveModelNames returns nil unless every name is a model that the run may use. A name without a provider must
// be one that a provider lists: recorded answers may come from models that the user does not have.
func (a *ModelAssigner) resolveModelNames(ctx context.Context, names []string) (models []llm.Model) {
	for _, name := range names {
		model, err := a.resolvePinnedModel(ctx, run.Advisor{Model: name})
		provider, _ := a.Settings.FindProvider(model.Provider)
		isKnown := strings.HasPrefix(normalizeModelName(name), llm.NormalizeName(model.Provider)+"/") ||
			err == nil && isListedByProvider(provider, model)
		isAllowed := a.Request.Provider == "" ||
			llm.NormalizeName(a.Request.Provider) == llm.NormalizeName(model.Provider)
		if err != nil || !isKnown || !isAllowed || a.ValidateModel(model) != nil {
			return nil
		}
		models = append(models, model)
	}
	if models = orderByNames(removeDuplicateModels(models), names); models != nil {
		for _, model := range models {
			a.AddModelWarnings(model)
		}
	}
	return models
}

// listDefaultVoters takes the providers' default models in turn. Ollama has one default, so if it is the only
// provider, its other local models also vote.
func (a *ModelAssigner) listDefaultVoters(ctx context.Context) (models []llm.Model, err error) {
	for rotationIndex := range run.MaxSeats {
		var participant participants.Participant
		if err := a.AssignModels(ctx, &participant, rotationIndex); err != nil {
			return nil, err
		}
		if models = removeDuplicateModels(append(models, participant.Models[0])); len(models) == defaultVoterCount {
			return models, nil
		}
	}
	provider, _ := a.Settings.FindProvider(models[0].Provider)
	if len(models) > 1 || provider.API != llm.Ollama || provider.Model != "" || len(provider.Models) > 0 {
		return models, nil
	}
	ids, _ := llm.ListModelIDs(ctx, provider, a.Settings.Config.Models) // After an error, the default votes alone.
	for _, id := range ids {
		model, err := a.resolveModel(ctx, provider, id)
		if err == nil && model.Local && a.ValidateModel(model) == nil && len(models) < defaultVoterCount {
			models = removeDuplicateModels(append(models, model))
		}
	}
	return models, nil
}

func removeDuplicateModels(models []llm.Model) (distinct []llm.Model) {
	for _, model := range models {
		isSameModel := func(other llm.Model) bool {
			return other.Provider == model.Provider && isModelName(other.String(), model)
		}
		if !slices.ContainsFunc(distinct, isSameModel) {
			distinct = append(distinct, model)
		}
	}
	return distinct
}

// isModelName reports whether name is model's PROVIDER/ID or ID.
func isModelName(name string, model llm.Model) bool {
	name = normalizeModelName(name)
	return name == normalizeModelName(model.String()) || name == normalizeModelName(model.ID)
}

// normalizeModelName removes the differences that do not change the model: letter case, a provider's alias, and
// Ollama's tag "latest".
func normalizeModelName(name string) string {
	name = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), ":latest")
	if provider, id, hasProvider := strings.Cut(name, "/"); hasProvider {
		return llm.NormalizeName(provider) + "/" + id
	}
	return name
}

// orderByNames returns models in the order of names, or nil unless they correspond one to one.
func orderByNames(models []llm.Model, names []string) (ordered []llm.Model) {
	if len(models) != len(names) {
		return nil
	}
	remaining := slices.Clone(models)
	for _, name := range names {
		index := slices.IndexFunc(remaining, func(model llm.Model) bool { return isModelName(name, model) })
		if index < 0 {
			return nil
		}
		ordered = append(ordered, remaining[index])
		remaining = slices.Delete(remaining, index, index+1)
	}
	return ordered
}
