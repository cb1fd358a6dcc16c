//go:build live && linux

package faults

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.temporal.io/sdk/client"

	"github.com/conclave/conclave/internal/temporal/codec"
	"github.com/conclave/conclave/internal/temporal/connection"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/internal/temporal/payload"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// historyVerifier compares what a workload's clients and providers observed with Temporal's histories.
type historyVerifier struct {
	*workload
	histories history.Reader
	requests  []fakeprovider.Call
	// requestsByIdentity groups the requests that have the same model and prompt.
	requestsByIdentity map[callIdentity][]fakeprovider.Call

	recordedCount, repeatedCount, reviewCount, conflictCount int
}

type callIdentity struct{ model, prompt string }

func getCallIdentity(call fakeprovider.Call) callIdentity {
	return callIdentity{call.Provider + "/" + call.Model, call.Prompt}
}

// verifyHistories checks the durability guarantees on the finished runs, and logs statistics.
func (load *workload) verifyHistories(options client.Options, payloadCodec codec.Codec) {
	t := load.t
	histories, err := connection.Dial(t.Context(), options, payloadCodec, nil)
	require.NoError(t, err)
	defer histories.Client.Close()
	a := &historyVerifier{
		workload:           load,
		histories:          histories,
		requests:           load.env.Models.Calls(),
		requestsByIdentity: map[callIdentity][]fakeprovider.Call{},
	}
	topic, requestCounts, abandonedCount := regexp.MustCompile(`topic-\d+`), map[string]int{}, 0
	for _, request := range a.requests {
		a.requestsByIdentity[getCallIdentity(request)] = append(a.requestsByIdentity[getCallIdentity(request)], request)
		requestCounts[topic.FindString(request.Prompt)]++
		if request.ClientDisconnected {
			abandonedCount++
		}
	}
	assert.Zero(t, requestCounts[""], "requests that belong to no run")
	assert.Positive(t, abandonedCount, "no kill interrupted an in-flight call")

	statusCounts, usageCallCount, retryCounts, maxDuration := map[run.Status]int{}, 0, map[string]int{}, time.Duration(0)
	for _, j := range load.jobs {
		for _, cause := range j.retryCauses {
			retryCounts[text.TruncateLine(topic.ReplaceAllString(cause, "RUN"), 110)]++
		}
		statusCounts[j.finalEnvelope.Status]++
		if !j.checkFinalStatus(t) {
			continue
		}
		assert.GreaterOrEqual(
			t,
			j.finalEnvelope.Usage.Calls,
			requestCounts[j.id],
			"%s has requests that are missing from its usage",
			j.id,
		)
		usageCallCount, maxDuration = usageCallCount+j.finalEnvelope.Usage.Calls, max(maxDuration, j.duration)
		a.checkReviews(j, a.checkCalls(j.runID, ""))
	}
	t.Logf("%d runs ended as %v; the slowest took %s", len(load.jobs), statusCounts, maxDuration.Round(time.Second))
	t.Logf(
		"%d requests, %d of them abandoned; usage counts %d; %d recorded calls, %d of them repeated",
		len(a.requests),
		abandonedCount,
		usageCallCount,
		a.recordedCount,
		a.repeatedCount,
	)
	t.Logf("%d reviews; %d conflicting decisions were rejected", a.reviewCount, a.conflictCount)
	for cause, count := range retryCounts {
		t.Logf("a client retried %s: %s", text.Pluralize(count, "time"), cause)
	}
}

func (j *job) checkFinalStatus(t *testing.T) bool {
	expected := run.Completed
	if j.verify != nil && j.finalEnvelope.Result != nil && j.verify(t, j) {
		expected = run.Failed
	}
	if slices.Contains(j.reviewActions, run.Reject) {
		expected = run.Rejected
	}
	if j.finalEnvelope.Status != expected {
		t.Errorf(
			"run %s has status %q, expected %s: %s; last retry cause: %q",
			j.id,
			j.finalEnvelope.Status,
			expected,
			j.finalEnvelope.Error,
			j.retryCauses[max(0, len(j.retryCauses)-1):],
		)
	}
	return j.finalEnvelope.Status == expected
}

