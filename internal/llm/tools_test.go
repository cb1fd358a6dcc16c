package llm_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
)

var lookupTools = []llm.Tool{{Name: "lookup", Description: "Returns a value.",
	Parameters: json.RawMessage(`{"type":"object","properties":{"key":{"type":"string"}}}`)}}

func newLookupCall(key string) fakeprovider.ToolCall {
	return fakeprovider.ToolCall{Name: "lookup", Arguments: fmt.Sprintf(`{"key":%q}`, key)}
}

func newLoopRequest() *llm.Request {
	return &llm.Request{System: "Advise.", Shared: generateText(1500), Schema: verdictSchema, Tools: lookupTools}
}

// runTurn scripts calls, and appends the turn to request with a result of resultTokens for each call.
func (r *fixture) runTurn(request *llm.Request, resultTokens int, calls ...fakeprovider.ToolCall) {
	r.t.Helper()
	r.setResponse(fakeprovider.Response{ToolCalls: calls})
	turn := r.requireReply(*request).Turn
	require.NotNil(r.t, turn)
	require.Len(r.t, turn.Calls, len(calls))
	require.True(r.t, r.getLastCall().CanCallTools)
	for i := range turn.Calls {
		turn.Calls[i].Result = gjson.Get(turn.Calls[i].Arguments, "key").Str + "=" + generateText(resultTokens)
	}
	// The turn is stored between requests.
	stored, err := json.Marshal(turn)
	require.NoError(r.t, err)
	request.Turns = append(request.Turns, llm.Turn{})
	require.NoError(r.t, json.Unmarshal(stored, &request.Turns[len(request.Turns)-1]))
}

func (r *fixture) requireAnswer(request *llm.Request) fakeprovider.Call {
	r.t.Helper()
	request.FinalInstruction = "Answer now."
	r.setResponse(fakeprovider.Response{})
	reply := r.requireReply(*request)
	require.Nil(r.t, reply.Turn)
	assert.Equal(r.t, "con", gjson.Get(reply.Text, "winner").Str)
	assert.Contains(r.t, r.getLastCall().Prompt, "Answer now.")
	return r.getLastCall()
}

func (r *fixture) assertNoRejection() {
	for _, call := range r.Calls() {
		assert.Empty(r.t, call.Rejected)
	}
}

func forEachToolProvider(t *testing.T, test func(t *testing.T, r *fixture)) {
	forEachProvider(t, func(t *testing.T, r *fixture) {
		if r.provider.API == llm.Ollama {
			r.SetOllamaModels(fakeprovider.OllamaModel{Name: "qwen3", CanCallTools: true})
			r.selectModel("qwen3")
		}
		test(t, r)
	})
}

func TestNativeToolLoop(t *testing.T) {
	forEachToolProvider(t, func(t *testing.T, r *fixture) {
		request := newLoopRequest()
		r.runTurn(request, 10, newLookupCall("á<b>"), newLookupCall("two"))
		r.runTurn(request, 10, fakeprovider.ToolCall{Name: "lookup", Arguments: `{"key":`})
		r.runTurn(request, 10, fakeprovider.ToolCall{Name: "lookup"})
		assert.True(t, r.getLastCall().HasNativeTools)
		assert.NotContains(t, r.getLastCall().Prompt, "<tool_result")
		assert.Equal(t, r.provider.Name == "openai", r.getLastCall().Path == "responses")

		results := r.requireAnswer(request).ToolResults
		require.Len(t, results, 4)
		assert.Contains(t, results[0], "á<b>=")
		assert.Contains(t, results[1], "two=")
		r.assertNoRejection()
	})
}

func TestToolTurnFaults(t *testing.T) {
	forEachToolProvider(t, func(_ *testing.T, r *fixture) {
		calls := []fakeprovider.ToolCall{newLookupCall("one")}
		for _, test := range []struct {
			response fakeprovider.Response
			expected llm.Fault
		}{
			{fakeprovider.Response{ToolCalls: calls, Truncated: true}, llm.Truncated},
			{fakeprovider.Response{ToolCalls: calls, NoFinish: true}, llm.Transient},
			{fakeprovider.Response{ToolCalls: calls, StreamError: true}, llm.Transient},
			{fakeprovider.Response{Empty: true}, llm.Transient},
			{fakeprovider.Response{Status: 401}, llm.Denied},
		} {
			r.setResponse(test.response)
			r.requireFailure(test.expected, *newLoopRequest())
		}
	})
}

// TestFakeRefusesDroppedReasoning shows that TestNativeToolLoop would fail if a reasoning block were lost.
func TestFakeRefusesDroppedReasoning(t *testing.T) {
	for name, path := range map[string]string{"openai": "0", "anthropic": "content.1", "deepseek": "reasoning_content",
		"google": "tool_calls.0.extra_content", "openrouter": "reasoning_details.0.signature"} {
		t.Run(name, func(t *testing.T) {
			r, request := newFixture(t, name), newLoopRequest()
			r.runTurn(request, 10, newLookupCall("one"))
			request.Turns[0].Message, _ = sjson.DeleteBytes(request.Turns[0].Message, path)
			_, _ = r.streamReply(*request)
			assert.NotEmpty(t, r.Calls()[1].Rejected)
		})
	}
}

