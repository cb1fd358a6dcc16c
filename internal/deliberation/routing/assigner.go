// Package routing assigns models to participants and a cost limit to a run. The starter uses it to reject an
// infeasible run early, and the Prepare activities to snapshot a run's plan.
package routing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/llm/catalog"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// minReplyContextTokens is the context, in tokens, that a model needs in addition to the input.
const minReplyContextTokens = 1024

var errNotLocal = run.Invalid(
	"the run is local-only, but no local model is available; start Ollama with a chat model, and pin no remote provider",
)

// ModelAssigner assigns models to the participants of one run.
type ModelAssigner struct {
	Settings config.Settings
	Request  *run.Common
	// InputTokens is the size of the input that is common to every participant.
	InputTokens int
	Warnings    []string
}

// GetMaxCost returns the run's cost limit in US dollars.
func (a *ModelAssigner) GetMaxCost() float64 {
	if limit := cmp.Or(a.Request.Allowance, a.Request.MaxCost); limit != nil {
		return *limit
	}
	return a.Settings.Config.GetMaxCost()
}

// AssignModels sets participant.Models. An unpinned participant gets the provider at rotationIndex, with the others for
// failover. The participant's id may be a role in the config.
func (a *ModelAssigner) AssignModels(
	ctx context.Context,
	participant *participants.Participant,
	rotationIndex int,
) error {
	if len(a.Settings.Providers) == 0 {
		return run.Invalid("%s", llm.GetSetupInstructions(""))
	}
	pin, err := a.getPin(*participant, rotationIndex)
	if err != nil {
		return err
	}
	if pin.Model != "" {
		var model llm.Model
		if model, err = a.resolvePinnedModel(ctx, pin); err == nil {
			participant.Models, err = []llm.Model{model}, a.ValidateModel(model)
		}
	} else {
		participant.Models, err = a.selectRoundRobin(ctx, pin.Provider, rotationIndex)
	}
	if err != nil {
		return err
	}
	for i := range participant.Models {
		participant.Models[i].Effort = a.getEffort(participant.ID)
	}
	a.AddModelWarnings(participant.Models[0])
	return nil
}

// getEffort returns the effort that the request or the config chooses for a role, or "".
func (a *ModelAssigner) getEffort(role string) run.Effort {
	return cmp.Or(a.Request.Effort, a.Settings.Config.Effort.Get(role))
}

// getPin prefers the participant's pin, then the run's, then the config's.
func (a *ModelAssigner) getPin(participant participants.Participant, rotationIndex int) (run.Advisor, error) {
	pin := participant.Pin
	pin.Provider = cmp.Or(pin.Provider, a.Request.Provider)
	if models := a.Request.GetModels(); pin.Model == "" && len(models) > 0 &&
		llm.NormalizeName(pin.Provider) == llm.NormalizeName(a.Request.Provider) {
		pin.Model = models[rotationIndex%len(models)]
	}
	configured, setting := a.getConfiguredPin(participant)
	isOverridden := pin.Model != "" ||
		pin.Provider != "" && llm.NormalizeName(pin.Provider) != llm.NormalizeName(configured.Provider)
	if configured.Provider == "" || a.Request.LocalOnly || isOverridden {
		return pin, nil
	}
	if _, err := a.findProvider(configured.Provider); err != nil {
		return pin, fmt.Errorf("%s in the config: %w", setting, err)
	}
	return configured, nil
}

// getConfiguredPin returns the participant's pin from its council, seats or roles, and the name of that setting.
func (a *ModelAssigner) getConfiguredPin(participant participants.Participant) (pin run.Advisor, setting string) {
	if participant.CouncilPin.Provider != "" {
		return participant.CouncilPin, "the council's seat " + participant.CouncilPin.ID
	}
	for _, entry := range slices.Backward(a.Settings.Config.Seats) {
		if advisor := run.ParseAdvisor(entry); participant.HasName(advisor.ID) {
			return advisor, "the seat " + advisor.ID
		}
	}
	return run.ParseAdvisor(participant.ID + "=" + a.Settings.Config.Roles[participant.ID]), "roles." + participant.ID
}

