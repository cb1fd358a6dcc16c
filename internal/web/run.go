package web

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/conclave/conclave/internal/render"
	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// Query parameters of a run's page.
const (
	// answeredParameter is the id of the review that this browser has just decided.
	answeredParameter = "answered"
	// shownParameter is the id of the review on screen. Only the page's own polling sends it.
	shownParameter = "shown"
	// auditLengthParameter is the length of the audit trail on screen. While that is
	// current, the browser already has every exhibit, and a poll does not load them again.
	auditLengthParameter = "auditLength"
	resubmittedParameter = "resubmitted"
)

// runView is the template data of a run, for both the page and the export.
type runView struct {
	run.Envelope
	// ResultView is the data for the template of the run's kind, or nil if there is no result yet.
	ResultView any
	// ResultError is the error from decoding the result.
	ResultError string
	// ReviewStepName is the govern step, or its item, whose child run has the open review.
	ReviewStepName string
	Stages         []stageView
	// ActiveCalls holds the calls of the active stages.
	ActiveCalls []callView
	// Calls is the whole trace.
	Calls         []callView
	WarningGroups []render.WarningGroup
	// Controls is nil in an export.
	Controls *runControls
}

type stageView struct {
	Name                     string
	FinishedCount, CallCount int
	Active                   bool
}

// runControls is the template data of the forms on a run's page.
type runControls struct {
	TemporalPath string
	// FormError is the error of the submitted form, whose fields are in SubmittedValues.
	FormError       string
	SubmittedValues url.Values
	// ConfirmDiscard asks whether an approval may drop the text typed under Revise.
	ConfirmDiscard bool
	// Resubmitted is set when the form for a new run had already started this run.
	Resubmitted bool
	// Answered is the decision that was just sent and accepted.
	Answered *run.AuditEntry
	// ShownReviewClosed is set when the review on screen has closed. ShownReviewOutcome may still be nil.
	ShownReviewClosed  bool
	ShownReviewOutcome *run.AuditEntry
	// User is the default reviewer name.
	User string
}

func buildRunView(envelope run.Envelope) runView {
	view := runView{Envelope: envelope}
	var err error
	if view.ResultView, err = buildResultView(envelope); err != nil {
		view.ResultError = err.Error()
	}
	if pipeline, isPipeline := view.ResultView.(pipelineView); isPipeline {
		view.ReviewStepName = pipeline.reviewStepName
	}
	view.WarningGroups = render.GroupWarnings(envelope)
	deduplicator := errorDeduplicator{shown: append([]string{envelope.Error}, envelope.Warnings...)}
	if envelope.Status == run.Running && envelope.Kind != run.Check && envelope.Kind != run.Sequence {
		view.ActiveCalls = deduplicator.buildCallViews(view.buildStages())
	}
	view.Calls = deduplicator.buildCallViews(envelope.Trace)
	return view
}

// buildStages sets v.Stages, and returns the calls of the active stages.
func (v *runView) buildStages() []run.Call {
	calls := slices.DeleteFunc(slices.Clone(v.Trace), func(call run.Call) bool {
		return call.Earlier || len(call.ToolCalls) > 0
	})
	getStage := func(name string) *stageView {
		index := slices.IndexFunc(v.Stages, func(s stageView) bool { return s.Name == name })
		if index < 0 {
			index = len(v.Stages)
			v.Stages = append(v.Stages, stageView{Name: name})
		}
		return &v.Stages[index]
	}
	for _, call := range calls {
		s := getStage(call.Stage)
		s.CallCount++
		if call.Status == run.Running {
			s.Active = true
		} else {
			s.FinishedCount++
		}
	}
	getStage(cmp.Or(v.Stage, "Running")).Active = true
	return slices.DeleteFunc(calls, func(call run.Call) bool { return !getStage(call.Stage).Active })
}

// CanRetry reports whether the run failed, was cancelled or expired.
func (v runView) CanRetry() bool {
	return v.Status == run.Failed || v.Status == run.Cancelled || v.Expired
}

// CanFollowUp reports whether the run is a deliberation that reached its verdict.
func (v runView) CanFollowUp() bool {
	return v.Kind.IsStrategy() && (v.Status == run.Completed || v.Status == run.Rejected)
}

