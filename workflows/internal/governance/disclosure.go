package governance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/workflows/internal/execution"
)

// disclosureLog tells a reviewer where the request has been sent.
type disclosureLog struct {
	result  *run.GovernanceResult
	status  *execution.Status
	retry   *execution.RetryState
	reviews *execution.Reviews
	pool    *modelPool

	// runningChildren holds, by step id, the destination of each child run whose calls are not in the trace yet.
	runningChildren map[string]run.Call
}

// describeSentData returns the brief's section that lists the models that have already received the request.
func (d *disclosureLog) describeSentData() string {
	const heading = "### Already sent\n\n"
	calls := slices.DeleteFunc(slices.Clone(d.status.Envelope.Trace), func(call run.Call) bool {
		return call.Status == run.Cancelled && call.Usage.Calls == 0 // Cancelled before any request was sent.
	})
	for _, step := range d.result.Plan.Steps {
		if call, isRunning := d.runningChildren[step.ID]; isRunning {
			calls = append(calls, call)
		}
	}
	// A terminated execution has recorded replies, but no trace.
	for _, reply := range d.retry.Replies {
		if reply.Model != "" && !slices.ContainsFunc(calls,
			func(call run.Call) bool { return call.Model == reply.Model }) {
			calls = append(calls, run.Call{Model: reply.Model, Stage: "before the retry",
				Local: d.pool.isLocalModel(reply.Model)})
		}
	}
	if len(calls) == 0 {
		return heading + "Nothing has been sent to any model."
	}
	lines := []string{heading + "The request, with any context and attachments, has been sent to:\n"}
	for _, destination := range run.UsageByModel(calls) {
		location, stages := "a remote provider", []string{}
		for _, call := range calls {
			if call.Model != destination.Model {
				continue
			}
			if call.Local {
				location = "this machine"
			}
			if !slices.Contains(stages, call.Stage) {
				stages = append(stages, call.Stage)
			}
		}
		lines = append(lines, fmt.Sprintf("- %s, on %s (%s)", text.EscapeMarkdown(destination.Model), location,
			strings.Join(stages, ", ")))
	}
	switch {
	case !slices.ContainsFunc(calls, func(call run.Call) bool { return !call.Local }):
		lines = append(lines, "\nNothing has left this machine.")
	case d.result.Compliance.ContainsPII:
		lines = append(lines, "\nPersonal data that the local detector had not found at the time was sent in clear.")
	}
	if slices.ContainsFunc(d.reviews.Decisions,
		func(decision execution.RecordedDecision) bool { return decision.AmendsRequest }) {
		lines = append(lines, "\nCalls made before a revision carried the earlier text.")
	}
	return strings.Join(lines, "\n")
}