// PartitionProviders splits the providers into primary and fallback ones. Ollama is a fallback when any other provider is
// available, unless the run is local-only.
func (a *ModelAssigner) PartitionProviders() (primary, fallbacks []llm.Provider) {
	for _, provider := range a.Settings.Providers {
		if provider.Name == string(llm.Ollama) && len(a.Settings.Providers) > 1 && !a.Request.LocalOnly {
			fallbacks = append(fallbacks, provider)
		} else {
			primary = append(primary, provider)
		}
	}
	return primary, fallbacks
}

// candidate is an unresolved model that a participant may use.
type candidate struct {
	provider   llm.Provider
	modelID    string
	isFallback bool
}

// listCandidates orders the models for rotationIndex, round-robin over providers and then over each provider's
// models. A non-empty providerName excludes other providers.
func (a *ModelAssigner) listCandidates(providerName string, rotationIndex int) (candidates []candidate, err error) {
	primary, fallbacks := a.PartitionProviders()
	if providerName != "" {
		provider, err := a.findProvider(providerName)
		if err != nil {
			return nil, err
		}
		primary, fallbacks = []llm.Provider{provider}, nil
	}
	first, round := rotationIndex%len(primary), rotationIndex/len(primary)
	for _, provider := range slices.Concat(primary[first:], primary[:first]) {
		ids := provider.GetDefaultModelIDs()
		candidates = append(candidates, candidate{provider: provider, modelID: ids[round%len(ids)]})
	}
	if ids := primary[first].GetDefaultModelIDs(); len(ids) > 1 {
		candidates = append(candidates, candidate{provider: primary[first], modelID: ids[(round+1)%len(ids)]})
	}
	for _, provider := range fallbacks {
		candidates = append(candidates, candidate{provider: provider, isFallback: true})
	}
	return candidates, nil
}

func (a *ModelAssigner) selectRoundRobin(
	ctx context.Context,
	providerName string,
	rotationIndex int,
) ([]llm.Model, error) {
	candidates, err := a.listCandidates(providerName, rotationIndex)
	if err != nil {
		return nil, err
	}
	var models []llm.Model
	var firstErr error
	for _, candidate := range candidates {
		model, err := a.resolveModel(ctx, candidate.provider, candidate.modelID)
		if err == nil {
			err = a.ValidateModel(model)
		}
		switch {
		case errors.Is(err, errNotLocal):
		case err != nil:
			firstErr = cmp.Or(firstErr, err)
		case len(models) == 0 && firstErr != nil && candidate.isFallback:
			return nil, firstErr
		case len(models) == 0 && firstErr != nil:
			a.addWarning("A seat was assigned another model: " + firstErr.Error())
			fallthrough
		case len(models) == 0 || model.Local || !models[0].Local:
			models = append(models, model)
		}
	}
	if len(models) == 0 {
		return nil, cmp.Or(firstErr, errNotLocal)
	}
	return models, nil
}

