package llm_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
)

var providerNames = []string{"openai", "anthropic", "openrouter", "groq", "google", "deepseek", "ollama",
	fakeprovider.Custom}

var verdictSchema = &llm.Schema{Name: "verdict",
	JSON: json.RawMessage(`{"type":"object","additionalProperties":false,` +
		`"required":["why","winner"],"properties":{"why":{"type":"string"},"winner":{"type":"string","enum":["con","pro"]}}}`)}

// fixture holds one provider's default model and a dedicated fake server.
type fixture struct {
	*fakeprovider.Server
	t        *testing.T
	provider llm.Provider
	model    llm.Model
	deltas   []string
}

func newServer(t *testing.T) *fakeprovider.Server {
	s := fakeprovider.New()
	t.Cleanup(s.Close)
	return s
}

func newFixture(t *testing.T, name string) *fixture {
	r := &fixture{Server: newServer(t), t: t}
	r.provider = r.Provider(name)
	r.selectModel("")
	return r
}

func (r *fixture) selectModel(model string) {
	var err error
	r.model, err = llm.ResolveModel(r.t.Context(), r.provider, model, nil)
	require.NoError(r.t, err)
}

func (r *fixture) setResponse(response fakeprovider.Response) {
	r.Handle(func(fakeprovider.Call) fakeprovider.Response { return response })
}

func (r *fixture) streamReply(request llm.Request) (llm.Reply, error) {
	request.Model, r.deltas = r.model, nil
	if request.Prompt == "" {
		request.Prompt = "Should we?"
	}
	return llm.Stream(r.t.Context(), r.provider, request, func(delta string) { r.deltas = append(r.deltas, delta) })
}

func (r *fixture) requireReply(request llm.Request) llm.Reply {
	r.t.Helper()
	reply, err := r.streamReply(request)
	require.NoError(r.t, err)
	return reply
}

func (r *fixture) requireFailure(fault llm.Fault, request llm.Request) llm.Error {
	r.t.Helper()
	reply, err := r.streamReply(request)
	assert.Zero(r.t, reply)
	return requireFault(r.t, fault, err)
}

func (r *fixture) getLastCall() fakeprovider.Call {
	calls := r.Calls()
	return calls[len(calls)-1]
}

func requireFault(t *testing.T, fault llm.Fault, err error) llm.Error {
	t.Helper()
	var e *llm.Error
	require.ErrorAs(t, err, &e)
	require.Equal(t, fault, e.Fault, e.Message)
	return *e
}

func forEachProvider(t *testing.T, test func(t *testing.T, r *fixture)) {
	for _, name := range providerNames {
		t.Run(name, func(t *testing.T) { test(t, newFixture(t, name)) })
	}
}

// generateText returns text of approximately the given token count.
func generateText(tokens int) string {
	const sentence = "The service keeps its orders in one database. "
	return strings.Repeat(sentence, tokens*100/llm.EstimateTokens(strings.Repeat(sentence, 100)))
}

func TestStream(t *testing.T) {
	forEachProvider(t, func(t *testing.T, r *fixture) {
		const answer = "Evet, 应该迁移。\n\ndata: [DONE]\n{\"error\":\"quoted\"}"
		r.setResponse(fakeprovider.Response{Text: answer, Reasoning: "hmm", KeepAlives: 400})
		reply := r.requireReply(llm.Request{System: "Be brief.", Shared: "<共享> & ğ", Prompt: "Geçmeli miyiz?",
			MaxOutputTokens: 700})

		assert.Equal(t, answer, reply.Text)
		assert.Equal(t, answer, strings.Join(r.deltas, ""))
		assert.Empty(t, r.deltas[0], "reasoning produces an empty delta")
		require.Len(t, r.Calls(), 1)
		call := r.getLastCall()
		assert.Equal(t, "Be brief.\n\n<共享> & ğ\n\nGeçmeli miyiz?", call.Prompt)
		assert.Equal(t, 700, call.MaxOutputTokens)
		assert.Equal(t, r.model.ID, call.Model)
		assert.NotContains(t, string(call.Body), "temperature")
		assert.Equal(t, llm.Usage{InputTokens: call.InputTokens, OutputTokens: llm.EstimateTokens("hmm" + answer)},
			reply.Usage)
	})
}

func TestSchemaPropertyOrder(t *testing.T) {
	forEachProvider(t, func(t *testing.T, r *fixture) {
		reply := r.requireReply(llm.Request{Schema: verdictSchema})
		assert.Equal(t, string(verdictSchema.JSON), string(r.getLastCall().Schema))
		assert.Contains(t, reply.Text, `"winner":"con"`)
	})
}

