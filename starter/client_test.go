package starter

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func newTestClient(t *testing.T) *Client {
	t.Helper()
	client, err := New(Options{Home: t.TempDir(), Project: t.TempDir(), Binary: filepath.Join(t.TempDir(), "missing"),
		Confined: true, Getenv: func(name string) string { return map[string]string{"OLLAMA_HOST": "off"}[name] }})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func getError[T any](_ T, err error) error { return err }

func TestInvalidRequestStartsNoEngine(t *testing.T) {
	client, ctx := newTestClient(t), t.Context()
	unknownTool := run.SequenceRequest{Steps: []run.SequenceStep{{Name: "a", MCP: "db-schema", Tool: "missing"}}}
	outsideFile := run.Deliberation{Question: "Why?", Files: []string{"../outside.txt"}}
	for expected, err := range map[string]error{
		"question":            getError(client.Deliberate(ctx, run.Deliberation{})),
		"No model provider":   getError(client.Deliberate(ctx, run.Deliberation{Question: "Why?"})),
		"outside the project": getError(client.Deliberate(ctx, outsideFile)),
		"unknown workflow":    getError(client.Check(ctx, run.CheckRequest{Workflow: "missing"})),
		"unknown tool":        getError(client.Sequence(ctx, unknownTool)),
		"invalid limit":       getError(client.List(ctx, ListOptions{Limit: -1})),
		"unknown status":      getError(client.List(ctx, ListOptions{Status: "missing"})),
	} {
		t.Run(expected, func(t *testing.T) {
			assert.ErrorContains(t, err, expected)
			assert.True(t, run.IsInvalid(err))
		})
	}
	assert.False(t, client.engine.HasLocalRuns())
}

func TestEmptyHomeNeedsNoEngine(t *testing.T) {
	client := newTestClient(t)
	page, err := client.List(t.Context(), ListOptions{Search: "word"})
	require.NoError(t, err)
	assert.Equal(t, Page{Runs: []run.Summary{}}, page)
	stats, err := client.Stats(t.Context())
	require.NoError(t, err)
	encoded, err := json.Marshal(stats)
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"costUsd":0},"kinds":[],"models":[],"agents":[]`)
}

func TestFindChangedFields(t *testing.T) {
	stored := run.Deliberation{Question: "Why?", SettingsID: "first", MaxCost: new(1.0), Model: "a"}
	changed, err := findChangedFields(stored, run.Deliberation{Question: "How?", SettingsID: "second"})
	require.NoError(t, err)
	assert.Equal(t, []string{"model", "question"}, changed)
}

func TestCheckAnswers(t *testing.T) {
	var envelope run.Envelope
	require.NoError(t, json.Unmarshal([]byte(`{"waitingFor":{"simulation":{"prompts":[{"id":"a"}]}}}`), &envelope))
	for expected, answers := range map[string][]run.Answer{
		"expected 1 to 1 entries": nil,
		"unknown prompt id":       {{ID: "b", Text: "text"}},
		"non-empty text":          {{ID: "a", Text: " "}},
	} {
		t.Run(expected, func(t *testing.T) {
			assert.ErrorContains(t, getError(checkAnswers(envelope, answers)), expected)
		})
	}
	t.Run("masks a copy", func(t *testing.T) {
		token := "ghp_" + "x7Kq2Lm9Zr4Tb8Vn" + "1Yc5Wd3Hf6Jg0Ps4Ua2E"
		answers := []run.Answer{{ID: "a", Text: "Use " + token}}
		masked, err := checkAnswers(envelope, answers)
		require.NoError(t, err)
		assert.NotContains(t, masked[0].Text, token)
		assert.Contains(t, answers[0].Text, token)
	})
}

func TestDescribeOutcome(t *testing.T) {
	approved := run.AuditEntry{ReviewID: "review-1", Event: run.EventApproved, Actor: "first"}
	late := run.AuditEntry{ReviewID: "review-1", Event: run.EventIgnored, Detail: "not open"}
	envelope := run.Envelope{Audit: []run.AuditEntry{approved, late}}

	assert.True(t, describeOutcome(envelope, approved).Stood)
	outcome := describeOutcome(envelope, late)
	assert.False(t, outcome.Stood)
	assert.Contains(t, outcome.Message, "already approved by first")
}
