// Package deliberation holds the workflows of the strategies.
package deliberation

import (
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/llm/replyschema"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// Deliberation is a prepared run of a strategy.
type Deliberation struct {
	Request *run.Deliberation
	// Plan holds the participants, their tasks and the masked input.
	Plan     payload.PreparedDeliberation
	Status   *execution.Status
	Budget   *execution.Budget
	Models   *execution.ModelCaller
	Stages   *execution.StageRunner
	Settings *execution.Settings
	// snapshot is nil unless the request has Repo.
	snapshot *snapshot.Ref
}

// Execute prepares request, then runs strategy, which fills in result.
func Execute(ctx workflow.Context, kind run.Kind, request run.Deliberation, result any,
	strategy func(*Deliberation) error) (run.Envelope, error) {
	request.Strategy = kind
	return execution.Execute(ctx, &request, result, func(r *execution.Run) error {
		var plan payload.PreparedDeliberation
		if err := r.Settings.ExecuteActivity(ctx, "Assign models to participants", payload.ActivityPrepareDeliberation,
			&request.SettingsID, &request, &plan); err != nil {
			return err
		}
		r.Status.AddWarnings(plan.Warnings)
		r.Budget.LimitUSD, r.Budget.Forecast = plan.MaxCost, plan.NewForecast()
		r.Models.SharedParts = execution.ToParts(plan.Sources)
		r.Models.SharesCacheAcrossStages = len(plan.Stages) > 1
		envelope := &r.Status.Envelope
		envelope.Inputs, envelope.FollowUpTo = execution.ListInputs(plan.Sources), request.FollowUpTo
		if question := formatQuestion(plan.Sources); question != envelope.Title {
			envelope.Question = question
		}
		if request.Simulate {
			r.Models.StartSimulation(ctx, plan.Sources)
		}
		snapshotRef, err := captureSnapshot(ctx, r, &request)
		if err != nil {
			return err
		}
		return strategy(&Deliberation{Request: &request, Plan: plan, Status: r.Status, Budget: r.Budget,
			Models: r.Models, Stages: r.Stages, Settings: r.Settings, snapshot: snapshotRef})
	})
}

// selectSchema returns the reply schema that matches the instructions recorded by the run's first activity.
func (d *Deliberation) selectSchema(current, format1 replyschema.Definition) *replyschema.Definition {
	if len(d.Plan.Stages) == 0 {
		return &format1
	}
	return &current
}

func formatQuestion(sources []payload.Source) string {
	const maxBytes = 8 << 10
	var texts []string
	for _, source := range slices.Backward(sources) {
		if source.Tag != payload.TagFile {
			texts = append(texts, text.TruncateBytes(strings.TrimSpace(source.Text.Body), maxBytes))
		}
	}
	return strings.Join(texts, "\n\nContext: ")
}
