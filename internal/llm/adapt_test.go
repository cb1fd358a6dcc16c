package llm_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/run"
)

func TestRejectedOutputLimitIsLowered(t *testing.T) {
	for provider, limits := range map[string]fakeprovider.Limits{
		"groq":              {TokensPerWindow: 8000, Window: time.Millisecond},
		"openrouter":        {AffordableOutputTokens: 7000},
		fakeprovider.Custom: {ContextTokens: 8192},
	} {
		t.Run(provider, func(t *testing.T) {
			r := newFixture(t, provider)
			r.SetLimits(limits)
			reply := r.requireReply(llm.Request{Shared: generateText(400), MaxOutputTokens: 32000})
			assert.Equal(t, 1, reply.Usage.RejectedRequests)
			assert.Greater(t, r.getLastCall().MaxOutputTokens, 6000)
		})
	}
	t.Run("a prompt that cannot fit is too large", func(t *testing.T) {
		r := newFixture(t, fakeprovider.Custom)
		r.SetLimits(fakeprovider.Limits{ContextTokens: 8192})
		r.requireFailure(llm.TooLarge, llm.Request{Shared: generateText(9000), MaxOutputTokens: 32000})
		assert.Len(t, r.Calls(), 1)
	})
	t.Run("insufficient credit is denied", func(t *testing.T) {
		r := newFixture(t, "openrouter")
		r.SetLimits(fakeprovider.Limits{AffordableOutputTokens: 30})
		assert.Contains(t, r.requireFailure(llm.Denied, llm.Request{}).Message, "credit")
	})
}

func TestOutputLimitErrorFormats(t *testing.T) {
	for _, message := range []string{
		"max_tokens is too large: 32000. This model supports at most 4096 completion tokens, whereas you provided " +
			"32000.",
		"max_tokens: 32000 > 4096, which is the maximum allowed number of output tokens",
		"`max_tokens` must be less than or equal to `4096`",
		"Invalid max_tokens value, the valid range of max_tokens is [1, 4096]",
		"max_tokens=32000 cannot be greater than max_model_len=max_total_tokens=4096.",
		"Range of max_tokens should be [1, 4096]",
		"The maximum tokens you requested exceeds the model limit of 4096",
		"Unable to submit request because it has a maxOutputTokens value of 32000 but the supported range is from 1 " +
			"to 4097",
		"The value of max_tokens exceeds what this deployment allows",
	} {
		r := newFixture(t, fakeprovider.Custom)
		r.Handle(func(call fakeprovider.Call) fakeprovider.Response {
			if call.MaxOutputTokens > 4096 {
				return fakeprovider.Response{Status: 400, Body: fmt.Sprintf(`{"error":{"message":%q}}`, message)}
			}
			return fakeprovider.Response{}
		})
		r.requireReply(llm.Request{MaxOutputTokens: 32000})
		assert.GreaterOrEqual(t, r.getLastCall().MaxOutputTokens, 4000, message)
		assert.Contains(t, string(r.getLastCall().Body), `"max_tokens"`, message)
	}
}

func TestOversizedRequestUnderStatus429IsLowered(t *testing.T) {
	r := newFixture(t, "openai")
	r.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		if call.MaxOutputTokens < 30000 {
			return fakeprovider.Response{}
		}
		return fakeprovider.Response{Status: 429, Body: `{"error":{"code":"rate_limit_exceeded",` +
			`"message":"Request too large on tokens per min (TPM): Limit 30000, Requested 32500."}}`}
	})
	r.requireReply(llm.Request{MaxOutputTokens: 32000})
	assert.InDelta(t, 29000, r.getLastCall().MaxOutputTokens, 999)
}

func TestUnrelatedLimitDoesNotLowerTheOutputLimit(t *testing.T) {
	r := newFixture(t, fakeprovider.Custom)
	r.setResponse(fakeprovider.Response{Status: 400,
		Body: `{"error":{"message":"enum length must be less than or equal to 20"}}`})
	r.requireFailure(llm.Refused, llm.Request{MaxOutputTokens: 32000})
	r.setResponse(fakeprovider.Response{})
	r.requireReply(llm.Request{MaxOutputTokens: 32000})
	assert.Equal(t, 32000, r.getLastCall().MaxOutputTokens)
}

func TestLimitFieldFallback(t *testing.T) {
	r := newFixture(t, fakeprovider.Custom)
	r.setResponse(fakeprovider.Response{Status: 400,
		Body: `{"error":{"message":"Please use \"max_completion_tokens\" instead."}}`})
	r.requireFailure(llm.Refused, llm.Request{MaxOutputTokens: 900}) // This server rejects both fields.
	assert.Contains(t, string(r.getLastCall().Body), `"max_completion_tokens":900`)
}

func TestRateLimitPacing(t *testing.T) {
	const callCount = 6
	r := newFixture(t, "groq")
	r.SetLimits(fakeprovider.Limits{TokensPerWindow: 8000, Window: 50 * time.Millisecond})
	var calls sync.WaitGroup
	for range callCount {
		calls.Go(func() {
			_, err := llm.Stream(t.Context(), r.provider,
				llm.Request{Model: r.model, Prompt: "Go.", MaxOutputTokens: 32000}, nil)
			assert.NoError(t, err)
		})
	}
	calls.Wait()
	assert.True(t, llm.IsPaced(r.provider, r.model))
	for _, call := range r.Calls() {
		assert.NotContains(t, call.Rejected, "Rate limit reached")
	}
}