func TestThinkBlocksAreRemoved(t *testing.T) {
	forEachProvider(t, func(t *testing.T, r *fixture) {
		r.setResponse(fakeprovider.Response{Text: `<think>{"winner":"pro"}</think>{"winner":"con"}`})
		assert.Equal(t, `{"winner":"con"}`, r.requireReply(llm.Request{}).Text)
		assert.Equal(t, `{"winner":"con"}`, strings.Join(r.deltas, ""))
	})
}

func TestFaults(t *testing.T) {
	cases := map[string]struct {
		response fakeprovider.Response
		fault    llm.Fault
		billed   bool
		names    string
	}{
		"text only in reasoning": {fakeprovider.Response{Empty: true, Reasoning: "Yes, do it."}, llm.Transient,
			true, "empty"},
		"text only in a think block": {fakeprovider.Response{Text: "<think>Yes, do it."}, llm.Transient, true, "empty"},
		"blank text":                 {fakeprovider.Response{Text: " \n"}, llm.Transient, true, "empty"},
		"reasoning reached the limit": {fakeprovider.Response{Empty: true, Reasoning: "Well", Truncated: true},
			llm.Truncated, true, "was truncated"},
		"cut off":           {fakeprovider.Response{Truncated: true}, llm.Truncated, true, "was truncated"},
		"no finish reason":  {fakeprovider.Response{NoFinish: true}, llm.Transient, true, "ended before"},
		"broken connection": {fakeprovider.Response{DropConnection: true}, llm.Transient, true, "failed"},
		"error in the stream": {fakeprovider.Response{StreamError: true, KeepAlives: 2}, llm.Transient, true,
			"the server failed"},
		"error under 200": {fakeprovider.Response{Status: 200}, llm.Transient, true,
			"upstream server failed"},
		"500": {fakeprovider.Response{Status: 500}, llm.Transient, false, "HTTP 500"},
		"502 from a proxy": {fakeprovider.Response{Status: 502, Body: "<html>Bad gateway</html>"},
			llm.Transient, false, "Bad gateway"},
		"529": {fakeprovider.Response{Status: 529}, llm.Transient, false, "HTTP 529"},
		"429": {fakeprovider.Response{Status: 429}, llm.RateLimited, false, "rate limited"},
		"401": {fakeprovider.Response{Status: 401}, llm.Denied, false, `_API_KEY|\.keyEnv`},
		"exhausted quota": {fakeprovider.Response{QuotaExhausted: true}, llm.Denied, false,
			`exhausted.*(_API_KEY|\.keyEnv)`},
		"retired model":     {fakeprovider.Response{Status: 404}, llm.Denied, false, `_MODEL|\.model`},
		"400":               {fakeprovider.Response{Status: 400}, llm.Refused, false, "Bad Request"},
		"endless reasoning": {fakeprovider.Response{UnboundedReasoning: true}, llm.Truncated, true, "was truncated"},
		"endless reply": {fakeprovider.Response{Text: "a" + strings.Repeat(" ", 600<<10)}, llm.Refused,
			true, "over 512 KiB"},
	}
	forEachProvider(t, func(t *testing.T, r *fixture) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				r.t = t
				r.Reset()
				r.setResponse(c.response)
				e := r.requireFailure(c.fault, llm.Request{MaxOutputTokens: 32000})
				assert.Regexp(t, "^"+r.provider.Name+": .*("+c.names+")", e.Message)
				assert.Equal(t, c.billed, e.Usage.InputTokens > 0, "billed")
				assert.Len(t, r.Calls(), 1, "no retry")
			})
		}
	})
}

func TestRetryAfterPropagation(t *testing.T) {
	forEachProvider(t, func(t *testing.T, r *fixture) {
		r.setResponse(fakeprovider.Response{Status: 429, Header: http.Header{"Retry-After": {"7"}}})
		assert.Equal(t, 7*time.Second, r.requireFailure(llm.RateLimited, llm.Request{}).RetryAfter)
	})
}

func TestUsageReporting(t *testing.T) {
	forEachProvider(t, func(t *testing.T, r *fixture) {
		r.setResponse(fakeprovider.Response{Text: "Yes, but slowly.", RepeatUsage: true})
		reported := r.requireReply(llm.Request{}).Usage
		assert.Equal(t, llm.Usage{InputTokens: r.getLastCall().InputTokens,
			OutputTokens: llm.EstimateTokens("Yes, but slowly.")}, reported)

		r.setResponse(fakeprovider.Response{Text: "Yes, but slowly.", NoUsage: true})
		reported.Estimated = true
		assert.Equal(t, reported, r.requireReply(llm.Request{}).Usage)
	})
}

