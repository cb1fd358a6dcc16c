package llm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
)

func TestOllamaHostForms(t *testing.T) {
	for host, expected := range map[string]string{
		"0.0.0.0":                   "http://127.0.0.1:11434",
		":8080":                     "http://127.0.0.1:8080",
		"::":                        "http://127.0.0.1:11434",
		"::1":                       "http://[::1]:11434",
		"[::1]:9":                   "http://[::1]:9",
		"gpu.example":               "http://gpu.example:11434",
		"https://gpu.example/llm/":  "https://gpu.example/llm",
		"http://localhost:11434/v1": "http://localhost:11434",
	} {
		actual, err := llm.NormalizeBaseURL(llm.Ollama, host)
		require.NoError(t, err, host)
		assert.Equal(t, expected, actual)
	}
	assert.True(t, llm.IsLoopback("http://[::1]:9"))
	assert.False(t, llm.IsLoopback("http://localhost.example:11434"))
}

func TestOllamaModels(t *testing.T) {
	s := newServer(t)
	s.SetOllamaModels(
		fakeprovider.OllamaModel{Name: "minilm:latest", Embedding: true},
		fakeprovider.OllamaModel{Name: "big:cloud"},
		fakeprovider.OllamaModel{Name: "big:120b-cloud"},
		fakeprovider.OllamaModel{Name: "alias:latest", RemoteHost: "https://models.example"},
		fakeprovider.OllamaModel{Name: "small:latest", ContextTokens: 8192},
	)
	resolve := func(id string) (llm.Model, error) {
		return llm.ResolveModel(t.Context(), s.Provider("ollama"), id, nil)
	}

	m, err := resolve("")
	require.NoError(t, err)
	assert.Equal(t, llm.Model{Provider: "ollama", ID: "small:latest", Local: true, ContextTokens: 8192,
		InitialOutputTokens: 2048, HasNoReasoning: true, HasNoToolCalls: true, Price: &llm.Price{}}, m)
	for _, remote := range []string{"big:cloud", "big:120b-cloud", "alias"} {
		m, err = resolve(remote)
		require.NoError(t, err)
		assert.False(t, m.Local, remote)
		assert.True(t, m.IsPriceEstimated, remote)
		_, err = llm.Stream(t.Context(), s.Provider("ollama"),
			llm.Request{Model: m, Prompt: "Judge.", Schema: verdictSchema},
			nil)
		require.NoError(t, err, remote)

		m.Local = true // Simulates a model that was local when the run started.
		_, err = llm.Stream(t.Context(), s.Provider("ollama"), llm.Request{Model: m, Prompt: "Private."}, nil)
		requireFault(t, llm.Denied, err)
	}
	assert.Len(t, s.Calls(), 3)
	_, err = resolve("qwen3")
	assert.ErrorContains(t, err, "ollama pull qwen3")
	_, err = resolve("minilm")
	assert.ErrorContains(t, err, "not a chat model")

	empty := newServer(t)
	empty.SetOllamaModels()
	_, err = llm.ResolveModel(t.Context(), empty.Provider("ollama"), "", nil)
	assert.ErrorContains(t, err, "ollama pull")
}

func (r *fixture) getLastContextWindow() int64 {
	return gjson.GetBytes(r.getLastCall().Body, "options.num_ctx").Int()
}

func TestOllamaContextWindowGrowth(t *testing.T) {
	r := newFixture(t, "ollama")
	var windows []int64
	for _, tokens := range []int{10, 3000, 10_000, 10, 120_000} {
		r.requireReply(llm.Request{Shared: generateText(tokens), MaxOutputTokens: 1000})
		windows = append(windows, r.getLastContextWindow())
	}
	assert.Equal(t, []int64{8192, 8192, 16384, 16384, 131072}, windows)
}

func TestOllamaContextOverflow(t *testing.T) {
	r := newFixture(t, "ollama")
	r.model.ContextTokens = 16384
	r.setResponse(fakeprovider.Response{Status: 400, Body: `{"error":"the input length exceeds the context length"}`})
	r.requireFailure(llm.Transient, llm.Request{})
	r.requireFailure(llm.TooLarge, llm.Request{})
	assert.EqualValues(t, 16384, r.getLastContextWindow())
}

func TestPromptTruncationOnOpenAIEndpoint(t *testing.T) {
	r := newFixture(t, "ollama")
	r.provider = detectProviders(t, nil, "OPENAI_BASE_URL="+r.URL("ollama")+"/v1", "OPENAI_MODEL=llama3.2")[0]
	r.selectModel("")
	r.requireReply(llm.Request{Shared: generateText(3000), Schema: verdictSchema})
	for _, tokens := range []int{4500, 10_000} {
		assert.Contains(t, r.requireFailure(llm.TooLarge, llm.Request{Shared: generateText(tokens)}).Message,
			"OLLAMA_HOST")
	}
}

func TestPromptTruncationOnAnthropicEndpoint(t *testing.T) {
	r := newFixture(t, "anthropic")
	r.selectModel("llama3.2")
	r.setResponse(fakeprovider.Response{Body: `event: content_block_delta
data: {"type":"content_block_delta","delta":{"type":"text_delta","text":"Yes"}}

event: message_delta
data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":4096,"output_tokens":1}}

event: message_stop
data: {"type":"message_stop"}

`})
	r.requireReply(llm.Request{Shared: generateText(4000)})
	r.requireFailure(llm.TooLarge, llm.Request{Shared: generateText(10_000)})
}
