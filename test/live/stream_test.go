//go:build live

package live

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/llm"
)

// resolveProvider detects the server from environment variables: through Ollama's API, or as a compatible endpoint.
func resolveProvider(t *testing.T, api llm.API) (llm.Provider, llm.Model) {
	host, model := StartOllama(t)
	env := map[string]string{"OLLAMA_HOST": host}
	if api != llm.Ollama {
		env = map[string]string{"OLLAMA_HOST": "off", strings.ToUpper(string(api)) + "_BASE_URL": "http://" + host + "/v1"}
	}
	providers, err := llm.DetectProviders(t.Context(), func(name string) string { return env[name] }, nil, "")
	require.NoError(t, err)
	require.Len(t, providers, 1)
	m, err := llm.ResolveModel(t.Context(), providers[0], model, nil)
	require.NoError(t, err)
	return providers[0], m
}

func requireLLMError(t *testing.T, err error) *llm.Error {
	var e *llm.Error
	require.ErrorAs(t, err, &e)
	t.Log(e.Message)
	return e
}

func TestStream(t *testing.T) {
	for _, api := range []llm.API{llm.Ollama, llm.OpenAI, llm.Anthropic} {
		t.Run(string(api), func(t *testing.T) {
			p, model := resolveProvider(t, api)
			assert.Equal(t, api == llm.Ollama, model.Local)

			var streamed strings.Builder
			reply, err := llm.Stream(
				t.Context(),
				p,
				llm.Request{
					Model:           model,
					System:          "Answer in one sentence.",
					Prompt:          "What is the capital of France?",
					MaxOutputTokens: 200,
				},
				func(delta string) { streamed.WriteString(delta) },
			)
			require.NoError(t, err)
			assert.NotContains(t, reply.Text, "<|im_", "the chat template fits the model")
			assert.Equal(t, reply.Text, strings.TrimSpace(streamed.String()))
			assert.False(t, reply.Usage.Estimated)

			_, err = llm.Stream(t.Context(), p, llm.Request{Model: model, Prompt: "Tell a long story.", MaxOutputTokens: 3}, nil)
			assert.Equal(t, llm.Truncated, requireLLMError(t, err).Fault)

			model.ID = "not-installed"
			_, err = llm.Stream(t.Context(), p, llm.Request{Model: model, Prompt: "Hello"}, nil)
			assert.Equal(t, llm.Denied, requireLLMError(t, err).Fault)
		})
	}
}

func TestStreamWithSchema(t *testing.T) {
	schema := &llm.Schema{Name: "choice", JSON: json.RawMessage(`{"type":"object","additionalProperties":false,` +
		`"required":["larger"],"properties":{"larger":{"type":"string","enum":["whale","mouse"]}}}`)}
	for _, api := range []llm.API{llm.Ollama, llm.OpenAI} {
		p, model := resolveProvider(t, api)
		reply, err := llm.Stream(
			t.Context(),
			p,
			llm.Request{Model: model, Prompt: "Which is larger?", Schema: schema, MaxOutputTokens: 100},
			nil,
		)
		require.NoError(t, err, api)
		assert.Regexp(t, `^\{\s*"larger":\s*"(whale|mouse)"\s*\}$`, reply.Text, api)
	}
}

// countInputTokens sends a prompt of at least tokenCount tokens, and returns the server's input
// token count, and false if the prompt was rejected as too large.
func countInputTokens(t *testing.T, api llm.API, tokenCount int) (int, bool) {
	p, model := resolveProvider(t, api)
	model.ContextTokens = 0 // Disables the client's size estimate, so that the server decides.
	padding := strings.Repeat("The service keeps all its orders in one database. ", tokenCount/10)
	reply, err := llm.Stream(
		t.Context(),
		p,
		llm.Request{Model: model, Shared: padding, Prompt: "Say yes.", MaxOutputTokens: 4},
		nil,
	)
	if err == nil {
		return reply.Usage.InputTokens, true
	}
	e := requireLLMError(t, err)
	require.Contains(t, []llm.Fault{llm.Truncated, llm.TooLarge}, e.Fault)
	return e.Usage.InputTokens, e.Fault == llm.Truncated
}

func TestLargePromptIsNeverTruncated(t *testing.T) {
	for _, api := range []llm.API{llm.Ollama, llm.OpenAI} {
		t.Run(string(api), func(t *testing.T) {
			if inputTokens, accepted := countInputTokens(t, api, 10_000); accepted {
				assert.GreaterOrEqual(t, inputTokens, 10_000)
			}
		})
	}
}

func TestPromptExceedingDefaultContext(t *testing.T) {
	inputTokens, accepted := countInputTokens(t, llm.Ollama, 4200)
	assert.True(t, accepted)
	assert.GreaterOrEqual(t, inputTokens, 4200)
}
