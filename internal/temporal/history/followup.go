package history

import (
	"context"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/conclave/conclave/run"
)

// DescribeRun returns the state of a run's latest execution. An unknown id is a run.InputError.
func (r Reader) DescribeRun(
	ctx context.Context, id string,
) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	if id == "" {
		return nil, run.Invalid("the run id is empty")
	}
	//nolint:staticcheck // Its replacement leaves out pending activities, which carry the partial output.
	description, err := r.Client.DescribeWorkflowExecution(ctx, id, "")
	if IsNotFound(err) {
		return nil, run.UnknownRun(id)
	}
	return description, err
}

// ResolveFollowUp returns the run that request.FollowUpTo names, and copies its inherited settings into request.
func (r Reader) ResolveFollowUp(ctx context.Context, request *run.Deliberation) (run.Envelope, error) {
	previousRun, err := r.getCompletedDeliberation(ctx, request.FollowUpTo)
	if err != nil {
		return previousRun, err
	}
	var earlier run.Deliberation
	err = r.DecodeInput(ctx, request.FollowUpTo, "", &earlier)
	request.Inherit(earlier, previousRun)
	return previousRun, err
}

func (r Reader) getCompletedDeliberation(ctx context.Context, id string) (run.Envelope, error) {
	description, err := r.DescribeRun(ctx, id)
	if err != nil {
		return run.Envelope{}, err
	}
	if description.GetWorkflowExecutionInfo().GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED {
		return run.Envelope{}, run.Invalid("run %s cannot be followed up: it has not completed", id)
	}
	envelope, err := r.AwaitOutcome(ctx, id, "")
	if err == nil && !envelope.Kind.IsStrategy() {
		err = run.Invalid("run %s is a %s run; only a deliberation can be followed up", id, envelope.Kind)
	}
	return envelope, err
}