func (a *ModelAssigner) resolvePinnedModel(ctx context.Context, pin run.Advisor) (llm.Model, error) {
	if pin.Provider != "" {
		provider, err := a.findProvider(pin.Provider)
		if err != nil {
			return llm.Model{}, err
		}
		return a.resolveModel(ctx, provider, pin.Model)
	}
	// A provider's name takes precedence over another provider's id that starts the same way.
	prefix, id, _ := strings.Cut(pin.Model, "/")
	named, isNamed := a.Settings.FindProvider(prefix)
	if isNamed && id != "" {
		if model, err := a.resolveModel(ctx, named, id); err == nil && isListedByProvider(named, model) {
			return model, nil
		}
	}
	for _, provider := range a.Settings.Providers {
		if model, err := a.resolveModel(ctx, provider, pin.Model); err == nil && isListedByProvider(provider, model) {
			return model, nil
		}
	}
	if isNamed && id != "" {
		return a.resolveModel(ctx, named, id)
	}
	// The prefix names a provider that is not set up, so the prompt must not go to an unrelated one.
	hasProviderPrefix := id != "" && llm.IsBuiltinProvider(prefix)
	primary, _ := a.PartitionProviders()
	if len(primary) == 1 && (!hasProviderPrefix || primary[0].AcceptsVendorPrefix(prefix)) {
		return a.resolveModel(ctx, primary[0], pin.Model)
	}
	if hasProviderPrefix {
		_, err := a.findProvider(prefix)
		return llm.Model{}, run.Invalid("model %q: %v To use another provider's model with that id, also specify "+
			"the provider.", pin.Model, err)
	}
	return llm.Model{}, run.Invalid("none of the providers (%s) lists the model %q; also specify the provider",
		a.formatProviderNames(), pin.Model)
}

// isListedByProvider reports whether the catalog, the config or the server itself lists the model.
func isListedByProvider(provider llm.Provider, model llm.Model) bool {
	return provider.API != llm.Command &&
		(!model.IsPriceEstimated || slices.Contains(provider.GetDefaultModelIDs(), model.ID))
}

func (a *ModelAssigner) findProvider(name string) (llm.Provider, error) {
	provider, ok := a.Settings.FindProvider(name)
	if !ok {
		return provider, run.Invalid(
			"the provider %q is not available (available providers: %s). %s",
			name,
			a.formatProviderNames(),
			llm.GetSetupInstructions(llm.NormalizeName(name)),
		)
	}
	return provider, nil
}

func (a *ModelAssigner) formatProviderNames() string {
	var names []string
	for _, provider := range a.Settings.Providers {
		names = append(names, provider.Name)
	}
	return strings.Join(names, ", ")
}

func (a *ModelAssigner) resolveModel(ctx context.Context, provider llm.Provider, id string) (llm.Model, error) {
	model, err := llm.ResolveModel(ctx, provider, id, a.Settings.Config.Models)
	if err != nil {
		return model, run.Invalid("%v", err)
	}
	return model, nil
}

// ValidateModel rejects a model whose context window is too small for the input, or that is remote in a local-only run.
func (a *ModelAssigner) ValidateModel(model llm.Model) error {
	if a.Request.LocalOnly && !model.Local {
		return errNotLocal
	}
	if model.ContextTokens > 0 && a.InputTokens+minReplyContextTokens > model.ContextTokens {
		return run.Invalid(
			"the input is about %d tokens, too large for %s, whose context window is %d tokens; reduce the input, or choose another model",
			a.InputTokens,
			model,
			model.ContextTokens,
		)
	}
	return nil
}

// AddModelWarnings adds warnings for a model that has no listed price or has been shut down.
func (a *ModelAssigner) AddModelWarnings(model llm.Model) {
	if model.IsPriceEstimated {
		a.addWarning(FormatPriceWarning(model))
	}
	if entry, _ := catalog.Find(model.Provider, model.ID); entry.IsRetired(time.Now()) {
		a.addWarning(fmt.Sprintf("%s was shut down on %s; `conclave models` lists the current models.", model,
			entry.ShutdownDate))
	}
}

// FormatPriceWarning describes the fallback price of a model that has no listed one.
func FormatPriceWarning(model llm.Model) string {
	return fmt.Sprintf(
		"%s has no listed price, so its cost is estimated at %s and %s per million input and output tokens. "+
			"Set its price under `models` in the config.",
		model,
		text.FormatUSD(model.Price.Input),
		text.FormatUSD(model.Price.Output),
	)
}

func (a *ModelAssigner) addWarning(warning string) {
	if !slices.Contains(a.Warnings, warning) {
		a.Warnings = append(a.Warnings, warning)
	}
}
