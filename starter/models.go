package starter

import (
	"context"
	"slices"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/llm/catalog"
)

// ModelList is the models that the caller's providers offer.
type ModelList struct {
	Models []ModelInfo `json:"models"`
	// Warnings names the providers whose models could not be listed.
	Warnings []string `json:"warnings,omitempty"`
}

// ModelInfo describes a usable model.
type ModelInfo struct {
	Provider string `json:"provider"`
	ID       string `json:"id"`
	// IsDefault is true for a model that is assigned when the request names none.
	IsDefault bool `json:"default"`
	Local     bool `json:"local"`
	// InputPrice and OutputPrice are in US dollars per million tokens.
	InputPrice       float64 `json:"inputPrice"`
	OutputPrice      float64 `json:"outputPrice"`
	IsPriceEstimated bool    `json:"priceEstimated,omitempty"`
	ContextTokens    int     `json:"contextTokens,omitempty"`
	// ShutdownDate is the announced end of the model, as YYYY-MM-DD.
	ShutdownDate string `json:"shutdownDate,omitempty"`
}

// Models lists the models of the enabled providers, excluding retired ones. It calls no model.
func (c *Client) Models(ctx context.Context) (ModelList, error) {
	settings, err := c.engine.LoadSettings(ctx, c.options.Project)
	if err != nil {
		return ModelList{}, err
	}
	list := ModelList{Models: []ModelInfo{}, Warnings: settings.ListWarnings()}
	if len(settings.Providers) == 0 {
		list.Warnings = append(list.Warnings, llm.GetSetupInstructions(""))
	}
	for _, provider := range settings.Providers {
		models, err := listProviderModels(ctx, settings, provider)
		if err != nil {
			list.Warnings = append(list.Warnings, err.Error())
		}
		list.Models = append(list.Models, models...)
	}
	return list, nil
}

// listProviderModels returns the usable models, and the reason if a default model is not one of them.
func listProviderModels(
	ctx context.Context, settings config.Settings, provider llm.Provider,
) (models []ModelInfo, defaultErr error) {
	ids, err := llm.ListModelIDs(ctx, provider, settings.Config.Models)
	if err != nil {
		return nil, err
	}
	defaultCount := len(provider.GetDefaultModelIDs())
	for i, id := range ids {
		model, err := llm.ResolveModel(ctx, provider, id, settings.Config.Models)
		if err != nil && i < defaultCount {
			defaultErr = err
		}
		if err != nil || slices.ContainsFunc(models, func(listed ModelInfo) bool { return listed.ID == model.ID }) {
			continue
		}
		entry, _ := catalog.Find(provider.Name, model.ID)
		models = append(models, ModelInfo{
			Provider: provider.Name, ID: model.ID, IsDefault: i < defaultCount, Local: model.Local,
			InputPrice: model.Price.Input, OutputPrice: model.Price.Output, IsPriceEstimated: model.IsPriceEstimated,
			ContextTokens: model.ContextTokens, ShutdownDate: entry.ShutdownDate,
		})
	}
	return models, defaultErr
}
