package test

import (
	"encoding/json"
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

func TestDebateIgnoresJudgeReasoningBlock(t *testing.T) {
	env := newScriptedEnv(
		t,
		responseScript{
			"verdict": respondWithText(
				"<think>{\"winner\":\"pro\"}</think>```json\n{\"rationale\":\"Pro provided no proof.\",\"winner\":\"con\"}\n```",
			),
		},
		"openai",
		"anthropic",
	)

	result := harness.DecodeResult[run.DebateResult](t, env.RunJSON(0, "debate", question, "--rounds", "1"))

	assert.Equal(t, run.Con, result.Winner)
	require.Len(t, result.Rounds, 2)
	assert.NotEqual(t, result.Rounds[0].ProModel, result.Rounds[0].ConModel)
	for _, call := range env.GetCalls("verdict") {
		for _, round := range result.Rounds {
			assert.Contains(t, call.Prompt, round.Pro)
			assert.Contains(t, call.Prompt, round.Con)
		}
	}
}

func TestOrderDependentVerdictIsUndecided(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"verdict": func(call fakeprovider.Call) fakeprovider.Response {
		first := regexp.MustCompile(`<speech name="(\w+)`).FindStringSubmatch(call.Prompt)[1]
		return fakeprovider.Response{Text: `{"rationale":"It came first.","winner":"` + first + `"}`}
	}}, "openai")

	result := harness.DecodeResult[run.DebateResult](t, env.RunJSON(0, "debate", question))

	assert.Equal(t, run.Undecided, result.Winner)
	assert.Len(t, result.Rounds, 3)
}

// respondPerIdea returns a handler that responds with one entry for each idea in the prompt.
func respondPerIdea(entry func(content string) map[string]any) func(fakeprovider.Call) fakeprovider.Response {
	return func(call fakeprovider.Call) fakeprovider.Response {
		entries := map[string]any{}
		for _, idea := range regexp.MustCompile(`(?m)^(I\d+): (.*)$`).FindAllStringSubmatch(call.Prompt, -1) {
			entries[idea[1]] = entry(idea[2])
		}
		reply, _ := json.Marshal(entries)
		return fakeprovider.Response{Text: string(reply)}
	}
}

func TestBrainstormMergesScoresAndClusters(t *testing.T) {
	env := newScriptedEnv(t, responseScript{
		"ideas": func(call fakeprovider.Call) fakeprovider.Response {
			return fakeprovider.Response{Text: fmt.Sprintf(`{"ideas":["Offer a free tier.","Hire %s"]}`, getPersonaName(call))}
		},
		"assessment": func(call fakeprovider.Call) fakeprovider.Response {
			return respondPerIdea(func(content string) map[string]any {
				feasibility := map[bool]int{true: 9, false: 4}[strings.Contains(content, "Outsider")]
				return map[string]any{
					"impact":      6,
					"novelty":     4,
					"feasibility": feasibility,
					"theme":       strings.Fields(content)[0],
					"sameAs":      "",
				}
			})(call)
		},
	}, "openai")

	result := harness.DecodeResult[run.BrainstormResult](t, env.RunJSON(0, "brainstorm", "How do we grow?"))

	require.Len(t, result.AllIdeas, 6)
	assert.Equal(t, "Hire Outsider", result.TopPick.Content)
	assert.InDelta(t, 6, *result.TopPick.Score, 1e-9)
	require.Len(t, result.Clusters, 2)
	assert.Len(t, result.Clusters[0].IdeaIDs, 5)
	for _, idea := range result.AllIdeas {
		if idea.ID == result.Clusters[1].IdeaIDs[0] {
			assert.Len(t, idea.Merged, 4)
		}
	}
}

// respondWithOptionScores returns a handler that scores each option by name, regardless of its label, and reports Alpha as the winner.
func respondWithOptionScores(scores map[string][2]float64) func(fakeprovider.Call) fakeprovider.Response {
	return func(call fakeprovider.Call) fakeprovider.Response {
		reply := map[string]any{"winner": "Alpha"}
		for _, option := range regexp.MustCompile(`<option name="(\w)">\n(\w+)`).FindAllStringSubmatch(call.Prompt, -1) {
			optionScores := scores[option[2]]
			reply[option[1]] = map[string]any{
				"pros":   []string{"good"},
				"cons":   []string{},
				"scores": map[string]float64{"C1": optionScores[0], "C2": optionScores[1]},
			}
		}
		text, _ := json.Marshal(reply)
		return fakeprovider.Response{Text: string(text)}
	}
}

