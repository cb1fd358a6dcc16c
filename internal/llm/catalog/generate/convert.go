package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/llm/catalog"
)

// providerNames maps the table's providers to Conclave's. x-ai is reached only through OpenRouter.
var providerNames = map[string]string{
	"openai": "openai", "anthropic": "anthropic", "gemini": "google", "groq": "groq",
	"deepseek": "deepseek", "openrouter": "openrouter", "xai": "x-ai",
}

var (
	// specializedModel matches ids of fine-tunes, restricted models, and models that are not for text chat.
	specializedModel = regexp.MustCompile(
		`^ft:|audio|tts|search|computer-use|guard|robotics|omni|genie|cyber|daybreak|rosalind|mythos|-law$|customtools|beta|multi-agent`,
	)
	longPromptKey = regexp.MustCompile(`^input_cost_per_token(_above_(\d+)k_tokens)$`)
)

// row is one model of the table.
type row map[string]any

func (r row) get[T any](key string) T {
	value, _ := r[key].(T)
	return value
}

// convertTable returns the priced chat models of the providers in providerNames.
func convertTable(table []byte) ([]catalog.Entry, error) {
	var rows map[string]row
	if err := json.Unmarshal(table, &rows); err != nil {
		return nil, fmt.Errorf("parse the price table: %w", err)
	}
	entries := map[[2]string]catalog.Entry{}
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		entry, isChatModel, err := convertRow(key, rows[key])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if isChatModel {
			entries[[2]string{entry.Provider, entry.ID}] = entry
		}
	}
	// catalog.Find matches a snapshot to its family, so an identical snapshot is redundant.
	maps.DeleteFunc(entries, func(_ [2]string, snapshot catalog.Entry) bool {
		id := snapshot.ID
		snapshot.ID = catalog.TrimSnapshot(id)
		return snapshot.ID != id && reflect.DeepEqual(snapshot, entries[[2]string{snapshot.Provider, snapshot.ID}])
	})
	return slices.SortedFunc(maps.Values(entries), func(a, b catalog.Entry) int {
		return cmp.Or(cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.ID, b.ID))
	}), nil
}

func convertRow(key string, r row) (entry catalog.Entry, isChatModel bool, err error) {
	tableProvider := r.get[string]("litellm_provider")
	entry = catalog.Entry{
		Provider:          providerNames[tableProvider],
		ID:                strings.TrimPrefix(key, tableProvider+"/"),
		ContextTokens:     int(r.get[float64]("max_input_tokens")),
		MaxOutputTokens:   int(r.get[float64]("max_output_tokens")),
		SupportsReasoning: r.get[bool]("supports_reasoning"),
		AcceptsEffort:     r.get[bool]("supports_reasoning"),
		AdaptiveThinking:  r.get[bool]("supports_adaptive_thinking"),
		CacheBreakpoint:   r.get[bool]("supports_prompt_cache_breakpoint"),
		ShutdownDate:      r.get[string]("deprecation_date"),
		Successor:         strings.TrimPrefix(r.get[string]("successor_model"), tableProvider+"/"),
	}
	if tableProvider == "anthropic" {
		entry.AcceptsEffort = r.get[bool]("supports_output_config")
	}
	isPriced := r.get[float64]("output_cost_per_token") > 0 && entry.ContextTokens > 0
	if entry.Provider == "" || r.get[string]("mode") != "chat" || !isPriced || specializedModel.MatchString(entry.ID) {
		return entry, false, nil
	}
	entry.Prices, err = convertPriceSchedule(r)
	return entry, true, err
}

func convertPriceSchedule(r row) ([]catalog.DatedPrice, error) {
	prices := []catalog.DatedPrice{{Price: convertPrice(r)}}
	current := maps.Clone(r)
	for _, item := range r.get[[]any]("scheduled_pricing") {
		change, _ := item.(map[string]any)
		maps.Copy(current, change)
		effectiveAt, err := time.Parse(time.RFC3339, current.get[string]("effective_at"))
		if err != nil {
			return nil, err
		}
		if price := convertPrice(current); !reflect.DeepEqual(price, prices[len(prices)-1].Price) {
			prices = append(prices, catalog.DatedPrice{EffectiveAt: effectiveAt, Price: price})
		}
	}
	return prices, nil
}

func convertPrice(r row) catalog.Price {
	getRate := func(key, suffix string) float64 {
		return math.Round(cmp.Or(r.get[float64](key+suffix), r.get[float64](key))*1e12) / 1e6
	}
	getRates := func(suffix string) catalog.Price {
		return catalog.Price{
			Input: getRate("input_cost_per_token", suffix), Output: getRate("output_cost_per_token", suffix),
			CacheRead: getRate("cache_read_input_token_cost",
				suffix), CacheWrite: getRate("cache_creation_input_token_cost", suffix),
		}
	}
	price := getRates("")
	for _, key := range slices.Sorted(maps.Keys(r)) {
		if match := longPromptKey.FindStringSubmatch(key); match != nil {
			thousands, _ := strconv.Atoi(match[2])
			long := getRates(match[1])
			price.LongPrompt = &catalog.LongPromptPrice{
				AboveTokens: 1000 * thousands, Input: long.Input, Output: long.Output, CacheRead: long.CacheRead,
				CacheWrite: long.CacheWrite,
			}
		}
	}
	return price
}
