//go:build live

package clients

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
)

const question = "Should we move to microservices?"

type jsonObject = map[string]any

// clientProcess is a running client from programs/, which reads calls on stdin and writes replies on stdout.
type clientProcess struct {
	t       *testing.T
	calls   *json.Encoder
	replies *json.Decoder
	stop    func()
	// progressCount is the number of progress notifications received.
	progressCount int64
}

func startClientProcess(t *testing.T, env *harness.TestEnv, args ...string) *clientProcess {
	command := exec.CommandContext(env.NewContext(), args[0], args[1:]...)
	command.Dir, command.Env, command.Stderr, command.WaitDelay = env.Dir, env.Env, t.Output(), 10*time.Second
	input, err := command.StdinPipe()
	require.NoError(t, err)
	output, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	stop := func() { assert.NoError(t, errors.Join(input.Close(), command.Wait())) }
	return &clientProcess{t: t, stop: stop, calls: json.NewEncoder(input), replies: json.NewDecoder(output)}
}

func (r *clientProcess) readReply() gjson.Result {
	r.t.Helper()
	var reply json.RawMessage
	require.NoError(r.t, r.replies.Decode(&reply))
	return gjson.ParseBytes(reply)
}

// callTool calls a tool, and polls get_run while the status is "running".
func (r *clientProcess) callTool(name string, arguments jsonObject) gjson.Result {
	r.t.Helper()
	require.NoError(r.t, r.calls.Encode(jsonObject{"name": name, "arguments": arguments}))
	result := r.readReply()
	require.False(r.t, result.Get("isError").Bool(), result.Raw)
	r.progressCount += result.Get("progress").Int()
	reply := result.Get("structuredContent")
	if reply.Get("status").Str == "running" {
		return r.callTool("get_run", jsonObject{"runId": reply.Get("runId").Str, "waitSeconds": 40})
	}
	return reply
}

// startAuthProxy starts the bridge behind a proxy that adds the bearer token and preserves Host and Origin.
func startAuthProxy(t *testing.T, env *harness.TestEnv) string {
	address, token := env.ServeMCP()
	bridge, err := url.Parse(address)
	require.NoError(t, err)
	reverseProxy := &httputil.ReverseProxy{FlushInterval: -1, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = bridge.Scheme, bridge.Host
		r.Out.Header.Set("Authorization", "Bearer "+token)
	}}
	proxy := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, r *http.Request) {
		// Without full duplex, the first response byte closes the request body, which can truncate the response.
		assert.NoError(t, http.NewResponseController(writer).EnableFullDuplex())
		reverseProxy.ServeHTTP(writer, r)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL + bridge.Path
}

func TestOfficialClients(t *testing.T) {
	t.Parallel()
	programs := map[string]func(*testing.T) []string{
		"TypeScript": func(t *testing.T) []string { return []string{"node", getNPMFile(t, "dist/client.js")} },
		"Python": func(t *testing.T) []string {
			return []string{getPyPIFile(t, "venv/bin/python"), getPyPIFile(t, "client.py")}
		},
	}
	for language, program := range programs {
		for mode, protocol := range map[string]string{"legacy": "2025-11-25", "auto": "2026-07-28"} {
			for _, transport := range []string{"stdio", "HTTP"} {
				t.Run(language+"/"+protocol+"/"+transport, func(t *testing.T) {
					t.Parallel()
					args := append(program(t), mode)
					connect := func(env *harness.TestEnv) *clientProcess {
						server := env.Binary
						if transport == "HTTP" {
							server = startAuthProxy(t, env)
						}
						client := startClientProcess(t, env, append(args, server)...)
						handshake := client.readReply()
						require.Equal(t, protocol, handshake.Get("protocol").Str)
						require.Positive(t, handshake.Get("tools").Int())
						return client
					}
					env := harness.New(t, "openai")
					client, clientWithoutKeys := connect(env), connect(env.WithEnv("OPENAI_API_KEY=", "OPENAI_BASE_URL="))
					defer client.stop()
					defer clientWithoutKeys.stop()
					runCouncil(t, env, client)
					approveReview(t, client)
					simulateCouncil(t, clientWithoutKeys)
				})
			}
		}
	}
}

func runCouncil(t *testing.T, env *harness.TestEnv, client *clientProcess) {
	env.Models.Handle(fakeprovider.RespondWithFixedLatency)
	defer env.Models.Handle(nil)
	verdict := client.callTool("orchestrate", jsonObject{"question": question})
	assert.Equal(t, "completed", verdict.Get("status").Str)
	assert.Len(t, verdict.Get("result.advisorResponses").Array(), 6)
	assert.NotEmpty(t, verdict.Get("result.synthesis.recommendation").Str)
	assert.Positive(t, client.progressCount)
}

func approveReview(t *testing.T, client *clientProcess) {
	waiting := client.callTool("govern", jsonObject{"userRequest": "Write a release note.", "requiresHumanApproval": true})
	require.Equal(t, "requested approval", waiting.Get("waitingFor.review.type").Str, waiting.Raw)
	finalResult := client.callTool("request_review", jsonObject{"runId": waiting.Get("runId").Str})
	assert.Equal(t, "completed", finalResult.Get("status").Str, finalResult.Raw)
	assert.NotEmpty(t, finalResult.Get("result.output.content").Str)
}

func simulateCouncil(t *testing.T, client *clientProcess) {
	reply := client.callTool("orchestrate", jsonObject{"question": question})
	require.Len(t, reply.Get("prompts").Array(), 6, reply.Raw)
	for reply.Get("status").Str == "waiting" {
		reply = client.callTool(
			"submit_answers",
			jsonObject{"runId": reply.Get("runId").Str, "answers": harness.BuildAnswers(reply.Get("prompts").Array())},
		)
	}
	assert.Equal(t, "completed", reply.Get("status").Str)
	assert.Contains(t, reply.Get("warnings").Raw, "every seat")
}

// The suite's other scenarios call tools that only its own example server has.
func TestGenericConformanceScenarios(t *testing.T) {
	t.Parallel()
	node, suite := findRecentNode(t), getNPMFile(t, "node_modules/.bin/conformance")
	env := harness.New(t)
	address := startAuthProxy(t, env)
	for _, scenario := range []string{
		"server-initialize", "ping", "tools-list", "resources-list", "prompts-list", "logging-set-level", "server-sse-multiple-streams", "dns-rebinding-protection",
	} {
		assert.Regexp(
			t,
			`Passed: [1-9]\d*/\d+, 0 failed`,
			env.StartProcess(
				"",
				node,
				suite,
				"server",
				"--url",
				address,
				"--scenario",
				scenario,
			).WaitForExit().RequireSuccess().Stdout,
			scenario,
		)
	}
}
