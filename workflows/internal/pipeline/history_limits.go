package pipeline

import (
	"errors"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// Temporal terminates a run when one workflow task schedules over 4 MiB, or its history
// exceeds 50 MiB or 51,200 events. The margins cover in-flight work.
const (
	maxBytesPerWorkflowTask = 2 << 20
	maxHistoryBytes         = 36 << 20
	maxHistoryEvents        = 45_000
)

// storedOutputBytes bounds the JSON of a run.Output that names a stored output.
const storedOutputBytes = 128

const changeHistoryLimits = "history-limits"

var errHistoryFull = errors.New("the run's history is near Temporal's size limit; a retry continues from this step")

// historyLimiter keeps the commands that a pipeline schedules within Temporal's limits.
type historyLimiter struct {
	// taskEventID identifies the workflow task that has scheduled taskBytes so far.
	taskEventID, taskBytes int
}

// reserveBytes waits for a workflow task that can schedule an input of inputBytes.
func (l *historyLimiter) reserveBytes(ctx workflow.Context, inputBytes int) error {
	for {
		info := workflow.GetInfo(ctx)
		eventCount := info.GetCurrentHistoryLength()
		if eventCount != l.taskEventID {
			l.taskEventID, l.taskBytes = eventCount, 0
		}
		isHistoryFull := info.GetCurrentHistorySize() > maxHistoryBytes || eventCount > maxHistoryEvents
		isTaskFull := l.taskBytes > 0 && l.taskBytes+inputBytes > maxBytesPerWorkflowTask
		if !isHistoryFull && !isTaskFull || !execution.IsChangeEnabled(ctx, changeHistoryLimits) {
			l.taskBytes += inputBytes
			return nil
		}
		if isHistoryFull {
			return errHistoryFull
		}
		// The timer ends this workflow task.
		if err := workflow.Sleep(ctx, time.Millisecond); err != nil {
			return err
		}
	}
}

// estimateCallBytes sums the unbounded fields of call. Its result affects workflow commands, so it must not
// marshal the call: a new field would change the result for recorded histories.
func estimateCallBytes(call payload.StepCall) int {
	const entryOverhead = 4
	size := len(call.Step.Spec.Template()) + len(call.Step.Spec.If) + len(call.Step.Spec.ForEach) + len(call.Item.Data)
	for _, file := range call.Scope.Files {
		size += len(file) + entryOverhead
	}
	for _, name := range call.Step.Spec.DependsOn {
		input := call.Inputs[name]
		size += 2*(len(name)+entryOverhead) + len(input.Data) + len(input.Stored)
	}
	return size
}
