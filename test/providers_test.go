package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func listSeatModels(t *testing.T, envelope run.Envelope) (models []string) {
	for _, opinion := range harness.DecodeResult[run.CouncilResult](t, envelope).AdvisorResponses {
		models = append(models, opinion.Model)
	}
	return models
}

func TestCouncilCompletesUnderProviderLimits(t *testing.T) {
	for provider, limits := range map[string]fakeprovider.Limits{
		"groq":       {TokensPerWindow: 8000, Window: 100 * time.Millisecond},
		"openrouter": {AffordableOutputTokens: 4000},
		"openai":     {ContextTokens: 8192},
		"anthropic":  {MaxSchemaBytes: 200},
	} {
		t.Run(provider, func(t *testing.T) {
			env := newScriptedEnv(t, nil, provider)
			env.Models.SetLimits(limits)
			env.Run("doctor").RequireSuccess()
			env.Models.Reset()

			envelope := env.RunJSON(0, "council", question)

			assert.Empty(t, envelope.Warnings)
			assert.Equal(t, len(env.GetCalls()), envelope.Usage.Calls)
		})
	}
}

func TestAnthropicAcceptsAllSchemas(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"ideas": func(call fakeprovider.Call) fakeprovider.Response {
		return fakeprovider.Response{Text: fmt.Sprintf(`{"ideas":["a%d","b%[1]d","c%[1]d","d%[1]d","e%[1]d"]}`, call.Index)}
	}}, "anthropic")
	evaluate := []string{"evaluate", question}
	for i := range run.MaxOptions {
		evaluate = append(evaluate, "--option", fmt.Sprint("option ", i), "--criterion", fmt.Sprintf("criterion%d=1", i))
	}

	assert.Len(t, harness.DecodeResult[run.BrainstormResult](t, env.RunJSON(0, "brainstorm", question)).AllIdeas, 25)
	env.RunJSON(0, evaluate...)
	env.RunJSON(0, "debate", question, "--rounds", "0")

	for _, call := range env.GetCalls() {
		assert.Empty(t, call.Rejected)
	}
}

func TestEffortByStageFlagAndConfig(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	getEfforts := func(args ...string) []string {
		env.Models.Reset()
		env.RunJSON(0, append([]string{"council", question, "--fast"}, args...)...)
		return []string{env.GetCalls("")[0].Effort, env.GetCalls("ballot")[0].Effort, env.GetCalls("synthesis")[0].Effort}
	}

	assert.Equal(t, []string{"high", "low", "high"}, getEfforts())
	env.WriteConfig("effort: Low")
	assert.Equal(t, []string{"low", "low", "low"}, getEfforts())
	env.WriteConfig("effort: {chair: medium, reviewer: high}")
	assert.Equal(t, []string{"high", "high", "medium"}, getEfforts())
	assert.Equal(t, []string{"medium", "medium", "medium"}, getEfforts("--effort", "medium"))
	env.WriteConfig("effort: {chair: extreme}")
	assert.Contains(t, env.Run("council", question).RequireExit(2).Stderr, "config.yaml:1: unknown effort")
}

func TestModelMix(t *testing.T) {
	env := newScriptedEnv(t, nil, "openrouter")

	t.Run("one OpenRouter key assigns models of four vendors", func(t *testing.T) {
		vendors := map[string]bool{}
		for _, model := range listSeatModels(t, env.RunJSON(0, "council", question)) {
			vendors[strings.Split(model, "/")[1]] = true
		}
		assert.Len(t, vendors, 4)
	})
	t.Run("repeated --model assigns round-robin", func(t *testing.T) {
		assert.Equal(t, []string{"openrouter/a", "openrouter/b", "openrouter/a"},
			listSeatModels(t, env.RunJSON(0, "council", question, "--fast", "--model", "a", "--model", "b")))
	})
	t.Run("config saves a mix", func(t *testing.T) {
		env.WriteConfig(`providers: {openrouter: {models: [x/one, x/two]}}
defaultCouncil: mine
seats: [tester=openrouter/x/everywhere]
councils: [{id: mine, seats: [architect, pragmatist, skeptic=openrouter/x/own, tester, chair=openrouter/x/lead]}]`)
		envelope := env.RunJSON(0, "council", question)
		assert.Equal(
			t,
			[]string{"openrouter/x/one", "openrouter/x/two", "openrouter/x/own", "openrouter/x/everywhere"},
			listSeatModels(t, envelope),
		)
		assert.Equal(t, "openrouter/x/lead", harness.DecodeResult[run.CouncilResult](t, envelope).Chair)
	})
	t.Run("an untrusted project chooses no model", func(t *testing.T) {
		env.WriteConfig("")
		env.WriteFile(
			".conclave.yaml",
			"defaultCouncil: theirs\ncouncils: [{id: theirs, seats: [skeptic=openrouter/x/theirs, tester]}]",
		)
		envelope := env.RunJSON(0, "council", question, "--council", "theirs")
		assert.NotContains(t, listSeatModels(t, envelope), "openrouter/x/theirs")
		assert.Contains(t, envelope.Warnings[0], "defaultCouncil, the models of council theirs")
	})
}

func TestModelsListsAvailableModels(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai", "ollama")
	var list starter.ModelList
	env.Run("models", "--json").RequireSuccess().Decode(&list)

	var defaults, ids []string
	for _, model := range list.Models {
		if ids = append(ids, model.ID); model.IsDefault {
			defaults = append(defaults, model.Provider)
		}
	}
	assert.Equal(t, []string{"openai", "ollama"}, defaults)
	assert.Contains(t, ids, "gpt-6.3-astra")
	assert.NotContains(t, ids, "gpt-5", "it is retired")
	assert.NotContains(t, ids, "claude-opus-5-6", "there is no key for it")
	assert.Empty(t, env.GetCalls())
}

