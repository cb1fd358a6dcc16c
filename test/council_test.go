// Package test holds end-to-end tests of the conclave binary and its embedded engine.
package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

const question = "Should we move to microservices?"

// getPersonaName returns the persona name in the call's prompt.
func getPersonaName(call fakeprovider.Call) string {
	_, rest, _ := strings.Cut(call.Prompt, "Your point of view (")
	name, _, _ := strings.Cut(rest, ")")
	return name
}

func TestCouncilAnonymousRankingAndSynthesis(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai", "openrouter")
	seats := []string{"Skeptic", "Visionary", "Pragmatist", "Security Auditor", "Business Analyst", "UX Advocate"}
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		if call.SchemaName != "" {
			return fakeprovider.Response{}
		}
		return fakeprovider.Response{
			Text: fmt.Sprintf(
				"As the %s (%s), I hold view-%d.",
				getPersonaName(call),
				call.Model,
				slices.Index(seats, getPersonaName(call)),
			),
		}
	})

	envelope := env.RunJSON(0, "council", question, "--context", "We are four engineers.")

	assert.Equal(t, run.Completed, envelope.Status)
	assert.Empty(t, envelope.Warnings)
	assert.Equal(t, 13, envelope.Usage.Calls-envelope.Usage.Hedges)
	assert.Positive(t, *envelope.Usage.CostUSD)
	result := harness.DecodeResult[run.CouncilResult](t, envelope)
	require.Len(t, result.AdvisorResponses, 6)
	assert.Len(t, result.Ranking, 6)
	assert.Equal(t, 3, result.DistinctModels, "one model through two providers counts once")
	assert.NotEmpty(t, result.Synthesis.Dissent)
	for _, review := range result.PeerReviews {
		assert.Len(t, review.Ranking, 5)
		assert.NotContains(t, review.Ranking, review.Reviewer)
		assert.Equal(t, review.Ranking[0], review.Strongest)
	}
	for _, call := range env.GetCalls() {
		assert.Empty(t, call.Rejected)
		assert.Contains(t, call.Prompt, "We are four engineers.")
	}
	for _, call := range env.GetCalls("") {
		assert.NotContains(t, call.Prompt, "view-", "advisors answer in isolation")
	}
	for _, call := range env.GetCalls("ballot") {
		assert.NotContains(
			t,
			call.Prompt,
			fmt.Sprint("view-", slices.Index(seats, getPersonaName(call))),
			"an advisor must not review its own answer",
		)
		answers, _, _ := strings.Cut(call.Prompt, "Your point of view (")
		for _, name := range append(slices.Clone(seats), "gpt", "claude") {
			assert.NotContains(t, answers, name)
		}
	}

	rendered := env.Run("show", envelope.RunID).RequireSuccess().Stdout
	assert.Contains(t, rendered, "## Recommendation")
	assert.Contains(t, rendered, "view-3")
}

func TestAdvisorAssignmentFlags(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai", "anthropic", "ollama")
	seats := func(args ...string) (assignments []string) {
		result := harness.DecodeResult[run.CouncilResult](
			t,
			env.RunJSON(0, append([]string{"council", question}, args...)...),
		)
		for _, opinion := range result.AdvisorResponses {
			provider, _, _ := strings.Cut(opinion.Model, "/")
			assignments = append(assignments, opinion.Advisor+"="+provider)
		}
		return append(assignments, result.Chair)
	}

	assert.Equal(t, []string{"skeptic=openai", "visionary=ollama", "pragmatist=openai", "ethicist=anthropic"},
		seats("--fast", "--council", "Executive Board", "--advisor", "Visionary=Ollama", "--advisor", "ethicist")[:4])
	assert.Equal(t, []string{"skeptic=anthropic", "pragmatist=anthropic", "visionary=anthropic", "anthropic/claude-x"},
		seats("--council", "quick-check", "--provider", "anthropic", "--model", "claude-x"))

	env.WriteConfig("roles: {chair: anthropic/claude-chair}")
	env.Models.Reset()
	assert.Contains(t, seats("--council", "akıl kurulu"), "anthropic/claude-chair")
	for _, call := range env.GetCalls() {
		assert.Contains(t, call.Prompt, "Write in Turkish")
	}
}

