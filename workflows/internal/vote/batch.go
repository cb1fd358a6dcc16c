package vote

import (
	"cmp"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// Limits on a batch's concurrent calls. With the largest questions, one workflow task schedules 2 MiB.
const (
	maxConcurrentCalls         = 32
	maxConcurrentCallsPerModel = 8
)

// RunCalibrationBatch runs the CalibrationBatch workflow. A provider's outage fails it, since counting that as an abstention
// would misstate the model's accuracy.
func RunCalibrationBatch(ctx workflow.Context, batch payload.CalibrationBatch) (run.Envelope, error) {
	modelCount := len(batch.Voters)
	result := &payload.CalibrationBatchResult{Models: listModelNames(batch.Voters),
		Votes: make([][]int, len(batch.Questions)), AbstentionCauses: make([]string, modelCount)}
	for i := range result.Votes {
		result.Votes[i] = make([]int, modelCount)
	}
	return execution.Execute(ctx, &batch, result, func(r *execution.Run) (firstErr error) {
		r.Budget.LimitUSD = r.Budget.GetSpentUSD() + batch.BudgetUSD
		workersPerModel := min(maxConcurrentCalls/max(modelCount, 1), maxConcurrentCallsPerModel)
		nextIndexes := make([]int, modelCount)
		execution.RunInParallel(ctx, modelCount*workersPerModel, func(ctx workflow.Context, worker int) error {
			modelIndex := worker % modelCount
			voter := routing.NewVoter(batch.Voters[modelIndex])
			for firstErr == nil && nextIndexes[modelIndex] < len(batch.Questions) {
				index := nextIndexes[modelIndex]
				nextIndexes[modelIndex]++
				question := batch.Questions[index]
				ballot, request := newBallot(fmt.Sprintf("%d/%s", batch.Offset+index+1, voter.ID), voter,
					question.Question, question.Options, true)
				request.InputParts = slices.Insert(request.InputParts, 0,
					payload.Part{Tag: payload.TagQuestion, Text: question.Question})
				_, err := r.Models.Call(ctx, request)
				result.Votes[index][modelIndex] = ballot.getVote()
				if isAbstention(err) {
					result.AbstentionCauses[modelIndex] = cmp.Or(result.AbstentionCauses[modelIndex],
						execution.GetErrorMessage(err))
				} else if firstErr == nil {
					firstErr = err
				}
			}
			return nil
		})
		// The parent's history receives this envelope.
		r.Status.Envelope.Trace = payload.MergeCalls(r.Status.Envelope.Trace)
		return firstErr
	})
}

func listModelNames(models []llm.Model) (names []string) {
	for _, model := range models {
		names = append(names, model.String())
	}
	return names
}
