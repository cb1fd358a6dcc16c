package llm

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/llm/catalog"
)

// Initial output limits. Reasoning counts towards the limit, and the limit grows after a truncated reply.
const (
	reasoningOutputTokens = 32000
	answerOutputTokens    = 8192
	// Ollama allocates memory for the whole limit, so it starts lower.
	ollamaReasoningOutputTokens = 8192
	ollamaAnswerOutputTokens    = 2048
)

// fallbackPrice applies to a remote model with no listed price. It is that of the most expensive general models.
var fallbackPrice = Price{Input: 10, Output: 50}

// ModelSpec is an entry under "models:" in config.yaml, keyed "provider/model".
// Its non-zero fields replace the catalog's.
type ModelSpec struct {
	Price           *Price `json:"price,omitempty" yaml:"price"`
	ContextTokens   int    `json:"contextTokens,omitempty" yaml:"contextTokens"`
	MaxOutputTokens int    `json:"maxOutputTokens,omitempty" yaml:"maxOutputTokens"`
	Strength        int    `json:"strength,omitempty" yaml:"strength"`
}

func (s ModelSpec) applyTo(m *Model) {
	if s.Price != nil {
		m.Price = new(*s.Price)
	}
	m.ContextTokens = cmp.Or(s.ContextTokens, m.ContextTokens)
	m.MaxOutputTokens = cmp.Or(s.MaxOutputTokens, m.MaxOutputTokens)
	m.InitialOutputTokens = cmp.Or(s.MaxOutputTokens, m.InitialOutputTokens)
	m.Strength = cmp.Or(s.Strength, m.Strength)
}

// ResolveModel describes one of the provider's models; an empty modelID means its default.
func ResolveModel(ctx context.Context, p Provider, modelID string, overrides map[string]ModelSpec) (Model, error) {
	m, err := describeModel(ctx, p, cmp.Or(strings.TrimSpace(modelID), p.GetDefaultModelIDs()[0]))
	if err != nil {
		return Model{}, err
	}
	for _, id := range []string{catalog.TrimSnapshot(m.ID), strings.TrimSuffix(m.ID, ":latest"), m.ID} {
		overrides[p.Name+"/"+id].applyTo(&m)
	}
	if m.Price == nil {
		m.Price, m.IsPriceEstimated = new(fallbackPrice), true
	}
	return m, nil
}

func describeModel(ctx context.Context, p Provider, id string) (Model, error) {
	switch p.API {
	case Ollama:
		return describeOllama(ctx, p, id)
	case Command:
		if err := validateCommandModel(p, id); err != nil {
			return Model{}, err
		}
		// A program takes no output limit, so this only sizes the reservation.
		return p.newModel(cmp.Or(id, "default"), answerOutputTokens), nil
	case Anthropic:
		id = p.resolveClaudeAlias(id)
	}
	if id == "" {
		return Model{}, p.newError(Denied, "no model is configured. Set %s", p.getSettingName("MODEL", "model"))
	}
	m := p.newModel(id, reasoningOutputTokens)
	entry, isListed := catalog.Find(p.Name, id)
	if !isListed {
		return m, nil
	}
	price := entry.GetPrice(time.Now())
	m.Price = cmp.Or(m.Price, &price)
	m.ContextTokens, m.MaxOutputTokens, m.Strength = entry.ContextTokens, entry.MaxOutputTokens, getStrength(price)
	if !entry.SupportsReasoning {
		m.InitialOutputTokens, m.HasNoReasoning = answerOutputTokens, true
	}
	return m, nil
}

func (p Provider) newModel(id string, initialOutputTokens int) Model {
	m := Model{Provider: p.Name, ID: id, Local: p.Local, InitialOutputTokens: initialOutputTokens}
	if m.Local {
		m.Price = &Price{}
	}
	return m
}

// getStrength ranks a model from 1 to 5 by its output price, since the price table has no quality measure.
func getStrength(price Price) int {
	index, isThreshold := slices.BinarySearch([]float64{0.5, 3.5, 10, 20}, price.Output)
	if isThreshold {
		index++
	}
	return index + 1
}

