package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/worker"
)

func newRepositoryWithStub(t *testing.T, providers ...string) repository {
	r := newRepository(t, providers...)
	r.WriteConfig(r.buildStubConfig("server", "stub"))
	return r
}

// buildSequenceYAML is a sequence file, from a line of YAML for each step.
func buildSequenceYAML(steps ...string) string {
	return "steps:\n  - {" + strings.Join(steps, "}\n  - {") + "}\n"
}

func (r repository) runSequence(exitCode int, steps ...string) pipelineRun {
	r.T.Helper()
	return decodePipelineRun(
		r.T,
		r.RunWithStdin(buildSequenceYAML(steps...), "sequence", "-", "--json").RequireExit(exitCode).DecodeEnvelope(),
	)
}

func (r repository) waitForFile(name string) {
	r.WaitUntil(name, func() bool {
		info, err := os.Stat(filepath.Join(r.Dir, name))
		return err == nil && info.Size() > 0
	})
}

type stubReply struct {
	PID, Child, Length int
	Echo               json.RawMessage
	Big                string
	Environ            []string
}

func (c pipelineRun) decodeStubReply(t testing.TB, step int) (reply stubReply) {
	require.NoError(t, json.Unmarshal(c.Steps[step].Data, &reply))
	return reply
}

func TestSequenceRejectsInvalidGraph(t *testing.T) {
	t.Parallel()
	r := newRepositoryWithStub(t)
	first := "name: a, mcp: stub, tool: act, params: {log: ran}"
	for step, message := range map[string]string{
		"name: a, mcp: stub, tool: act":                                         `-:3: duplicate step name "a"`,
		"name: b, mcp: stub, tool: act, dependsOn: [b]":                         "cycle: b -> b",
		"name: b, mcp: stub, tool: act, dependsOn: [c]":                         `depends on unknown step "c"`,
		"name: b, mcp: stub, tool: act, params: {x: '${{ steps.c.data }}'}":     `depends on unknown step "c"`,
		"name: b, mcp: stub, tool: act, depends_on: [a]":                        "depends_on",
		"name: b, mcp: stub, tool: act, command: ls":                            "command",
		"name: b, mcp: stub, tool: act, timeout: soon":                          "a duration such as",
		"name: b, mcp: stub, tool: act, params: {x: '${{ files.0 }}'}":          "requires a file argument",
		"name: b, mcp: nowhere, tool: act":                                      "choose from: stub, smart-reviewer",
		"name: b, mcp: smart-reviewer, tool: review":                            "choose from: review_file",
		"name: b, strategy: council, params: {question: q, settingsId: x}":      "settingsId",
		"name: b, strategy: council, params: {question: q}":                     "API_KEY",
		"name: b, mcp: stub, tool: act, params: {token: '" + leakedToken + "'}": "contain a secret",
	} {
		errorText := r.RunWithStdin(buildSequenceYAML(first, step), "sequence", "-").RequireExit(2).Stderr
		assert.Contains(t, errorText, message)
		assert.NotContains(t, errorText, leakedToken)
	}
	assert.NoFileExists(t, r.Home.DatabasePath())

	assert.Contains(t, r.runSequence(3, first, "name: b, mcp: stub, tool: nothing").Error, "choose from: act, look")
	assert.NoFileExists(t, filepath.Join(r.Dir, "ran"))
}

