package payload

import (
	"github.com/conclave/conclave/internal/deliberation/participants"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/run"
)

// PreparedDeliberation is the configuration snapshot of a deliberation, needed because workflow code cannot do I/O.
type PreparedDeliberation struct {
	routing.Plan
	Tasks participants.Tasks `json:"tasks"`
	// Sources is the masked input of every participant, in order.
	Sources []Source `json:"sources"`
	// Options and Criteria are the request's, masked.
	Options  []string        `json:"options,omitempty"`
	Criteria []run.Criterion `json:"criteria,omitempty"`
}
