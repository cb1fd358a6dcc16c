package run

import "time"

// GovernanceResult is the result of a Governance run. Times are in milliseconds, and costs in US dollars.
type GovernanceResult struct {
	UserID          string       `json:"userId"`
	RequestID       string       `json:"requestId"`
	Priority        Severity     `json:"priority"`
	CurrentStep     Step         `json:"currentStep"`
	Output          Deliverable  `json:"output"`
	Plan            Plan         `json:"plan"`
	Compliance      Compliance   `json:"compliance"`
	Routing         Routing      `json:"routing"`
	Execution       Execution    `json:"execution"`
	QA              QA           `json:"qa"`
	HumanEscalation Escalation   `json:"humanEscalation"`
	Agents          []Agent      `json:"agents"`
	Errors          []string     `json:"errors"`
	Audit           []AuditEntry `json:"audit"`
}

// Complexities, from the least.
const (
	Simple   = "simple"
	Moderate = "moderate"
	Complex  = "complex"
)

// Plan is the planner's work, priced by code.
type Plan struct {
	Steps []PlanStep `json:"steps"`
	// EstimatedCost covers the steps, the answer and its QA. It is nil when a price is unknown.
	EstimatedCost *float64 `json:"estimatedCost"`
	EstimatedTime int64    `json:"estimatedTime"`
	Complexity    string   `json:"complexity"`
}

// PlanStep is one step of a phase. Its ID, such as "2.1", gives its place in the hierarchy.
type PlanStep struct {
	ID            string   `json:"id"`
	Phase         string   `json:"phase"`
	Description   string   `json:"description"`
	DependsOn     []string `json:"dependsOn"`
	Complexity    string   `json:"complexity"`
	EstimatedCost *float64 `json:"estimatedCost"`
	EstimatedTime int64    `json:"estimatedTime"`
}

// Compliance is the detector's and the four compliance agents' verdict.
type Compliance struct {
	Passed      bool     `json:"passed"`
	Issues      []string `json:"issues"`
	ContainsPII bool     `json:"containsPII"`
	// SensitivityLevel is public, internal, confidential or restricted; empty until it is known.
	SensitivityLevel string `json:"sensitivityLevel"`
}

// Routing says who does each step, and on which model.
type Routing struct {
	SelectedAgents []string `json:"selectedAgents"`
	Rationale      string   `json:"rationale"`
	Routes         []Route  `json:"routes"`
}

// Route is one step's assignment.
type Route struct {
	Step string `json:"step"`
	// Agent is "advisor:ID", "team:ID" or "strategy:KIND".
	Agent     string `json:"agent"`
	Rationale string `json:"rationale"`
	// Options are what a strategy:evaluate step weighs.
	Options []string `json:"options,omitempty"`
	Model   string   `json:"model"`
	// Dispatch is why the step went to Model.
	Dispatch string `json:"dispatch"`
}

// Execution is the work done.
type Execution struct {
	// Status is pending, running, completed or failed.
	Status  string       `json:"status"`
	Results []StepOutput `json:"results"`
}

// StepOutput is what one step produced.
type StepOutput struct {
	Step  string `json:"step"`
	Agent string `json:"agent"`
	Model string `json:"model"`
	// Content is empty until the answer has been released.
	Content string `json:"content"`
	// RunID is the child run of a strategy.
	RunID string `json:"runId,omitempty"`
}

// QA is the latest attempt's assessment.
type QA struct {
	Passed           bool     `json:"passed"`
	Feedback         []string `json:"feedback"`
	RequiresRevision bool     `json:"requiresRevision"`
	// Scores run from 0 to 10.
	Scores   map[string]float64 `json:"scores"`
	Mean     float64            `json:"mean"`
	Attempts int                `json:"attempts"`
}

// Escalation is the latest review, if there has been one.
type Escalation struct {
	Required bool      `json:"required"`
	Reason   string    `json:"reason"`
	ReviewID string    `json:"reviewId"`
	Severity Severity  `json:"severity"`
	Deadline time.Time `json:"deadline,omitzero"`
}

// Deliverable is the answer. Content is empty until it has been released.
type Deliverable struct {
	Content string `json:"content"`
	// Confidence runs from 0 to 1.
	Confidence float64  `json:"confidence"`
	TotalCost  *float64 `json:"totalCost"`
	TotalTime  int64    `json:"totalTime"`
	Model      string   `json:"model"`
	// EditedBy is the reviewer who wrote Content. Model is then empty and Confidence 0: QA scored only the draft.
	EditedBy string `json:"editedBy,omitempty"`
}

// Agent is what one of the sixteen did.
type Agent struct {
	Name string `json:"name"`
	Team string `json:"team"`
	// Status is Pending, Running, Completed, or Skipped if the run ended without the agent.
	// It is empty in a run that ended under an earlier release.
	Status Status `json:"status,omitempty"`
	// Did is empty until the agent has completed.
	Did string `json:"did"`
	// Model is empty for an agent that is code.
	Model string `json:"model,omitempty"`
}
