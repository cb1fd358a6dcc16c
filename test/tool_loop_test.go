package test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

const (
	retrySource   = "package retry\n\n// UncitedComment is read, but never quoted.\nconst maxAttempts = 3\n"
	citationsJSON = `[{"path":"retry.go","quote":"const maxAttempts = 3"},{"path":"retry.go","quote":"for ever {"}]`
)

func newToolCall(name, arguments string, args ...any) fakeprovider.Response {
	return fakeprovider.Response{ToolCalls: []fakeprovider.ToolCall{{Name: name,
		Arguments: fmt.Sprintf(arguments, args...)}}}
}

// respondWithCitations answers with one true and one invented citation, if the call asks for citations.
func respondWithCitations(call fakeprovider.Call) fakeprovider.Response {
	if !strings.Contains(string(call.Schema), `"citations"`) {
		return fakeprovider.Response{}
	}
	reply, _ := sjson.SetRaw(fakeprovider.GenerateText(call), "citations", citationsJSON)
	return fakeprovider.Response{Text: reply}
}

// respondWithThreeTurns lists, searches and reads, and then answers.
func respondWithThreeTurns(call fakeprovider.Call) fakeprovider.Response {
	turns := []fakeprovider.Response{newToolCall("list_files", `{}`), newToolCall("search_code", `{"pattern":"max"}`),
		newToolCall("read_file", `{"path":"retry.go"}`)}
	if call.CanCallTools && len(call.ToolResults) < len(turns) {
		return turns[len(call.ToolResults)]
	}
	return respondWithCitations(call)
}

func newToolRepository(t *testing.T, providers ...string) repository {
	r := newRepository(t, providers...)
	r.commitFiles("retry.go", retrySource, ".gitignore", "*.env\n")
	r.Models.Handle(respondWithThreeTurns)
	return r
}

// countTurns counts the requests of a tool loop that have resultCount results.
func countTurns(env *harness.TestEnv, resultCount int) int {
	return len(slices.DeleteFunc(env.GetCalls(), func(call fakeprovider.Call) bool {
		return !call.CanCallTools || len(call.ToolResults) != resultCount
	}))
}

func assertCitationsChecked(t *testing.T, envelope run.Envelope, answerCount int) {
	t.Helper()
	require.Len(t, envelope.Citations, 2*answerCount)
	assert.Equal(t, answerCount, envelope.CountMissingCitations())
	assert.Equal(t, "retry.go:4", envelope.Citations[0].FormatLocation())
}

func TestRepoCouncilReadsAndCites(t *testing.T) {
	r := newToolRepository(t, "openai", "anthropic", "google", "deepseek", "openrouter", "groq")

	envelope := r.RunJSON(0, "council", question, "--repo")

	assertCitationsChecked(t, envelope, 6)
	assert.Empty(t, envelope.Warnings)
	assert.Equal(t, 6*4+6+1, envelope.Usage.Calls)
	for _, call := range r.GetCalls() {
		assert.Empty(t, call.Rejected)
	}
	for _, call := range slices.Concat(r.GetCalls("ballot"), r.GetCalls("synthesis")) {
		assert.Contains(t, call.Prompt, `FOUND "retry.go:4": "const maxAttempts = 3"`)
		assert.Contains(t, call.Prompt, `MISSING "retry.go": "for ever {"`)
		assert.False(t, call.CanCallTools)
	}
	assert.NotContains(t, harness.DecodeResult[run.CouncilResult](t, envelope).AdvisorResponses[0].Opinion, "{")
	assert.Equal(t, []run.ToolCall{{Name: "list_files", ResultBytes: 19}}, envelope.Trace[0].ToolCalls)

	report := r.Run("show", envelope.RunID).RequireSuccess().Stdout
	assert.Contains(t, report, "**Missing**: `retry.go` `for ever {`")
	assert.Contains(t, report, "Found: `retry.go:4`")
	assert.Contains(t, report, "`search_code max`")

	paths := r.SearchHomeFiles("UncitedComment")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		assert.Contains(t, path, "outputs", "results stay out of the history")
	}
}

