package test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/conclave/conclave/internal/deliberation/calibration"
	"github.com/conclave/conclave/internal/deliberation/calibration/calibrationtest"
	"github.com/conclave/conclave/internal/deliberation/voting"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// generateVoteDataset returns the votes of three models on three options. model-2 is the most accurate.
func generateVoteDataset(sampleCount int) voting.Dataset {
	return calibrationtest.NewPanel(3, 0.45, 0.5, 0.85).GenerateDataset(1, sampleCount)
}

func writeLabelledFile(env *harness.TestEnv, dataset voting.Dataset, isRecorded bool) string {
	return env.WriteFile("set.jsonl",
		calibrationtest.FormatJSONLines(calibrationtest.BuildQuestions(dataset, isRecorded)))
}

// assertReportMatches checks that the run measured the votes in dataset.
func assertReportMatches(t *testing.T, dataset voting.Dataset, envelope run.Envelope) run.CalibrationReport {
	t.Helper()
	report := harness.DecodeResult[run.CalibrationReport](t, envelope)
	expected, _ := calibration.BuildReport(dataset, calibration.Options{})
	require.Len(t, report.Models, len(expected.Models))
	for i, model := range expected.Models {
		assert.Contains(t, report.Models[i].Model, model.Model)
		assert.Equal(t, model.Accuracy, report.Models[i].Accuracy)
		assert.Equal(t, model.AbstentionCount, report.Models[i].AbstentionCount)
	}
	assert.Equal(t, expected.Weights.Stages, report.Weights.Stages)
	return report
}

func TestCalibrateRecordedAnswers(t *testing.T) {
	env, dataset := newVoteEnv(t, 4), generateVoteDataset(400)
	path := writeLabelledFile(env, dataset, true)
	runVote := func(t *testing.T, args ...string) (run.VoteResult, []string) {
		scriptVotes(env, "red", "red", "blue", "red")
		envelope := env.RunJSON(0, args...)
		return harness.DecodeResult[run.VoteResult](t, envelope), envelope.Warnings
	}

	t.Run("report needs no provider, and is not saved by default", func(t *testing.T) {
		output := env.WithEnv("OLLAMA_HOST=off").Run("calibrate", path, "--json", "--id", "recorded").RequireSuccess()
		var topLevel run.CalibrationReport
		output.Decode(&topLevel)
		assert.Equal(t, assertReportMatches(t, dataset, output.DecodeEnvelope()), topLevel)
		assert.Equal(t, "model-2", topLevel.BestSingle.Model)
		assert.Empty(t, env.GetCalls())
		result, _ := runVote(t, buildVoteArgs(3)...)
		assert.Equal(t, "red", result.Winner)
	})
	t.Run("saved weights order the models and give a confidence", func(t *testing.T) {
		report := harness.DecodeResult[run.CalibrationReport](t, env.RunJSON(0, "calibrate", "--save-run", "recorded"))
		result, _ := runVote(t, buildVoteArgs(3, "--confidence", "0.8")...)
		assert.Equal(t, "blue", result.Winner)
		assert.InDelta(t, report.BestSingle.Accuracy, *result.Confidence, 0.02)
		assert.Equal(t, report.Weights, result.Calibration)
		assert.Len(t, env.GetCalls(), 1)

		result, warnings := runVote(t, buildVoteArgs(0, "--confidence", "0.999")...)
		assert.Len(t, result.Votes, 3, "an unpinned vote asks the calibrated models")
		assert.False(t, result.StoppedEarly)
		assert.Contains(t, strings.Join(warnings, ""), "below the target")
	})
	t.Run("weights apply only to the measured models", func(t *testing.T) {
		for _, args := range [][]string{buildVoteArgs(4), buildVoteArgs(2, "--model", "model-3"), buildVoteArgs(2)} {
			result, warnings := runVote(t, args...)
			assert.Nil(t, result.Confidence)
			assert.Contains(t, strings.Join(warnings, ""), "No saved calibration measured exactly these models")
		}
		result, warnings := runVote(t, buildVoteArgs(3, "--majority")...)
		assert.Nil(t, result.Calibration)
		assert.Empty(t, warnings)
	})
	t.Run("sequence step uses the saved weights", func(t *testing.T) {
		scriptVotes(env, "red", "red", "blue")
		env.RunJSON(0, "sequence", env.WriteFile("steps.yaml",
			"steps: [{name: pick, strategy: vote, "+
				"params: {question: Which, options: [red, green, blue], confidence: 0.8}}]"))
		assert.Len(t, env.GetCalls(), 1)
	})
	t.Run("MCP calibrates and saves a subset of the models", func(t *testing.T) {
		mcp := env.NewMCPClient()
		envelope := mcp.Call("calibrate", map[string]any{"file": "set.jsonl", "save": true,
			"models": []string{"model-0", "model-1"}}).DecodeEnvelope()
		assert.True(t, harness.DecodeResult[run.CalibrationReport](t, envelope).Saved)
		result, _ := runVote(t, buildVoteArgs(2)...)
		assert.Equal(t, envelope.RunID, result.Calibration.RunID)
	})
	t.Run("recorded model is selected with or without its provider", func(t *testing.T) {
		report := harness.DecodeResult[run.CalibrationReport](t,
			env.RunJSON(0, "calibrate", path, "--model", "ollama/model-2:latest", "--model", "Model-0"))
		assert.Equal(t, []string{"model-2", "model-0"}, report.Weights.Models)
	})
	t.Run("bad row is named by its line", func(t *testing.T) {
		stderr := env.RunWithStdin("question,options,answer\nA?,p|q,p\nB?,p|q,z\n", "calibrate",
			"-").RequireExit(2).Stderr
		assert.Contains(t, stderr, `line 3: answer "z"`)
	})
	t.Run("page plots the report", func(t *testing.T) {
		tab := newBrowserTab(t, env).signIn("recorded")
		tab.waitForText("h2", "Accuracy against cost")
		assert.Len(t, tab.MustElements(".accuracy-plot .dot"), 5)
		tab.MustSetViewport(360, 800, 1, true)
		assert.True(t, tab.MustEval("() => document.documentElement.scrollWidth <= 360").Bool())
		_, consoleErrors := tab.getActivity()
		assert.Empty(t, consoleErrors)
	})
}

