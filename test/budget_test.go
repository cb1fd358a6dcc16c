package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

func respondWith(response fakeprovider.Response) func(fakeprovider.Call) fakeprovider.Response {
	return func(fakeprovider.Call) fakeprovider.Response { return response }
}

func findSuggestedCap(t *testing.T, message string) string {
	match := regexp.MustCompile(`--max-cost ([\d.]*\d)`).FindStringSubmatch(message)
	require.NotNil(t, match, message)
	return match[1]
}

func requireVerdict(t *testing.T, envelope run.Envelope) {
	require.NotNil(t, harness.DecodeResult[run.CouncilResult](t, envelope).Synthesis)
}

func TestOutputLimitForReasoningModels(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")

	t.Run("10,000 reasoning tokens fit the initial limit", func(t *testing.T) {
		env.Models.Handle(respondWith(fakeprovider.Response{HiddenReasoningTokens: 10_000}))
		envelope := env.RunJSON(0, "council", question)
		assert.Equal(t, 13, envelope.Usage.Calls)
		assert.Empty(t, envelope.Warnings)
	})
	t.Run("limit increases after truncation", func(t *testing.T) {
		env.Models.Reset()
		env.Models.Handle(
			responseScript{"synthesis": respondWith(fakeprovider.Response{HiddenReasoningTokens: 50_000})}.respond,
		)
		requireVerdict(t, env.RunJSON(0, "council", question, "--fast"))
		calls := env.GetCalls("synthesis")
		require.Len(t, calls, 2)
		assert.Greater(t, calls[1].MaxOutputTokens, 50_000)
	})
	t.Run("config sets the first limit", func(t *testing.T) {
		env.Models.Reset()
		env.WriteConfig("models: {openai/gpt-6-luna: {maxOutputTokens: 100000}}")
		env.RunJSON(0, "council", question, "--fast", "--model", "gpt-6-luna")
		assert.Equal(t, 100_000, env.GetCalls()[0].MaxOutputTokens)
	})
	t.Run("endless reasoning ends at the limit", func(t *testing.T) {
		env.Models.Handle(respondWith(fakeprovider.Response{UnboundedReasoning: true}))
		failed := env.RunJSON(3, "council", question, "--fast", "--model", "gpt-6.1-terra")
		assert.Contains(t, failed.Error, "was truncated")
		assert.Equal(t, 6, failed.Usage.Calls)
	})
}

func TestCapIsCheckedBeforeAnyCall(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")

	t.Run("error suggests a sufficient cap", func(t *testing.T) {
		requiredCap := findSuggestedCap(t, env.Run("council", question, "--max-cost", "0.05").RequireExit(2).Stderr)
		assert.Empty(t, env.GetCalls())
		env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
			return fakeprovider.Response{HiddenReasoningTokens: call.MaxOutputTokens - 300}
		})
		envelope := env.RunJSON(0, "council", question, "--max-cost", requiredCap)
		assert.Equal(t, 13, envelope.Usage.Calls)
		assert.LessOrEqual(t, fmt.Sprintf("%.2f", *envelope.Usage.CostUSD), requiredCap)
		env.Models.Reset()
	})
	t.Run("a cheap model runs under a small cap", func(t *testing.T) {
		assert.Equal(t, 13, env.RunJSON(0, "council", question, "--model", "gpt-6-luna", "--max-cost", "0.05").Usage.Calls)
	})
	t.Run("600 KiB runs under the default cap", func(t *testing.T) {
		const sentence = "The service keeps all of its customer orders together in one database table.\n"
		envelope := env.RunJSON(
			0,
			"council",
			question,
			"--file",
			env.WriteFile("design.md", strings.Repeat(sentence, 600<<10/len(sentence))),
		)
		assert.Equal(t, 13, envelope.Usage.Calls)
	})
}