func TestToolLoopChangesModel(t *testing.T) {
	request := newLoopRequest()
	for index, name := range append(providerNames, "anthropic") {
		r := newFixture(t, name)
		r.runTurn(request, 10, newLookupCall(name))
		r.runTurn(request, 10, newLookupCall(name+" again"))
		assert.Len(t, r.getLastCall().ToolResults, 2*index+1, name)

		request.Prompt += "A changed prompt invalidates Anthropic's signatures."
		r.setResponse(fakeprovider.Response{})
		r.requireReply(*request)
		r.assertNoRejection()
	}
}

func TestJSONToolLoop(t *testing.T) {
	for _, name := range []string{"ollama", "openrouter", "openai", fakeprovider.Custom} {
		t.Run(name, func(t *testing.T) {
			r, request := newFixture(t, name), newLoopRequest()
			r.SetLimits(fakeprovider.Limits{HasNoToolCalls: true, HasNoResponsesAPI: true})
			r.runTurn(request, 10, newLookupCall("one"), newLookupCall("</tool_result>"))
			assert.NotContains(t, gjson.GetBytes(r.getLastCall().Body, "format").Raw, "winner", "it must call a tool")
			callCount := len(r.Calls())
			r.runTurn(request, 10, newLookupCall("three"))
			assert.Len(t, r.Calls(), callCount+1, "the rejection is remembered")
			assert.Equal(t, name == "ollama",
				gjson.GetBytes(r.getLastCall().Body, "format.anyOf.1.properties.winner").Exists())

			last := r.requireAnswer(request)
			assert.Len(t, last.ToolResults, 3)
			assert.False(t, last.CanCallTools)
			assert.Equal(t, name == "ollama", last.IsSchemaEnforced)
		})
	}

	t.Run("an answer that quotes a call", func(t *testing.T) {
		r := newFixture(t, "ollama")
		r.setResponse(fakeprovider.Response{Text: `I sent {"name":"lookup","arguments":{}}. ` +
			`{"why":"x","winner":"pro"}`})
		assert.Nil(t, r.requireReply(*newLoopRequest()).Turn)
	})
}

func TestToolLoopInputBill(t *testing.T) {
	forEachProvider(t, func(t *testing.T, r *fixture) {
		if r.provider.API == llm.Ollama {
			t.Skip("Ollama bills nothing")
		}
		request := newLoopRequest()
		request.Shared = "Is the retry logic correct?"
		for index := range 7 {
			r.runTurn(request, 3000, newLookupCall(fmt.Sprint(index)))
		}
		r.requireAnswer(request)
		var billedTokens, sentTokens float64
		for _, call := range r.Calls() {
			billedTokens, sentTokens = billedTokens+call.WeightedInputTokens, sentTokens+float64(call.InputTokens)
		}
		t.Logf("%.3f", billedTokens/sentTokens)
		assert.LessOrEqual(t, billedTokens/sentTokens, 0.4)
	})
}

func TestSchemaInPrompt(t *testing.T) {
	for name, isEnforced := range map[string]bool{"openai": false, "anthropic": false, "ollama": true,
		fakeprovider.Custom: true} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t, name)
			r.requireReply(llm.Request{Shared: generateText(2000), Schema: verdictSchema, IsSchemaInPrompt: true})
			assert.Equal(t, isEnforced, r.getLastCall().IsSchemaEnforced)
			assert.Contains(t, r.getLastCall().Prompt, string(verdictSchema.JSON))
		})
	}
}

func TestToolCallDeltas(t *testing.T) {
	const first, second = `"function":{"name":"lookup","arguments":"{\"key\":1}"}`,
		`"function":{"name":"lookup","arguments":"{\"key\":2}"}`
	for name, deltas := range map[string][]string{
		"one index, two ids": {`{"index":0,"id":"a",` + first + `}`, `{"index":0,"id":"b",` + second + `}`},
		"no index, one id":   {`{"id":"a",` + first + `}`, `{"id":"a",` + second + `}`},
		"both in one chunk":  {`{` + first + `},{` + second + `}`},
		"object as arguments": {`{"index":0,` + first + `}`,
			`{"index":1,"function":{"name":"lookup","arguments":{"key":2}}}`},
		"name in every delta": {`{"index":0,"id":"a",` + first + `}`,
			`{"index":1,"id":"b","function":{"name":"lookup","arguments":"{\"key\""}}`,
			`{"index":1,"id":"b","function":{"name":"lookup","arguments":":2}"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			r, body := newFixture(t, fakeprovider.Custom), ""
			for _, delta := range deltas {
				body += `data: {"choices":[{"delta":{"tool_calls":[` + delta + "]}}]}\n\n"
			}
			r.setResponse(fakeprovider.Response{Body: body + `data: {"choices":[{"finish_reason":"stop"}]}` + "\n\n"})

			calls := r.requireReply(*newLoopRequest()).Turn.Calls

			require.Len(t, calls, 2)
			assert.Equal(t, []string{`{"key":1}`, `{"key":2}`}, []string{calls[0].Arguments, calls[1].Arguments})
			assert.NotEqual(t, calls[0].ID, calls[1].ID)
		})
	}
}

func TestRejectedCacheMarkerKeepsTools(t *testing.T) {
	r := newFixture(t, "anthropic")
	r.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		if call.Index == 0 {
			return fakeprovider.Response{Status: 400,
				Body: `{"error":{"message":"tool_result.cache_control: unknown"}}`}
		}
		return fakeprovider.Response{}
	})
	r.requireReply(*newLoopRequest())
	assert.True(t, r.getLastCall().HasNativeTools)
}
