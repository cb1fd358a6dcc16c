package modelcall

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/deliberation/routing"
	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/temporal/outputs"
	"github.com/conclave/conclave/internal/temporal/payload"
)

// runTestTurn runs reply against a project with one long file, and returns the turn as it was stored.
func runTestTurn(t *testing.T, reply llm.Reply) (*payload.Turn, storedTurn) {
	storage := outputs.Store{Home: datadir.Home{Dir: t.TempDir()}, Converter: converter.GetDefaultDataConverter()}
	file := snapshot.File{Path: "a.txt", MaskedText: strings.Repeat(strings.Repeat("word ", 40)+"\n", 2000)}
	current := turn{storage: storage, keys: []string{"a-provider-key"}, resultTokens: routing.MaxTurnResultTokens,
		files: snapshot.Open(&snapshot.Manifest{Files: []snapshot.File{file}}, nil)}
	summary, err := current.runCalls(t.Context(), reply, func(arguments string) string { return arguments })
	require.NoError(t, err)
	var stored storedTurn
	require.NoError(t, storage.GetKeyed("", summary.Key, &stored))
	return summary, stored
}

func TestRunCalls(t *testing.T) {
	t.Run("every call gets a result, within the turn's limits", func(t *testing.T) {
		var calls []llm.ToolCall
		for index := range 30 {
			calls = append(calls, llm.ToolCall{Name: "read_file",
				Arguments: fmt.Sprintf(`{"path":"a.txt","startLine":%d}`, index+1)})
		}
		summary, stored := runTestTurn(t, llm.Reply{Turn: &llm.Turn{Calls: calls}})
		for index, call := range stored.Calls {
			assert.NotEmpty(t, call.Result)
			assert.Equal(t, index >= maxCallsPerTurn, call.IsError, index)
		}
		assert.Less(t, summary.Tokens, routing.MaxTurnResultTokens*11/10)
		assert.Len(t, summary.Calls, maxCallsPerTurn+1)
	})

	t.Run("a repeat in other spelling", func(t *testing.T) {
		summary, _ := runTestTurn(t, llm.Reply{Turn: &llm.Turn{Calls: []llm.ToolCall{
			{Name: "read_file", Arguments: `{"path":"a.txt"}`},
			{Name: "read_file", Arguments: `{"start_line":1,"path":"./a.txt"}`}}}})
		assert.Contains(t, summary.Calls[1].Error, "already made")
		assert.False(t, summary.IsRepeat)
	})

	t.Run("a secret in the reasoning or the arguments is not stored", func(t *testing.T) {
		for _, reply := range []llm.Reply{
			{TurnText: "a-provider-key", Turn: &llm.Turn{Calls: []llm.ToolCall{{Name: "list_files"}}}},
			{Turn: &llm.Turn{Calls: []llm.ToolCall{{Name: "list_files", Arguments: `{"glob":"a-provider-key"}`}}}},
		} {
			reply.Turn.Message = []byte(`"a-provider-key"`)
			summary, stored := runTestTurn(t, reply)
			assert.Nil(t, stored.Message)
			assert.NotContains(t, fmt.Sprint(*summary, stored), "a-provider-key")
		}
	})
}

func TestGetResultTokenLimit(t *testing.T) {
	getLimit := func(contextTokens, addedTokens int) int {
		return getResultTokenLimit(payload.Call{Model: llm.Model{ContextTokens: contextTokens}, MaxOutputTokens: 2048,
			Loop: &payload.ToolLoop{AddedTokens: addedTokens}})
	}
	assert.Equal(t, routing.MaxTurnResultTokens, getLimit(0, 50_000))
	assert.Equal(t, routing.MaxTurnResultTokens, getLimit(200_000, 50_000))
	assert.InDelta(t, 2400, getLimit(8192, 1000), 100)
	assert.Zero(t, getLimit(8192, 4500))
}
