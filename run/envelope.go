// Package run holds the requests, results and envelope that the command line,
// MCP, the Go API and Temporal all share.
package run

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// TaskQueue is the Temporal task queue of every run.
const TaskQueue = "conclave"

// Names of the query, signals and memo field that every run has.
const (
	// QueryState returns the Envelope of an open run.
	QueryState = "state"
	// SignalRebind carries the id of the settings that the run should use from now on.
	SignalRebind = "rebind"
	// SignalAnswers carries the []Answer of a simulated run.
	SignalAnswers = "answers"
	// MemoSummary holds the run's Summary.
	MemoSummary = "conclave"
)

// Status is a run's lifecycle state.
type Status string

// Statuses. Running and Waiting are open; the rest are final.
const (
	Running   Status = "running"
	Waiting   Status = "waiting"
	Completed Status = "completed"
	Rejected  Status = "rejected"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Statuses lists every status.
func Statuses() []Status { return []Status{Running, Waiting, Completed, Rejected, Failed, Cancelled} }

// Open reports whether the run can still change.
func (s Status) Open() bool { return s == Running || s == Waiting }

// Envelope is the representation of a run that every interface returns.
type Envelope struct {
	RunID  string `json:"runId"`
	Kind   Kind   `json:"kind"`
	Status Status `json:"status"`
	Title  string `json:"title,omitempty"`
	// Question is a deliberation's question and context, if they differ from Title. A very long one is truncated.
	Question string `json:"question,omitempty"`
	// StartedAt is when the first execution started; a retry keeps it. EndedAt is zero while the run is open.
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	// Inputs lists the files and other attachments that the run read.
	Inputs []Input `json:"inputs,omitempty"`
	// FollowUpTo is the id of the run that this one continues.
	FollowUpTo string   `json:"followUpTo,omitempty"`
	Warnings   []string `json:"warnings"`
	Usage      Usage    `json:"usage"`
	// Result has the shape of the Kind; read it with ResultOf. It is partial
	// unless the run completed.
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
	// Stage is the current stage of an open run, or the stage in which a run failed.
	Stage      string `json:"stage,omitempty"`
	WaitingFor *Wait  `json:"waitingFor,omitempty"`
	// Expired is set on a run that was rejected because a review's deadline passed. A retry reopens it.
	Expired bool `json:"expired,omitempty"`
	// Shortfall is the maximum cost of the next call, when the cost cap stopped the run.
	Shortfall float64 `json:"shortfall,omitempty"`
	// Citations holds the seats' citations in a run with Repo, each marked as found or missing.
	Citations []Citation `json:"citations,omitempty"`
	// Audit records every review and every answer to one, across retries.
	Audit []AuditEntry `json:"audit,omitempty"`
	// Trace lists every model call and its model.
	Trace []Call `json:"trace,omitempty"`
}

// Input is an attachment's name, and the size of its extracted and masked text.
type Input struct {
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
}

// ResultOf decodes the result, for example as a CouncilResult.
func ResultOf[T any](e Envelope) (T, error) {
	var result T
	if len(e.Result) == 0 {
		return result, nil
	}
	if err := json.Unmarshal(e.Result, &result); err != nil {
		return result, fmt.Errorf("read the result of %s: %w", e.RunID, err)
	}
	return result, nil
}

// Need is the kind of input that a waiting run requires.
type Need string

// Needs.
const (
	NeedSettings Need = "settings"
	NeedAnswers  Need = "answers"
	NeedReview   Need = "review"
	NeedWorker   Need = "worker"
)

// Wait describes why a run is waiting.
type Wait struct {
	Need   Need   `json:"need"`
	Reason string `json:"reason"`
	// Review is the open review, for NeedReview.
	Review *Review `json:"review,omitempty"`
	// Simulation holds the prompts to answer, for NeedAnswers.
	Simulation *Simulation `json:"simulation,omitempty"`
}

// Call is one model call, with its retries.
type Call struct {
	// ID is the Temporal activity id.
	ID    string `json:"id"`
	Who   string `json:"who"`
	Stage string `json:"stage"`
	Model string `json:"model"`
	Local bool   `json:"local"`
	// Status is Running, Completed, Failed or Cancelled.
	Status Status `json:"status"`
	Usage  Usage  `json:"usage"`
	Millis int64  `json:"ms,omitempty"`
	// Earlier is set on the calls made before the run was retried.
	Earlier bool   `json:"earlier,omitempty"`
	Error   string `json:"error,omitempty"`
	// ToolCalls is set if the reply called tools instead of answering.
	ToolCalls []ToolCall `json:"toolCalls,omitempty"`
	// Attempt and Draft, the partial output, are set only while a call is being watched.
	Attempt int    `json:"attempt,omitempty"`
	Draft   string `json:"draft,omitempty"`
}

// Summary is a run's entry in a list.
type Summary struct {
	RunID  string `json:"runId,omitempty"`
	Kind   Kind   `json:"kind"`
	Status Status `json:"status"`
	Title  string `json:"title"`
	Need   Need   `json:"need,omitempty"`
	// Simulated is set when the caller answers every prompt.
	Simulated bool      `json:"simulated,omitempty"`
	Started   time.Time `json:"started,omitzero"`
	// Usage and UsageByModel are as of the run's last pause or its end.
	Usage        Usage        `json:"usage"`
	UsageByModel []ModelUsage `json:"usageByModel,omitempty"`
	// Records holds a governance run's per-agent performance records.
	Records []Record `json:"records,omitempty"`
}

// ModelUsage is what a run spent on one model.
type ModelUsage struct {
	Model string `json:"model"`
	Usage Usage  `json:"usage"`
}

// UsageByModel sums a trace by model, in order of first appearance.
func UsageByModel(trace []Call) []ModelUsage {
	var models []ModelUsage
	for _, call := range trace {
		index := slices.IndexFunc(models, func(m ModelUsage) bool { return m.Model == call.Model })
		if index < 0 {
			index, models = len(models), append(models, ModelUsage{Model: call.Model})
		}
		models[index].Usage = models[index].Usage.Plus(call.Usage)
	}
	return models
}