func TestVoteMatchesCalibrationReport(t *testing.T) {
	panel := calibrationtest.NewPanel(4, 0.6, 0.7, 0.75, 0.5, 0.65)
	panel.Models[1].AbstentionRate = 0.15
	env, dataset := newVoteEnv(t, 5), panel.GenerateDataset(2, 80)
	env.Models.Handle(calibrationtest.NewHandler(dataset))
	report := harness.DecodeResult[run.CalibrationReport](t,
		env.RunJSON(0, "calibrate", writeLabelledFile(env, dataset, true)))

	client, ctx, questions := env.NewClient(), env.NewContext(), calibrationtest.BuildQuestions(dataset, false)
	folds, envelopes := calibration.FitFolds(dataset, 0), make([]run.Envelope, len(questions))
	var group errgroup.Group
	for _, fold := range folds {
		group.Go(func() (err error) {
			for _, i := range fold.TestIndexes {
				if envelopes[i], err = client.Deliberate(ctx,
					run.Deliberation{Strategy: run.Vote, Question: questions[i].Question,
						Options: questions[i].Options, Calibrations: []run.VoteWeights{*fold.Weights}}); err != nil {
					return err
				}
				if envelopes[i], err = client.Wait(ctx, envelopes[i].RunID, nil); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())

	var accuracy, meanCalls float64
	for i, expected := range calibration.PredictHeldOut(dataset, folds, 0) {
		result := harness.DecodeResult[run.VoteResult](t, envelopes[i])
		require.Equal(t, calibrationtest.FormatOption(expected.Leaders[0]), result.Winner, "question %d", i)
		require.Equal(t, expected.Probability, *result.Confidence, "question %d", i)
		require.Len(t, result.Votes, len(expected.CalledModels), "question %d", i)
		meanCalls += float64(len(result.Votes)) / 80
		if result.Winner == questions[i].Answer {
			accuracy += 1.0 / 80
		}
	}
	assert.InDelta(t, report.Vote.Accuracy, accuracy, 1e-6)
	assert.InDelta(t, report.Vote.MeanCalls, meanCalls, 1e-6)
	assert.True(t, 1.5 < meanCalls && meanCalls < 4.5, "early stopping is not exercised: %v calls", meanCalls)
}

// buildCalibrateArgs returns the command that asks three models the questions of dataset.
func buildCalibrateArgs(env *harness.TestEnv, dataset voting.Dataset) []string {
	return []string{"calibrate", writeLabelledFile(env, dataset, false), "--provider", "openai",
		"--model", "model-0", "--model", "model-1", "--model", "model-2"}
}

func TestCalibrateResumesAfterFailure(t *testing.T) {
	env, dataset := harness.New(t, "openai"), generateVoteDataset(24)
	dataset.Samples[3].Votes[0] = voting.Abstention
	respond, args := calibrationtest.NewHandler(dataset), buildCalibrateArgs(env, dataset)
	const expectedCallCount = 3*24 + 1 // The invalid reply is requested twice.

	t.Run("cap stops the run, and the suggested cap completes it", func(t *testing.T) {
		env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
			response := respond(call)
			response.HiddenReasoningTokens = 1000
			return response
		})
		failed := env.RunJSON(3, append(args, "--max-cost", "0.80", "--save")...)
		assert.LessOrEqual(t, *failed.Usage.CostUSD, 0.80)
		assert.Positive(t, failed.Usage.Calls)
		assert.NoDirExists(t, filepath.Join(env.Home.Dir, "calibrations"))

		completed := env.RunJSON(0, "retry", failed.RunID, "--max-cost", findSuggestedCap(t, failed.Error))
		report := assertReportMatches(t, dataset, completed)
		assert.True(t, report.Saved)
		assert.Len(t, env.GetCalls(), completed.Usage.Calls)
		assert.InDelta(t, expectedCallCount, completed.Usage.Calls, 1)
		totalCost := 0.0
		for _, model := range report.Models {
			totalCost += 24 * *model.MeanCostUSD
		}
		assert.InDelta(t, *completed.Usage.CostUSD, totalCost, 1e-9)
		assert.Contains(t, strings.Join(completed.Warnings, "\n"), "openai/model-0 cast no vote on some questions")
	})
	t.Run("outage fails the run instead of counting as abstentions", func(t *testing.T) {
		env.Models.Reset()
		env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
			if calibrationtest.GetSampleIndex(call) == 12 {
				return fakeprovider.Response{Status: http.StatusUnauthorized}
			}
			return respond(call)
		})
		failed := env.RunJSON(3, append(args, "--max-cost", "100")...)
		assert.Equal(t, 8, harness.DecodeResult[run.CalibrationReport](t, failed).AnsweredCount)
		assert.Contains(t, env.Run("retry", failed.RunID, "--effort", "low").RequireExit(2).Stderr, "cannot change")
		env.Models.Reset()
		env.Models.Handle(respond)
		assertReportMatches(t, dataset, env.RunJSON(0, "retry", failed.RunID))
		assert.Len(t, env.GetCalls(), 3+3*8)
	})
}

