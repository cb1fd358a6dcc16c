package routing

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// bytesPerToken estimates the tokens of questions whose text is not at hand.
const bytesPerToken = 4

// CalibrationPlan holds the models that a calibration measures, and its cost limit.
type CalibrationPlan struct {
	// ModelNames holds the names in the report. RecordedNames holds the same models' keys in recorded answers.
	ModelNames    []string `json:"modelNames"`
	RecordedNames []string `json:"recordedNames,omitempty"`
	// Models is empty if every question has recorded answers.
	Models   []llm.Model `json:"models,omitempty"`
	MaxCost  float64     `json:"maxCost"`
	Warnings []string    `json:"warnings,omitempty"`
}

// PlanCalibration selects the request's models, or else those with recorded answers, or else a vote's defaults.
func PlanCalibration(ctx context.Context, settings config.Settings, request run.Common,
	set run.LabelledSetSummary) (CalibrationPlan, error) {
	assigner := ModelAssigner{Settings: settings, Request: &request, InputTokens: set.MaxBytes / bytesPerToken}
	plan := CalibrationPlan{MaxCost: assigner.GetMaxCost()}
	if len(request.GetModels()) == 0 {
		request.Models = set.RecordedModels
	}
	if count := len(request.GetModels()); count > run.MaxSeats {
		return plan, run.Invalid("got %d models, and the limit is %d; select some with --model", count, run.MaxSeats)
	}
	if set.UnansweredCount == 0 {
		for _, name := range request.GetModels() {
			recordedName, err := findRecordedName(name, set)
			if err != nil {
				return plan, err
			}
			if !slices.Contains(plan.ModelNames, recordedName) {
				plan.ModelNames = append(plan.ModelNames, recordedName)
			}
		}
		plan.RecordedNames = plan.ModelNames
		return plan, nil
	}
	models, err := assigner.listVoters(ctx, nil)
	if err != nil && len(set.RecordedModels) > 0 {
		err = fmt.Errorf("%s without recorded answers must be asked: %w",
			text.Pluralize(set.UnansweredCount, "question"), err)
	}
	if err != nil {
		return plan, err
	}
	for _, model := range models {
		model.Effort = assigner.getVoteEffort("")
		plan.Models, plan.ModelNames = append(plan.Models, model), append(plan.ModelNames, model.String())
		if len(set.RecordedModels) > 0 {
			index := slices.IndexFunc(set.RecordedModels, func(name string) bool { return isModelName(name, model) })
			if index < 0 {
				return plan, newNotRecordedError(model.String(), set)
			}
			plan.RecordedNames = append(plan.RecordedNames, set.RecordedModels[index])
		}
	}
	plan.Warnings = assigner.Warnings
	return plan, nil
}

// findRecordedName returns the one recorded model that name denotes. Either may omit the provider.
func findRecordedName(name string, set run.LabelledSetSummary) (string, error) {
	if slices.Contains(set.RecordedModels, name) {
		return name, nil
	}
	var matches []string
	for _, recordedName := range set.RecordedModels {
		a, b := "/"+normalizeModelName(name), "/"+normalizeModelName(recordedName)
		if strings.HasSuffix(a, b) || strings.HasSuffix(b, a) {
			matches = append(matches, recordedName)
		}
	}
	switch len(matches) {
	case 0:
		return "", newNotRecordedError(name, set)
	case 1:
		return matches[0], nil
	}
	return "", run.Invalid("--model %q matches several recorded models; name one of %s", name,
		strings.Join(matches, ", "))
}

func newNotRecordedError(model string, set run.LabelledSetSummary) error {
	return run.Invalid("the file has no recorded answers of the model %q, only of %s; to ask it, remove the "+
		"recorded answers", model, strings.Join(set.RecordedModels, ", "))
}

// EstimateCost prices one call to each model for each question without recorded answers.
func (p CalibrationPlan) EstimateCost(set run.LabelledSetSummary) run.Estimate {
	estimate := run.Estimate{Kind: run.Calibration, Usage: run.NoUsage(), MaxCostUSD: p.MaxCost, Models: p.ModelNames,
		Warnings: append([]string{}, p.Warnings...)}
	for _, model := range p.Models {
		usage := EstimateCallUsage(model, set.TotalBytes/set.UnansweredCount/bytesPerToken)
		for range set.UnansweredCount {
			estimate.Usage = estimate.Usage.Plus(usage)
		}
	}
	estimate.RequiredCostUSD = roundUpCost(estimate.Usage.KnownCostUSD)
	return estimate
}
