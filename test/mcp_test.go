package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

type toolArgs = map[string]any

// callTool calls a tool that must succeed.
func callTool(t *testing.T, mcpClient *harness.MCPClient, name string, arguments toolArgs) gjson.Result {
	t.Helper()
	reply := mcpClient.Call(name, arguments)
	require.False(t, reply.IsError, reply.Text)
	return gjson.Parse(reply.Text)
}

// callToolAndWait calls a tool, then polls get_run while the status is "running".
func callToolAndWait(t *testing.T, mcpClient *harness.MCPClient, name string, arguments toolArgs) gjson.Result {
	t.Helper()
	reply := callTool(t, mcpClient, name, arguments)
	for reply.Get("status").Str == "running" {
		reply = callTool(t, mcpClient, "get_run", toolArgs{"runId": reply.Get("runId").Str, "waitSeconds": 40})
	}
	return reply
}

func assertToolError(
	t *testing.T,
	mcpClient *harness.MCPClient,
	name string,
	arguments toolArgs,
	expectedError string,
) {
	t.Helper()
	reply := mcpClient.Call(name, arguments)
	assert.True(t, reply.IsError, "%s %.200v", name, arguments)
	assert.Contains(t, reply.Text, expectedError)
	assert.Less(t, len(reply.Text), 8000)
}

func readResource(env *harness.TestEnv, mcpClient *harness.MCPClient, uri string) (string, error) {
	read, err := mcpClient.ReadResource(
		env.NewContext(),
		mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: uri}},
	)
	if err != nil {
		return "", err
	}
	return read.Contents[0].(mcp.TextResourceContents).Text, nil
}

// blockModelCalls blocks every model call until release is called.
func blockModelCalls(env *harness.TestEnv) (release func()) {
	unblock := make(chan struct{})
	env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response { return fakeprovider.Response{BlockUntil: unblock} })
	return func() { close(unblock) }
}

func TestMCPHandshakeAndCataloguesStartNoEngine(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	mcpClient := env.NewMCPClient()

	_, err := mcpClient.ListTools(env.NewContext(), mcp.ListToolsRequest{})
	require.NoError(t, err)
	assert.Len(t, callTool(t, mcpClient, "list_councils", nil).Get("councils").Array(), 5)
	assert.Len(t, callTool(t, mcpClient, "list_personas", nil).Get("personas").Array(), 20)
	assert.Equal(t, "[]", callTool(t, mcpClient, "list_runs", nil).Get("runs").Raw)
	status := callTool(t, mcpClient, "status", nil)
	assert.Equal(t, "openai", status.Get("providers.0.name").Str)
	assert.NotContains(t, status.Raw, env.Models.Key("openai"))

	_, err = env.Home.FindEngine(env.NewContext())
	assert.ErrorIs(t, err, datadir.ErrNotRunning)
	assert.NoFileExists(t, env.Home.DatabasePath())
}

func TestMCPRespondsBeforeExitOnEOF(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	request := `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"orchestrate","arguments":{"question":"Why?","fastMode":true}}}`
	for _, ending := range []string{"\n", "\r\n", ""} {
		reply := gjson.Parse(env.RunWithStdin(request+ending, "mcp").RequireSuccess().Stdout)

		assert.EqualValues(t, 7, reply.Get("id").Int())
		assert.Equal(t, "completed", reply.Get("result.structuredContent.status").Str)
		assert.JSONEq(
			t,
			reply.Get("result.structuredContent").Raw,
			reply.Get("result.content.0.text").Str,
			"text and structured content are equal",
		)
	}
}

func TestMCPSendsProgress(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	release := sync.OnceFunc(blockModelCalls(env))
	mcpClient := env.NewMCPClient()
	notifications := make(chan toolArgs, 1000)
	mcpClient.OnNotification(func(notification mcp.JSONRPCNotification) {
		notifications <- notification.Params.AdditionalFields
		if message, _ := notification.Params.AdditionalFields["message"].(string); strings.Contains(message, "Opinions") {
			release()
		}
	})

	result, err := mcpClient.CallTool(env.NewContext(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "orchestrate",
		Arguments: toolArgs{"question": question}, Meta: &mcp.Meta{ProgressToken: "mine"}}})

	require.NoError(t, err)
	require.NotEmpty(t, notifications)
	for i := range len(notifications) {
		notification := <-notifications
		assert.Equal(t, "mine", notification["progressToken"])
		assert.EqualValues(t, i+1, notification["progress"])
		assert.Contains(t, notification["message"], gjson.Get(mcp.GetTextFromContent(result.Content[0]), "runId").Str)
	}
}

func TestMCPRunContinuesAfterDisconnect(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	env.WriteConfig("hedge: false\n")
	env.NewClient()
	release := blockModelCalls(env)
	mcpClient := env.WithEnv("CONCLAVE_MCP_WAIT=2s").NewMCPClient()

	reply := callTool(t, mcpClient, "orchestrate", toolArgs{"question": question})
	assert.Equal(t, "running", reply.Get("status").Str)
	assert.Contains(t, reply.Get("next").Str, "get_run")
	require.NoError(t, mcpClient.Close())
	release()

	assert.Equal(
		t,
		"completed",
		callToolAndWait(t, env.NewMCPClient(), "get_run", toolArgs{"runId": reply.Get("runId").Str}).Get("status").Str,
	)
	assert.Len(t, env.GetCalls(), 13)
	assert.Contains(t, env.WithEnv("CONCLAVE_MCP_WAIT=5m").Run("mcp").RequireExit(2).Stderr, "CONCLAVE_MCP_WAIT")
}

