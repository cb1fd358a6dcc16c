package fakeprovider_test

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
)

func newServer(t *testing.T) *fakeprovider.Server {
	s := fakeprovider.New()
	t.Cleanup(s.Close)
	return s
}

// postChatRequest sends a chat request with the extra fields, and returns the recorded call.
func postChatRequest(t *testing.T, s *fakeprovider.Server, provider, model, prompt, fields string) fakeprovider.Call {
	path := "/chat/completions"
	switch provider {
	case "anthropic":
		path = "/v1/messages"
	case "ollama":
		path = "/api/chat"
	}
	body := `{"model":"` + model + `","stream":true,"messages":[{"role":"user","content":"` + prompt + `"}]` + fields +
		"}"
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL(provider)+path, strings.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("Authorization", "Bearer "+s.Key(provider)+"-second")
	req.Header.Set("Anthropic-Version", "2023-06-01")
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	require.NoError(t, err)
	calls := s.Calls()
	call := calls[len(calls)-1]
	assert.Equal(t, call.Rejected == "", resp.StatusCode == http.StatusOK)
	return call
}

func TestRequestValidation(t *testing.T) {
	format := func(property string) string {
		return `,"response_format":{"type":"json_schema","json_schema":{"name":"n","schema":` +
			`{"type":"object","additionalProperties":false,"required":["a"],"properties":{` + property + `}}}}`
	}
	s := newServer(t)
	for _, c := range [][4]string{
		{"openai", "gpt-6.1-sol", `,"max_tokens":9`, "max_tokens"},
		{"openai", "gpt-6.1-sol", `,"temperature":0.2`, "temperature"},
		{"openai", "gpt-5.5", `,"prompt_cache_options":{}`, "prompt_cache_options"},
		{"openai", "gpt-5.5", `,"max_completion_tokens":999999`, "too large"},
		{"openai", "gpt-retired", ``, "not found"},
		{"openai", "gpt-5.5", format(`"a":{"type":"integer","minimum":1}`), "minimum"},
		{"openai", "gpt-5.5", format(`"b":{"type":"string"}`), "must be required"},
		{"openai", "gpt-5.5", format(`"a":{"type":"array","items":{"type":"object"}}`), "additionalProperties"},
		{"google", "m", `,"max_tokens":9,"max_completion_tokens":9`, "max_tokens"},
		{"deepseek", "m", format(`"a":{"type":"string"}`), "unavailable"},
		{"deepseek", "m", `,"response_format":{"type":"json_object"}`, "the word 'json'"},
		{"groq", "m", format(`"a":{"type":"string"}`), "unavailable"},
		{"anthropic", "m", ``, "max_tokens"},
		{"anthropic", "m", `,"max_tokens":9,"temperature":1`, "temperature"},
		{"ollama", "absent", ``, "not found"},
	} {
		assert.Contains(t, postChatRequest(t, s, c[0], c[1], "Hello", c[2]).Rejected, c[3], c)
	}
}

func TestOllamaPromptTruncation(t *testing.T) {
	s, long := newServer(t), "first "+strings.Repeat("word ", 9000)
	assert.NotContains(t, postChatRequest(t, s, "ollama", "llama3.2", long, "").Prompt, "first")
	assert.Contains(t, postChatRequest(t, s, "ollama", "llama3.2", long, `,"truncate":false`).Rejected,
		"context length")
	assert.Len(t, postChatRequest(t, s, "ollama", "llama3.2", long, `,"options":{"num_ctx":16384}`).Prompt, len(long))
}

func TestGenerateText(t *testing.T) {
	assert.NotEqual(t, fakeprovider.GenerateText(fakeprovider.Call{Index: 1}),
		fakeprovider.GenerateText(fakeprovider.Call{Index: 2}))

	const label = `{"type":"string","enum":["A","B"]}`
	var actual struct {
		Ranking, Notes     []string
		Strongest, Weakest string
		Score              int
		Passed             bool
	}
	require.NoError(
		t,
		json.Unmarshal(
			[]byte(fakeprovider.GenerateText(fakeprovider.Call{Schema: json.RawMessage(`{"type":"object","properties":{
		"ranking":{"type":"array","items":` + label + `},"strongest":` + label + `,"weakest":` + label + `,
		"notes":{"type":"array","items":{"type":"string"}},"score":{"type":"integer"},"passed":{"type":"boolean"}}}`)})),
			&actual,
		),
	)
	assert.Equal(t, []any{[]string{"A", "B"}, "A", "B", 8, true},
		[]any{actual.Ranking, actual.Strongest, actual.Weakest, actual.Score, actual.Passed})
	assert.Len(t, slices.Compact(actual.Notes), 3)
}

func TestPromptCache(t *testing.T) {
	s := newServer(t)
	rate := func(model string, schema *llm.Schema) float64 {
		request := llm.Request{Model: llm.Model{ID: model}, Shared: strings.Repeat("word ", 5000), Prompt: "Go.",
			Schema: schema}
		_, _ = llm.Stream(t.Context(), s.Provider("anthropic"), request, nil)
		calls := s.Calls()
		return calls[len(calls)-1].WeightedInputTokens / float64(calls[len(calls)-1].InputTokens)
	}
	schema := &llm.Schema{Name: "empty", JSON: json.RawMessage(`{"type":"object","additionalProperties":false}`)}

	s.Handle(func(fakeprovider.Call) fakeprovider.Response { return fakeprovider.Response{DropConnection: true} })
	assert.InDelta(t, 1.25, rate("a", nil), 0.02)
	s.Handle(nil)
	assert.InDelta(t, 1.25, rate("a", nil), 0.02)
	assert.InDelta(t, 0.1, rate("a", schema), 0.02)
	assert.InDelta(t, 1.25, rate("b", nil), 0.02)

	s.Reset()
	s.CacheBySchema()
	assert.InDeltaSlice(t, []float64{1.25, 1.25, 0.1}, []float64{rate("a", nil), rate("a", schema), rate("a", schema)},
		0.02)

	for range 2 { // with no marker
		call := postChatRequest(t, s, "anthropic", "a", strings.Repeat("word ", 5000), `,"max_tokens":9`)
		assert.InDelta(t, call.InputTokens, call.WeightedInputTokens, 0)
	}
}

func TestCloseAbortsBlockedCall(t *testing.T) {
	s := newServer(t)
	s.Handle(func(fakeprovider.Call) fakeprovider.Response {
		go s.Close()
		return fakeprovider.Response{BlockUntil: make(chan struct{})}
	})
	_, _, err := llm.Probe(t.Context(), s.Provider("openai"), "", nil)
	require.Error(t, err)
	assert.Equal(t, s.Key("openai"), s.Calls()[0].Key)
}

func TestTimings(t *testing.T) {
	response := fakeprovider.RespondWithFixedLatency(fakeprovider.Call{})
	assert.Equal(t, time.Second, response.FirstTokenDelay+response.Duration)

	var firstTokens []time.Duration
	for i := range 10_000 {
		firstTokens = append(firstTokens,
			fakeprovider.NewTailLatencyHandler(7)(fakeprovider.Call{Index: i}).FirstTokenDelay)
	}
	assert.Equal(t, firstTokens[5], fakeprovider.NewTailLatencyHandler(7)(fakeprovider.Call{Index: 5}).FirstTokenDelay)
	slices.Sort(firstTokens)
	assert.InDelta(t, 0.3, firstTokens[5000].Seconds(), 0.02)
	prompt, _ := slices.BinarySearch(firstTokens, 10*time.Second)
	assert.InDelta(t, 9800, prompt, 50)
}
