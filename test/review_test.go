package test

import (
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/conclave/conclave/internal/signing"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

func listAuditEvents(envelope run.Envelope) (names []string) {
	for _, entry := range envelope.Audit {
		names = append(names, entry.Event)
	}
	return names
}

func TestFirstDecisionIsFinal(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	id := env.RunJSON(4, "govern", benignRequest, "--require-approval").RunID
	assert.Contains(t, env.Run("reviews").RequireSuccess().Stdout, id)
	assert.Contains(t, env.Run("approve", id).RequireExit(2).Stderr, "--yes")

	assert.Contains(t, env.Run("approve", id, "--yes").RequireSuccess().Stderr, "Your decision was recorded")
	assert.Contains(t, env.Run("reject", id).RequireExit(1).Stderr, "already approved")

	assert.Equal(t, run.Completed, env.RunJSON(0, "show", id, "--wait").Status)
	assert.JSONEq(t, `{"reviews":[]}`, env.Run("reviews", "--json").Stdout)
}

func TestRejectedRunCannotBeRetried(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	id := env.RunJSON(4, "govern", benignRequest, "--require-approval").RunID

	rejected := env.RunJSON(1, "reject", id, "--comment", "Not now", "--wait")

	assert.Contains(t, rejected.Error, "Not now")
	assert.Empty(t, env.GetCalls(""))
	env.Run("retry", id).RequireExit(2)
}

func TestInvalidSignalsAreIgnored(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"qa": respondWithQAScores(8, 5)}, "openai")
	first := env.RunJSON(4, "govern", benignRequest, "--require-approval")
	second := env.RunJSON(4, "approve", first.RunID, "--yes", "--wait")

	temporal := env.DialTemporal()
	for _, signal := range []any{
		run.Decision{ReviewID: first.Review().ID, Decision: run.Approve},
		run.Decision{Decision: run.Approve},
		run.Decision{ReviewID: second.Review().ID, Decision: "maybe"},
		run.Decision{ReviewID: second.Review().ID, Decision: run.Revise},
		map[string]any{"reviewId": second.Review().ID, "decision": "approve", "maxCost": -1},
		"approve", []int{1},
	} {
		require.NoError(t, temporal.Client.SignalWorkflow(env.NewContext(), first.RunID, "", run.SignalReview, signal))
	}

	after := env.RunJSON(4, "show", first.RunID)
	assert.Equal(t, second.Review(), after.Review())
	assert.Equal(t, 7, strings.Count(fmt.Sprint(listAuditEvents(after)), run.EventIgnored))
	assert.Contains(
		t,
		env.Run("approve", first.RunID, "--yes", "--review", first.Review().ID).RequireExit(1).Stderr,
		"already approved",
	)
}

func TestEditedRequestIsRechecked(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	id := env.RunJSON(4, "govern", "Describe the zebra plan.", "--require-approval").RunID
	env.Models.Reset()
	env.Models.Handle(responseScript{}.respond)

	second := env.RunJSON(4, "revise", id, "--text", "Invite ana@example.com to the okapi plan.", "--wait")
	assert.Equal(t, run.Critical, second.Review().Severity)
	assert.Empty(t, env.GetCalls())

	env.RunJSON(0, "approve", id, "--yes", "--wait")
	assert.Contains(t, getRemoteRequests(env), "okapi")
	assert.NotContains(t, getRemoteRequests(env), "zebra")
	assert.NotContains(t, getRemoteRequests(env), "ana@example.com")
}

func TestAnswerRevision(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"qa": respondWithQAScores(8, 5)}, "openai")
	id := env.RunJSON(4, "govern", benignRequest).RunID

	env.RunJSON(4, "revise", id, "--comment", "Mention the freeze", "--wait")
	textCalls := env.GetCalls("")
	assert.Contains(t, textCalls[len(textCalls)-1].Prompt, "Mention the freeze")

	finalResult := env.RunJSON(0, "revise", id, "--text", "We ship on Tuesdays.", "--wait")
	assert.Equal(t, "We ship on Tuesdays.", decodeGovernance(t, finalResult).Output.Content)
}

func TestReviewPersistsAcrossEngineKill(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	waiting := env.RunJSON(4, "govern", benignRequest, "--require-approval")

	env.KillEngine()

	assert.Equal(t, waiting.Review(), env.RunJSON(4, "show", waiting.RunID).Review())
	env.KillEngine()
	otherKey := env.Models.Key("openai") + "-other"
	env.WithEnv("OPENAI_API_KEY="+otherKey).RunJSON(0, "approve", waiting.RunID, "--yes", "--wait")
	assert.Equal(t, otherKey, env.GetCalls("qa")[0].Key, "approving rebinds the run")
}