func TestMCPRunContinuesAfterBridgeKill(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	release := blockModelCalls(env)
	bridge := env.StartProcess(
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"orchestrate","arguments":{"question":"Why?"}}}`+"\n",
		env.Binary,
		"mcp",
	)
	env.WaitUntil("a call", func() bool { return len(env.GetCalls()) > 0 })
	require.NoError(t, bridge.Process.Kill())
	bridge.WaitForExit()
	release()

	mcpClient := env.NewMCPClient()
	var id string
	env.WaitUntil("the listing", func() bool {
		id = callTool(t, mcpClient, "list_runs", nil).Get("runs.0.runId").Str
		return id != ""
	})
	assert.Equal(t, "completed", callToolAndWait(t, mcpClient, "get_run", toolArgs{"runId": id}).Get("status").Str)
}

func TestMCPRunLifecycle(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	env.NewClient()
	release := blockModelCalls(env)
	mcpClient := env.NewMCPClient()
	id := callTool(
		t,
		env.WithEnv("CONCLAVE_MCP_WAIT=1s").NewMCPClient(),
		"orchestrate",
		toolArgs{"question": question, "fastMode": true},
	).Get(
		"runId",
	).Str

	assert.Equal(t, "cancelled", callToolAndWait(t, mcpClient, "cancel_run", toolArgs{"runId": id}).Get("status").Str)
	release()
	env.Models.Handle(respondWithStatus(401))
	failed := mcpClient.Call("retry_run", toolArgs{"runId": id})
	assert.True(t, failed.IsError)
	assert.Equal(t, run.Failed, failed.DecodeEnvelope().Status)
	assert.Contains(t, failed.DecodeEnvelope().Error, "OPENAI_API_KEY")
	env.Models.Handle(nil)
	verdict := callToolAndWait(t, mcpClient, "retry_run", toolArgs{"runId": id}).Get("result.synthesis.recommendation").Str
	require.NotEmpty(t, verdict)
	assertToolError(t, mcpClient, "cancel_run", toolArgs{"runId": id}, "already ended")

	next := callToolAndWait(
		t,
		mcpClient,
		"orchestrate",
		toolArgs{"question": "And the cost?", "followUpTo": id},
	).Get(
		"runId",
	).Str
	assert.Contains(t, env.GetCalls()[len(env.GetCalls())-1].Prompt, verdict)

	env.WaitUntil("both runs", func() bool {
		return callTool(t, mcpClient, "list_runs", toolArgs{"status": "completed"}).Get("runs.#").Int() == 2
	})
	first := callTool(t, mcpClient, "list_runs", toolArgs{"limit": 1})
	second := callTool(t, mcpClient, "list_runs", toolArgs{"limit": 1, "cursor": first.Get("next").Str})
	assert.Equal(t, []string{next, id}, []string{first.Get("runs.0.runId").Str, second.Get("runs.0.runId").Str})
	assert.Equal(
		t,
		`["`+next+`"]`,
		callTool(t, mcpClient, "list_runs", toolArgs{"search": "COST"}).Get("runs.#.runId").Raw,
	)
}

func TestMCPInvalidArgumentErrors(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	mcpClient := env.NewMCPClient()
	for _, c := range []struct {
		tool, arguments, cause string
	}{
		{"orchestrate", `{}`, "the question is empty"},
		{"orchestrate", `{"question":null}`, "the question is empty"},
		{"orchestrate", `{"question":" "}`, "empty"},
		{"orchestrate", `{"question":7}`, `"question" cannot be a JSON number`},
		{"orchestrate", `{"question":"` + strings.Repeat("x", 2<<20) + `"}`, "too large"},
		{"orchestrate", `{"question":"q","files":7}`, "files"},
		{"orchestrate", `{"question":"q","files":["absent.txt"]}`, "absent.txt"},
		{"orchestrate", `{"question":"q","strategy":"poll"}`, "spec-review"},
		{"orchestrate", `{"question":"q","council":"nobody"}`, "executive_board"},
		{"orchestrate", `{"question":"q","provider":"groq"}`, "GROQ_API_KEY"},
		{"orchestrate", `{"question":"q","strategy":"debate","rounds":11}`, "rounds"},
		{"orchestrate", `{"question":"q","strategy":"debate","rounds":1.5}`, "rounds"},
		{"orchestrate", `{"question":"q","strategy":"evaluate","options":["one"]}`, "two options"},
		{"orchestrate", `{"question":"q","maxCost":-1}`, "cost"},
		{"orchestrate", `{"question":"q","simulate":true}`, "unknown argument"},
		{"orchestrate", `{"question":"q","settingsId":"another's"}`, "unknown argument"},
		{"govern", `{"userRequest":"q","priority":"urgent"}`, "critical"},
		{"govern", `{"userRequest":"q","deadline":"soon"}`, "soon"},
		{"request_review", `{"runId":"r","decision":"approve"}`, "unknown argument"},
		{"list_runs", `{"status":"done"}`, "completed"},
		{"get_run", `{"runId":"absent"}`, "no run"},
		{"get_run", `{"runId":""}`, "empty"},
		{"get_run", `{"runId":"absent","waitSeconds":1e300}`, "no run"},
		{"cancel_run", `{"runId":"absent"}`, "no run"},
		{"retry_run", `{"runId":"absent"}`, "no run"},
		{"request_review", `{"runId":"absent"}`, "no run"},
		{"submit_answers", `{"runId":"absent","answers":[]}`, "no run"},
	} {
		var arguments toolArgs
		require.NoError(t, json.Unmarshal([]byte(c.arguments), &arguments))
		assertToolError(t, mcpClient, c.tool, arguments, c.cause)
	}
	assert.Empty(t, env.GetCalls())
	assert.Empty(t, callTool(t, mcpClient, "list_runs", nil).Get("runs").Array())
}

func TestMCPRejectsPathsOutsideProject(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	outside := filepath.Dir(env.WriteFile("../elsewhere/diary.txt", "private words"))
	env.WriteFile("../user/diary.txt", "private words")
	env.WriteFile("docs/plan.txt", "the public plan")
	for link, target := range map[string]string{"file-link": filepath.Join(outside, "diary.txt"), "directory-link": outside, "inner-link": "docs/plan.txt"} {
		if err := os.Symlink(target, filepath.Join(env.Dir, link)); err != nil {
			t.Skip("symbolic links are not supported:", err)
		}
	}
	mcpClient := env.NewMCPClient()

	for tool, text := range map[string]string{"orchestrate": "question", "govern": "userRequest"} {
		for _, file := range []string{"../elsewhere/diary.txt", filepath.Join(outside, "diary.txt"), "docs/../../elsewhere/diary.txt", "file-link", "directory-link/diary.txt"} {
			assertToolError(t, mcpClient, tool, toolArgs{text: question, "files": []string{file}}, "outside")
		}
		for _, project := range []string{outside, "../elsewhere", "directory-link", "..", env.Getenv("HOME")} {
			assertToolError(
				t,
				mcpClient,
				tool,
				toolArgs{text: question, "projectPath": project, "files": []string{"diary.txt"}},
				"projectPath",
			)
		}
	}
	fromHome := env.WithEnv()
	fromHome.Dir = env.Getenv("HOME")
	assertToolError(
		t,
		fromHome.NewMCPClient(),
		"orchestrate",
		toolArgs{"question": question, "files": []string{"diary.txt"}},
		"projectPath",
	)
	require.Empty(t, env.GetCalls())

	callToolAndWait(
		t,
		mcpClient,
		"orchestrate",
		toolArgs{"question": question, "fastMode": true, "files": []string{"inner-link"}},
	)
	callToolAndWait(
		t,
		mcpClient,
		"orchestrate",
		toolArgs{"question": question, "fastMode": true, "projectPath": "docs", "files": []string{"plan.txt"}},
	)
	for _, call := range env.GetCalls() {
		assert.Contains(t, call.Prompt, "the public plan")
	}
}

func TestMCPServesTranscriptsAndPrompts(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	opinion := harness.DecodeResult[run.CouncilResult](t, env.RunJSON(0, "council", question, "--fast", "--id", "ci:a+b@1")).AdvisorResponses[0].Opinion
	mcpClient := env.NewMCPClient()

	const uri = "conclave://runs/ci:a+b@1"
	env.WaitUntil("the listing", func() bool {
		list, err := readResource(env, mcpClient, "conclave://runs")
		require.NoError(t, err)
		return strings.Contains(list, uri)
	})
	transcript, err := readResource(env, mcpClient, uri)
	require.NoError(t, err)
	assert.Contains(t, transcript, opinion)
	_, err = readResource(env, mcpClient, "conclave://runs/absent")
	assert.ErrorContains(t, err, "no run")

	listed, err := mcpClient.ListPrompts(env.NewContext(), mcp.ListPromptsRequest{})
	require.NoError(t, err)
	for _, strategy := range run.Strategies() {
		assert.True(
			t,
			slices.ContainsFunc(listed.Prompts, func(p mcp.Prompt) bool { return p.Name == string(strategy) }),
			strategy,
		)
		request := mcp.GetPromptRequest{Params: mcp.GetPromptParams{Name: string(strategy)}}
		_, err := mcpClient.GetPrompt(env.NewContext(), request)
		if strategy == run.CodeReview {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, "question")
		}
		request.Params.Arguments = map[string]string{"question": question}
		prompt, err := mcpClient.GetPrompt(env.NewContext(), request)
		require.NoError(t, err)
		assert.Regexp(t, `(?s)"`+string(strategy)+`".*microservices`, mcp.GetTextFromContent(prompt.Messages[0].Content))
	}
}