func TestRepoInEveryStrategy(t *testing.T) {
	r := newToolRepository(t, "anthropic")
	for _, test := range []struct {
		args        []string
		answerCount int
	}{
		{[]string{"debate", question, "--rounds", "1"}, 4},
		{[]string{"brainstorm", question, "--fast"}, 3},
		{[]string{"evaluate", question, "--fast", "--option", "Yes", "--option", "No"}, 3},
		{[]string{"spec-review", "retry.go", "--fast"}, 3},
		{[]string{"vote", question, "--option", "Yes", "--option", "No", "--model", "claude-haiku-5-5",
			"--model", "claude-sonnet-5-6"}, 2},
	} {
		t.Run(test.args[0], func(t *testing.T) {
			assertCitationsChecked(t, r.RunJSON(0, append(test.args, "--repo")...), test.answerCount)
		})
	}

	t.Run("MCP", func(t *testing.T) {
		reply := callToolAndWait(t, r.NewMCPClient(), "orchestrate",
			toolArgs{"question": question, "fastMode": true, "repo": true})
		assert.Equal(t, "missing", reply.Get("citations.1.status").Str)
	})

	t.Run("off unless asked for, in a follow-up too", func(t *testing.T) {
		earlier := r.RunJSON(0, "council", question, "--fast", "--repo")
		r.Models.Reset()
		assert.Empty(t, r.RunJSON(0, "ask", earlier.RunID, "And then?").Citations)
		assert.Zero(t, countTurns(r.TestEnv, 0))
	})

	t.Run("sequence step", func(t *testing.T) {
		r.Models.Handle(respondWithThreeTurns)
		r.WriteFile("steps.yaml", "steps: [{name: ask, strategy: council, params: {question: 'Why?', repo: true}}]")
		assert.NotEmpty(t, r.RunJSON(0, "sequence", "steps.yaml").Trace[0].ToolCalls)
	})

	t.Run("an answer that read nothing", func(t *testing.T) {
		r.Models.Handle(respondWithText(""))
		envelope := r.RunJSON(0, "debate", question, "--rounds", "0", "--repo")
		assert.Contains(t, strings.Join(envelope.Warnings, "\n"), "answered without reading the project")
	})

	t.Run("estimate", func(t *testing.T) {
		var plain, withTools run.Estimate
		r.Run("council", question, "--estimate", "--json").RequireSuccess().Decode(&plain)
		r.Run("council", question, "--estimate", "--json", "--repo").RequireSuccess().Decode(&withTools)
		assert.Equal(t, plain.Usage.Calls+6*3, withTools.Usage.Calls)
		assert.Greater(t, withTools.RequiredCostUSD, plain.RequiredCostUSD)
	})

	t.Run("delete removes the snapshot and the turns", func(t *testing.T) {
		r.WriteFile("retry.go", "// DeletedWithTheRun\n")
		r.Models.Handle(respondWithThreeTurns)
		id := r.RunJSON(0, "council", question, "--fast", "--repo").RunID
		require.NotEmpty(t, r.SearchHomeFiles("DeletedWithTheRun"))
		r.Run("delete", id).RequireSuccess()
		assert.Empty(t, r.SearchHomeFiles("DeletedWithTheRun"))
	})
}

func TestRepoLoopSurvivesEngineKill(t *testing.T) {
	r := newToolRepository(t, "anthropic")
	r.WriteConfig("hedge: false\n") // The blocked turns would be sent twice.
	r.WriteFile("retry.go", retrySource+"// uncommitted\n")
	unblock := make(chan struct{})
	r.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		response := respondWithThreeTurns(call)
		if len(call.ToolResults) == 2 {
			response.BlockUntil = unblock
		}
		return response
	})
	id := r.RunJSON(0, "council", question, "--fast", "--repo", "--detach").RunID
	r.WriteFile("retry.go", "edited after the start")
	r.WaitUntil("the third turns", func() bool { return countTurns(r.TestEnv, 2) == 3 })

	r.KillEngine()
	close(unblock)
	envelope := r.RunJSON(0, "show", id, "--wait")

	assertCitationsChecked(t, envelope, 3)
	assert.Equal(t, 3, countTurns(r.TestEnv, 0))
	assert.Equal(t, 3, countTurns(r.TestEnv, 1))
	assert.Equal(t, len(r.GetCalls()), envelope.Usage.Calls)
	for _, call := range r.GetCalls("opinion") {
		assert.Empty(t, call.Rejected)
		if len(call.ToolResults) == 3 {
			assert.Contains(t, call.ToolResults[2], "5| // uncommitted")
			assert.NotContains(t, call.Prompt, "<tool_result", "the signed reasoning survives the restart")
		}
	}
}

