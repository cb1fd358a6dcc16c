package test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/deliberation/calibration/calibrationtest"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// newVoteEnv returns an environment whose Ollama has modelCount models, named model-0, model-1 and so on.
func newVoteEnv(t *testing.T, modelCount int) *harness.TestEnv {
	env := harness.New(t, "ollama")
	var models []fakeprovider.OllamaModel
	for i := range modelCount {
		models = append(models, fakeprovider.OllamaModel{Name: fmt.Sprintf("model-%d:latest", i)})
	}
	env.Models.SetOllamaModels(models...)
	return env
}

// scriptVotes makes model-i vote for options[i]. The option "outage" is an HTTP error.
func scriptVotes(env *harness.TestEnv, options ...string) {
	env.Models.Reset()
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		if options[calibrationtest.GetModelIndex(call)] == "outage" {
			return fakeprovider.Response{Status: http.StatusNotFound}
		}
		return calibrationtest.RespondWithVote(call, options[calibrationtest.GetModelIndex(call)])
	})
}

func buildVoteArgs(modelCount int, extraArgs ...string) []string {
	args := []string{"vote", "Which colour?", "--option", "red", "--option", "green", "--option", "blue"}
	for i := range modelCount {
		args = append(args, "--model", fmt.Sprint("model-", i))
	}
	return append(args, extraArgs...)
}

func TestVote(t *testing.T) {
	env := newVoteEnv(t, 5)

	t.Run("majority stops when the rest cannot change it", func(t *testing.T) {
		scriptVotes(env, "green", "red", "green", "green", "red")
		result := harness.DecodeResult[run.VoteResult](t, env.RunJSON(0, buildVoteArgs(5)...))
		assert.Equal(t, "green", result.Winner)
		assert.Nil(t, result.Confidence)
		assert.True(t, result.StoppedEarly)
		assert.Equal(t, []string{"ollama/model-4"}, result.NotAsked)
		assert.Equal(t, run.ModelVote{Model: "ollama/model-1", Option: new("red"),
			Explanation: "It fits the facts."}, result.Votes[1])
		var firstOptions []string
		for _, call := range env.GetCalls() {
			assert.NotContains(t, call.Prompt, "point of view")
			firstOptions = append(firstOptions, regexp.MustCompile(`<option>\n\w+`).FindString(call.Prompt))
		}
		require.Len(t, firstOptions, 4)
		assert.Greater(t, len(slices.Compact(firstOptions)), 1, "every model saw the same order")
	})
	t.Run("tie is reported", func(t *testing.T) {
		scriptVotes(env, "red", "blue", "invalid")
		result := harness.DecodeResult[run.VoteResult](t, env.RunJSON(0, buildVoteArgs(3)...))
		assert.Equal(t, run.Tie, result.Winner)
		assert.Equal(t, []string{"red", "blue"}, result.Tied)
		assert.Nil(t, result.Votes[2].Option)
	})
	t.Run("tie differs from a win of an option named tie", func(t *testing.T) {
		scriptVotes(env, "red", "blue")
		result := harness.DecodeResult[run.VoteResult](t, env.RunJSON(0, buildVoteArgs(2, "--option", "tie")...))
		assert.Empty(t, result.Winner)
		assert.Equal(t, []string{"red", "blue"}, result.Tied)
	})
	t.Run("repeated model votes once", func(t *testing.T) {
		scriptVotes(env, "red", "blue")
		envelope := env.RunJSON(0, buildVoteArgs(2, "--model", "ollama/model-0:latest")...)
		assert.Equal(t, run.Tie, harness.DecodeResult[run.VoteResult](t, envelope).Winner)
		assert.Equal(t, []string{"A model was named more than once, and votes once."}, envelope.Warnings)
	})
	t.Run("installed models vote by default", func(t *testing.T) {
		scriptVotes(env, "red", "red", "red", "red", "red")
		output := env.Run(buildVoteArgs(0, "--confidence", "0.9")...).RequireSuccess().Stdout
		assert.Contains(t, output, "Winner: red")
		assert.Contains(t, output, "Decided after 3 of 5 models")
		assert.Contains(t, output, "--confidence was not used")
	})
	t.Run("outage below the quorum fails, and a retry asks only the missing models", func(t *testing.T) {
		scriptVotes(env, "red", "outage", "outage")
		failed := env.RunJSON(3, buildVoteArgs(3)...)
		assert.Contains(t, failed.Error, "1 of 3 models answered, below the quorum of 2")
		scriptVotes(env, "green", "blue", "blue")
		result := harness.DecodeResult[run.VoteResult](t, env.RunJSON(0, "retry", failed.RunID))
		assert.Equal(t, "blue", result.Winner)
		assert.Equal(t, "red", *result.Votes[0].Option)
		assert.Len(t, env.GetCalls(), 2)
	})
	t.Run("invalid input starts nothing", func(t *testing.T) {
		for expected, args := range map[string][]string{
			"expected 2 to 26 options, got 1": {"vote", "Which?", "--option", "red"},
			`duplicate option "red"`:          buildVoteArgs(2, "--option", " red"),
			"at most 1, such as 0.9; got 90":  buildVoteArgs(2, "--confidence", "90"),
		} {
			assert.Contains(t, env.Run(args...).RequireExit(2).Stderr, expected)
		}
	})
}

func TestBrowserStartsVote(t *testing.T) {
	t.Parallel()
	env := newVoteEnv(t, 3)
	env.RunJSON(0, "calibrate", writeLabelledFile(env, generateVoteDataset(400), true), "--save")
	scriptVotes(env, "red", "red", "blue")
	tab := newBrowserTab(t, env).signIn()
	tab.clickAndWait("New run")
	tab.chooseOption("vote")
	tab.MustElement("[name=question]").MustInput("Which colour?")
	tab.MustElement("[name=options]").MustInput("red\ngreen\n\nblue\n")
	tab.MustElement("[name=model]").MustInput("model-0, ollama/model-1, model-2")
	tab.MustElement("[name=confidence]").MustInput("80")
	tab.clickAndWait("Start")
	tab.waitForText(".notice", "at most 1, such as 0.9; got 80")
	tab.MustElement("[name=confidence]").MustSelectAllText().MustInput("0.8")
	result := harness.DecodeResult[run.VoteResult](t, tab.startRun())
	assert.Equal(t, 0.8, result.TargetConfidence)
	assert.Len(t, result.Options, 3)
	tab.waitForText(".headline", "blue")
	tab.waitForText(".lead", "Decided after 1 of 3 models")
}
