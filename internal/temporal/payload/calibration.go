package payload

import (
	"fmt"
	"slices"

	"github.com/conclave/conclave/internal/deliberation/voting"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

// Names that a calibration stores.
const (
	ActivityPrepareCalibration     = "PrepareCalibration"
	ActivityLoadLabelledQuestions  = "LoadLabelledQuestions"
	ActivityLoadCalibrationBatch   = "LoadCalibrationBatch"
	ActivityBuildCalibrationReport = "BuildCalibrationReport"
	// SignalQuestions carries a QuestionChunk.
	SignalQuestions          = "questions"
	WorkflowCalibrationBatch = "CalibrationBatch"
)

// QuestionChunk is the part of a labelled set that starts at index Offset.
type QuestionChunk struct {
	Offset    int                    `json:"offset"`
	Questions []run.LabelledQuestion `json:"questions"`
}

// QuestionChunkRef identifies a chunk that Execution, or an execution that it resumed, received.
type QuestionChunkRef struct {
	Execution string `json:"execution"`
	Offset    int    `json:"offset"`
}

// CalibrationPlanRequest is the input of ActivityPrepareCalibration.
type CalibrationPlanRequest struct {
	Set run.LabelledSetSummary `json:"set"`
	run.Common
}

// CalibrationBatch is the input of the child workflow that puts some of a calibration's questions to every model.
type CalibrationBatch struct {
	// Offset is the index of the first question, among those without recorded answers.
	Offset    int                    `json:"offset"`
	Questions []run.LabelledQuestion `json:"questions"`
	Voters    []llm.Model            `json:"voters"`
	// BudgetUSD is what this execution may spend.
	BudgetUSD float64 `json:"budgetUsd"`
	run.Common
}

// Kind implements run.Request.
func (b *CalibrationBatch) Kind() run.Kind { return run.Calibration }

// Title implements run.Request.
func (b *CalibrationBatch) Title() string {
	return fmt.Sprintf("Questions %d to %d", b.Offset+1, b.Offset+len(b.Questions))
}

// Normalize implements run.Request.
func (b *CalibrationBatch) Normalize() error { return run.ValidateLabelledQuestions(b.Questions) }

// CalibrationBatchResult is the result of a CalibrationBatch.
type CalibrationBatchResult struct {
	Models []string `json:"voters"`
	// Votes is indexed by question, then by model.
	Votes [][]int `json:"votes"`
	// AbstentionCauses holds each model's first cause of an abstention, or "".
	AbstentionCauses []string `json:"abstentionCauses"`
}

// BatchOutcome is the latest execution of a batch. Execution is empty if the batch never started.
type BatchOutcome struct {
	Execution string       `json:"execution"`
	Envelope  run.Envelope `json:"envelope"`
}

// CalibrationReportRequest is the input of ActivityBuildCalibrationReport.
type CalibrationReportRequest struct {
	Dataset    voting.Dataset `json:"dataset"`
	Confidence float64        `json:"confidence,omitempty"`
	Effort     run.Effort     `json:"effort,omitempty"`
	Save       bool           `json:"save,omitempty"`
}

// CalibrationReportResult is the result of ActivityBuildCalibrationReport.
type CalibrationReportResult struct {
	Report   run.CalibrationReport `json:"report"`
	Warnings []string              `json:"warnings,omitempty"`
}

// MergeCalls sums a calibration's trace into one entry for each model, keeping calls from before a retry apart.
// An entry for each call would exceed Temporal's payload limit.
func MergeCalls(trace []run.Call) (merged []run.Call) {
	for _, call := range trace {
		index := slices.IndexFunc(merged, func(other run.Call) bool {
			return other.Model == call.Model && other.Earlier == call.Earlier
		})
		if index < 0 {
			index = len(merged)
			merged = append(merged,
				run.Call{ID: fmt.Sprint("total-", index+1), Who: "All questions", Stage: "Asking models",
					Model: call.Model, Local: call.Local, Status: run.Completed, Earlier: call.Earlier})
		}
		merged[index].Usage = merged[index].Usage.Plus(call.Usage)
	}
	return merged
}