func TestRepoLoopRetryAndFailover(t *testing.T) {
	r := newToolRepository(t, "openai", "anthropic")
	failThirdTurn := func(providers ...string) {
		r.Models.Reset()
		r.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
			if len(call.ToolResults) == 2 && slices.Contains(providers, call.Provider) {
				return fakeprovider.Response{QuotaExhausted: true}
			}
			return respondWithThreeTurns(call)
		})
	}

	t.Run("a retry repeats no turn, and reads the same snapshot", func(t *testing.T) {
		failThirdTurn("openai", "anthropic")
		failed := r.RunJSON(3, "council", question, "--fast", "--repo", "--provider", "openai")
		r.WriteFile("retry.go", "edited before the retry")
		failThirdTurn()
		assertCitationsChecked(t, r.RunJSON(0, "retry", failed.RunID), 3)
		assert.Zero(t, countTurns(r.TestEnv, 0)+countTurns(r.TestEnv, 1))
		r.WriteFile("retry.go", retrySource)
	})

	t.Run("another provider continues the loop", func(t *testing.T) {
		failThirdTurn("anthropic")
		envelope := r.RunJSON(0, "council", question, "--fast", "--repo")
		assertCitationsChecked(t, envelope, 3)
		assert.Contains(t, strings.Join(envelope.Warnings, "\n"), "failed over from anthropic")
		assert.Equal(t, 3, countTurns(r.TestEnv, 0))
		for _, call := range r.GetCalls() {
			assert.Empty(t, call.Rejected)
		}
	})
}

func TestRepoLoopLimits(t *testing.T) {
	r := newToolRepository(t, "anthropic")
	r.commitFiles("large.txt",
		buildNumberedLines("a line of the large file, which is long enough to fill a turn", 5000))
	runDebate := func(respond func(resultCount int) fakeprovider.Response, args ...string) run.Envelope {
		r.Models.Reset()
		r.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
			if call.CanCallTools {
				return respond(len(call.ToolResults))
			}
			return respondWithCitations(call)
		})
		return r.RunJSON(0, append([]string{"debate", question, "--rounds", "0", "--repo"}, args...)...)
	}
	readNextLines := func(resultCount int) fakeprovider.Response {
		return newToolCall("read_file", `{"path":"large.txt","startLine":%d}`, 1+500*resultCount)
	}

	t.Run("a model that never stops must answer", func(t *testing.T) {
		envelope := runDebate(readNextLines)
		assertCitationsChecked(t, envelope, 2)
		debateCalls := r.GetCalls("speech")
		assert.Len(t, debateCalls, 2*(8+1), "Claude ignores the eighth turn's instruction, and is then sent no tools")
		assert.Less(t, debateCalls[len(debateCalls)-1].InputTokens, 7*12_000)
	})

	t.Run("a repeated call ends the loop", func(t *testing.T) {
		envelope := runDebate(func(int) fakeprovider.Response { return newToolCall("list_files", `{}`) })
		assertCitationsChecked(t, envelope, 2)
		debateCalls := r.GetCalls("speech")
		assert.Len(t, debateCalls, 2*5)
		assert.Contains(t, debateCalls[len(debateCalls)-1].ToolResults[1], "already made")
	})

	t.Run("a repeated call that fails ends the loop", func(t *testing.T) {
		runDebate(func(int) fakeprovider.Response { return newToolCall("read_file", `{"path":"absent.go"}`) })
		debateCalls := r.GetCalls("speech")
		assert.Len(t, debateCalls, 2*5)
		assert.Contains(t, debateCalls[len(debateCalls)-1].ToolResults[1], "already made")
	})

	t.Run("the lowest accepted cap gives a verdict with tools", func(t *testing.T) {
		refusal := r.Run("debate", question, "--rounds", "0", "--repo", "--max-cost", "0.01").RequireExit(2)
		var estimate run.Estimate
		r.Run("debate", question, "--rounds", "0", "--repo", "--estimate", "--json").Decode(&estimate)
		envelope := runDebate(readNextLines, "--max-cost", findSuggestedCap(t, refusal.Stderr))
		assert.LessOrEqual(t, envelope.Usage.KnownCostUSD, estimate.RequiredCostUSD)
		assert.Equal(t, 2, countTurns(r.TestEnv, 1))
		assert.Contains(t, strings.Join(envelope.Warnings, "\n"), "to fit the maximum cost")
	})
}