func TestRetryReopensExpiredReview(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"qa": respondWithQAScores(8, 5)}, "openai")
	id := env.RunJSON(4, "govern", benignRequest, "--require-approval").RunID
	env.WriteConfig("hedge: false\ngovernance: {reviews: {medium: {deadline: 5s}}}")
	env.KillEngine()
	env.Run("approve", id, "--yes").RequireSuccess()
	var waiting run.Envelope
	env.WaitUntil("the second review", func() bool {
		waiting = env.Run("show", id, "--json").DecodeEnvelope()
		return strings.Count(fmt.Sprint(listAuditEvents(waiting)), run.EventOpened) == 2
	})
	calls := len(env.GetCalls())

	env.KillEngine()
	time.Sleep(time.Until(decodeGovernance(t, waiting).HumanEscalation.Deadline))

	assert.Contains(t, env.Run("approve", id, "--yes").RequireExit(1).Stderr, "decision was ignored")
	assert.True(t, env.RunJSON(1, "show", id, "--wait").Expired)
	env.WriteConfig("hedge: false")
	reopened := env.RunJSON(4, "retry", id)
	assert.Equal(t, "low confidence", reopened.Review().Type, "the first approval is still valid")
	finalResult := env.RunJSON(0, "approve", id, "--yes", "--wait")
	assert.Len(t, env.GetCalls(), calls, "no work is redone")
	assert.Equal(t, calls, finalResult.Usage.Calls)
	assert.Equal(t, 1, strings.Count(env.Run("runs").Stdout, id))
}

func TestWebhookRetryAndReminder(t *testing.T) {
	type delivery struct{ Key, Body string }
	deliveries := make(chan delivery, 16)
	hook := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if deliveries <- (delivery{r.Header.Get("Idempotency-Key"), string(body)}); len(deliveries) == 1 {
			writer.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(hook.Close)
	env := newScriptedEnv(t, nil, "openai").WithEnv("HOOK=" + hook.URL + "/hook-path-secret")
	env.WriteConfig(
		"governance:\n  webhook: ${HOOK}\n  reviews: {critical: {assignee: on-call, secondAssignee: <lead>}}\n",
	)

	id := env.RunJSON(4, "govern", "Write to ana@example.com about zebras", "--deadline", "16s").RunID
	env.WaitUntil("three deliveries", func() bool { return len(deliveries) == 3 })

	failed, first, reminder := <-deliveries, <-deliveries, <-deliveries
	assert.Equal(t, failed, first)
	assert.NotEqual(t, first.Key, reminder.Key)
	var message struct{ Text string }
	require.NoError(t, json.Unmarshal([]byte(reminder.Body), &message))
	assert.Contains(t, message.Text, "&lt;lead&gt;")
	assert.Contains(t, first.Body, "on-call")
	assert.Contains(t, first.Body, "/runs/"+id)
	assert.NotRegexp(t, "ana@|zebras", first.Body+reminder.Body)
	assert.Empty(t, env.SearchHomeFiles("hook-path-secret"))
}

// writeReviewerKey writes a new SSH key, and returns its path and its config entry.
func writeReviewerKey(env *harness.TestEnv, name string) (path, entry string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(env.T, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(env.T, err)
	key, err := ssh.NewPublicKey(public)
	require.NoError(env.T, err)
	return env.WriteFile(
			name,
			string(pem.EncodeToMemory(block)),
		), fmt.Sprintf(
			"    - {name: %s, key: %q}\n",
			name,
			ssh.MarshalAuthorizedKey(key),
		)
}

func TestSignedDecisionQuorum(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	author, a := writeReviewerKey(env, "author")
	first, b := writeReviewerKey(env, "first")
	second, c := writeReviewerKey(env, "second")
	unlistedKey, _ := writeReviewerKey(env, "stranger")
	env.WriteConfig("governance:\n  reviews: {high: {approvals: 2, barRequester: true}}\n  reviewers:\n" + a + b + c)
	request := []string{"govern", benignRequest, "--require-approval", "--priority", "high", "--user", "somebody-else"}
	assert.Contains(t, env.RunJSON(3, request...).Error, "must be signed")
	other := env.RunJSON(4, append(request, "--key", author)...)
	waiting := env.RunJSON(4, append(request, "--key", author)...)
	id, approve := waiting.RunID, []string{"approve", waiting.RunID, "--yes", "--key"}
	assert.Equal(t, "author", decodeGovernance(t, waiting).UserID)

	forged := run.Decision{ReviewID: waiting.Review().ID, Decision: run.Approve, Reviewer: "first"}
	replayed := forged
	var err error
	replayed.Signature, err = signing.Key{Path: first}.Sign(forged.Statement(other.Review().Digest))
	require.NoError(t, err)
	for _, signal := range []run.Decision{forged, replayed} {
		require.NoError(t, env.DialTemporal().Client.SignalWorkflow(env.NewContext(), id, "", run.SignalReview, signal))
	}
	assert.Contains(t, env.Run("approve", id, "--yes").RequireExit(2).Stderr, "--key")
	assert.Contains(t, env.Run(append(approve, unlistedKey)...).RequireExit(1).Stderr, "not signed by a listed reviewer")
	assert.Contains(t, env.Run(append(approve, author)...).RequireExit(1).Stderr, "their own request")
	assert.Contains(t, env.Run(append(approve, first)...).RequireSuccess().Stderr, "1 of 2")
	assert.Contains(t, env.Run(append(approve, first)...).RequireExit(1).Stderr, "already approved")
	assert.Empty(t, env.GetCalls(""))

	env.RunJSON(0, append(approve, second, "--wait")...)
}