func (s *server) showRun(w http.ResponseWriter, r *http.Request) error {
	return s.renderRun(w, r, nil, nil)
}

// renderRun shows the current state of the run. formErr, if set, is why the submitted values were rejected.
func (s *server) renderRun(w http.ResponseWriter, r *http.Request, submitted url.Values, formErr error) error {
	envelope, err := s.client.Get(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	query := r.URL.Query()
	auditLength := strconv.Itoa(len(envelope.Audit))
	// The review of a child run adds nothing to this run's audit trail.
	review := envelope.Review()
	hasNewChildReview := review != nil && review.RunID != "" && query.Get(shownParameter) != review.ID
	if !envelope.Status.Open() || query.Get(auditLengthParameter) != auditLength || hasNewChildReview {
		if envelope, err = s.client.LoadReviews(r.Context(), envelope); err != nil {
			return err
		}
	}
	query.Set(auditLengthParameter, auditLength)
	view := buildRunView(envelope)
	view.translateMessages()
	view.Controls = &runControls{
		TemporalPath: s.getTemporalPath(envelope.RunID), SubmittedValues: submitted, User: starter.UserName(),
		Answered:    findReviewOutcome(query.Get(answeredParameter), envelope.Audit),
		Resubmitted: query.Has(resubmittedParameter), ConfirmDiscard: errors.Is(formErr, errUnconfirmedDiscard),
	}
	if formErr != nil {
		view.Controls.FormError = translateError(formErr)
	}
	p := page{Title: envelope.Title, Section: "runs", Template: "run", Data: view, status: getHTTPStatus(formErr)}
	if envelope.Status.Open() {
		p.PollIntervalMillis = fastPollMillis
	}
	review, shownID := envelope.Review(), query.Get(shownParameter)
	if shownID != "" && (review == nil || review.ID != shownID) {
		// A later review is linked instead of rendered, so that a decision cannot apply to an unread review.
		view.Controls.ShownReviewClosed, view.Controls.Answered = true, nil
		view.Controls.ShownReviewOutcome = findReviewOutcome(shownID, envelope.Audit)
	} else if review != nil {
		query.Set(shownParameter, review.ID)
	}
	if review != nil {
		p.Section, p.HasForm = "reviews", true
		p.PollIntervalMillis = min(max(int(time.Until(review.Deadline).Milliseconds()), fastPollMillis), slowPollMillis)
	}
	p.PollPath = GetRunPath(envelope.RunID) + "?" + query.Encode()
	return s.renderPage(w, r, p)
}

func (s *server) handleCancel(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	if _, err := s.client.Cancel(r.Context(), id); err != nil {
		return s.renderRun(w, r, nil, err)
	}
	return s.redirect(w, r, GetRunPath(id))
}

func (s *server) handleRetry(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	f, err := readForm(w, r)
	options := starter.RetryOptions{
		Provider: f.getLine("provider"), Model: f.getLine("model"), MaxCost: f.parseUSD("maxCost"),
	}
	if err = cmp.Or(err, f.firstError); err == nil {
		_, err = s.client.Retry(r.Context(), id, options)
	}
	if err != nil {
		return s.renderRun(w, r, f.Values, err)
	}
	return s.redirect(w, r, GetRunPath(id))
}

// ExportRecord returns the decision record of a run. format is "md" or "html".
func ExportRecord(envelope run.Envelope, format string) (string, error) {
	if format == "md" {
		return markdown.FormatReport(envelope), nil
	}
	return exportHTML(envelope)
}

func (s *server) handleDownload(w http.ResponseWriter, r *http.Request) error {
	format, err := run.ParseChoice("format", r.URL.Query().Get("format"), []string{"md", "html"})
	if err != nil {
		return err
	}
	envelope, err := s.client.Get(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	if envelope, err = s.client.LoadReviews(r.Context(), envelope); err != nil {
		return err
	}
	record, err := ExportRecord(envelope, format)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment",
		map[string]string{"filename": envelope.RunID + "." + format}))
	_, _ = io.WriteString(w, record) // A write error means that the client disconnected.
	return nil
}