func TestEvaluateComputesWeightedScores(t *testing.T) {
	env := newScriptedEnv(
		t,
		responseScript{"evaluation": respondWithOptionScores(map[string][2]float64{"Alpha": {5, 8}, "Beta": {9, 4}})},
		"openai",
	)
	evaluate := func(speed, cost string) run.EvaluateResult {
		return harness.DecodeResult[run.EvaluateResult](
			t,
			env.RunJSON(
				0,
				"evaluate",
				"Which?",
				"--option",
				"Alpha",
				"--option",
				"Beta",
				"--criterion",
				"Speed="+speed,
				"--criterion",
				"Cost="+cost,
			),
		)
	}

	result := evaluate("75%", "0.25")
	assert.Equal(t, "Beta", result.Winner)
	assert.InDelta(t, 7.75, result.OptionScores[0].TotalScore, 1e-9)
	assert.Equal(t, []any{"Alpha", 0.5}, []any{result.Sensitivity.NewWinner, result.Sensitivity.To})
	firstOptions := map[string]bool{}
	for _, call := range env.GetCalls() {
		firstOptions[regexp.MustCompile(`<option name="A">\n(\w+)`).FindStringSubmatch(call.Prompt)[1]] = true
	}
	assert.Len(t, firstOptions, 2, "the order differs between panelists")

	assert.Equal(t, result.OptionScores, evaluate("3", "1").OptionScores)
	assert.Equal(t, run.Tie, evaluate("2", "2").Winner)
}

func TestSpecReviewChecksQuotesAndGates(t *testing.T) {
	risk := func(quote, description string) string {
		return fmt.Sprintf(`{"quote":%q,"description":%q,"severity":"critical","mitigation":"Fix it."}`, quote, description)
	}
	review := respondWithText(
		`{"summary":"Unsafe.","risks":[` + risk(
			"passwords are stored in plain text",
			"A leak exposes every password.",
		) + "," +
			risk(
				"Line 3 is fine.",
				"Nothing bounds the queue.",
			) + "," + risk(
			"never written",
			"Backups are missing.",
		) + `]}`,
	)
	env := newScriptedEnv(t, responseScript{"review": review}, "openai")
	spec := ""
	for line := range 1100 {
		spec += fmt.Sprintf("Line %d is fine.\r\n\r\n", line+1)
	}
	env.WriteFile("spec.md", "\uFEFF"+spec+"**Passwords** are stored\r\nin plain text.")

	envelope := env.RunJSON(1, "spec-review", "spec.md", "--fail-on", "HIGH")

	result := harness.DecodeResult[run.SpecReviewResult](t, envelope)
	require.Len(t, result.RiskMatrix, 3)
	assert.Equal(
		t,
		[]any{"spec.md", 2201, 5},
		[]any{result.RiskMatrix[0].File, result.RiskMatrix[0].Line, result.RiskMatrix[1].Line},
	)
	assert.Len(t, result.RiskMatrix[0].RaisedBy, 6)
	assert.False(t, result.RiskMatrix[2].Verified)
	assert.Contains(t, envelope.Warnings[0], "unverified")
	assert.InDelta(t, 2.2, *result.OverallScore, 1e-9)
	for _, call := range env.GetCalls() {
		assert.Contains(t, call.Prompt, "in plain text.")
	}

	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		if strings.Contains(call.Prompt, "speciality is licensing") {
			return fakeprovider.Response{Status: 400}
		}
		return fakeprovider.Response{Text: `{"summary":"Sound.","risks":[]}`}
	})
	env.RunWithStdin(spec, "spec-review", "-", "--area", "Security", "--fail-on", "low").RequireSuccess()
	env.RunWithStdin(
		spec,
		"spec-review",
		"-",
		"--area",
		"ux",
		"--area",
		"security",
		"--area",
		"licensing",
		"--fail-on",
		"low",
	).RequireExit(
		3,
	)
}

func TestEveryStrategyUsesContextModelAndAdvisors(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	for _, command := range [][]string{
		{"council", question}, {"debate", question}, {"brainstorm", question},
		{"evaluate", question, "--option", "yes", "--option", "no"}, {"spec-review", env.WriteFile("spec.md", "It stores things.")},
	} {
		env.Models.Reset()
		estimate := run.Estimate{}
		args := append(
			command,
			"--context",
			"Our budget is small.",
			"--model",
			"house-model",
			"--advisor",
			"skeptic=openai/own-model",
		)
		env.Run(append(args, "--estimate", "--json")...).RequireSuccess().Decode(&estimate)
		assert.Empty(t, env.GetCalls())

		envelope := env.RunJSON(0, args...)

		assert.Equal(t, estimate.Usage.Calls, envelope.Usage.Calls, command[0])
		assert.True(t, envelope.Usage.Estimated, "neither model has a listed price")
		assert.Contains(t, envelope.Warnings[0], "price")
		models := map[string]bool{}
		for _, call := range env.GetCalls() {
			assert.Contains(t, call.Prompt, "Our budget is small.")
			models[call.Model] = true
		}
		assert.Equal(t, map[string]bool{"house-model": true, "own-model": true}, models, command[0])
		assert.Contains(t, env.Run("show", envelope.RunID).Stdout, "## Warnings")
	}
}
