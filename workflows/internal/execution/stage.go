package execution

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/temporal/payload"
)

// Stage is a set of model requests that run concurrently.
type Stage struct {
	Name     string
	Requests []ModelRequest
	// Quorum is the minimum number of successful responses.
	Quorum int
	// NextRequestKind is the kind of the requests that depend on this stage. If a retry finds one of them recorded,
	// failed participants are not called again: a new response would invalidate every dependent reply.
	NextRequestKind string
}

// StageResponse is the outcome of one ModelRequest.
type StageResponse struct {
	payload.Reply
	Participant participants.Participant
	// Index is the request's index in Stage.Requests.
	Index int
	Err   error
}

var errBudgetReserved = errors.New("the remaining budget is reserved for later stages")

var errFailedBeforeRetry = errors.New(
	"the call failed before the retry, and later stages already ran without its reply")

// StageRunner runs stages, and keeps the budget's forecast in step with them.
type StageRunner struct {
	status *Status
	retry  *RetryState
	budget *Budget
	models *ModelCaller
}

// Run runs a stage, and returns the successful and the failed responses in request
// order. It adds a warning for each failed participant.
func (s *StageRunner) Run(ctx workflow.Context, spec Stage) (responses, missing []StageResponse, err error) {
	s.status.SetStage(ctx, spec.Name)
	isRecorded, recordedCount := make([]bool, len(spec.Requests)), 0
	for i, request := range spec.Requests {
		if _, isRecorded[i] = s.models.findRecordedReply(request); isRecorded[i] {
			recordedCount++
		}
	}
	isFinalized := spec.NextRequestKind != "" && s.retry.HasReply(spec.NextRequestKind) && recordedCount >= spec.Quorum
	if err := s.beginForecastStage(spec.Requests, isFinalized); err != nil {
		return nil, nil, err
	}
	replies := make([]payload.Reply, len(spec.Requests))
	errs := RunInParallel(ctx, len(spec.Requests), func(ctx workflow.Context, i int) (err error) {
		defer s.budget.Forecast.RemoveCall(spec.Requests[i].plannedCall)
		if isFinalized && !isRecorded[i] {
			return errFailedBeforeRetry
		}
		replies[i], err = s.models.Call(ctx, spec.Requests[i])
		return err
	})
	var causes []string
	var shortfalls []BudgetExceededError
	var omitted []*routing.Call
	for i, failure := range errs {
		outcome := StageResponse{Reply: replies[i], Participant: spec.Requests[i].Participant, Index: i, Err: failure}
		// A participant that exceeds the budget is omitted, which preserves the budget for later stages.
		shortfall, isOverBudget := errors.AsType[BudgetExceededError](failure)
		isOmitted := isOverBudget && spec.Requests[i].plannedCall != nil && s.budget.isLimitFinal()
		switch {
		case failure == nil:
			responses = append(responses, outcome)
		case isOmitted:
			outcome.Err = errBudgetReserved
			missing, shortfalls = append(missing, outcome), append(shortfalls, shortfall)
			omitted = append(omitted, spec.Requests[i].plannedCall)
			s.status.AddWarning("%s is missing from \"%s\": %s", outcome.Participant.Name, spec.Name, errBudgetReserved)
		case IsFatalError(ctx, failure):
			err = failure
		default:
			missing = append(missing, outcome)
			s.status.AddWarning("%s is missing from \"%s\": %s", outcome.Participant.Name, spec.Name,
				GetErrorMessage(failure))
			for _, cause := range strings.Split(GetErrorMessage(failure), causeSeparator) {
				if !slices.Contains(causes, cause) {
					causes = append(causes, cause)
				}
			}
		}
	}
	s.recordReplySizes(responses)
	if err == nil && len(responses) < spec.Quorum && len(shortfalls) > 0 {
		err = s.budget.combineShortfalls(shortfalls, omitted)
	} else if err == nil && len(responses) < spec.Quorum {
		err = fmt.Errorf("%s: %d of %d answered, below the quorum of %d: %s", spec.Name, len(responses),
			len(spec.Requests), spec.Quorum, strings.Join(causes, causeSeparator))
	}
	return responses, missing, err
}

// RunRequired runs a stage in which every request must succeed.
func (s *StageRunner) RunRequired(ctx workflow.Context, name string,
	requests ...ModelRequest) ([]StageResponse, error) {
	responses, _, err := s.Run(ctx, Stage{Name: name, Requests: requests, Quorum: len(requests)})
	return responses, err
}

// beginForecastStage links requests to the forecast's next stage, and removes those that need no call from it.
func (s *StageRunner) beginForecastStage(requests []ModelRequest, isFinalized bool) error {
	models := make([]llm.Model, len(requests))
	for i, request := range requests {
		models[i] = request.Participant.Models[0]
	}
	needsCall := false
	for i, planned := range s.budget.Forecast.BeginStage(models) {
		requests[i].plannedCall = planned
		reply, isRecorded := s.models.findRecordedReply(requests[i])
		if isRecorded && planned != nil && reply.Model == models[i].String() {
			// Prices observed in a previous execution also apply to this one.
			s.budget.Forecast.RecordCost(routing.NewBudgetRequest(models[i], reply.Usage.InputTokens, nil), reply.Usage)
		}
		if isRecorded || isFinalized {
			s.budget.Forecast.RemoveCall(planned)
		} else {
			needsCall = true
		}
	}
	if !needsCall {
		return nil
	}
	return s.budget.checkRemainingStagesFit()
}

// recordReplySizes records the mean reply size, from which the forecast estimates the input of later stages.
func (s *StageRunner) recordReplySizes(answers []StageResponse) {
	totalTokens := 0
	for _, answer := range answers {
		totalTokens += answer.Text.Tokens
	}
	s.budget.Forecast.RecordReplySize(totalTokens / max(1, len(answers)))
}
