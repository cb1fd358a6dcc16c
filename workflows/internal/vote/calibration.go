package vote

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/deliberation/voting"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// chunkTimeout is how long a calibration waits for the starter's next chunk of questions.
const chunkTimeout = 5 * time.Minute

// Calibrate runs the Calibration workflow: it collects every model's vote on every question, then builds the report.
func Calibrate(ctx workflow.Context, request run.CalibrationRequest) (run.Envelope, error) {
	report := &run.CalibrationReport{Models: []run.ModelAccuracy{}}
	return execution.Execute(ctx, &request, report, func(r *execution.Run) error {
		report.QuestionCount = request.QuestionCount
		r.Status.SetStage(ctx, run.StageReceivingQuestions)
		questions, err := receiveQuestions(ctx, request)
		if err != nil {
			return err
		}
		r.Status.SetStage(ctx, "Preparing")
		planRequest := payload.CalibrationPlanRequest{Set: run.SummarizeLabelledSet(questions), Common: request.Common}
		var plan routing.CalibrationPlan
		if err := r.Settings.ExecuteActivity(ctx, "Select the models", payload.ActivityPrepareCalibration,
			&planRequest.SettingsID, &planRequest, &plan); err != nil {
			return err
		}
		r.Status.AddWarnings(plan.Warnings)
		r.Budget.LimitUSD = plan.MaxCost

		input := payload.CalibrationReportRequest{Confidence: *cmp.Or(request.Confidence, new(0.0)), Save: request.Save}
		unanswered := slices.DeleteFunc(slices.Clone(questions), func(q run.LabelledQuestion) bool {
			return len(q.Recorded) > 0
		})
		report.AnsweredCount = len(questions) - len(unanswered)
		runner := &batchRunner{status: r.Status, budget: r.Budget, children: r.Children,
			voters: plan.Models, isRetry: request.Resumes != "", report: report}
		if err := runner.runQuestions(ctx, unanswered); err != nil {
			return err
		}
		input.Dataset = buildDataset(r.Status, plan, questions, runner.votes)
		if len(unanswered) > 0 {
			input.Dataset.MeanCostsUSD, input.Effort = runner.getMeanCosts(), plan.Models[0].Effort
		}

		r.Status.SetStage(ctx, "Fitting weights")
		var result payload.CalibrationReportResult
		if err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
			Summary: "Fit and cross-validate the weights", StartToCloseTimeout: 15 * time.Minute,
			HeartbeatTimeout: execution.HeartbeatTimeout, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 5},
		}), payload.ActivityBuildCalibrationReport, input).Get(ctx, &result); err != nil {
			return err
		}
		*report = result.Report
		r.Status.AddWarnings(result.Warnings)
		return nil
	})
}

// receiveQuestions returns the whole set. What exceeds one payload arrives in signals, and a retry reads those
// from the first execution's history.
func receiveQuestions(ctx workflow.Context, request run.CalibrationRequest) ([]run.LabelledQuestion, error) {
	questions := request.Questions
	appendChunk := func(chunk payload.QuestionChunk) {
		if chunk.Offset == len(questions) { // Any other chunk is a repetition.
			questions = append(questions, chunk.Questions...)
		}
	}
	execution.OnSignal(ctx, payload.SignalQuestions, appendChunk)
	for len(questions) < request.QuestionCount {
		offset := len(questions)
		if request.Resumes != "" {
			var chunk payload.QuestionChunk
			if err := execution.ExecuteShortActivity(ctx, "Load questions", payload.ActivityLoadLabelledQuestions,
				payload.QuestionChunkRef{Execution: request.Resumes, Offset: offset}).Get(ctx, &chunk); err != nil {
				return nil, err
			}
			appendChunk(chunk)
		}
		hasArrived, err := execution.AwaitWithTimeout(ctx, "Wait for questions", chunkTimeout,
			func() bool { return len(questions) > offset })
		if err != nil {
			return nil, err
		}
		if !hasArrived {
			return nil,
				fmt.Errorf("only %d of %d questions arrived; start a new calibration", offset, request.QuestionCount)
		}
	}
	return questions, run.ValidateLabelledQuestions(questions)
}

// buildDataset takes each question's votes from its recorded answers, or else from the next entry of liveVotes.
func buildDataset(status *execution.Status, plan routing.CalibrationPlan, questions []run.LabelledQuestion,
	liveVotes [][]int) voting.Dataset {
	dataset, missingCounts := voting.Dataset{Models: plan.ModelNames}, make([]int, len(plan.ModelNames))
	for _, question := range questions {
		sample := voting.NewRecordedSample(question, plan.RecordedNames)
		if len(question.Recorded) == 0 {
			sample.Votes, liveVotes = liveVotes[0], liveVotes[1:]
		}
		for i, name := range plan.RecordedNames {
			if _, exists := question.Recorded[name]; !exists && len(question.Recorded) > 0 {
				missingCounts[i]++
			}
		}
		dataset.Samples = append(dataset.Samples, sample)
	}
	for i, count := range missingCounts {
		if count > 0 {
			status.AddWarning("%s is missing from the recorded answers of %s, which count as abstentions.",
				plan.ModelNames[i], text.Pluralize(count, "question"))
		}
	}
	return dataset
}