// GetDefaultModelIDs returns the models to assign to participants round-robin. The result is never empty; a single
// "" means that the provider selects the model, or that none is configured.
func (p Provider) GetDefaultModelIDs() []string {
	if p.Model != "" {
		return []string{p.Model}
	}
	if len(p.Models) > 0 {
		return p.Models
	}
	b, _ := findBuiltin(p.Name)
	if ids := replaceRetiredModels(p.Name, b.models.defaults, time.Now()); len(ids) > 0 {
		return ids
	}
	return []string{""}
}

// replaceRetiredModels replaces each retired model with its successor, or omits it if it has none.
func replaceRetiredModels(provider string, ids []string, now time.Time) (current []string) {
	for _, id := range ids {
		// The count bounds a cycle of successors.
		for range 8 {
			entry, isListed := catalog.Find(provider, id)
			if isListed && entry.IsRetired(now) {
				id = entry.Successor
				continue
			}
			if isListed && !slices.Contains(current, id) {
				current = append(current, id)
			}
			break
		}
	}
	return current
}

// resolveClaudeAlias accepts the model names that Claude Code puts in ANTHROPIC_MODEL, such as "opus" and "sonnet[1m]".
func (p Provider) resolveClaudeAlias(id string) string {
	trimContextSuffix := func(id string) string { return strings.TrimSuffix(strings.TrimSuffix(id, "[1m]"), "[1M]") }
	id = trimContextSuffix(id)
	family := strings.ToLower(id)
	family = cmp.Or(map[string]string{"default": "sonnet", "opusplan": "opus", "best": "opus"}[family], family)
	if !slices.Contains(claudeFamilies, family) {
		return id
	}
	if configured := p.ModelAliases[family]; configured != "" {
		return trimContextSuffix(configured)
	}
	// Entries are sorted by id, so the last of a family is its newest.
	for _, entry := range slices.Backward(catalog.GetEntries()) {
		if entry.Provider == "anthropic" && strings.HasPrefix(entry.ID, "claude-"+family+"-") &&
			!entry.IsRetired(time.Now()) {
			return entry.ID
		}
	}
	return id
}

var claudeFamilies = []string{"fable", "haiku", "opus", "sonnet"}

// ListRoutingModels returns the models available to routing: the defaults, then the strongest and the cheapest. If a
// model or base URL is configured, it returns only the defaults.
func ListRoutingModels(ctx context.Context, p Provider, overrides map[string]ModelSpec) (models []Model, err error) {
	ids := p.GetDefaultModelIDs()
	if b, _ := findBuiltin(p.Name); p.Model == "" && len(p.Models) == 0 && p.hasDefaultBaseURL() {
		ids = replaceRetiredModels(p.Name, slices.Concat(ids, []string{b.models.strongest, b.models.cheapest}),
			time.Now())
	}
	for _, id := range ids {
		m, err := ResolveModel(ctx, p, id, overrides)
		if err != nil {
			return nil, err
		}
		models = append(models, m)
	}
	return models, nil
}

// ListModelIDs returns the provider's default, configured, installed and listed models, without retired ones.
func ListModelIDs(ctx context.Context, p Provider, overrides map[string]ModelSpec) (ids []string, err error) {
	if p.API == Ollama {
		if ids, err = listOllamaModels(ctx, p); err != nil {
			return nil, p.classifyError("", err)
		}
	}
	for name := range overrides {
		if id, isOwn := strings.CutPrefix(name, p.Name+"/"); isOwn {
			ids = append(ids, id)
		}
	}
	for _, entry := range catalog.GetEntries() {
		if entry.Provider == p.Name && !entry.IsRetired(time.Now()) {
			ids = append(ids, entry.ID)
		}
	}
	slices.Sort(ids)
	return slices.Concat(p.GetDefaultModelIDs(), ids), nil
}
