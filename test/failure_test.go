package test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

func TestTransientErrorsAreRetried(t *testing.T) {
	errorResponses := []fakeprovider.Response{
		{Status: 429, Header: http.Header{"Retry-After": {"2"}}},
		{Status: 500},
		{Status: 529},
		{NoFinish: true},
		{
			Empty:     true,
			Reasoning: "Only thinking.",
		},
		{Status: 200},
		{Truncated: true},
		{DropConnection: true},
		{StreamError: true},
	}
	env := newScriptedEnv(t, nil, "openrouter")
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		if call.Index < len(errorResponses) {
			return errorResponses[call.Index]
		}
		return fakeprovider.Response{RepeatUsage: true}
	})

	envelope := env.RunJSON(0, "council", question, "--model", "openai/gpt-6.2-sol")

	assert.Empty(t, envelope.Warnings)
	calls := env.GetCalls()
	assert.Len(t, calls, 13+len(errorResponses))
	assert.Equal(t, len(calls), envelope.Usage.Calls)
	for _, repeated := range env.GetCalls("")[1:] {
		if getPersonaName(repeated) == getPersonaName(calls[0]) {
			assert.GreaterOrEqual(t, repeated.ReceivedAt.Sub(calls[0].ReceivedAt), 2*time.Second, "Retry-After is honoured")
		}
	}
	assert.NotContains(t, string(envelope.Result), "Only thinking.")
}

func TestPermanentErrorsAreNotRetried(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	for setting, errorResponse := range map[string]fakeprovider.Response{"OPENAI_API_KEY": {Status: 401}, "quota": {QuotaExhausted: true}, "OPENAI_MODEL": {Status: 404}} {
		env.Models.Reset()
		env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response { return errorResponse })

		failed := env.RunJSON(3, "council", question, "--fast")

		assert.Len(t, env.GetCalls(), 3)
		assert.Contains(t, strings.ToLower(failed.Error), "openai")
		assert.Contains(t, failed.Error, setting)
	}
}

func TestProviderFailover(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai", "openrouter", "ollama")
	failProvider := func(provider string, status int) {
		env.Models.Reset()
		env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
			if call.Provider == provider {
				return fakeprovider.Response{Status: status}
			}
			return fakeprovider.Response{}
		})
	}

	failProvider("openai", 503)
	envelope := env.RunJSON(0, "council", question)
	result := harness.DecodeResult[run.CouncilResult](t, envelope)
	assert.Len(t, result.AdvisorResponses, 6)
	assert.Contains(t, result.Chair, "openrouter/")
	assert.Len(t, envelope.Warnings, 4, "three advisors and the chair")
	assert.Equal(t, 13+3*3, envelope.Usage.Calls, "a model that is down is not tried again")

	failProvider("openai", 401)
	envelope = env.RunJSON(0, "council", question, "--advisor", "skeptic=openai")
	assert.Len(t, harness.DecodeResult[run.CouncilResult](t, envelope).AdvisorResponses, 5)
	assert.Contains(t, strings.Join(envelope.Warnings, "\n"), "Skeptic is missing")

	failProvider("ollama", 400)
	env.RunJSON(3, "council", question, "--local-only")
	assert.Empty(t, getRemoteRequests(env))
}

func TestRetryReusesRecordedCalls(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"": func(call fakeprovider.Call) fakeprovider.Response {
		if getPersonaName(call) != "Skeptic" {
			return fakeprovider.Response{Status: 401}
		}
		return fakeprovider.Response{}
	}}, "openai")
	failed := env.RunJSON(3, "council", question)
	assert.Nil(t, harness.DecodeResult[run.CouncilResult](t, failed).Synthesis)
	assert.Contains(t, failed.Error, "1 of 6 answered")

	env.Models.Reset()
	env.Models.Handle(
		responseScript{"synthesis": respondWithText("No JSON here."), "": func(call fakeprovider.Call) fakeprovider.Response {
			assert.NotEqual(t, "Skeptic", getPersonaName(call))
			return fakeprovider.Response{Status: map[string]int{"Visionary": 400}[getPersonaName(call)]}
		}}.respond,
	)
	assert.Contains(t, env.RunJSON(3, "retry", failed.RunID).Error, "failed validation twice")
	assert.Len(t, env.GetCalls(), 5+5+2)

	env.Models.Reset()
	env.KillEngine()
	finalResult := env.RunJSON(0, "retry", failed.RunID)
	require.Len(t, env.GetCalls(), 1, "only the chair is called; recorded ballots are reused")
	assert.Equal(t, 6+12+1, finalResult.Usage.Calls)
	assert.Contains(t, finalResult.Warnings[0], "Visionary is missing")
	env.Run("retry", failed.RunID).RequireExit(2)

	require.NotEmpty(t, env.SearchHomeFiles("microservices"))
	env.Run("delete", failed.RunID).RequireSuccess()
	assert.Empty(t, env.SearchHomeFiles("microservices"), "all executions are deleted")
	assert.JSONEq(t, `{"runs":[]}`, env.Run("runs", "--json").Stdout)
}

func TestStalledRequestIsHedged(t *testing.T) {
	var stalled atomic.Bool
	env := newScriptedEnv(t, responseScript{"ballot": func(fakeprovider.Call) fakeprovider.Response {
		if stalled.CompareAndSwap(false, true) {
			return fakeprovider.Response{BlockUntil: make(chan struct{})}
		}
		return fakeprovider.Response{}
	}}, "openai")
	env.WriteConfig("")

	envelope := env.RunJSON(0, "council", question)

	assert.Equal(t, []int{14, 1}, []int{envelope.Usage.Calls, envelope.Usage.Hedges})
	assert.Empty(t, envelope.Warnings)
	env.WaitUntil("the stalled request to be dropped", func() bool {
		return slices.ContainsFunc(
			env.GetCalls("ballot"),
			func(call fakeprovider.Call) bool { return call.ClientDisconnected },
		)
	})
}

func TestPromptCachingAcrossStages(t *testing.T) {
	env := newScriptedEnv(t, nil, "anthropic")
	env.Models.CacheBySchema()
	env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response {
		return fakeprovider.Response{FirstTokenDelay: 100 * time.Millisecond, Duration: 200 * time.Millisecond}
	})

	envelope := env.RunJSON(
		0,
		"council",
		question,
		"--file",
		env.WriteFile("design.md", strings.Repeat("The service keeps orders in one table.\n", 2000)),
	)

	billedTokens, sent := 0.0, 0
	for _, call := range env.GetCalls() {
		billedTokens, sent = billedTokens+call.WeightedInputTokens, sent+call.InputTokens
	}
	assert.Less(t, billedTokens/float64(sent), 0.25)
	assert.Positive(t, envelope.Usage.CachedTokens)
}