func TestOversizedSchemaFallback(t *testing.T) {
	r := newFixture(t, "anthropic")
	r.SetLimits(fakeprovider.Limits{MaxSchemaBytes: 100})
	assert.Contains(t, r.requireReply(llm.Request{Schema: verdictSchema}).Text, `"winner"`)
	assert.Contains(t, r.getLastCall().Prompt, string(verdictSchema.JSON))

	r.requireReply(llm.Request{Schema: &llm.Schema{Name: "small",
		JSON: []byte(`{"type":"object","additionalProperties":false}`)}})
	assert.Contains(t, string(r.getLastCall().Body), "output_config", "other schemas are still enforced")
}

func TestAzureDeploymentSwitchesTheLimitField(t *testing.T) {
	r := newFixture(t, fakeprovider.Azure)
	r.requireReply(llm.Request{MaxOutputTokens: 900})
	assert.Contains(t, string(r.getLastCall().Body), `"max_completion_tokens":900`)
}

func TestEffortParameter(t *testing.T) {
	forEachProvider(t, func(t *testing.T, r *fixture) {
		if r.provider.API == llm.Ollama {
			r.requireReply(llm.Request{Effort: run.EffortLow})
			assert.Empty(t, r.getLastCall().Effort, "the default model cannot think")
			r.SetOllamaModels(fakeprovider.OllamaModel{Name: "thinker", CanThink: true})
			r.selectModel("thinker")
		}
		for _, effort := range run.Efforts() {
			assert.Zero(t, r.requireReply(llm.Request{Effort: effort, Schema: verdictSchema}).Usage.RejectedRequests)
			if effort != run.EffortMedium || r.provider.Name != "deepseek" {
				assert.EqualValues(t, effort, r.getLastCall().Effort)
			}
		}
	})
	r := newFixture(t, "anthropic")
	r.selectModel("claude-haiku-4-5")
	assert.Zero(t, r.requireReply(llm.Request{Effort: run.EffortHigh}).Usage.RejectedRequests)
	assert.Empty(t, r.getLastCall().Effort)
}

func TestContentPartsAreRead(t *testing.T) {
	r := newFixture(t, fakeprovider.Custom)
	r.setResponse(fakeprovider.Response{Text: "Do not ship this change today.", ContentParts: true})
	assert.Equal(t, "Do not ship this change today.", r.requireReply(llm.Request{}).Text)
}

func TestRefusalCategory(t *testing.T) {
	for _, provider := range []string{"anthropic", fakeprovider.Azure} {
		r := newFixture(t, provider)
		r.setResponse(fakeprovider.Response{RefusalCategory: "cyber"})
		assert.Regexp(t, `declined to answer \(\w+: cyber\)`, r.requireFailure(llm.Refused, llm.Request{}).Message)
	}
}

func TestCancelledRequestReasoningUsage(t *testing.T) {
	r := newFixture(t, "openai")
	r.setResponse(fakeprovider.Response{FirstTokenDelay: time.Hour})
	ctx, cancel := context.WithTimeout(t.Context(), 1100*time.Millisecond)
	defer cancel()
	_, err := llm.Stream(ctx, r.provider, llm.Request{Model: r.model, Prompt: "Go."}, nil)
	assert.Positive(t, requireFault(t, llm.Transient, err).Usage.OutputTokens)
}

func TestClaudeCodeVariables(t *testing.T) {
	server := newServer(t)
	gateway := []string{"ANTHROPIC_BASE_URL=" + server.URL("anthropic"),
		"ANTHROPIC_AUTH_TOKEN=" + server.Key("anthropic"),
		"ANTHROPIC_API_KEY=for-anthropic-only", "ANTHROPIC_CUSTOM_HEADERS=X-Team: billing",
		"ANTHROPIC_DEFAULT_HAIKU_MODEL=gateway-small"}
	for alias, expectedPrefix := range map[string]string{
		"opus": "claude-opus-5", "sonnet[1m]": "claude-sonnet-5", "claude-opus-4-8[1m]": "claude-opus-4-8",
		"haiku": "gateway-small",
	} {
		model, _,
			err := llm.Probe(t.Context(), detectProviders(t, nil, append(gateway, "ANTHROPIC_MODEL="+alias)...)[0], "",
			nil)
		require.NoError(t, err, alias)
		assert.True(t, strings.HasPrefix(model.ID, expectedPrefix), model.ID)
	}
	header := server.Calls()[0].Header
	assert.Equal(t, []string{"Bearer " + server.Key("anthropic"), "", "billing"},
		[]string{header.Get("Authorization"), header.Get("X-Api-Key"), header.Get("X-Team")})
	assert.Empty(t, detectProviders(t, nil, "ANTHROPIC_AUTH_TOKEN=gateway-token"),
		"a gateway's token is not sent to Anthropic")
}

func TestConfiguredHeaders(t *testing.T) {
	server := newServer(t)
	key := server.Key(fakeprovider.Azure)
	configured := map[string]llm.Endpoint{"azure": {BaseURL: server.URL(fakeprovider.Azure), Model: "mine",
		Headers: map[string]string{"api-key": "${AZURE_KEY}"}}}
	provider := detectProviders(t, configured, "AZURE_KEY="+key)[0]
	_, _, err := llm.Probe(t.Context(), provider, "", nil)
	require.NoError(t, err)
	assert.Contains(t, provider.ListSecrets(), key)
	assert.Contains(t, llm.ListVariables(configured), "AZURE_KEY")

	for value, cause := range map[string]string{"": "AZURE_KEY, which is not set", "a\nX-Other: b": "does not allow"} {
		_, _, err = llm.Probe(t.Context(), detectProviders(t, configured, "AZURE_KEY="+value)[0], "", nil)
		assert.ErrorContains(t, err, cause)
	}
}
