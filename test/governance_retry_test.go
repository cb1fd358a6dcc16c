package test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/run"
)

func TestRevisionKeepsPIIReview(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	first := env.RunJSON(4, "govern", "Write to ana@example.com")

	second := env.RunJSON(4, "revise", first.RunID, "--comment", "Keep it short", "--wait")

	assert.NotEqual(t, first.Review().ID, second.Review().ID)
	assert.Equal(t, 1, strings.Count(second.Review().Brief, "Keep it short"))
	assert.Empty(t, env.GetCalls())
}

func TestRetryKeepsEditAndApprovedCap(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	id := env.RunJSON(4, "govern", "Describe the zebra plan.", "--require-approval", "--max-cost", "5").RunID
	env.RunJSON(4, "revise", id, "--text", "Describe the okapi plan.", "--wait")
	env.RunJSON(4, "approve", id, "--yes", "--wait", "--max-cost", "0.0001")
	env.Run("cancel", id).RequireSuccess()
	env.Models.Reset()

	assert.Equal(t, "budget", env.RunJSON(4, "retry", id).Review().Type)
	require.NoError(t, env.DialTemporal().Client.TerminateWorkflow(env.NewContext(), id, "", "by an operator"))
	assert.Equal(t, "budget", env.RunJSON(4, "retry", id).Review().Type)
	assert.Empty(t, env.GetCalls())

	env.Run("cancel", id).RequireSuccess()
	finalResult := env.RunJSON(0, "retry", id, "--max-cost", "3")
	assert.True(t, decodeGovernance(t, finalResult).HumanEscalation.Required)
	assert.Contains(t, getRemoteRequests(env), "okapi")
	assert.NotContains(t, getRemoteRequests(env), "zebra")
}

func TestRetryKeepsLocalOnly(t *testing.T) {
	confidential := respondWithText(`{"reason":"A deal.","level":"confidential"}`)
	env := newScriptedEnv(
		t,
		responseScript{"business_data": confidential, "routing": respondWithStatus(404)},
		"openai",
		"ollama",
	)
	id := env.RunJSON(4, "govern", "Summarise the merger.").RunID
	env.RunJSON(3, "approve", id, "--yes", "--wait")
	env.Models.Handle(responseScript{}.respond)

	for range 2 {
		assert.Contains(t, env.WithEnv("OLLAMA_HOST=off").RunJSON(3, "retry", id).Error, "start Ollama")
	}
	env.RunJSON(0, "retry", id)

	assert.Empty(t, getRemoteRequests(env))
}

func TestRetryRequiresAllEditApprovals(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"qa": respondWithQAScores(8, 5)}, "openai")
	first, a := writeReviewerKey(env, "first")
	_, b := writeReviewerKey(env, "second")
	env.WriteConfig("governance:\n  reviews: {medium: {approvals: 2}}\n  reviewers:\n" + a + b)
	id := env.RunJSON(4, "govern", benignRequest).RunID
	env.RunJSON(4, "revise", id, "--text", "One person's text.", "--key", first, "--wait")
	env.Run("cancel", id).RequireSuccess()

	assert.Contains(t, env.RunJSON(4, "retry", id).Review().Brief, "One person's text.")
}

// newTwoStepScript plans two independent steps. The first returns an email address; the second blocks until release is closed.
func newTwoStepScript(second string, release <-chan struct{}) responseScript {
	return responseScript{
		"plan": respondWithText(`{"complexity":"simple","phases":[{"title":"Do","steps":[
			{"task":"First task","complexity":"simple","needs":"nothing"},{"task":"Second task","complexity":"simple","needs":"nothing"}]}]}`),
		"routing": respondWithText(
			`{"S1":{"rationale":"x","agent":"advisor:skeptic","options":[]},"S2":{"rationale":"x","agent":"` + second + `","options":[]}}`,
		),
		"": func(call fakeprovider.Call) fakeprovider.Response {
			switch {
			case strings.Contains(call.Prompt, "First task"):
				return fakeprovider.Response{Text: "Ask bo@example.org."}
			case strings.Contains(call.Prompt, "Second task"):
				return fakeprovider.Response{Text: "Quill is ill.", BlockUntil: release}
			}
			return fakeprovider.Response{}
		},
	}
}

func TestRejectionCancelsParallelSteps(t *testing.T) {
	env := newScriptedEnv(t, newTwoStepScript("team:writing", make(chan struct{})), "openai")
	id := env.RunJSON(4, "govern", benignRequest).RunID

	env.RunJSON(1, "reject", id, "--wait")

	assert.Len(t, env.GetCalls(""), 2)
}

func TestChildRunSwitchesToLocalModel(t *testing.T) {
	release := make(chan struct{})
	env := newScriptedEnv(t, newTwoStepScript("strategy:council", release), "openai", "ollama")
	id := env.RunJSON(4, "govern", benignRequest).RunID
	env.Run("approve", id, "--yes").RequireSuccess()
	env.WaitUntil(
		"the council to use the local model",
		func() bool { return env.GetCalls("")[len(env.GetCalls(""))-1].Provider == "ollama" },
	)
	close(release)

	finalResult := env.RunJSON(0, "show", id, "--wait")

	for _, call := range env.GetCalls("ballot", "synthesis", "qa") {
		assert.Equal(t, "ollama", call.Provider)
	}
	assert.NotContains(t, getRemoteRequests(env), "bo@example.org")
	assert.GreaterOrEqual(t, finalResult.Usage.Calls, len(env.GetCalls()))
}

func TestNewPIIInAnswerTriggersReview(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"": respondWithText("Card 4111 1111 1111 1111")}, "openai")
	id := env.RunJSON(4, "govern", "Write to ana@example.com").RunID

	assert.Contains(t, env.RunJSON(4, "approve", id, "--yes", "--wait").Review().Reason, "credit_card")
	assert.Equal(t, run.Completed, env.RunJSON(0, "approve", id, "--yes", "--wait").Status)
}

func TestAnswerEditRestoresPlaceholders(t *testing.T) {
	for provider, written := range map[string]string{"openai": "[EMAIL_1]", "ollama": "ana@example.com"} {
		t.Run(provider, func(t *testing.T) {
			env := newScriptedEnv(
				t,
				responseScript{"qa": respondWithQAScores(8, 5), "": respondWithText("Dear " + written + ", helo")},
				provider,
			)
			id := env.RunJSON(4, "govern", "Write to ana@example.com").RunID
			assert.Contains(t, env.RunJSON(4, "approve", id, "--yes", "--wait").Review().Brief, "Dear [EMAIL_1], helo")

			finalResult := env.RunJSON(0, "revise", id, "--text", "Dear [EMAIL_1], hello", "--wait")

			assert.Equal(t, "Dear ana@example.com, hello", decodeGovernance(t, finalResult).Output.Content)
		})
	}
}