func TestRepoToolsKeepDataPrivate(t *testing.T) {
	const passport, ssn = "X4820917", "536-90-4399"
	r := newToolRepository(t, "anthropic", "ollama")
	r.commitFiles("people.csv", "name,passport number\nAda,"+passport+"\n", "notes.txt", "SSN: "+ssn+"\n")
	r.WriteFile("config.py", "token = '"+leakedToken+"'\n")
	r.WriteFile("local.env", "IgnoredContent")
	var isSearchRestored atomic.Bool
	respond := func(call fakeprovider.Call) fakeprovider.Response {
		turns := []fakeprovider.Response{newToolCall("read_file", `{"path":"people.csv","startLine":2}`),
			newToolCall("read_file", `{"path":"notes.txt"}`), newToolCall("read_file", `{"path":"config.py"}`),
			newToolCall("read_file", `{"path":"local.env"}`), newToolCall("search_code", `{"pattern":"[PII_2_SSN]"}`)}
		switch index := len(call.ToolResults); {
		case !call.CanCallTools:
			return fakeprovider.Response{}
		case index < len(turns):
			return turns[index]
		}
		isSearchRestored.Store(call.ToolResults[4] == "notes.txt:1| SSN: [PII_2_SSN]")
		return fakeprovider.Response{Text: `{"answer":"Yes.","citations":[{"path":"notes.txt","quote":"SSN: ` +
			`[PII_2_SSN]"}]}`}
	}
	r.Models.Handle(respond)

	envelope := r.RunJSON(0, "debate", question, "--rounds", "0", "--repo", "--provider", "anthropic")

	assert.True(t, isSearchRestored.Load())
	assert.Equal(t, "notes.txt:1", envelope.Citations[0].FormatLocation())
	for _, call := range r.GetCalls() {
		assert.Empty(t, call.Rejected, "placeholders do not change earlier turns")
		for _, private := range []string{passport, ssn, leakedToken, "IgnoredContent"} {
			assert.NotContains(t, string(call.Body), private)
		}
	}
	requireNotStored(r.TestEnv, leakedToken, "IgnoredContent")

	t.Run("local only, through JSON replies", func(t *testing.T) {
		r.Models.Reset()
		r.Models.Handle(respondWithThreeTurns)
		assertCitationsChecked(t, r.RunJSON(0, "council", question, "--fast", "--repo", "--local-only"), 3)
		for _, call := range r.GetCalls() {
			assert.Equal(t, "ollama", call.Provider)
			assert.True(t, call.IsSchemaEnforced)
		}
	})
}

func TestCorrectionEnforcesSchemaOfCachedRun(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"synthesis": func(call fakeprovider.Call) fakeprovider.Response {
		if call.IsSchemaEnforced {
			return fakeprovider.Response{}
		}
		return fakeprovider.Response{Text: "I recommend it."}
	}}, "openai")
	path := env.WriteFile("design.md", strings.Repeat("The service keeps orders in one table.\n", 500))

	requireVerdict(t, env.RunJSON(0, "council", question, "--fast", "--file", path))

	assert.Len(t, env.GetCalls("synthesis"), 2)
}

func TestRepoStaysLocalWithCluster(t *testing.T) {
	r := newToolRepository(t, "anthropic")
	withCluster := r.WithEnv(getClusterVariables(t, harness.New(t))...)

	assertCitationsChecked(t, withCluster.RunJSON(0, "council", question, "--fast", "--repo"), 3)
}