func TestCalibrateResumesAfterInterruption(t *testing.T) {
	const lastBatchOffset = 16
	dataset := generateVoteDataset(24)
	respond := calibrationtest.NewHandler(dataset)
	// startBlockedRun returns when a call of the last batch is in flight. Each run has its own provider, because the
	// calls of an interrupted run can arrive later.
	startBlockedRun := func(t *testing.T) (env *harness.TestEnv, id string) {
		var isBlocked atomic.Bool
		env = harness.New(t, "openai")
		env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
			response := respond(call)
			if calibrationtest.GetSampleIndex(call) == 20 {
				isBlocked.Store(true)
				response.BlockUntil = make(chan struct{})
			}
			return response
		})
		id = env.RunJSON(0, append(buildCalibrateArgs(env, dataset), "--max-cost", "100", "--detach")...).RunID
		env.WaitUntil("a call of the last batch", isBlocked.Load)
		return env, id
	}
	assertResumes := func(t *testing.T, env *harness.TestEnv, args ...string) {
		env.Models.Reset()
		env.Models.Handle(respond)
		assertReportMatches(t, dataset, env.RunJSON(0, args...))
		require.NotEmpty(t, env.GetCalls())
		for _, call := range env.GetCalls() {
			assert.GreaterOrEqual(t, calibrationtest.GetSampleIndex(call), lastBatchOffset,
				"a completed batch was repeated")
		}
	}
	t.Run("terminated run has one trace entry for each model, and is retried", func(t *testing.T) {
		env, id := startBlockedRun(t)
		require.NoError(t, env.DialTemporal().Client.TerminateWorkflow(env.NewContext(), id, "", "test"))
		var terminated run.Envelope
		env.Run("show", id, "--json").Decode(&terminated)
		assert.Len(t, terminated.Trace, 3)
		assert.GreaterOrEqual(t, terminated.Usage.Calls, 3*lastBatchOffset)
		assertResumes(t, env, "retry", id)
	})
	t.Run("killed engine continues", func(t *testing.T) {
		env, id := startBlockedRun(t)
		env.KillEngine()
		assertResumes(t, env, "show", id, "--wait")
	})
	t.Run("cancelled run is retried", func(t *testing.T) {
		env, id := startBlockedRun(t)
		env.Run("cancel", id).RequireSuccess()
		assertResumes(t, env, "retry", id)
	})
}

