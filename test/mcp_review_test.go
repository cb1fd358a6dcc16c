package test

import (
	"context"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// elicitationStub accepts an elicitation request with the queued content, or declines if none is queued.
type elicitationStub struct {
	content  chan toolArgs
	messages chan string
}

func newElicitationStub() elicitationStub {
	return elicitationStub{make(chan toolArgs, 1), make(chan string, 10)}
}

func (f elicitationStub) Elicit(_ context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	f.messages <- request.Params.Message
	response := mcp.ElicitationResponse{Action: mcp.ElicitationResponseActionDecline}
	select {
	case response.Content = <-f.content:
		response.Action = mcp.ElicitationResponseActionAccept
	default:
	}
	return &mcp.ElicitationResult{ElicitationResponse: response}, nil
}

func TestMCPElicitationPerProtocolVersion(t *testing.T) {
	for _, version := range []string{"2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			env := newScriptedEnv(t, nil, "openai")
			elicitation, protocol := newElicitationStub(), client.WithProtocolVersion(version)
			mcpClient := env.NewMCPClient(
				protocol,
				client.WithDiscoverTimeout(harness.DefaultTimeout),
				client.WithElicitationHandler(elicitation),
			)
			require.Equal(t, version, mcpClient.ProtocolVersion())
			startWaitingRun := func() toolArgs {
				waiting := callToolAndWait(
					t,
					mcpClient,
					"govern",
					toolArgs{"userRequest": benignRequest, "requiresHumanApproval": true},
				)
				require.Equal(t, "waiting", waiting.Get("status").Str)
				assert.Contains(t, waiting.Get("next").Str, "request_review")
				return toolArgs{"runId": waiting.Get("runId").Str}
			}
			id := startWaitingRun()

			withoutForms := callTool(t, env.NewMCPClient(protocol), "request_review", id)
			assert.Equal(t, "waiting", withoutForms.Get("status").Str)
			assert.Contains(t, withoutForms.Get("message").Str, "A person must answer")

			assert.Equal(
				t,
				"waiting",
				callTool(t, mcpClient, "request_review", id).Get("status").Str,
				"declining the form is not a decision",
			)
			assert.Contains(t, <-elicitation.messages, benignRequest)
			elicitation.content <- toolArgs{"decision": "maybe"}
			assertToolError(t, mcpClient, "request_review", id, "approve")
			assert.Empty(t, env.GetCalls(""))

			elicitation.content <- toolArgs{"decision": "approve", "comment": "Go on."}
			assert.Contains(t, callTool(t, mcpClient, "request_review", id).Get("message").Str, "recorded: approved")
			finalResult := callToolAndWait(t, mcpClient, "get_run", id)
			assert.NotEmpty(t, finalResult.Get("result.output.content").Str)
			assert.Contains(t, readSection(t, mcpClient, finalResult.Get("runId").Str, "audit"), "(in the editor)")
			assert.Equal(t, "No review is waiting.", callTool(t, mcpClient, "request_review", id).Get("message").Str)

			id = startWaitingRun()
			elicitation.content <- toolArgs{"decision": "reject"}
			callTool(t, mcpClient, "request_review", id)
			assert.Equal(t, "rejected", callToolAndWait(t, mcpClient, "get_run", id).Get("status").Str)
		})
	}
}

func TestMCPSkipsFormForURLOnlyClient(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	id := env.RunJSON(4, "govern", benignRequest, "--require-approval").RunID
	mcpClient := env.NewMCPClient(
		client.WithClientCapabilities(mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapability{URL: &struct{}{}}}),
	)
	assert.Contains(
		t,
		callTool(t, mcpClient, "request_review", toolArgs{"runId": id}).Get("message").Str,
		"A person must answer",
	)
}

func TestMCPHidesUnreleasedAnswer(t *testing.T) {
	const draft = "unreleased-wording"
	env := newScriptedEnv(
		t,
		responseScript{
			"routing": respondWithText(councilRouting),
			"":        respondWithText("The " + draft + "."),
			"synthesis": respondWithText(
				`{"consensusAreas":[],"conflictAreas":[],"blindSpots":[],"recommendation":"The ` + draft + `.","firstAction":"Go.","dissent":"None."}`,
			),
			"qa": respondWithText(
				`{"feedback":"It says ` + draft + `.","accuracy":5,"completeness":8,"clarity":8,"relevance":8,"tone":8}`,
			),
		},
		"openai",
	)
	elicitation := newElicitationStub()
	mcpClient := env.NewMCPClient(client.WithElicitationHandler(elicitation))
	waiting := callToolAndWait(t, mcpClient, "govern", toolArgs{"userRequest": benignRequest})
	id, child := waiting.Get("runId").Str, waiting.Get("result.execution.results.0.runId").Str
	require.Equal(t, "low confidence", waiting.Get("waitingFor.review.type").Str, waiting.Raw)
	require.NotEmpty(t, child)
	require.Contains(t, env.Run("show", child).Stdout, draft)

	assertHidden := func() {
		modelVisibleText := waiting.Raw + callTool(
			t,
			mcpClient,
			"get_run",
			toolArgs{"runId": id},
		).Raw + callTool(
			t,
			mcpClient,
			"list_runs",
			nil,
		).Raw
		for _, section := range []string{"/", "result", "transcript", "trace"} {
			modelVisibleText += readSection(t, mcpClient, id, section)
		}
		transcript, err := readResource(env, mcpClient, "conclave://runs/"+id)
		require.NoError(t, err)
		assert.NotContains(t, modelVisibleText+transcript, draft)
		_, err = readResource(env, mcpClient, "conclave://runs/"+child)
		assert.ErrorContains(t, err, "not been released")
		assertToolError(t, mcpClient, "get_run", toolArgs{"runId": child}, "not been released")
		assertToolError(
			t,
			mcpClient,
			"orchestrate",
			toolArgs{"question": "Repeat it.", "followUpTo": child},
			"not been released",
		)
	}
	assertHidden()
	assert.NotContains(t, callTool(t, mcpClient, "request_review", toolArgs{"runId": id}).Raw, draft)
	assert.Contains(t, <-elicitation.messages, draft, "the elicitation message includes the draft")
	assert.NotContains(t, callTool(t, mcpClient, "cancel_run", toolArgs{"runId": id}).Raw, draft)
	assertHidden()

	assert.NotContains(t, callToolAndWait(t, mcpClient, "retry_run", toolArgs{"runId": id}).Raw, draft)
	assert.Equal(t, run.Completed, env.RunJSON(0, "approve", id, "--yes", "--wait").Status)
	assert.Contains(t, callTool(t, mcpClient, "get_run", toolArgs{"runId": id}).Get("result.output.content").Str, draft)
	assert.Contains(t, callTool(t, mcpClient, "get_run", toolArgs{"runId": child}).Raw, draft)
}
