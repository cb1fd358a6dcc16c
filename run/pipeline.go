package run

import (
	"encoding/json"
	"slices"
)

// Statuses that a step has besides those of a run.
const (
	Pending Status = "pending"
	Skipped Status = "skipped"
)

// PipelineResult is the result of a Check or a Sequence run.
type PipelineResult struct {
	Workflow string `json:"workflow"`
	// Success is true once every step has run and no gate has rejected the run.
	Success bool `json:"success"`
	// Duration is in milliseconds.
	Duration int64 `json:"duration"`
	// Language is that of the messages: "en" or "es".
	Language string       `json:"language,omitempty"`
	Steps    []StepResult `json:"steps"`
	// Errors has a line for each step that failed or was rejected.
	Errors []string `json:"errors"`
	// Findings is sorted with blocking findings first, new suppressions next, then by file and line.
	Findings []Finding `json:"findings"`
	// MoreFindings counts the findings omitted for size. They are in the steps' stored outputs.
	MoreFindings int `json:"moreFindings,omitempty"`
}

// StepResult is the state of one step.
type StepResult struct {
	Name string `json:"name"`
	// Action is "server/tool", "run", a strategy, or "approval".
	Action    string   `json:"action"`
	DependsOn []string `json:"dependsOn,omitempty"`
	// Status is Rejected when the step ran and failed its gate.
	Status Status `json:"status"`
	// Success is also true for a step that its condition skipped.
	Success bool `json:"success"`
	// Duration is in milliseconds.
	Duration int64 `json:"duration"`
	Headline
	Output
	Error    string `json:"error,omitempty"`
	Attempts int    `json:"attempts,omitempty"`
	// Failures counts the attempts, across retries of the run, for which the tool returned an error.
	Failures int `json:"failures,omitempty"`
	// Blocking counts the findings that block, and Baselined those that the baseline hid.
	Blocking  int `json:"blocking,omitempty"`
	Baselined int `json:"baselined,omitempty"`
	StepCounts
	// Invalid is set when the tool rejected its arguments.
	Invalid bool `json:"invalid,omitempty"`
	// Uncertain is set when the tool may have had side effects without responding. A retry does not repeat it.
	Uncertain bool `json:"uncertain,omitempty"`
	// RunID is the child run of a strategy.
	RunID string `json:"runId,omitempty"`
	// Final is set on an unsuccessful step that a retry does not repeat: a program that ran, or a rejected governed run.
	Final bool `json:"final,omitempty"`
	// Items holds the state of each item of a forEach step. Once they all succeed, only the step has their data.
	Items []StepResult `json:"items,omitempty"`
	// Item is the start of an item's value, and ItemKey identifies that value across retries.
	Item    string `json:"item,omitempty"`
	ItemKey string `json:"itemKey,omitempty"`
}

// StepCounts holds the counts that a step's Headline omits.
type StepCounts struct {
	// NotReviewed counts the source files that a review step could not analyse.
	NotReviewed int `json:"notReviewed,omitempty"`
	// Preexisting counts the findings in files that have not changed since the base. They are not listed.
	Preexisting int `json:"preexisting,omitempty"`
	// Suppressions counts the suppressions that the change adds. Each is listed as a finding.
	Suppressions int `json:"suppressions,omitempty"`
	// TestsSkipped counts the project's tests that did not run.
	TestsSkipped int `json:"testsSkipped,omitempty"`
	// ChangedCoverage is the percentage of the executable lines changed since the base that the tests ran.
	ChangedCoverage *float64 `json:"changedCoverage,omitempty"`
}

// Output is a step's output.
type Output struct {
	// Data is null when the step has no output, or one too large for the run's history.
	Data json.RawMessage `json:"data"`
	// Stored is the name of the full output when Data or the findings were too large, and Bytes is its size.
	Stored string `json:"stored,omitempty"`
	Bytes  int    `json:"bytes,omitempty"`
}

// Headline is the primary metric of a step of a pre-built check. It is null when there was nothing to measure.
type Headline struct {
	Score     json.RawMessage `json:"score,omitempty"`
	Issues    json.RawMessage `json:"issues,omitempty"`
	AvgScore  json.RawMessage `json:"avgScore,omitempty"`
	Circular  json.RawMessage `json:"circular,omitempty"`
	Findings  json.RawMessage `json:"findings,omitempty"`
	Coverage  json.RawMessage `json:"coverage,omitempty"`
	Generated json.RawMessage `json:"generated,omitempty"`
	Modules   json.RawMessage `json:"modules,omitempty"`
	Files     json.RawMessage `json:"files,omitempty"`
}

// Figure returns the metric's name and value, or "" and nil if there is none.
func (h Headline) Figure() (name string, value any) {
	var metrics map[string]any
	encoded, _ := json.Marshal(h) // Its fields came from JSON.
	_ = json.Unmarshal(encoded, &metrics)
	for name, value := range metrics {
		return name, value
	}
	return "", nil
}

// HasStored reports whether part of the result is stored outside the run's history.
func (r PipelineResult) HasStored() bool {
	return slices.ContainsFunc(r.Steps, func(step StepResult) bool { return step.Stored != "" })
}

// Clarification is the response to an ambiguous check request. Nothing was started.
type Clarification struct {
	// Status is always "needs_clarification".
	Status   string   `json:"status"`
	Question string   `json:"question"`
	Options  []Choice `json:"options"`
}

// Choice is one answer to a Clarification. Its Value, or its letter, is a focus.
type Choice struct {
	Value       string `json:"value"`
	Label       string `json:"label"`
	Description string `json:"description"`
}

func (c *Clarification) Error() string { return c.Unwrap().Error() }

// Unwrap makes a Clarification an InputError.
func (c *Clarification) Unwrap() error {
	message := c.Question
	for _, option := range c.Options {
		message += "\n  " + option.Label + ": " + option.Description
	}
	return &InputError{Message: message}
}

// WorkflowCatalog lists the workflows and tools that are available in a project.
type WorkflowCatalog struct {
	Workflows []WorkflowListing `json:"workflows"`
	// Servers lists each built-in server's tools, as "tool(argument, ...)". A configured server's list is empty.
	Servers  map[string][]string `json:"servers,omitempty"`
	Warnings []string            `json:"warnings,omitempty"`
}

// WorkflowListing describes a pre-built workflow or a saved sequence.
type WorkflowListing struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
	// Steps is the number of steps.
	Steps int `json:"steps"`
}