func TestSequenceExecution(t *testing.T) {
	t.Parallel()
	r := newRepositoryWithStub(t, "openai")

	t.Run("step starts when its dependencies complete and reads their outputs", func(t *testing.T) {
		result := r.runSequence(
			0,
			"name: slow, mcp: stub, tool: act, params: {await: third}",
			"name: first, mcp: stub, tool: act, params: {echo: {list: [1, two], day: 2027-01-02}}",
			"name: second, mcp: stub, tool: act, params: {echo: ['${{ steps.first.data.echo.list }}', 'on ${{steps.first.data.echo.day}}, $${{ x }}']}",
			"name: third, mcp: stub, tool: act, params: {log: third}, dependsOn: [second]",
		)
		assert.True(t, result.Success)
		assert.JSONEq(t, `[[1,"two"],"on 2027-01-02, ${{ x }}"]`, string(result.decodeStubReply(t, 2).Echo))
		assert.Equal(
			t,
			result.decodeStubReply(t, 0).PID,
			r.runSequence(0, "name: later, mcp: stub, tool: act").decodeStubReply(t, 0).PID,
			"the connection is kept",
		)
	})

	t.Run("failure skips dependents and retry reuses completed steps", func(t *testing.T) {
		result := r.runSequence(3, "name: done, mcp: stub, tool: act, params: {log: done, echo: kept}",
			"name: bad, mcp: stub, tool: act, params: {log: bad, errors: 1}",
			"name: after, mcp: stub, tool: act, params: {echo: '${{ steps.done.data.echo }}'}, dependsOn: [bad]",
			"name: last, mcp: stub, tool: act, dependsOn: [after]")
		assert.Equal(t, []string{"done completed", "bad failed", "after skipped", "last skipped"}, result.listStatuses())
		assert.Equal(t, []string{"bad: not today"}, result.Errors)
		assert.False(t, result.Success)

		resumed := decodePipelineRun(t, r.RunJSON(0, "retry", result.RunID))
		assert.JSONEq(t, `"kept"`, string(resumed.decodeStubReply(t, 2).Echo))
		assert.Equal(t, "x xx", r.readFile("done")+" "+r.readFile("bad"))
	})

	t.Run("only idempotent steps are retried", func(t *testing.T) {
		r.runSequence(0, "name: s, mcp: stub, tool: look, params: {log: a, crashes: 1}")
		r.runSequence(0, "name: s, mcp: stub, tool: act, idempotent: true, retries: 2, params: {log: b, errors: 2}")
		assert.Contains(
			t,
			r.runSequence(3, "name: s, mcp: stub, tool: act, retries: 2, params: {log: c, errors: 1}").Error,
			"not repeated",
		)
		crashed := r.runSequence(3, "name: s, mcp: stub, tool: act, retries: 2, params: {log: d, crashes: 1}")
		assert.Contains(t, crashed.Error, "exit status 9")
		assert.Contains(t, r.RunJSON(3, "retry", crashed.RunID).Error, "not repeated")
		assert.Equal(
			t,
			[]string{"xx", "xxx", "x", "x"},
			[]string{r.readFile("a"), r.readFile("b"), r.readFile("c"), r.readFile("d")},
		)

		timedOut := r.runSequence(3, "name: s, mcp: stub, tool: look, timeout: 300ms, retries: 1, params: {await: never}")
		assert.Equal(t, 2, timedOut.Steps[0].Attempts)
	})

	t.Run("blocking findings stop a configured tool, but not the built-in ones", func(t *testing.T) {
		r.WriteFile("a.ts", buggyScript)
		rest := []string{
			"name: fix, mcp: refactor-assistant, tool: suggest_refactorings, params: {filePath: '${{ steps.review.data.file }}'}",
			"name: deploy, mcp: stub, tool: act, dependsOn: [fix]",
		}
		review := "name: review, mcp: smart-reviewer, tool: review_file, params: {filePath: a.ts}"
		assert.Equal(
			t,
			[]string{"review rejected", "fix completed", "deploy skipped"},
			r.runSequence(1, append([]string{review}, rest...)...).listStatuses(),
		)
		assert.Len(t, r.runSequence(0, append([]string{review + ", advisory: true"}, rest...)...).Findings, 1)
	})

	t.Run("large result is readable and is deleted with its run", func(t *testing.T) {
		const repeats, length = 500_000, 5_500_000
		result := r.runSequence(0, fmt.Sprintf("name: big, mcp: stub, tool: look, params: {big: %d}", repeats),
			"name: use, mcp: stub, tool: act, params: {measure: '${{ steps.big.data.big }}'}")
		assert.Equal(
			t,
			[]int{length, length},
			[]int{len(result.decodeStubReply(t, 0).Big), result.decodeStubReply(t, 1).Length},
		)
		assert.Equal(t, length, len(r.Run("output", result.RunID, "big", "big").RequireSuccess().Stdout))
		assert.Contains(t, r.Run("show", result.RunID).Stdout, "conclave output "+result.RunID)

		r.Run("delete", result.RunID).RequireSuccess()
		r.WaitUntil("the output to be deleted", func() bool {
			require.NoError(
				t,
				worker.PruneExpiredData(r.NewContext(), worker.Options{Temporal: r.DialTemporal(), Home: r.Home}, time.Now()),
			)
			remainingEntries, _ := os.ReadDir(filepath.Join(r.Home.Dir, "outputs"))
			return len(remainingEntries) == 0
		})
	})

	t.Run("server receives only its configured variables, masked in results", func(t *testing.T) {
		const secretValue = "plain-words-that-no-rule-knows"
		withToken := repository{r.WithEnv("STUB_TOKEN=" + secretValue)}
		result := withToken.runSequence(3, "name: read, mcp: stub, tool: look, params: {environ: true}",
			"name: save, mcp: stub, tool: act, params: {echo: '${{ steps.read.data.environ }}'}")
		environ := strings.Join(result.decodeStubReply(t, 0).Environ, "\n")
		assert.Contains(t, environ, "STUB_TOKEN=[secret:")
		assert.NotContains(t, environ, "OPENAI_API_KEY")
		assert.Contains(t, result.Error, "contains a masked secret")
		requireNotStored(r.TestEnv, secretValue)
	})

	t.Run("strategy step is a child run and approval step waits for a decision", func(t *testing.T) {
		steps := []string{"name: ask, strategy: council, params: {question: 'Ship it?', fastMode: true}",
			"name: sign, approval: 'Go ahead?', params: {advice: '${{ steps.ask.data.synthesis.recommendation }}'}",
			"name: ship, mcp: stub, tool: act, params: {log: shipped}, dependsOn: [sign]"}
		pendingRun := r.runSequence(4, steps...)
		assert.Equal(t, 7, pendingRun.Usage.Calls-pendingRun.Usage.Hedges)
		assert.Contains(t, pendingRun.WaitingFor.Review.Brief, "Go ahead?")
		assert.NotContains(t, r.Run("show", pendingRun.RunID).Stderr, "revise")
		r.Run("reject", pendingRun.RunID)
		assert.Equal(
			t,
			[]string{"ask completed", "sign rejected", "ship skipped"},
			decodePipelineRun(t, r.RunJSON(1, "show", pendingRun.RunID, "--wait")).listStatuses(),
		)
		assert.NoFileExists(t, filepath.Join(r.Dir, "shipped"))

		approved := r.runSequence(4, steps...)
		r.Run("approve", approved.RunID, "--yes").RequireSuccess()
		r.Run("show", approved.RunID, "--wait").RequireSuccess()
		assert.Equal(t, "x", r.readFile("shipped"))
	})

	t.Run("a cancelled run stops its tool", func(t *testing.T) {
		id := r.RunWithStdin(
			buildSequenceYAML(
				"name: s, mcp: stub, tool: act, params: {log: began, await: never}",
				"name: next, mcp: stub, tool: act, dependsOn: [s]",
			),
			"sequence",
			"-",
			"--detach",
			"--json",
		).RequireSuccess().DecodeEnvelope().RunID
		r.waitForFile("began")
		r.Run("cancel", id)
		assert.Equal(
			t,
			[]string{"s cancelled", "next cancelled"},
			decodePipelineRun(t, r.RunJSON(3, "show", id, "--wait")).listStatuses(),
		)
		assert.Contains(t, r.RunJSON(3, "retry", id).Error, "not repeated")
	})
}