func TestLongPromptIsNotTruncated(t *testing.T) {
	forEachProvider(t, func(t *testing.T, r *fixture) {
		request := llm.Request{Shared: "First line. " + generateText(10_000), Prompt: "Last line."}
		r.requireReply(request)
		assert.True(t, r.getLastCall().Prompt == request.Shared+"\n\nLast line.", "the prompt is not truncated")

		r.model.ContextTokens = 8000
		assert.Zero(t, r.requireFailure(llm.TooLarge, request).Usage)
		assert.Len(t, r.Calls(), 1)
	})
}

func TestStreamCancellation(t *testing.T) {
	forEachProvider(t, func(t *testing.T, r *fixture) {
		r.setResponse(fakeprovider.Response{Duration: time.Hour})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := llm.Stream(ctx, r.provider, llm.Request{Model: r.model, Prompt: "Should we?"},
			func(string) { cancel() })

		usage := requireFault(t, llm.Transient, err).Usage
		assert.True(t, usage.Estimated && usage.InputTokens > 0 && usage.OutputTokens > 0, "%+v", usage)
		assert.Eventually(t, func() bool { return r.getLastCall().ClientDisconnected }, time.Minute, time.Millisecond)
	})
}

func TestIdleTimeout(t *testing.T) {
	llm.SetIdleTimeout(t, 30*time.Millisecond)
	forEachProvider(t, func(t *testing.T, r *fixture) {
		for _, stalled := range []fakeprovider.Response{{FirstTokenDelay: time.Hour}, {Duration: time.Hour}} {
			r.setResponse(stalled)
			assert.Contains(t, r.requireFailure(llm.Transient, llm.Request{}).Message, "sent nothing")
		}
	})
}

func TestDialErrorHasZeroUsage(t *testing.T) {
	forEachProvider(t, func(t *testing.T, r *fixture) {
		r.Close()
		_, _ = r.streamReply(llm.Request{}) // may find a pooled connection not yet seen to be closed
		e := r.requireFailure(llm.Transient, llm.Request{})
		assert.Contains(t, e.Message, "cannot be reached")
		assert.Zero(t, e.Usage)
	})
}

func TestKeyRedaction(t *testing.T) {
	forEachProvider(t, func(t *testing.T, r *fixture) {
		r.provider.Key = r.Key(r.provider.Name) + "-private"
		r.setResponse(fakeprovider.Response{Status: 500, Body: "\x1b[31m" + strings.Repeat("x", 380) + " " +
			r.provider.Key})
		message := r.requireFailure(llm.Transient, llm.Request{}).Message
		assert.NotContains(t, message, "standin-")
		assert.NotContains(t, message, "\x1b")

		otherServer := newServer(t)
		r.setResponse(fakeprovider.Response{Status: 307,
			Header: http.Header{"Location": {otherServer.URL("openai") + "/chat/completions"}}})
		assert.Contains(t, r.requireFailure(llm.Refused, llm.Request{}).Message, "redirect")
		assert.Empty(t, otherServer.Calls())
	})
}

func TestPromptCaching(t *testing.T) {
	forEachProvider(t, func(t *testing.T, r *fixture) {
		if r.provider.API == llm.Ollama {
			t.Skip("Ollama bills nothing")
		}
		shared := generateText(20_000)
		first := r.requireReply(llm.Request{System: "Advise.", Shared: shared, Prompt: "As a skeptic."})
		second := r.requireReply(llm.Request{System: "Advise.", Shared: shared, Prompt: "As a tester."})

		assert.Zero(t, first.Usage.CacheReadTokens)
		assert.InEpsilon(t, second.Usage.InputTokens, second.Usage.CacheReadTokens, 0.01)
		calls := r.Calls()
		assert.InEpsilon(t, 1.25, calls[0].WeightedInputTokens/float64(calls[0].InputTokens), 0.01)
		assert.InDelta(t, 0.1, calls[1].WeightedInputTokens/float64(calls[1].InputTokens), 0.01)
		if r.model.Price.CacheWrite > 0 {
			assert.InEpsilon(t, first.Usage.InputTokens, first.Usage.CacheWriteTokens, 0.01)
		}
	})
}

func TestProbe(t *testing.T) {
	forEachProvider(t, func(t *testing.T, r *fixture) {
		r.setResponse(fakeprovider.Response{Empty: true, Reasoning: "Well", Truncated: true})
		model, _, err := llm.Probe(t.Context(), r.provider, "", nil)
		require.NoError(t, err)
		assert.Equal(t, r.model, model)

		r.setResponse(fakeprovider.Response{Status: 401})
		_, _, err = llm.Probe(t.Context(), r.provider, "", nil)
		requireFault(t, llm.Denied, err)
	})
}
