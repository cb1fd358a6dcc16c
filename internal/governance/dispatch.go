package governance

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/conclave/conclave/internal/deliberation/scoring"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

// ComputePreferences aggregates performance records into preferences.
func ComputePreferences(records []run.Record) run.Preferences {
	var byModel, byAgent []run.Record
	for _, record := range records {
		byModel = run.AddRecord(byModel, run.Record{Model: record.Model}.Plus(record))
		if record.Scored > 0 {
			byAgent = run.AddRecord(byAgent, run.Record{Agent: record.Agent}.Plus(record))
		}
	}
	var preferences run.Preferences
	for _, record := range byModel {
		preferences.Models = append(preferences.Models,
			run.Preference{Name: record.Model, Bias: computeBias(record)})
	}
	for _, record := range byAgent {
		preferences.Agents = append(preferences.Agents,
			run.Preference{Name: record.Agent, Bias: computeBias(record)})
	}
	return preferences
}

// computeBias sums QA scores relative to passThreshold, reviewer decisions and failures. Each term's
// denominator includes priorCount, so that a single run has little effect.
func computeBias(r run.Record) float64 {
	const passThreshold, priorCount = 7, 2
	quality := (r.QATotal - passThreshold*float64(r.Scored)) / 3 / float64(r.Scored+priorCount)
	decisions := float64(r.Accepted-r.Refused) / float64(r.Accepted+r.Refused+priorCount)
	failures := 2 * float64(r.Failures) / float64(r.Calls+priorCount)
	return scoring.RoundScore(min(max(quality+decisions-failures, -1), 1))
}

// ModelChoice is the dispatcher's decision for one step.
type ModelChoice struct {
	// Models is ordered by descending score.
	Models    []llm.Model `json:"Models"`
	Rationale string      `json:"Why"`
}

// RankModels orders the allowed models for a step by strength, bias and price. The
// weight of price decreases as priority and complexity increase.
func RankModels(
	allowed []llm.Model,
	priority run.Severity,
	complexity string,
	preferences run.Preferences,
) ModelChoice {
	priceWeight := map[run.Severity]float64{run.Low: 1.2, run.Medium: 0.4, run.High: 0.15}[priority] *
		map[string]float64{run.Simple: 1.5, run.Moderate: 1, run.Complex: 0.5}[complexity]
	maxPrice := 0.0
	for _, model := range allowed {
		maxPrice = max(maxPrice, getTotalPrice(model))
	}
	getBias := func(model llm.Model) float64 {
		for _, preference := range preferences.Models {
			if preference.Name == model.String() {
				return preference.Bias
			}
		}
		return 0
	}
	scoreModel := func(model llm.Model) float64 {
		price := 0.5 // An unknown price defaults to the midpoint.
		if model.Price != nil && maxPrice > 0 {
			price = getTotalPrice(model) / maxPrice
		}
		return float64(GetStrength(model))/5 + getBias(model)/2 - priceWeight*price
	}
	models := slices.Clone(allowed)
	slices.SortStableFunc(models, func(a, b llm.Model) int { return cmp.Compare(scoreModel(b), scoreModel(a)) })
	location := "remote"
	if models[0].Local {
		location = "local"
	}
	return ModelChoice{
		models,
		fmt.Sprintf("best of %d allowed for %s priority and a %s step: %s, strength %d of 5, track record %+.2f",
			len(models), priority, complexity, location, GetStrength(models[0]), getBias(models[0])),
	}
}

// GetStrength returns the model's strength, or 3 (of 5) if it is unknown.
func GetStrength(model llm.Model) int { return cmp.Or(model.Strength, 3) }

func getTotalPrice(model llm.Model) float64 {
	if model.Price == nil {
		return 0
	}
	return model.Price.Input + model.Price.Output
}
