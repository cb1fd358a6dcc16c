// Package workflowtest runs workflows on Temporal's testsuite, with activities mocked by their stored names.
// Timers fire without waiting.
package workflowtest

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/conclave/conclave/internal/governance"
	"github.com/conclave/conclave/internal/notify"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/run"
)

// ReviewTimeout is the deadline of every review, unless a test mocks payload.ActivityBuildBrief.
const ReviewTimeout = 8 * time.Hour

// Environment runs one workflow execution.
type Environment struct {
	*testsuite.TestWorkflowEnvironment
	// HandleCall, if set, chooses the response to each model call. It may be called concurrently.
	HandleCall func(payload.Call) Response

	t             *testing.T
	mu            sync.Mutex
	calls         []payload.Call
	replies       []payload.Reply
	notifications []notify.Notification
}

// New returns an Environment that mocks the activities of deliberations, model calls and reviews.
func New(t *testing.T) *Environment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(slog.New(slog.DiscardHandler))
	e := &Environment{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment(), t: t}
	// The defaults are a few seconds of real time, which a loaded machine exceeds.
	e.SetTestTimeout(2 * time.Minute)
	e.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
	e.MockActivity(payload.ActivityPrepareDeliberation, prepareDeliberation)
	e.MockActivity(payload.ActivityCallModel, e.callModel)
	e.MockActivity(payload.ActivityBuildBrief, func(request payload.BriefRequest) (payload.Brief, error) {
		return payload.Brief{Markdown: request.Summary, Summary: request.Summary,
			Level: governance.Level{Deadline: governance.Duration(ReviewTimeout), Approvals: 1}}, nil
	})
	e.MockActivity(payload.ActivityStoreExhibits, func(payload.ExhibitRequest) (payload.StoredExhibits, error) {
		return payload.StoredExhibits{}, nil
	})
	e.MockActivity(payload.ActivityRecordDecision, func(decision payload.Reply) (payload.Reply, error) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.replies = append(e.replies, decision)
		return decision, nil
	})
	e.MockActivity(payload.ActivityNotify, func(_ string, notification notify.Notification) error {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.notifications = append(e.notifications, notification)
		return nil
	})
	return e
}

// MockActivity sets or replaces the implementation of the activity with the given stored name.
func (e *Environment) MockActivity(name string, implementation any) {
	e.RegisterActivityWithOptions(implementation,
		activity.RegisterOptions{Name: name, DisableAlreadyRegisteredCheck: true})
}

// Run executes a workflow, and returns its final envelope for every outcome.
func (e *Environment) Run(workflowFunc, request any) (envelope run.Envelope) {
	e.t.Helper()
	e.ExecuteWorkflow(workflowFunc, request)
	if err := e.GetWorkflowError(); err != nil {
		require.True(e.t, history.DecodeErrorDetails(err, &envelope), "the error has no envelope: %v", err)
		return envelope
	}
	require.NoError(e.t, e.GetWorkflowResult(&envelope))
	return envelope
}

// NewRetry returns an Environment that inherits what e recorded. The request must set Resumes to any id.
func (e *Environment) NewRetry(previous run.Envelope) *Environment {
	retry := New(e.t)
	retry.replies = slices.Clone(e.replies)
	retry.MockActivity(payload.ActivityLoadRetryState, func(string) (payload.RetryState, error) {
		return payload.RetryState{Replies: e.replies, PreviousEnvelope: previous}, nil
	})
	return retry
}

// QueryEnvelope returns the envelope of the open run. Call it from a delayed callback.
func (e *Environment) QueryEnvelope() (envelope run.Envelope) {
	value, err := e.QueryWorkflow(run.QueryState)
	require.NoError(e.t, err)
	require.NoError(e.t, value.Get(&envelope))
	return envelope
}

// DecideAfter sends decision once delay has passed since the run's start. Its ReviewID defaults to the open review's.
func (e *Environment) DecideAfter(delay time.Duration, decision run.Decision) {
	e.RegisterDelayedCallback(func() {
		if wait := e.QueryEnvelope().WaitingFor; decision.ReviewID == "" && wait != nil && wait.Review != nil {
			decision.ReviewID = wait.Review.ID
		}
		decision.Reviewer = cmp.Or(decision.Reviewer, "reviewer")
		e.SignalWorkflow(run.SignalReview, decision)
	}, delay)
}

// ListNotifications returns the notifications that the run has sent.
func (e *Environment) ListNotifications() []notify.Notification {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.notifications)
}

// DecodeResult returns the result in envelope.
func DecodeResult[T any](t *testing.T, envelope run.Envelope) (result T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(envelope.Result, &result))
	return result
}

// ListAuditEvents returns the event of each entry in the audit trail.
func ListAuditEvents(envelope run.Envelope) (events []string) {
	for _, entry := range envelope.Audit {
		events = append(events, entry.Event)
	}
	return events
}