func TestRetryAndFollowUpKeepAPinnedProvider(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"synthesis": respondWithStatus(400)}, "openai")
	env.WriteConfig(
		fmt.Sprintf("hedge: false\nproviders: {gateway: {baseUrl: %s, model: large}}", env.Models.URL(fakeprovider.Custom)),
	)
	for _, pin := range [][]string{{"--provider", "gateway"}, {"--model", "gateway/large"}} {
		env.Models.Handle(responseScript{"synthesis": respondWithStatus(400)}.respond)
		failed := env.RunJSON(3, append([]string{"council", question, "--fast"}, pin...)...)
		env.Models.Handle(nil)

		assert.Contains(t, env.Run("retry", failed.RunID, "--provider", "opnai").RequireExit(2).Stderr, "opnai")
		assert.Equal(t, failed.Error, env.Run("show", failed.RunID, "--json").DecodeEnvelope().Error)

		env.RunJSON(0, "retry", failed.RunID, "--model", "gpt-6-luna")
		env.RunJSON(0, "ask", failed.RunID, "And then?", "--model", "gpt-6.2-sol")
	}
	assert.False(
		t,
		slices.ContainsFunc(
			env.GetCalls(),
			func(call fakeprovider.Call) bool { return call.Provider != fakeprovider.Custom },
		),
	)
}

func TestCommandAuthErrorIsNotRetried(t *testing.T) {
	env := newScriptedEnv(t, nil)
	env.WriteConfig(`providers: {cli: {command: [sh, -c, "echo Not logged in; exit 1"]}}`)

	failed := env.RunJSON(3, "council", question, "--fast")

	assert.Contains(t, failed.Error, "Not logged in")
	assert.Equal(t, 3, failed.Usage.Calls)
	assert.Zero(t, *failed.Usage.CostUSD)
}

func TestSilentReasoningIsNotHedged(t *testing.T) {
	env := newScriptedEnv(
		t,
		responseScript{
			"synthesis": respondWith(fakeprovider.Response{FirstTokenDelay: 2 * time.Second, HiddenReasoningTokens: 900}),
		},
		"openai",
	)
	env.WriteConfig("")

	env.RunJSON(0, "council", question)

	assert.Len(t, env.GetCalls("synthesis"), 1)
}

func TestPromptsAdaptToAttachments(t *testing.T) {
	env := newScriptedEnv(
		t,
		responseScript{
			"ballot": respondWithText(
				`{"errors":[{"answer":"A","description":"Line 2 has no lock."}],"blindSpot":"","ranking":["A","B","C"]}`,
			),
		},
		"openai",
	)
	sourcePath := env.WriteFile("main.go", strings.Repeat("func handle(request *Request) error {\n\treturn nil\n}\n", 400))

	envelope := env.RunJSON(0, "council", "Is this safe?", "--file", sourcePath)

	result := harness.DecodeResult[run.CouncilResult](t, envelope)
	assert.Equal(t, "Tech Review", result.Council)
	assert.Empty(t, envelope.Warnings, "an empty blindSpot is valid")
	require.Len(t, result.PeerReviews[0].Errors, 1)
	assert.Equal(t, result.PeerReviews[0].Strongest, result.PeerReviews[0].Errors[0].Advisor)
	assert.Contains(t, env.GetCalls("synthesis")[0].Prompt, "Line 2 has no lock.")
	assert.NotEmpty(t, result.Synthesis.MissingInformation)
	material, instructions, _ := strings.Cut(env.GetCalls("")[0].Prompt, "</question>")
	assert.Contains(t, material, "\n1199|\treturn nil\n")
	assert.Regexp(t, `at most [5-9]\d0 words`, instructions)
	assert.Regexp(t, `Today's date is \d{4}-\d\d-\d\d`, instructions)
}

func TestIdentifiersReachRemoteModelsAsPlaceholders(t *testing.T) {
	const card, ssn = "4111 1111 1111 1111", "536-22-8841"
	env := newScriptedEnv(t, responseScript{"": func(call fakeprovider.Call) fakeprovider.Response {
		_, question, _ := strings.Cut(call.Prompt, "<question>\n")
		question, _, _ = strings.Cut(question, "\n")
		return fakeprovider.Response{Text: "On: " + question}
	}}, "openai")
	requestText := "Refund card " + card + " for the customer with SSN " + ssn + "?"

	envelope := env.RunJSON(0, "council", requestText)

	assert.Equal(t, "On: "+requestText, harness.DecodeResult[run.CouncilResult](t, envelope).AdvisorResponses[0].Opinion)
	for _, value := range []string{card, ssn} {
		assert.NotContains(t, envelope.Title, value)
		assert.NotContains(t, getRemoteRequests(env), value)
	}
}

func TestSingleLetterRecommendationIsInvalid(t *testing.T) {
	const reply = `{"consensusAreas":[],"conflictAreas":[],"blindSpots":[],"recommendation":"A","firstAction":"x","dissent":"y"}`
	env := newScriptedEnv(t, responseScript{"synthesis": respondWithText(reply)}, "openai")

	failed := env.RunJSON(3, "council", "Is this safe?", "--fast")

	assert.Contains(t, failed.Error, "full sentence")
	assert.Len(t, env.GetCalls("synthesis"), 2)
}