// checkCalls checks the calls of an execution and its children, and returns the number of decisions applied.
func (a *historyVerifier) checkCalls(id, execution string) (appliedCount int) {
	activityTypes := map[int64]string{}
	for event, err := range a.histories.IterateEvents(a.t.Context(), id, execution) {
		require.NoError(a.t, err)
		if child := event.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution(); child != nil {
			appliedCount += a.checkCalls(child.GetWorkflowId(), child.GetRunId())
		}
		activityTypes[event.GetEventId()] = event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName()
		completed := event.GetActivityTaskCompletedEventAttributes()
		switch activityTypes[completed.GetScheduledEventId()] {
		case "RecordDecision":
			appliedCount++
		case payload.ActivityCallModel:
			var reply payload.Reply
			require.NoError(a.t, a.histories.Converter.FromPayloads(completed.GetResult(), &reply))
			a.checkCall(id, reply, event.GetEventTime().AsTime())
		}
	}
	return appliedCount
}

func (a *historyVerifier) checkCall(id string, reply payload.Reply, recordedAt time.Time) {
	replyText := reply.Text.Body
	if reply.Turn != nil {
		replyText = gjson.Get(reply.Turn.Calls[0].Arguments, "pattern").Str
	}
	index, known := a.requestIndexByReply.Load(replyText)
	if !assert.True(a.t, known, "%s recorded a reply that no provider sent: %q", id, replyText) {
		return
	}
	a.recordedCount++
	for _, request := range a.requestsByIdentity[getCallIdentity(a.requests[index.(int)])] {
		if !assert.True(
			a.t,
			request.ReceivedAt.Before(recordedAt),
			"%s sent %s again, %s after its result was recorded",
			id,
			reply.Key,
			request.ReceivedAt.Sub(recordedAt),
		) {
			a.repeatedCount++
		}
	}
}

// loadAudit returns the audit trail of a closed run, followed by those of its govern steps.
func (a *historyVerifier) loadAudit(envelope run.Envelope) []run.AuditEntry {
	audit := envelope.Audit
	for _, id := range gjson.GetBytes(envelope.Result, `steps.#(action=="govern")#.runId`).Array() {
		child, err := a.clients[0].Get(a.t.Context(), id.Str)
		require.NoError(a.t, err)
		audit = slices.Concat(audit, child.Audit)
	}
	return audit
}

func (a *historyVerifier) checkReviews(j *job, appliedCount int) {
	audit := a.loadAudit(j.finalEnvelope)
	// Each decision has a unique comment, which the audit trail records.
	commentsByReview, acceptedCount := map[string][]string{}, 0
	for _, entry := range audit {
		switch entry.Event {
		case run.EventApproved, run.EventRevised:
			acceptedCount++
			fallthrough
		case run.EventRejected:
			commentsByReview[entry.ReviewID] = append(commentsByReview[entry.ReviewID], entry.Detail)
		}
	}
	reviews := listReviewIDs(audit)
	a.reviewCount += len(reviews)
	assert.GreaterOrEqual(a.t, len(reviews), len(j.reviewActions), "%s skipped a review", j.id)
	assert.Equal(a.t, acceptedCount, appliedCount, "%s did not apply each decision exactly once", j.id)
	for _, review := range reviews {
		assert.Len(a.t, commentsByReview[review], 1, "decisions on %s of %s", review, j.id)
	}
	for _, answer := range j.decisions {
		assert.Equal(
			a.t,
			answer.isAccepted,
			slices.Contains(commentsByReview[answer.ReviewID], answer.Comment),
			"%s reported the wrong result for decision %q",
			j.id,
			answer.Comment,
		)
		if !answer.isAccepted {
			a.conflictCount++
		}
	}
}
