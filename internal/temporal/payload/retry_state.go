package payload

import "github.com/conclave/conclave/run"

// RetryState is what a retry inherits from the run's earlier executions.
type RetryState struct {
	// Replies is ordered oldest first.
	Replies []Reply `json:"replies"`
	// PreviousEnvelope is the final envelope of the previous execution.
	PreviousEnvelope run.Envelope `json:"earlier"`
	// HadLocalModel is set if any previous execution of a governed run had a local model.
	HadLocalModel bool `json:"hadLocalModel,omitempty"`
}