func TestBudgetReservesChairCost(t *testing.T) {
	env := newScriptedEnv(t, nil, "openrouter")
	env.Models.Handle(respondWith(fakeprovider.Response{CostUSD: 0.5}))

	envelope := env.RunJSON(0, "council", question)

	requireVerdict(t, envelope)
	assert.InDelta(t, 0.5*float64(len(env.GetCalls())), *envelope.Usage.CostUSD, 1e-9, "the reported cost counts")
	assert.LessOrEqual(t, *envelope.Usage.CostUSD, run.DefaultMaxCost)
	assert.Contains(t, strings.Join(envelope.Warnings, "\n"), `missing from "Peer review"`)
}

func TestRetryWithSuggestedCap(t *testing.T) {
	env := newScriptedEnv(
		t,
		responseScript{"": respondWith(fakeprovider.Response{HiddenReasoningTokens: 10_000})},
		"openai",
	)

	stopped := env.RunJSON(3, "council", question, "--max-cost", "0.6")

	assert.LessOrEqual(t, *stopped.Usage.CostUSD, 0.6)
	requireVerdict(t, env.RunJSON(0, "retry", stopped.RunID, "--max-cost", findSuggestedCap(t, stopped.Error)))
}

func TestBallotsDoNotUseSynthesisBudget(t *testing.T) {
	env := newScriptedEnv(
		t,
		responseScript{"": respondWith(fakeprovider.Response{HiddenReasoningTokens: 10_000})},
		"openai",
	)

	// At the substitute price, the default cap covers 9 such calls.
	envelope := env.RunJSON(0, "council", question, "--model", "unlisted")

	requireVerdict(t, envelope)
	assert.Len(t, harness.DecodeResult[run.CouncilResult](t, envelope).AdvisorResponses, 6)
	assert.LessOrEqual(t, *envelope.Usage.CostUSD, run.DefaultMaxCost)
}

func TestRetryEnforcesCapWithReportedCost(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"": respondWith(fakeprovider.Response{CostUSD: 0.5})}, "openrouter")
	stopped := env.RunJSON(3, "council", question, "--max-cost", "3.2")

	resumed := env.RunJSON(0, "retry", stopped.RunID, "--max-cost", findSuggestedCap(t, stopped.Error))

	requireVerdict(t, resumed)
	assert.LessOrEqual(t, fmt.Sprintf("%.2f", *resumed.Usage.CostUSD), findSuggestedCap(t, stopped.Error))
}

func TestUnlistedModelIsCapped(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	assert.Contains(
		t,
		env.Run("council", question, "--model", "unlisted", "--max-cost", "1").RequireExit(2).Stderr,
		"real price",
	)

	envelope := env.RunJSON(0, "council", question, "--model", "unlisted")

	assert.True(t, envelope.Usage.Estimated)
	assert.Positive(t, *envelope.Usage.CostUSD)
	assert.Contains(t, envelope.Warnings[0], "no listed price")
}

func TestManyCouncilsShareOneCap(t *testing.T) {
	const councilCount = 60
	env := newScriptedEnv(t, nil, "openai")
	sequence := "steps:\n"
	for i := range councilCount {
		sequence += fmt.Sprintf("  - {name: s%d, strategy: council, params: {question: 'Ship change %[1]d?'}}\n", i)
	}

	envelope := env.RunJSON(0, "sequence", env.WriteFile("sequence.yaml", sequence))

	assert.Equal(t, 13*councilCount, envelope.Usage.Calls)
}

func TestParallelReasoningCouncilsShareCap(t *testing.T) {
	env := newScriptedEnv(
		t,
		responseScript{"": respondWith(fakeprovider.Response{HiddenReasoningTokens: 10_000})},
		"openai",
	)
	sequence := "steps:\n"
	for i := range 3 {
		sequence += fmt.Sprintf("  - {name: s%d, strategy: council, params: {question: 'Ship change %[1]d?'}}\n", i)
	}

	envelope := env.RunJSON(0, "sequence", env.WriteFile("sequence.yaml", sequence))

	assert.Empty(t, envelope.Warnings)
	assert.LessOrEqual(t, *envelope.Usage.CostUSD, run.DefaultMaxCost)
}