func TestSequenceRecoversFromEngineKill(t *testing.T) {
	t.Parallel()
	r := newRepositoryWithStub(t)
	running := r.StartProcess(buildSequenceYAML(
		"name: done, mcp: stub, tool: act, params: {log: done}",
		"name: safe, mcp: stub, tool: look, params: {log: safe, await: go}, dependsOn: [done]",
		"name: unsafe, mcp: stub, tool: act, params: {log: unsafe, await: go}, dependsOn: [done]",
	), r.Binary, "sequence", "-", "--json")
	r.waitForFile("safe")
	r.waitForFile("unsafe")

	r.KillEngine()
	r.WriteFile("go", "")

	result := decodePipelineRun(t, running.WaitForExit().RequireExit(3).DecodeEnvelope())
	assert.Equal(t, []string{"done completed", "safe completed", "unsafe failed"}, result.listStatuses())
	assert.Equal(t, []string{"x", "xx", "x"}, []string{r.readFile("done"), r.readFile("safe"), r.readFile("unsafe")})
}

func TestEngineStopTerminatesToolServers(t *testing.T) {
	t.Parallel()
	skipUnlessInstalled(t, "ps")
	r := newRepositoryWithStub(t)
	reply := r.runSequence(0, "name: s, mcp: stub, tool: act, params: {spawn: true}").decodeStubReply(t, 0)
	r.Run("stop").RequireSuccess()
	for _, pid := range []int{reply.PID, reply.Child} {
		r.WaitUntil("the process to end", func() bool {
			state := strings.TrimSpace(r.StartProcess("", "ps", "-o", "stat=", "-p", fmt.Sprint(pid)).WaitForExit().Stdout)
			return state == "" || state[0] == 'Z'
		})
	}
}

