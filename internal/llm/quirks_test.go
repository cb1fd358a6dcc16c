package llm_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
)

func TestInvalidKeyError(t *testing.T) {
	for _, name := range providerNames[:6] {
		r := newFixture(t, name)
		r.provider.Key = "wrong"
		assert.Contains(t, r.requireFailure(llm.Denied, llm.Request{}).Message, strings.ToUpper(name)+"_API_KEY")
	}
}

func TestErrorBodies(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		fault  llm.Fault
		delay  time.Duration
	}{
		{429, `{"error":{"code":"project_spend_limit_exceeded","message":"No."}}`, llm.Denied, 0},
		{429, `{"error":{"code":"slow_down","message":"No."}}`, llm.RateLimited, 0},
		{429, `[{"error":{"code":429,"message":"Quota.","details":[{"links":[]},{"retryDelay":"1.5s"}]}}]`,
			llm.RateLimited, 1500 * time.Millisecond},
		{413, `{"error":{"code":"rate_limit_exceeded","message":"Request too large on tokens per minute"}}`,
			llm.TooLarge, 0},
		{400, `{"error":{"message":"This model's maximum context length is 8192 tokens."}}`, llm.TooLarge, 0},
		{400, `{"error":{"code":"model_decommissioned","message":"Gone."}}`, llm.Denied, 0},
		{200, `{"error":{"code":429,"message":"Busy."}}`, llm.RateLimited, 0},
		{200, `data: {"error":{"code":402,"message":"No credit."}}`, llm.Denied, 0},
		{200, `data: {"choices":[{"delta":{"content":"Ye"},"error":{"code":502,"message":"Lost."}}]}`, llm.Transient,
			0},
		{200, `data: {"choices":[{"delta":{"content":"Ye"},"finish_reason":"content_filter"}]}`, llm.Refused, 0},
		{200, `data: {"choices":[{"delta":{"refusal":"I cannot."},"finish_reason":"stop"}]}`, llm.Refused, 0},
		{200, `data: {"choices":[{"delta":{"content":"Ye"},"finish_reason":"insufficient_system_resource"}]}`,
			llm.Transient, 0},
		{200, "data: {\"choices\":[{\"delta\":{\"content\":\"not\n\n" +
			`data: {"choices":[{"delta":{"content":" safe"},"finish_reason":"stop"}]}`, llm.Transient, 0},
		{200, "data: {\"choices\":[{\"delta\":{\"content\":\"Yes\"}}]}\n\ndata: [DONE]\n\n", llm.Transient, 0},
		{200, `data: {"choices":[{"delta":{"content":[{"type":"novel","value":"Do not"}]},"finish_reason":"stop"}]}`,
			llm.Transient, 0},
		{200, `data: {"choices":[{"delta":{"content":7},"finish_reason":"stop"}]}`, llm.Transient, 0},
		{200, "<!doctype html><title>Sign in</title>", llm.Refused, 0},
	} {
		r := newFixture(t, "openrouter")
		r.setResponse(fakeprovider.Response{Status: c.status, Body: c.body})
		assert.Equal(t, c.delay, r.requireFailure(c.fault, llm.Request{}).RetryAfter, c.body)
	}
}

func TestRetryAfterForms(t *testing.T) {
	r := newFixture(t, "openrouter")
	for _, header := range []http.Header{
		{"Retry-After": {time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}},
		{"Retry-After-Ms": {"3600000"}, "Retry-After": {"1"}},
	} {
		r.setResponse(fakeprovider.Response{Status: 402, Header: header})
		assert.InDelta(t, 60, r.requireFailure(llm.RateLimited, llm.Request{}).RetryAfter.Minutes(), 5)
	}
}

func TestNonStandardResponses(t *testing.T) {
	const usage = `"usage":{"prompt_tokens":10,"completion_tokens":2,"total_tokens":50}`
	for _, body := range []string{
		"{\n \"choices\": [{\"message\": {\"content\": \"Yes\"}, \"finish_reason\": \"stop\"}],\n" + usage + "\n}",
		"\ufeffdata:" + `{"error":null,"choices":[{"delta":{"content":"Yes"},"finish_reason":"STOP"}],` + usage +
			"}\r\n\r\n",
	} {
		r := newFixture(t, fakeprovider.Custom)
		r.setResponse(fakeprovider.Response{Body: body})
		assert.Equal(t, llm.Reply{Text: "Yes",
			Usage: llm.Usage{InputTokens: 10, OutputTokens: 40, HiddenReasoningTokens: 38}},
			r.requireReply(llm.Request{}))
	}
}

