package activities

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/activities/internal/heartbeat"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/deliberation/calibration"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// PrepareCalibration selects a calibration's models.
func (a *Activities) PrepareCalibration(ctx context.Context,
	request payload.CalibrationPlanRequest) (routing.CalibrationPlan, error) {
	settings, err := a.getSettings(request.SettingsID)
	if err != nil {
		return routing.CalibrationPlan{}, err
	}
	plan, err := routing.PlanCalibration(ctx, settings, request.Common, request.Set)
	if err != nil {
		return plan, newActivityError(err, settings)
	}
	if costUSD := plan.EstimateCost(request.Set).Usage.KnownCostUSD; costUSD > plan.MaxCost && request.Resumes == "" {
		plan.Warnings = append(plan.Warnings,
			fmt.Sprintf("The calls were estimated at %s, above the maximum cost of %s.",
				text.FormatUSD(costUSD), text.FormatUSD(plan.MaxCost)))
	}
	return plan, nil
}

// LoadLabelledQuestions returns a chunk of questions from the signals that the run's first execution received.
func (a *Activities) LoadLabelledQuestions(ctx context.Context,
	ref payload.QuestionChunkRef) (payload.QuestionChunk, error) {
	id, firstExecution := activity.GetInfo(ctx).WorkflowExecution.ID, ref.Execution
	for execution, err := range a.history.IterateExecutions(ctx, id, ref.Execution) {
		if err != nil {
			return payload.QuestionChunk{}, err
		}
		firstExecution = execution
	}
	for event, err := range a.history.IterateEvents(ctx, id, firstExecution) {
		if err != nil {
			return payload.QuestionChunk{}, err
		}
		signal := event.GetWorkflowExecutionSignaledEventAttributes()
		if signal.GetSignalName() != payload.SignalQuestions {
			continue
		}
		var chunk payload.QuestionChunk
		if err := a.history.Converter.FromPayloads(signal.GetInput(), &chunk); err != nil ||
			chunk.Offset == ref.Offset {
			return chunk, err
		}
	}
	return payload.QuestionChunk{}, newActivityError(run.Invalid(
		"the run's history has only the first %d questions; start a new calibration", ref.Offset), config.Settings{})
}

// LoadCalibrationBatch returns the latest execution of the batch with the given run id.
func (a *Activities) LoadCalibrationBatch(ctx context.Context, id string) (outcome payload.BatchOutcome, err error) {
	if outcome.Execution, err = a.GetLastExecution(ctx, id); err != nil || outcome.Execution == "" {
		return outcome, err
	}
	outcome.Envelope, err = a.history.AwaitOutcome(ctx, id, outcome.Execution)
	return outcome, err
}

// BuildCalibrationReport fits and cross-validates the weights. As an activity, its arithmetic may change between
// releases without breaking open runs.
func (a *Activities) BuildCalibrationReport(ctx context.Context,
	request payload.CalibrationReportRequest) (payload.CalibrationReportResult, error) {
	defer heartbeat.Start(ctx, func() any { return nil })()
	report, warnings := calibration.BuildReport(request.Dataset, calibration.Options{Confidence: request.Confidence})
	report.Weights.RunID, report.Weights.Effort = activity.GetInfo(ctx).WorkflowExecution.ID, request.Effort
	if request.Save {
		if err := a.home.SaveCalibration(*report.Weights); err != nil {
			return payload.CalibrationReportResult{}, fmt.Errorf("save the calibration: %w", err)
		}
		report.Saved = true
	}
	return payload.CalibrationReportResult{Report: report, Warnings: warnings}, nil
}
