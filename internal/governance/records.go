package governance

import (
	"strings"

	"github.com/conclave/conclave/run"
)

// memberSeparator separates the team from the member in a participant's name.
const memberSeparator = " / "

// FormatMemberName returns the name of a team member in a trace.
func FormatMemberName(team, member string) string { return team + memberSeparator + member }

// AggregateRecords aggregates a run's calls and verdicts by agent and model.
func AggregateRecords(trace []run.Call, verdicts []run.Record) []run.Record {
	var records []run.Record
	for _, call := range trace {
		agent, _, _ := strings.Cut(call.Who, memberSeparator)
		record := run.Record{Agent: agent, Model: call.Model, Calls: call.Usage.Calls,
			Millis: call.Millis, CostUSD: call.Usage.KnownCostUSD}
		// Every request counts as failed, except hedges and the last request of a completed or cancelled call.
		record.Failures = call.Usage.Calls - call.Usage.Hedges
		if call.Status != run.Failed {
			record.Failures = max(record.Failures-1, 0)
		}
		records = run.AddRecord(records, record)
	}
	for _, verdict := range verdicts {
		records = run.AddRecord(records, verdict)
	}
	return records
}
