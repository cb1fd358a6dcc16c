package vote

import (
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// Each batch is a child workflow, since one history holds about 5,000 model calls. At 10,000 questions and 20
// models, these limits give 834 children.
const (
	maxBatchCalls = 240
	maxBatchBytes = 256 << 10
	// A set is split into about progressStepCount batches of at least minBatchSize, so that progress is visible.
	progressStepCount = 25
	minBatchSize      = 8
)

// batchRunner runs a calibration's batches one after another, each with the whole remaining budget.
type batchRunner struct {
	status   *execution.Status
	budget   *execution.Budget
	children *execution.ChildRunner
	report   *run.CalibrationReport
	voters   []llm.Model
	// isRetry is set while earlier executions may have started the next batch.
	isRetry bool

	// votes is indexed by question, then by model.
	votes [][]int
	// calls holds the merged calls of the completed batches, from all executions.
	calls []run.Call
	// warnedModels lists the models whose first abstention has been reported.
	warnedModels []string
}

func (b *batchRunner) runQuestions(ctx workflow.Context, questions []run.LabelledQuestion) error {
	for len(b.votes) < len(questions) {
		offset := len(b.votes)
		b.status.SetStage(ctx, fmt.Sprintf("Asking models: %d of %d questions answered", offset, len(questions)))
		size := getBatchSize(questions, offset, len(b.voters))
		child, err := b.runBatch(ctx,
			payload.CalibrationBatch{Offset: offset, Questions: questions[offset : offset+size],
				Voters: b.voters})
		switch {
		case err != nil:
			return err
		case child.Shortfall > 0:
			return b.budget.NewExceededError(b.projectRemainingCost(child, len(questions)) + child.Shortfall)
		case child.Status != run.Completed:
			return errors.New(child.Error)
		}
		if err := b.addResult(child); err != nil {
			return err
		}
	}
	return nil
}

func getBatchSize(questions []run.LabelledQuestion, offset, modelCount int) (size int) {
	maxSize := min(max(len(questions)/progressStepCount, minBatchSize), maxBatchCalls/modelCount, len(questions)-offset)
	for byteCount := 0; size < maxSize && byteCount < maxBatchBytes; size++ {
		byteCount += questions[offset+size].CountBytes()
	}
	return size
}

// runBatch returns the envelope of batch. A retry reuses a completed batch, and resumes any other.
func (b *batchRunner) runBatch(ctx workflow.Context, batch payload.CalibrationBatch) (child run.Envelope, err error) {
	id := fmt.Sprintf("%s.questions-%d-%d", b.status.Envelope.RunID, batch.Offset+1, batch.Offset+len(batch.Questions))
	if b.isRetry {
		var earlier payload.BatchOutcome
		if err := execution.ExecuteShortActivity(ctx, "Find the batch to resume", payload.ActivityLoadCalibrationBatch,
			id).Get(ctx, &earlier); err != nil {
			return child, err
		}
		result, err := run.ResultOf[payload.CalibrationBatchResult](earlier.Envelope)
		if earlier.Envelope.Status == run.Completed && slices.Equal(result.Models, listModelNames(b.voters)) {
			return earlier.Envelope, err
		}
		batch.Resumes, b.isRetry = earlier.Execution, earlier.Execution != ""
	}
	batch.BudgetUSD = b.budget.GetAvailableUSD()
	child = b.children.RunWorkflow(ctx, id, payload.WorkflowCalibrationBatch, &batch)
	envelope := &b.status.Envelope
	for _, call := range child.Trace {
		if !call.Earlier {
			envelope.Trace, envelope.Usage = append(envelope.Trace, call), envelope.Usage.Plus(call.Usage)
		}
	}
	envelope.Trace = payload.MergeCalls(envelope.Trace)
	return child, ctx.Err()
}

func (b *batchRunner) addResult(child run.Envelope) error {
	result, err := run.ResultOf[payload.CalibrationBatchResult](child)
	b.votes, b.calls = append(b.votes, result.Votes...), payload.MergeCalls(append(b.calls, child.Trace...))
	b.report.AnsweredCount += len(result.Votes)
	b.status.AddWarnings(child.Warnings)
	for i, cause := range result.AbstentionCauses {
		if model := result.Models[i]; cause != "" && !slices.Contains(b.warnedModels, model) {
			b.warnedModels = append(b.warnedModels, model)
			b.status.AddWarning("%s cast no vote on some questions. The first cause: %s", model, cause)
		}
	}
	return err
}

// projectRemainingCost extrapolates the cost per call so far to the calls that are left, with a margin, so that
// the suggested cap completes the run. child is the batch that exceeded the budget.
func (b *batchRunner) projectRemainingCost(child run.Envelope, questionCount int) float64 {
	const margin = 1.2
	usage := b.status.Envelope.Usage
	if usage.Calls == 0 {
		return 0
	}
	remainingCallCount := max((questionCount-len(b.votes))*len(b.voters)-child.Usage.Calls, 0)
	return margin * float64(remainingCallCount) * usage.KnownCostUSD / float64(usage.Calls)
}

// getMeanCosts returns each voter's cost per question, in US dollars.
func (b *batchRunner) getMeanCosts() []float64 {
	costs, names := make([]float64, len(b.voters)), listModelNames(b.voters)
	for _, call := range b.calls {
		if index := slices.Index(names, call.Model); index >= 0 {
			costs[index] += call.Usage.KnownCostUSD / float64(len(b.votes))
		}
	}
	return costs
}
