package routing

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/run"
)

func TestModelIDWithProviderPrefix(t *testing.T) {
	const modelID = "openai/gpt-oss-120b"
	assigner := ModelAssigner{Settings: config.Settings{Providers: []llm.Provider{{Name: "openai", API: llm.OpenAI}}},
		Request: &run.Common{Provider: "openai", Model: modelID}}
	models, err := assigner.ListPinnedModels(t.Context())
	require.NoError(t, err)
	assert.Equal(t, modelID, models[0].ID)
}

func TestModelOfUnavailableProvider(t *testing.T) {
	// Resolving a model of these providers sends no request.
	openAI := llm.Provider{Name: "openai", API: llm.OpenAI, BaseURL: "https://api.openai.com/v1"}
	openRouter := llm.Provider{Name: "openrouter", API: llm.OpenAI, BaseURL: "https://openrouter.ai/api/v1"}
	gateway := llm.Provider{Name: "openai", API: llm.OpenAI, BaseURL: "http://127.0.0.1:1/v1"}
	for name, testCase := range map[string]struct {
		providers            []llm.Provider
		model, expectedError string
	}{
		"local model with only OpenAI":     {[]llm.Provider{openAI}, "ollama/qwen3", "Start Ollama"},
		"local model with only OpenRouter": {[]llm.Provider{openRouter}, "Ollama/qwen3", "Start Ollama"},
		"local model with two providers":   {[]llm.Provider{openAI, openRouter}, "ollama/qwen3", "Start Ollama"},
		"another vendor with only OpenAI":  {[]llm.Provider{openAI}, "anthropic/unlisted", "Set ANTHROPIC_API_KEY"},
		"vendor prefix on OpenRouter":      {[]llm.Provider{openRouter}, "anthropic/unlisted", ""},
		"any prefix on a gateway":          {[]llm.Provider{gateway}, "ollama/qwen3", ""},
		"prefix that names no provider":    {[]llm.Provider{openAI}, "team/tuned", ""},
	} {
		t.Run(name, func(t *testing.T) {
			assigner := ModelAssigner{Settings: config.Settings{Providers: testCase.providers},
				Request: &run.Common{Model: testCase.model}}
			models, err := assigner.ListPinnedModels(t.Context())
			if testCase.expectedError != "" {
				require.ErrorContains(t, err, testCase.expectedError)
				assert.True(t, run.IsInvalid(err))
				return
			}
			require.NoError(t, err)
			assert.Equal(t, testCase.model, models[0].ID)
		})
	}
}
