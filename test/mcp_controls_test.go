package test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

func TestMCPControls(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	mcpClient := env.NewMCPClient()

	t.Run("an estimate makes no call", func(t *testing.T) {
		estimate := callTool(t, mcpClient, "orchestrate", toolArgs{"question": question, "estimate": "true", "maxCost": "2"})
		assert.Positive(t, estimate.Get("usage.calls").Int())
		assert.EqualValues(t, 2, estimate.Get("maxCostUsd").Int())
		assert.Empty(t, env.GetCalls())
	})

	t.Run("values may be JSON strings", func(t *testing.T) {
		reply := callToolAndWait(
			t,
			mcpClient,
			"orchestrate",
			toolArgs{
				"question": question,
				"strategy": "evaluate",
				"fastMode": "true",
				"options":  `["Buy, then adapt", "Build"]`,
				"criteria": `[{"name":"Upkeep","weight":"40%"},"Speed=60%"]`,
				"runId":    "own-id",
			},
		)
		assert.Equal(t, "completed", reply.Get("status").Str)
		var request run.Deliberation
		require.NoError(t, env.DialTemporal().DecodeInput(env.NewContext(), "own-id", "", &request))
		assert.Equal(t, []string{"Buy, then adapt", "Build"}, request.Options)
		assert.Len(t, request.Criteria, 2)
		assert.True(t, request.FastMode)
	})

	t.Run("govern takes metadata", func(t *testing.T) {
		reply := callToolAndWait(
			t,
			mcpClient,
			"govern",
			toolArgs{"userRequest": question, "approveAnswer": true, "effort": "low",
				"metadata": toolArgs{"priority": "high", "maxCost": "3", "requiresHumanApproval": true}},
		)
		assert.Equal(t, "waiting", reply.Get("status").Str)
		var request run.Govern
		require.NoError(t, env.DialTemporal().DecodeInput(env.NewContext(), reply.Get("runId").Str, "", &request))
		assert.Equal(t, run.High, request.Priority)
		assert.Equal(t, run.EffortLow, request.Effort)
		assert.Equal(t, new(3.0), request.MaxCost)
		assert.True(t, request.RequiresHumanApproval && request.ApproveAnswer)

		assertToolError(
			t,
			mcpClient,
			"govern",
			toolArgs{"userRequest": "q", "maxCost": 1, "metadata": `{"maxCost":2}`},
			"conflicts",
		)
		assertToolError(
			t,
			mcpClient,
			"govern",
			toolArgs{"userRequest": "q", "metadata": toolArgs{"only": "planning"}},
			"unknown argument",
		)
	})

	t.Run("messages name MCP's controls", func(t *testing.T) {
		assertToolError(t, mcpClient, "get_run", toolArgs{"runId": "--max-cost"}, `no run "--max-cost"; list_runs lists them`)
		reply := mcpClient.Call("orchestrate", toolArgs{"question": question, "maxCost": 0.00001})
		assert.True(t, reply.IsError)
		assert.Contains(t, reply.Text, "maxCost")
		assert.NotContains(t, reply.Text, "--max-cost")
	})

	t.Run("retry_run changes the cap", func(t *testing.T) {
		release := blockModelCalls(env)
		started := callTool(
			t,
			mcpClient,
			"orchestrate",
			toolArgs{"question": question, "fastMode": true, "detach": true, "maxCost": 4},
		)
		id := started.Get("runId").Str
		require.Equal(t, "running", started.Get("status").Str)
		callTool(t, mcpClient, "cancel_run", toolArgs{"runId": id})
		release()
		assert.Equal(
			t,
			"completed",
			callToolAndWait(t, mcpClient, "retry_run", toolArgs{"runId": id, "maxCost": 9}).Get("status").Str,
		)
		var request run.Common
		require.NoError(t, env.DialTemporal().DecodeInput(env.NewContext(), id, "", &request))
		assert.Equal(t, new(9.0), request.MaxCost)
		assert.GreaterOrEqual(t, callTool(t, mcpClient, "get_stats", nil).Get("runs").Int(), int64(1))
	})

	t.Run("a request without an id is reported", func(t *testing.T) {
		for _, args := range [][]string{{"mcp"}, {"tools", "security-scanner"}} {
			outcome := env.RunWithStdin(`{"jsonrpc":"2.0","method":"tools/list"}`+"\n", args...)
			assert.Contains(t, outcome.Stderr, `needs an "id"`)
			assert.Empty(t, outcome.Stdout)
		}
	})
}
