package llm_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/llm/catalog"
	"github.com/conclave/conclave/internal/testutil/property"
)

func detectAllBuiltins(t *testing.T) []llm.Provider {
	var env []string
	for _, name := range llm.ListKeyVariables() {
		env = append(env, name+"=placeholder")
	}
	return detectProviders(t, nil, env...)
}

func TestRoutingModelPrices(t *testing.T) {
	for _, p := range detectAllBuiltins(t) {
		choices, err := llm.ListRoutingModels(t.Context(), p, nil)
		require.NoError(t, err)
		first, err := llm.ResolveModel(t.Context(), p, "", nil)
		require.NoError(t, err)
		assert.Equal(t, first, choices[0])
		assert.Less(t, 13*first.Price.GetUncachedCost(4000, 2000), 0.5, first)
		for _, m := range choices {
			assert.True(t, m.Price != nil && m.Price.Output > 0 && !m.IsPriceEstimated && m.MaxOutputTokens > 0 &&
				m.Strength > 0, m)
		}
	}
}

func TestRoutingModelsWithOverride(t *testing.T) {
	for setting, expected := range map[string]int{"OTHER=1": 3, "OPENAI_MODEL=gpt-4o": 1,
		"OPENAI_BASE_URL=http://127.0.0.1:1/v1": 1} {
		choices, err := llm.ListRoutingModels(t.Context(), detectProviders(t, nil, "OPENAI_API_KEY=k", setting)[0], nil)
		require.NoError(t, err)
		assert.Len(t, choices, expected, setting)
	}
}

func TestResolve(t *testing.T) {
	resolve := func(provider, id string, overrides map[string]llm.ModelSpec) llm.Model {
		m, err := llm.ResolveModel(t.Context(), llm.Provider{Name: provider}, id, overrides)
		require.NoError(t, err)
		assert.Equal(t, id, m.ID)
		return m
	}
	t.Run("a snapshot matches its family", func(t *testing.T) {
		assert.Equal(t, resolve("openai", "gpt-4o-mini", nil).Price,
			resolve("openai", "gpt-4o-mini-2024-07-18", nil).Price)
		assert.Equal(t, 200_000, resolve("anthropic", "claude-opus-4-5-20251101", nil).ContextTokens)
	})
	t.Run("OpenRouter has the maker's price", func(t *testing.T) {
		assert.Equal(t, resolve("anthropic", "claude-opus-5-6", nil).Price,
			resolve("openrouter", "anthropic/claude-opus-5.6", nil).Price)
	})
	t.Run("an unlisted model has a conservative price", func(t *testing.T) {
		m := resolve("openai", "gpt-5.5-unlisted", nil)
		assert.True(t, m.IsPriceEstimated)
		bill := m.CalculateUsage(llm.Usage{InputTokens: 1e6, OutputTokens: 1e6})
		assert.True(t, bill.Estimated)
		assert.InDelta(t, 60, *bill.CostUSD, 1e-9)
	})
	t.Run("config replaces the price and the output limit", func(t *testing.T) {
		m := resolve("openai", "gpt-4o-2024-08-06",
			map[string]llm.ModelSpec{"openai/gpt-4o": {Price: &llm.Price{Input: 9}, MaxOutputTokens: 90_000}})
		assert.Equal(t, &llm.Price{Input: 9}, m.Price)
		assert.Equal(t, []int{128_000, 90_000}, []int{m.ContextTokens, m.InitialOutputTokens})
	})
	t.Run("a custom endpoint needs a model", func(t *testing.T) {
		_, err := llm.ResolveModel(t.Context(), llm.Provider{Name: "lab"}, "", nil)
		assert.ErrorContains(t, err, "providers.lab.model")
		m, err := llm.ResolveModel(t.Context(), llm.Provider{Name: "lab", Model: "m", Local: true}, "", nil)
		require.NoError(t, err)
		assert.True(t, m.Local && *m.Price == llm.Price{} && !m.IsPriceEstimated)
	})
}

func TestRetiredDefaultIsReplacedBySuccessor(t *testing.T) {
	ids := []string{"claude-opus-4-5"}
	assert.Equal(t, ids, llm.ReplaceRetiredModels("anthropic", ids, time.Date(2027, 1, 21, 0, 0, 0, 0, time.UTC)))
	entry, _ := catalog.Find("anthropic", ids[0])
	assert.Equal(t, []string{entry.Successor},
		llm.ReplaceRetiredModels("anthropic", ids, time.Date(2027, 1, 22, 0, 0, 0, 0, time.UTC)))
}

func TestCalculateUsage(t *testing.T) {
	getCost := func(price llm.Price, usage llm.Usage) float64 {
		return llm.Model{Price: &price}.CalculateUsage(usage).KnownCostUSD
	}
	usage := llm.Usage{InputTokens: 6e6, CacheReadTokens: 2e6, CacheWriteTokens: 3e6, OutputTokens: 1e6}
	assert.InDelta(t, 2+0.4+7.5+10, getCost(llm.Price{Input: 2, Output: 10, CacheRead: 0.2, CacheWrite: 2.5}, usage),
		1e-9)
	assert.InDelta(t, 12+10, getCost(llm.Price{Input: 2, Output: 10}, usage), 1e-9, "unpriced caching is not free")
	long := &catalog.LongPromptPrice{AboveTokens: 1e6, Input: 4, Output: 15}
	assert.InDelta(t, 24+15, getCost(llm.Price{Input: 2, Output: 10, LongPrompt: long}, usage), 1e-9)
	usage.ReportedCostUSD, usage.HasReportedCost = 0.5, true
	assert.InDelta(t, 0.5, getCost(llm.Price{Input: 2, Output: 10}, usage), 1e-9)
}

func TestMaxCostIsUpperBound(t *testing.T) {
	rate := rapid.Float64Range(0, 100)
	property.Check(t, func(t *rapid.T) {
		price := &llm.Price{Input: rate.Draw(t, "in"), Output: rate.Draw(t, "out"), CacheRead: rate.Draw(t, "read"),
			CacheWrite: rate.Draw(t, "write")}
		drawCount := func(n int) int { return rapid.IntRange(0, n).Draw(t, "count") }
		inputLimit, outputLimit := drawCount(1<<20), drawCount(1<<16)
		u := llm.Usage{InputTokens: drawCount(inputLimit), OutputTokens: drawCount(outputLimit)}
		u.CacheReadTokens = drawCount(u.InputTokens)
		u.CacheWriteTokens = drawCount(u.InputTokens - u.CacheReadTokens)
		require.LessOrEqual(t, llm.Model{Price: price}.CalculateUsage(u).KnownCostUSD,
			price.GetMaxCost(inputLimit, outputLimit)+1e-9)
	})
}

func TestEstimateTokens(t *testing.T) {
	assert.Zero(t, llm.EstimateTokens(""))
	for text, charactersPerToken := range map[string]float64{
		"Should we move the billing service to its own database this year? ":  4.7,
		"if err := db.Query(ctx, id); err != nil {\n\t\treturn nil, err\n}\n": 3,
		"q83vEjRWeJq8/f4B+7Zk1XyTn0aLw5Hc":                                    1.4,
		"我们今年应该把计费服务迁移到独立的数据库吗？":                                              1.3,
	} {
		text = strings.Repeat(text, 50)
		assert.InEpsilon(t, float64(len([]rune(text)))/charactersPerToken, llm.EstimateTokens(text), 0.25, "%.30s",
			text)
	}
}
