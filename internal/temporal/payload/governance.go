package payload

import (
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/governance"
	"github.com/conclave/conclave/run"
)

// GovernanceConfig is the configuration snapshot of a governed run, needed because workflow code cannot do I/O.
type GovernanceConfig struct {
	routing.Pool
	MaxCost    float64               `json:"maxCost"`
	Warnings   []string              `json:"warnings,omitempty"`
	Thresholds governance.Thresholds `json:"thresholds"`
	Prompts    governance.Prompts    `json:"prompts"`
	Personas   []run.Persona         `json:"personas"`
	// Requester is the request's signer, or its UserID if it is unsigned.
	Requester string `json:"requester"`
	// Sources has its secrets masked, and has not been scanned for personal data.
	Sources []Source `json:"sources"`
}

// PIIScanRequest is the input of DetectPII, which runs locally.
type PIIScanRequest struct {
	Texts []Part `json:"texts"`
	// PlaceholderRefs references the placeholders from earlier scans. ModelDetected lists values that a model reported.
	PlaceholderRefs []Part   `json:"known,omitempty"`
	ModelDetected   []string `json:"named,omitempty"`
	// RestorePlaceholders is set if the texts contain placeholders whose values must be restored first.
	RestorePlaceholders bool `json:"restore,omitempty"`
	// UsePlaceholders requests the texts with personal data replaced by placeholders.
	UsePlaceholders bool `json:"hide,omitempty"`
}

// PIIScanResult is the result of DetectPII.
type PIIScanResult struct {
	// Texts has an empty Body for each text that is unchanged from its reference.
	Texts []Text `json:"texts"`
	// Names holds the texts' names, with placeholders applied in the same way.
	Names []string `json:"names"`
	// AddedPlaceholders holds the new placeholders as JSON. NewPIICount counts those that replace personal data.
	AddedPlaceholders *Text `json:"added,omitempty"`
	NewPIICount       int   `json:"new,omitempty"`
	// Types lists the types of personal data and secrets in the texts.
	Types []string `json:"types"`
}

// DispatchResult is the side-effect result that records each step's models and the plan's estimate.
type DispatchResult struct {
	Choices  []governance.ModelChoice `json:"Choices"`
	Plan     run.Plan                 `json:"Plan"`
	Estimate run.Usage                `json:"Estimate"`
}