func TestCalibrateLargestSet(t *testing.T) {
	env, dataset := newVoteEnv(t, 3), generateVoteDataset(run.MaxLabelledQuestions)
	questions := calibrationtest.BuildQuestions(dataset, true)
	for i := range questions {
		questions[i].Question += strings.Repeat(fmt.Sprint(" detail ", i), 50)
		if i%1000 == 999 {
			questions[i].Recorded = nil
		}
	}
	secret := "ghp_" + "wR7xK2mQ9vLp4Tz8" + "Yb3Nc6Hd1Jf5Gs0AeUi2"
	questions[9999].Question += " " + secret
	args := []string{"calibrate", env.WriteFile("set.jsonl", calibrationtest.FormatJSONLines(questions)), "--id",
		"large"}

	// The retry must recover the questions that arrived in signals.
	env.Models.Handle(respondWith(fakeprovider.Response{Status: http.StatusNotFound}))
	env.RunJSON(3, args...)
	env.Models.Handle(calibrationtest.NewHandler(dataset))
	completed := env.RunJSON(0, "retry", "large")
	assertReportMatches(t, dataset, completed)
	assert.Equal(t, []string{"Masked secrets in 1 question."}, completed.Warnings)
	assert.False(t, slices.ContainsFunc(env.GetCalls(), func(c fakeprovider.Call) bool {
		return strings.Contains(c.Prompt, secret)
	}))

	assert.Equal(t, completed.Usage, env.RunJSON(0, args...).Usage)
	questions[9000].Question = "Changed?"
	env.WriteFile("set.jsonl", calibrationtest.FormatJSONLines(questions))
	assert.Contains(t, env.Run(args...).RequireExit(2).Stderr, "other input")
}

func TestCalibrateOnCluster(t *testing.T) {
	cluster, dataset := newVoteEnv(t, 4), generateVoteDataset(16)
	env := harness.New(t).WithEnv(getClusterVariables(t, cluster)...)
	cluster.Models.Handle(calibrationtest.NewHandler(dataset))
	report := assertReportMatches(t, dataset,
		env.RunJSON(0, "calibrate", writeLabelledFile(env, dataset, false), "--save",
			"--model", "model-0", "--model", "model-1", "--model", "model-2"))
	assert.NoDirExists(t, filepath.Join(cluster.Home.Dir, "calibrations"))

	scriptVotes(cluster, "red", "red", "red", "red")
	assert.Equal(t, report.Weights,
		harness.DecodeResult[run.VoteResult](t, env.RunJSON(0, buildVoteArgs(0)...)).Calibration)
	assert.Nil(t, harness.DecodeResult[run.VoteResult](t, env.RunJSON(0, buildVoteArgs(4)...)).Calibration)
}