func TestInvalidBallotRetryAndAbstention(t *testing.T) {
	invalidRankings := map[string]string{
		"Skeptic":    `["A","A","B","C","D"]`,
		"Visionary":  `["A","B"]`,
		"Pragmatist": `["A","B","C","D","Z"]`,
	}
	env := newScriptedEnv(t, responseScript{"ballot": func(call fakeprovider.Call) fakeprovider.Response {
		ranking, isInvalid := invalidRankings[getPersonaName(call)]
		if !isInvalid || getPersonaName(call) == "Skeptic" && strings.Contains(call.Prompt, "repeats A") {
			return fakeprovider.Response{}
		}
		return fakeprovider.Response{Text: `{"blindSpot":"x","ranking":` + ranking + `}`}
	}}, "openai")

	envelope := env.RunJSON(0, "council", "我们应该迁移到微服务吗？")

	assert.Len(t, env.GetCalls("ballot"), 9)
	require.Len(t, envelope.Warnings, 2)
	reviews := harness.DecodeResult[run.CouncilResult](t, envelope).PeerReviews
	assert.Empty(t, reviews[0].Abstained)
	assert.Contains(t, reviews[1].Abstained, "leaves out C")
	assert.Contains(t, reviews[2].Abstained, `not "Z"`)
	assert.Contains(t, env.GetCalls("")[0].Prompt, "language of the question")
}

func TestCouncilWithMaxAdvisorsAndInput(t *testing.T) {
	longOpinion := strings.Repeat("A long \"opinion\" <here>. ", 1200)
	env := newScriptedEnv(t, responseScript{"": func(call fakeprovider.Call) fakeprovider.Response {
		return fakeprovider.Response{Text: getPersonaName(call) + longOpinion}
	}}, "openai")
	env.WriteConfig("hedge: false\nmodels: {openai/vast: {contextTokens: 3000000, price: {input: 0.01, output: 0.01}}}")
	random := rand.New(rand.NewPCG(1, 2))
	content := make([]byte, run.MaxInputBytes-4)
	for i := range content {
		content[i] = "<>&\"\\\n\t {}abc01"[random.IntN(15)]
	}
	args := []string{
		"council",
		question,
		"--model",
		"openai/vast",
		"--file",
		env.WriteFile("big.txt", string(content)+"END!"),
	}
	var catalog run.Roster
	env.Run("personas", "--json").Decode(&catalog)
	for _, persona := range catalog.Personas {
		args = append(args, "--advisor", persona.ID)
	}

	envelope := env.RunJSON(0, args...)

	assert.Len(t, harness.DecodeResult[run.CouncilResult](t, envelope).AdvisorResponses, run.MaxSeats)
	assert.Equal(t, 2*run.MaxSeats+1, envelope.Usage.Calls)
	for _, call := range env.GetCalls() {
		assert.True(t, strings.Contains(call.Prompt, string(content)+"END!"))
	}
	assert.Equal(t, 5, strings.Count(env.GetCalls("ballot")[0].Prompt, "<answer name="))
}

func TestFollowUpInheritsResultAndProvider(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai", "ollama")
	first := env.RunJSON(
		0,
		"council",
		question,
		"--council",
		"tech_review",
		"--provider",
		"ollama",
		"--file",
		env.WriteFile("notes.md", "We have one database."),
	)
	env.Models.Reset()

	second := env.RunJSON(0, "ask", first.RunID, "And the cost?")

	assert.Equal(t, "Tech Review", harness.DecodeResult[run.CouncilResult](t, second).Council)
	assert.Empty(t, getRemoteRequests(env))
	for _, expected := range []string{"We have one database.", question, "And the cost?", harness.DecodeResult[run.CouncilResult](t, first).Synthesis.Recommendation} {
		assert.Contains(t, env.GetCalls("")[0].Prompt, expected)
	}
	private := env.RunJSON(0, "council", question, "--fast", "--local-only")
	env.RunJSON(0, "ask", private.RunID, "Is it fair?", "--advisor", "ethicist")
	env.Run("ask", private.RunID, "Is it fair?", "--provider", "openai").RequireExit(2)
	assert.Empty(t, getRemoteRequests(env))
	env.Run("ask", "no-such-run", "Why?").RequireExit(2)
}
