package llm

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/conclave/conclave/run"
)

var probeSchema = &Schema{Name: "probe", JSON: json.RawMessage(
	`{"type":"object","properties":{"status":{"type":"string","enum":["ready"]}},` +
		`"required":["status"],"additionalProperties":false}`)}

// Probe makes a short call with the fields and output limit of a run's calls, and times it.
// An empty modelID means the provider's default.
func Probe(ctx context.Context, p Provider, modelID string,
	overrides map[string]ModelSpec) (Model, time.Duration, error) {
	m, err := ResolveModel(ctx, p, modelID, overrides)
	if err != nil {
		return Model{}, 0, err
	}
	start := time.Now()
	_, err = Stream(ctx, p, Request{
		Model: m, System: "This is a connection test.", Prompt: "Report that you are ready.",
		Schema: probeSchema, Effort: run.EffortLow, MaxOutputTokens: m.InitialOutputTokens,
	}, nil)
	// A reply that reached the limit still shows that the model answers.
	if e, ok := errors.AsType[*Error](err); ok && e.Fault == Truncated {
		err = nil
	}
	return m, time.Since(start), err
}
