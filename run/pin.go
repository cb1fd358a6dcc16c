package run

import (
	"cmp"
	"slices"
	"strings"
)

// GetModels returns Model and Models as one list, without blank entries.
func (c *Common) GetModels() []string {
	return slices.DeleteFunc(
		append([]string{c.Model}, c.Models...),
		func(model string) bool { return strings.TrimSpace(model) == "" },
	)
}

// HasPin reports whether the request names a provider or a model.
func (c *Common) HasPin() bool { return c.Provider != "" || len(c.GetModels()) > 0 }

// InheritModelChoice completes the provider, models and effort of a retry or follow-up from the
// earlier request and its calls. Naming only a model keeps a pinned provider, so that material
// does not move to another.
func (c *Common) InheritModelChoice(earlier Common, trace []Call) {
	c.Effort = cmp.Or(c.Effort, earlier.Effort)
	if !c.HasPin() {
		c.Provider, c.Model, c.Models = earlier.Provider, earlier.Model, earlier.Models
	} else if c.Provider == "" && earlier.HasPin() {
		c.Provider = cmp.Or(earlier.Provider, findSoleProvider(earlier, trace))
		c.Model, c.Models = trimProviderPrefix(c.Provider, c.Model, trace), slices.Clone(c.Models)
		for i, model := range c.Models {
			c.Models[i] = trimProviderPrefix(c.Provider, model, trace)
		}
	}
}

// trimProviderPrefix turns PROVIDER/MODEL into MODEL, unless the provider's own ids start with its name.
func trimProviderPrefix(provider, model string, trace []Call) string {
	id, hasPrefix := strings.CutPrefix(model, provider+"/")
	isOwnPrefix := provider == "openrouter" && !strings.Contains(id, "/") ||
		slices.ContainsFunc(trace, func(call Call) bool { return strings.HasPrefix(call.Model, provider+"/"+provider+"/") })
	if !hasPrefix || isOwnPrefix {
		return model
	}
	return id
}

// findSoleProvider returns the one provider that a request's models resolved to, or "".
func findSoleProvider(request Common, trace []Call) string {
	var pinnedProviders, allProviders []string
	models := request.GetModels()
	for _, call := range trace {
		provider, id, _ := strings.Cut(call.Model, "/")
		allProviders = append(allProviders, provider)
		if slices.Contains(models, id) || slices.Contains(models, call.Model) {
			pinnedProviders = append(pinnedProviders, provider)
		}
	}
	// No call matches an alias, a name that Ollama completed with a tag, or a run that made no call.
	if len(pinnedProviders) == 0 {
		for _, model := range models {
			provider, _, hasProvider := strings.Cut(model, "/")
			if hasProvider && (len(trace) == 0 || slices.Contains(allProviders, provider)) {
				pinnedProviders = append(pinnedProviders, provider)
			}
		}
	}
	if len(pinnedProviders) == 0 {
		pinnedProviders = allProviders
	}
	if providers := slices.Compact(pinnedProviders); len(providers) == 1 {
		return providers[0]
	}
	return ""
}