func TestRetryOmitsRejectedField(t *testing.T) {
	for name, field := range map[string]string{fakeprovider.Custom: "response_format", "groq": "stream_options",
		"openai": "prompt_cache_options", "anthropic": "output_config"} {
		r := newFixture(t, name)
		r.Handle(func(c fakeprovider.Call) fakeprovider.Response {
			if strings.Contains(string(c.Body), field) {
				return fakeprovider.Response{Status: 400,
					Body: fmt.Sprintf(`{"error":{"message":"%s is not supported"}}`, field)}
			}
			return fakeprovider.Response{}
		})
		request := llm.Request{Shared: generateText(2000), Schema: verdictSchema}
		reply := r.requireReply(request)
		assert.Contains(t, reply.Text, `"winner":"con"`, name)
		assert.Equal(t, 1, reply.Usage.RejectedRequests, name)
		assert.Zero(t, r.requireReply(request).Usage.RejectedRequests, "the rejection is remembered")
	}
}

func TestInvalidSchemaHasNoFallback(t *testing.T) {
	r := newFixture(t, "openai")
	r.setResponse(fakeprovider.Response{Status: 400,
		Body: `{"error":{"message":"Invalid schema for response_format 'verdict'"}}`})
	r.requireFailure(llm.Refused, llm.Request{Schema: verdictSchema})
}

func TestLimitFieldByModel(t *testing.T) {
	for _, c := range [][3]string{
		{"openai", "gpt-6.1-terra", "max_completion_tokens"},
		{"openai", "gpt-5.9-unlisted", "max_completion_tokens"},
		{"openai", "qwen3", "max_tokens"},
		{"openrouter", "openai/gpt-6.1-sol", "max_tokens"},
	} {
		r := newFixture(t, c[0])
		r.selectModel(c[1])
		r.requireReply(llm.Request{Shared: generateText(2000), MaxOutputTokens: 99})
		assert.Contains(t, string(r.getLastCall().Body), `"`+c[2]+`":99`)
	}
	r := newFixture(t, "openai")
	r.requireReply(llm.Request{MaxOutputTokens: 900_000})
	assert.Equal(t, r.model.MaxOutputTokens, r.getLastCall().MaxOutputTokens)
}

func TestAnthropicReadsNoEnvironment(t *testing.T) {
	otherServer := newServer(t)
	t.Setenv("ANTHROPIC_BASE_URL", otherServer.URL("anthropic"))
	t.Setenv("ANTHROPIC_API_KEY", otherServer.Key("anthropic"))
	r := newFixture(t, "anthropic")
	r.provider.Key = ""
	r.requireFailure(llm.Denied, llm.Request{})
	assert.Empty(t, r.getLastCall().Key)
	assert.Empty(t, otherServer.Calls())
}

func TestBaseURLQueryAndCredentials(t *testing.T) {
	seen := make(chan string, 1)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		seen <- password + " " + r.URL.String()
		w.WriteHeader(http.StatusNotFound)
	}))
	defer gateway.Close()
	p := detectProviders(t, nil,
		"OPENAI_BASE_URL="+strings.Replace(gateway.URL, "//", "//me:hunter2@", 1)+"/v1/?version=2")[0]
	_, _, err := llm.Probe(t.Context(), p, "", nil)
	require.ErrorContains(t, err, "OPENAI_BASE_URL")
	assert.NotContains(t, err.Error(), "hunter2")
	assert.Equal(t, "hunter2 /v1/chat/completions?version=2", <-seen)
}

func TestConnectionReuse(t *testing.T) {
	const calls = 40
	forEachProvider(t, func(t *testing.T, r *fixture) {
		var reused chan bool
		for range 2 {
			reused = make(chan bool, 2*calls)
			ctx := httptrace.WithClientTrace(t.Context(),
				&httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) { reused <- c.Reused }})
			var arrived, done sync.WaitGroup
			arrived.Add(calls)
			r.Handle(func(fakeprovider.Call) fakeprovider.Response {
				arrived.Done()
				arrived.Wait()
				return fakeprovider.Response{Duration: time.Millisecond}
			})
			for range calls {
				done.Go(func() {
					_, err := llm.Stream(ctx, r.provider, llm.Request{Model: r.model, Prompt: "Go."}, nil)
					assert.NoError(t, err)
				})
			}
			done.Wait()
		}
		count := 0
		for range calls {
			if <-reused {
				count++
			}
		}
		assert.Greater(t, count, calls/2)
	})
}

func BenchmarkStream(b *testing.B) {
	s := fakeprovider.New()
	defer s.Close()
	for _, name := range []string{"openai", "anthropic", "ollama"} {
		p := s.Provider(name)
		model, err := llm.ResolveModel(b.Context(), p, "", nil)
		require.NoError(b, err)
		for _, tokens := range []int{2000, 20_000} {
			request := llm.Request{Model: model, Shared: generateText(tokens), Prompt: "Judge.", Schema: verdictSchema}
			b.Run(fmt.Sprint(name, "/", tokens), func(b *testing.B) {
				for b.Loop() {
					_, err := llm.Stream(b.Context(), p, request, nil)
					require.NoError(b, err)
					s.Reset()
				}
			})
		}
	}
}
