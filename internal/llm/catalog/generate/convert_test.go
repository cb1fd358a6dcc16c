package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/llm/catalog"
)

func TestConvertTable(t *testing.T) {
	const fields = `"litellm_provider":"gemini","max_input_tokens":9000,"max_output_tokens":800,"supports_reasoning":true,
		"input_cost_per_token":1e-6,"output_cost_per_token":4e-6,"input_cost_per_token_above_2k_tokens":2e-6,
		"deprecation_date":"2030-06-01","successor_model":"gemini/next",
		"scheduled_pricing":[{"effective_at":"2030-01-01T08:00:00Z","output_cost_per_token":8e-6}]`

	entries, err := convertTable([]byte(`{
		"gemini/base": {"mode":"chat",` + fields + `},
		"gemini/base-20290101": {"mode":"chat",` + fields + `},
		"gemini/base-tts": {"mode":"chat",` + fields + `},
		"gemini/vectors": {"mode":"embedding",` + fields + `},
		"gemini/unpriced": {"mode":"chat","litellm_provider":"gemini","max_input_tokens":9000},
		"sample_spec": {"max_input_tokens":"a description"}}`))

	require.NoError(t, err)
	require.Len(t, entries, 1)
	entry := entries[0]
	assert.Equal(t, []string{"google", "base", "next"}, []string{entry.Provider, entry.ID, entry.Successor})
	change := time.Date(2030, 1, 1, 8, 0, 0, 0, time.UTC)
	expected := catalog.Price{Input: 1, Output: 4,
		LongPrompt: &catalog.LongPromptPrice{AboveTokens: 2000, Input: 2, Output: 4}}
	assert.Equal(t, expected, entry.GetPrice(change.Add(-time.Second)))
	assert.InDelta(t, 8, entry.GetPrice(change).Output, 0)
	assert.False(t, entry.IsRetired(time.Date(2030, 5, 31, 23, 0, 0, 0, time.UTC)))
	assert.True(t, entry.IsRetired(time.Date(2030, 6, 1, 0, 0, 0, 0, time.UTC)))
}
