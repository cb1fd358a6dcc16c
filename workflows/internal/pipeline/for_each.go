package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/checks/plan"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

const (
	// maxItemErrorBytes bounds an item's error, because the envelope holds run.MaxItems of them.
	maxItemErrorBytes = 300
	// maxListedItems is the number of unsuccessful items that a step's error describes.
	maxListedItems = 3
)

// runForEach runs the step's action for every item, and joins their data into a list. An item's failure does not
// stop the other items.
func (r *stepRunner) runForEach(ctx workflow.Context, call payload.StepCall, evaluation payload.StepEvaluation,
	state *run.StepResult) error {
	items := evaluation.Items
	totalCount := len(items) - len(state.Items)
	for _, step := range r.result.Steps {
		totalCount += len(step.Items)
	}
	if totalCount > run.MaxItems {
		return fmt.Errorf("forEach: the run's steps have %d items in all; the limit is %d", totalCount, run.MaxItems)
	}
	state.Items, state.Uncertain = initItemResults(call.Step, items, *state), false
	// The envelope may hold each item's output, and the list of them all.
	listBytes := call.MaxInlineOutputBytes / 2
	call = trimItemCall(call, evaluation.Inputs)
	call.MaxInlineOutputBytes = listBytes / max(len(items), 1)
	nextIndex := 0
	execution.RunInParallel(ctx, call.Step.Spec.GetMaxParallel(), func(ctx workflow.Context, _ int) error {
		for nextIndex < len(items) && ctx.Err() == nil {
			index := nextIndex
			nextIndex++
			r.runItem(ctx, call, items[index], &state.Items[index])
		}
		return nil
	})
	if err := ctx.Err(); err != nil {
		return err
	}
	request := payload.ItemOutputs{MaxInlineOutputBytes: listBytes}
	for _, item := range state.Items {
		request.Outputs = append(request.Outputs, item.Output)
	}
	if err := r.limiter.reserveBytes(ctx, listBytes+len(items)*storedOutputBytes); err != nil {
		return err
	}
	if err := workflow.ExecuteActivity(withRepeatableActivityOptions(ctx, "Collect the results of "+state.Name),
		payload.ActivityCollectItems, request).Get(ctx, &state.Output); err != nil {
		return err
	}
	return summarizeItems(state)
}

// initItemResults returns a result for each item, continuing the one that an earlier execution has for its value.
func initItemResults(step plan.Step, items []payload.Item, state run.StepResult) []run.StepResult {
	previousByKey := map[string]run.StepResult{}
	// An approval is reused by its content, which may have changed, instead of by its item.
	if step.Spec.Approval == "" {
		for _, previous := range state.Items {
			previousByKey[previous.ItemKey] = previous
		}
	}
	results := make([]run.StepResult, len(items))
	for i, item := range items {
		// The step is Uncertain if the execution that ran its items was terminated.
		results[i] = run.StepResult{Status: run.Pending, Uncertain: state.Uncertain}
		if previous, exists := previousByKey[item.Key]; exists {
			inheritStepResult(&results[i], previous, step)
		}
		results[i].Name, results[i].Action = fmt.Sprintf("%s[%d]", state.Name, i), state.Action
		results[i].Item, results[i].ItemKey = item.Label, item.Key
	}
	return results
}

// trimItemCall removes from call what an item does not read, because the history holds a copy for each item.
func trimItemCall(call payload.StepCall, inputs map[string]run.Output) payload.StepCall {
	call.Inputs, call.Step.Spec.If, call.Step.Spec.ForEach = inputs, "", ""
	references, _ := call.Step.Spec.ListReferences() // The steps have been validated.
	readsFiles := slices.ContainsFunc(references, func(r run.Reference) bool { return r.Root == run.RootFiles })
	// With a base, the gate uses the files to decide which findings are new.
	if !readsFiles && call.Scope.BaseRef == "" {
		call.Scope.Files = nil
	}
	return call
}

func (r *stepRunner) runItem(ctx workflow.Context, call payload.StepCall, item payload.Item, state *run.StepResult) {
	if state.Status != run.Pending {
		return
	}
	call.Item, call.ItemID = item.Value, call.Step.Spec.Name+"\x00"+item.Key
	call.Step.Spec.Name = state.Name
	startTime := workflow.Now(ctx)
	state.Status = run.Running
	recordOutcome(ctx, state, r.runAction(ctx, call, state))
	state.Duration = workflow.Now(ctx).Sub(startTime).Milliseconds()
	state.Error = text.TruncateBytes(state.Error, maxItemErrorBytes)
}

// summarizeItems adds the items' counts to their step, and returns the step's outcome.
func summarizeItems(state *run.StepResult) error {
	var causes []string
	isRejected, hasOnlyBlockingFindings := false, true
	for _, item := range state.Items {
		state.Blocking += item.Blocking
		state.Baselined += item.Baselined
		state.NotReviewed += item.NotReviewed
		state.Preexisting += item.Preexisting
		state.Suppressions += item.Suppressions
		if !item.Success {
			causes = append(causes, item.Item+": "+item.Error)
			isRejected = isRejected || item.Status == run.Rejected
			hasOnlyBlockingFindings = hasOnlyBlockingFindings && item.Blocking > 0
		}
	}
	if len(causes) == 0 {
		// A retry keeps the whole step, so the list is the only copy that it needs.
		for i := range state.Items {
			state.Items[i].Output = run.Output{}
		}
		return nil
	}
	if !hasOnlyBlockingFindings {
		state.Blocking = 0 // Blocking findings alone let dependent steps run.
	}
	reason := fmt.Sprintf("%d of %d items did not succeed: %s", len(causes), len(state.Items),
		strings.Join(causes[:min(len(causes), maxListedItems)], "; "))
	if isRejected {
		return execution.RejectionError{Reason: reason}
	}
	return errors.New(reason)
}