func TestConfiguredServers(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	const token = "plain-words-that-no-rule-knows"

	t.Run("over HTTP, through a restart", func(t *testing.T) {
		var handler atomic.Pointer[server.StreamableHTTPServer]
		restart := func() { handler.Store(server.NewStreamableHTTPServer(newStubServer(), server.WithStateful(true))) }
		restart()
		remote := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
			if request.Header.Get("Authorization") != "Bearer "+token {
				http.Error(writer, "who?", http.StatusForbidden)
				return
			}
			handler.Load().ServeHTTP(writer, request)
		}))
		defer remote.Close()
		r.WriteConfig(
			"mcpServers:\n  web:\n    url: " + remote.URL + "\n    headers: {Authorization: 'Bearer ${WEB_TOKEN}'}\n",
		)
		assert.Contains(t, r.Run("tool", "web", "act").RequireExit(2).Stderr, "WEB_TOKEN")
		assert.Contains(t, r.WithEnv("WEB_TOKEN=wrong").Run("tool", "web", "act").RequireExit(3).Stderr, "403")
		for range 2 {
			var reply stubReply
			r.WithEnv("WEB_TOKEN="+token).Run("tool", "web", "act", `{"echo":"${{ as typed }}"}`).RequireSuccess().Decode(&reply)
			assert.JSONEq(t, `"${{ as typed }}"`, string(reply.Echo))
			restart()
		}
		requireNotStored(r.TestEnv, token)
	})

	t.Run("over SSE, and not through a redirect to another host", func(t *testing.T) {
		legacyServer := httptest.NewServer(server.NewSSEServer(newStubServer()))
		redirectServer := httptest.NewServer(http.RedirectHandler(legacyServer.URL, http.StatusTemporaryRedirect))
		defer redirectServer.Close()
		defer legacyServer.Close()
		defer legacyServer.CloseClientConnections()
		r.WriteConfig(
			"mcpServers:\n  older: {type: sse, url: '" + legacyServer.URL + "/sse'}\n  moved: {url: '" + redirectServer.URL + "'}\n",
		)
		assert.Contains(t, r.Run("tool", "older", "act", `{"echo":"hello"}`).RequireSuccess().Stdout, "hello")
		assert.Contains(t, r.Run("tool", "moved", "act").RequireExit(3).Stderr, "redirects to")
	})

	t.Run("startup failure reports its cause", func(t *testing.T) {
		r.WriteConfig(r.buildStubConfig("broken", "stub") + "  absent: {command: no-such-program}\n")
		assert.Contains(
			t,
			r.WithEnv("STUB_TOKEN="+token).Run("tool", "stub", "act").RequireExit(3).Stderr,
			"exit status 7; stderr: no licence for ${STUB_TOKEN}",
		)
		assert.Contains(t, r.Run("tool", "absent", "act").RequireExit(3).Stderr, "not on PATH")
	})

	t.Run("override of a built-in server receives staged content", func(t *testing.T) {
		r.WriteConfig(r.buildStubConfig("server", "security-scanner"))
		r.stageFiles("dir/a.txt", "forbidden\n", "b.txt", "forbidden\n", "c.txt", "fine\n")
		r.WriteFile("dir/a.txt", "fine\n")
		assert.Equal(t, []string{"b.txt:1 house-rule", "dir/a.txt:1 house-rule"}, r.runCheck(1, "pre-commit").listBlockingFindings())
		r.WriteFile("c.txt", "shapeless\n")
		assert.Contains(t, r.runCheck(3, "pre-commit", "c.txt").Error, "cannot be evaluated")
	})

	t.Run("a project's servers and sequences need trust", func(t *testing.T) {
		r.WriteConfig("")
		r.WriteFile(".conclave.yaml", r.buildStubConfig("server", "own")+
			"sequences:\n  echo:\n    description: Says the files\n    steps:\n      - {name: s, mcp: own, tool: act, params: {echo: '${{ files }}'}}\n")
		assert.Contains(t, r.Run("tool", "own", "act").RequireExit(2).Stderr, "conclave trust")
		assert.Contains(t, r.Run("check", "echo").RequireExit(2).Stderr, "conclave trust")

		r.Run("trust").RequireSuccess()
		assert.JSONEq(t, `["b.txt","dir/a.txt"]`, string(r.runCheck(0, "echo", "b.txt", "dir").decodeStubReply(t, 0).Echo))
		var catalog run.WorkflowCatalog
		r.NewMCPClient().Call("list_workflows", map[string]any{"tools": true}).Decode(&catalog)
		assert.Equal(t, run.WorkflowListing{ID: "echo", Name: "echo", Description: "Says the files", Steps: 1}, catalog.Workflows[3])
		assert.Contains(t, catalog.Servers["smart-reviewer"], "review_file(config, filePath)")
	})

	t.Run("Temporal clients start both workflows and trust is per project", func(t *testing.T) {
		r.Run("env").RequireSuccess()
		temporal, other := r.DialTemporal(), r.newSiblingRepo(t)
		other.stageFiles("a.ts", buggyScript, "go.mod", goModule)
		start := func(workflow, input string) pipelineRun {
			started, err := temporal.Client.ExecuteWorkflow(
				r.NewContext(),
				client.StartWorkflowOptions{TaskQueue: run.TaskQueue},
				workflow,
				json.RawMessage(input),
			)
			require.NoError(t, err)
			envelope, err := temporal.AwaitOutcome(r.NewContext(), started.GetID(), "")
			require.NoError(t, err)
			return decodePipelineRun(t, envelope)
		}
		assert.True(t, start("Sequence", `{"steps":[{"name":"s","mcp":"own","tool":"act"}]}`).Success)
		assert.Len(t, start("Check", fmt.Sprintf(`{"focus":"security","projectPath":%q}`, other.Dir)).listBlockingFindings(), 1)
		assert.Contains(
			t,
			start("Check", fmt.Sprintf(`{"workflow":"pre-merge","projectPath":%q}`, other.Dir)).Steps[3].Error,
			"conclave trust",
		)
		assert.Contains(t, start("Check", `{}`).Error, "a) Security")
	})
}
