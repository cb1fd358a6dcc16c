package execution

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// ChildRunner runs child workflows within their parent's budget.
type ChildRunner struct {
	options  *run.Common
	status   *Status
	settings *Settings
	budget   *Budget
	// startedIDs holds the ids of the child runs that this execution has started.
	startedIDs map[string]bool
	// maxCostUSD is the highest cost of a completed child run.
	maxCostUSD float64
	// reviews is nil until the first governed child starts.
	reviews *childReviews
}

// RunStrategy runs a strategy as a child run within this run's budget, and adds its calls to this run's
// trace. A retry resumes the child. The error is nil only if the child completed.
func (c *ChildRunner) RunStrategy(ctx workflow.Context, key string,
	request run.Deliberation) (child run.Envelope, err error) {
	if err := request.Normalize(); err != nil {
		return child, err
	}
	id := c.formatChildID(key, request.Strategy, request.Question, request.Material, request.ParentTexts, request.Options)
	return c.runChild(ctx, key, id, &request)
}

// RunGovernance is RunStrategy for a governed run. This run is waiting while the child has an open review.
func (c *ChildRunner) RunGovernance(ctx workflow.Context, key string, request run.Govern) (run.Envelope, error) {
	if c.reviews == nil {
		// The listener must outlive the step that starts it.
		listenerCtx, _ := workflow.NewDisconnectedContext(ctx)
		c.reviews = newChildReviews(listenerCtx, c.status)
	}
	id := c.formatChildID(key, run.Governance, request.UserRequest, request.Material)
	defer c.reviews.trackChild(id)()
	return c.runChild(ctx, key, id, &request)
}

// formatChildID returns an id that is the same in every execution that has the same input.
func (c *ChildRunner) formatChildID(key string, input ...any) string {
	encoded, _ := json.Marshal(input)
	return fmt.Sprintf("%s.%s-%s", c.status.Envelope.RunID, key, run.Digest(string(encoded))[:6])
}

func (c *ChildRunner) runChild(ctx workflow.Context, key, id string,
	request run.Request) (child run.Envelope, err error) {
	options := request.Base()
	options.LocalOnly, options.ProjectPath = options.LocalOnly || c.options.LocalOnly, c.options.ProjectPath
	if options.MaxCost == nil {
		options.MaxCost = c.options.MaxCost // Marks the cap as user-specified. Allowance sets the amount.
	}
	// The child starts with half of the available budget, and is resumed with more if that is insufficient.
	allocatedUSD := c.budget.GetAvailableUSD() / 2
	for {
		if c.options.Resumes != "" || c.startedIDs[id] {
			if err := ExecuteShortActivity(ctx, "Find the child run to resume",
				payload.ActivityGetLastExecution, id).Get(ctx, &options.Resumes); err != nil {
				return child, err
			}
		}
		c.startedIDs[id] = true
		child, err = c.executeChildWorkflow(ctx, id, request, max(allocatedUSD, 0), child.Usage.KnownCostUSD)
		if err != nil {
			return child, err
		}
		hasOwnCap := options.MaxCost != c.options.MaxCost
		if child.Shortfall == 0 || hasOwnCap && child.Usage.KnownCostUSD+child.Shortfall > *options.MaxCost {
			break
		}
		if allocatedUSD, err = c.waitForChildBudget(ctx, child.Shortfall); err != nil {
			return child, err
		}
	}
	for _, warning := range child.Warnings {
		c.status.AddWarning("%s: %s", key, warning)
	}
	if child.Status != run.Completed {
		return child, errors.New(child.Error)
	}
	c.maxCostUSD = max(c.maxCostUSD, child.Usage.KnownCostUSD)
	return child, nil
}

// waitForChildBudget returns the budget with which to resume a child that is shortfall USD short. It
// waits for other children and calls to release their unspent reservations.
func (c *ChildRunner) waitForChildBudget(ctx workflow.Context, shortfall float64) (float64, error) {
	if workflow.GetVersion(ctx, "child-share", workflow.DefaultVersion, 1) == workflow.DefaultVersion {
		return max(shortfall, c.budget.GetAvailableUSD()), nil
	}
	err := workflow.Await(ctx, func() bool {
		return c.getDesiredChildBudget(shortfall) <= c.budget.GetAvailableUSD() || c.budget.reservationCount == 0
	})
	return max(shortfall, min(c.getDesiredChildBudget(shortfall), c.budget.GetAvailableUSD())), err
}

// getDesiredChildBudget lowers the allocation if completed children cost little, so that more run concurrently.
func (c *ChildRunner) getDesiredChildBudget(shortfall float64) float64 {
	if c.maxCostUSD == 0 {
		return childBudgetFactor * shortfall
	}
	return min(2*max(shortfall, c.maxCostUSD), childBudgetFactor*shortfall)
}

func (c *ChildRunner) executeChildWorkflow(ctx workflow.Context, id string, request run.Request,
	allocatedUSD, spent float64) (child run.Envelope, err error) {
	if err := c.budget.waitUntilAvailable(ctx, func() float64 { return allocatedUSD }); err != nil {
		return child, err
	}
	defer c.budget.reserveAmount(allocatedUSD, 0)()
	options := request.Base()
	options.SettingsID, options.Allowance = c.settings.id, new(spent+allocatedUSD)
	if options.MaxCost != c.options.MaxCost {
		options.Allowance = new(min(spent+allocatedUSD, *options.MaxCost))
	}
	taskTimeout := workflow.GetInfo(ctx).WorkflowTaskTimeout
	if request.Kind() == run.CodeReview {
		taskTimeout = time.Minute // The size of its change is not known yet, and a large one is slow to replay.
	}
	err = workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: id, WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
		WaitForCancellation: true,
		WorkflowTaskTimeout: taskTimeout,
		StaticSummary:       string(request.Kind()) + " for " + c.status.Envelope.RunID,
	}), request.Kind().WorkflowType(), request).Get(ctx, &child)
	if err != nil {
		child = recoverChildEnvelope(ctx, id, err)
	}
	for _, call := range child.Trace {
		if !call.Earlier {
			call.ID, call.Stage = id+"/"+call.ID, c.status.Envelope.Stage
			c.status.Envelope.Trace = append(c.status.Envelope.Trace, call)
			c.status.Envelope.Usage = c.status.Envelope.Usage.Plus(call.Usage)
		}
	}
	return child, ctx.Err()
}

const changeTerminatedChildUsage = "terminated-child-usage"

// recoverChildEnvelope returns the envelope of a child that did not complete. The error of a terminated
// child has no envelope, so an activity rebuilds it from the child's history.
func recoverChildEnvelope(ctx workflow.Context, id string, childErr error) run.Envelope {
	child := history.ExtractEnvelope(id, childErr)
	if !temporal.IsTerminatedError(childErr) || !IsChangeEnabled(ctx, changeTerminatedChildUsage) {
		return child
	}
	// The usage must be counted even if this run is being cancelled.
	loadCtx, _ := workflow.NewDisconnectedContext(ctx)
	var rebuilt run.Envelope
	future := ExecuteShortActivity(loadCtx, "Read the terminated child's usage",
		payload.ActivityLoadChildOutcome, id)
	if err := future.Get(loadCtx, &rebuilt); err != nil {
		child.Error += "; its usage could not be read: " + GetErrorMessage(err)
		return child
	}
	return rebuilt
}
