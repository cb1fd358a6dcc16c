package execution

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// Status owns a run's envelope, and publishes it to queries, the summary memo and the Temporal UI.
type Status struct {
	Envelope run.Envelope
	// Records holds the run's performance records, for its summary.
	Records     []run.Record
	waitReasons []*run.Wait
	isSimulated bool
}

func newStatus(ctx workflow.Context, request run.Request) *Status {
	info := workflow.GetInfo(ctx)
	s := &Status{Envelope: run.Envelope{
		RunID: info.WorkflowExecution.ID, Kind: request.Kind(), Status: run.Running, Title: request.Title(),
		Warnings: []string{}, Usage: run.NoUsage(), Stage: "Preparing", StartedAt: info.WorkflowStartTime.UTC(),
	}}
	s.AddWarnings(request.Base().Warnings)
	return s
}

// inheritEnvelope continues the usage, trace and audit trail of the previous execution.
func (s *Status) inheritEnvelope(previous run.Envelope) {
	s.Envelope.Usage = s.Envelope.Usage.Plus(previous.Usage)
	if !previous.StartedAt.IsZero() {
		s.Envelope.StartedAt = previous.StartedAt
	}
	s.Envelope.Trace = slices.Clone(previous.Trace)
	s.Envelope.Audit = slices.Concat(previous.Audit, s.Envelope.Audit)
	for i := range s.Envelope.Trace {
		s.Envelope.Trace[i].Earlier = true
	}
}

func (s *Status) buildEnvelope(result any) (run.Envelope, error) {
	envelope := s.Envelope
	if len(s.waitReasons) > 0 && envelope.Status == run.Running {
		envelope.Status, envelope.WaitingFor = run.Waiting, s.waitReasons[0]
	}
	// One approval step may expire while others are pending, and only a closed run can be retried.
	envelope.Expired = envelope.Expired && !envelope.Status.Open()
	var err error
	envelope.Result, err = json.Marshal(result)
	return envelope, err
}

func (s *Status) finishRun(ctx workflow.Context, result any, err error) (run.Envelope, error) {
	var rejected RejectionError
	var budgetErr BudgetExceededError
	if errors.As(err, &budgetErr) {
		s.Envelope.Shortfall = budgetErr.RequiredUSD
	}
	switch {
	case err == nil:
		s.Envelope.Status, s.Envelope.Stage = run.Completed, ""
	case errors.As(err, &rejected):
		s.Envelope.Status, s.Envelope.Error = run.Rejected, rejected.Reason
	case ctx.Err() != nil:
		s.Envelope.Status = run.Cancelled
	default:
		s.Envelope.Status, s.Envelope.Error = run.Failed, GetErrorMessage(err)
	}
	s.Envelope.EndedAt = workflow.Now(ctx).UTC()
	s.PublishSummary(ctx)
	envelope, err := s.buildEnvelope(result)
	switch {
	case err != nil:
		return envelope, err
	case envelope.Status == run.Cancelled:
		return envelope, temporal.NewCanceledError(envelope)
	case envelope.Status == run.Failed:
		return envelope, temporal.NewNonRetryableApplicationError(envelope.Error, "RunFailed", nil, envelope)
	}
	return envelope, nil
}

// PublishSummary updates the run's summary memo and its details in the Temporal UI.
func (s *Status) PublishSummary(ctx workflow.Context) {
	summary := run.Summary{Kind: s.Envelope.Kind, Status: s.Envelope.Status, Title: s.Envelope.Title,
		Started:   s.Envelope.StartedAt,
		Simulated: s.isSimulated, Records: s.Records, Usage: s.Envelope.Usage,
		UsageByModel: run.UsageByModel(s.Envelope.Trace)}
	if len(s.waitReasons) > 0 && summary.Status == run.Running {
		summary.Status, summary.Need = run.Waiting, s.waitReasons[0].Need
	}
	if err := workflow.UpsertMemo(ctx, map[string]any{run.MemoSummary: summary}); err != nil {
		workflow.GetLogger(ctx).Warn("the run's summary was not updated", "error", err)
	}
	s.updateCurrentDetails(ctx)
}

func (s *Status) updateCurrentDetails(ctx workflow.Context) {
	statusText := s.Envelope.Stage
	if s.Envelope.Status != run.Running {
		statusText = string(s.Envelope.Status)
	} else if len(s.waitReasons) > 0 {
		statusText = "Waiting for " + string(s.waitReasons[0].Need)
	}
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("**%s** · %s · %s", statusText, s.Envelope.Usage,
		text.Pluralize(len(s.Envelope.Warnings), "warning")))
}

// SetStage sets the name of the current stage.
func (s *Status) SetStage(ctx workflow.Context, name string) {
	s.Envelope.Stage = name
	s.updateCurrentDetails(ctx)
}

// AddWarning adds a warning, unless it is a duplicate.
func (s *Status) AddWarning(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.Envelope.Warnings, warning) {
		s.Envelope.Warnings = append(s.Envelope.Warnings, warning)
	}
}

// MarkWaiting reports the run as waiting until resume is called.
func (s *Status) MarkWaiting(ctx workflow.Context, reason *run.Wait) (resume func()) {
	s.waitReasons = append(s.waitReasons, reason)
	if len(s.waitReasons) == 1 {
		s.PublishSummary(ctx)
	}
	return func() {
		index := slices.Index(s.waitReasons, reason)
		s.waitReasons = slices.Delete(s.waitReasons, index, index+1)
		if index == 0 && (len(s.waitReasons) == 0 || s.waitReasons[0].Need != reason.Need) {
			s.PublishSummary(ctx)
		}
	}
}

// AddWarnings adds each warning that is not a duplicate.
func (s *Status) AddWarnings(warnings []string) {
	for _, warning := range warnings {
		s.AddWarning("%s", warning)
	}
}

// AppendAuditEntry adds entry to the audit trail, with the current time.
func (s *Status) AppendAuditEntry(ctx workflow.Context, entry run.AuditEntry) {
	entry.At = workflow.Now(ctx).UTC()
	s.Envelope.Audit = append(s.Envelope.Audit, entry)
}
