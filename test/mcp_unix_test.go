//go:build unix

package test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
)

func TestMCPRespondsWhileEngineIsSuspended(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	env.NewClient()
	engine := env.Home.ReadEngineRecord().PID
	resumeEngine := func() { _ = syscall.Kill(engine, syscall.SIGCONT) }
	defer resumeEngine()
	stopResult := make(chan error, 1)
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		if call.SchemaName == "synthesis" {
			env.Models.Handle(nil)
			stopResult <- syscall.Kill(engine, syscall.SIGSTOP)
		}
		return fakeprovider.Response{}
	})

	reply := callTool(
		t,
		env.WithEnv("CONCLAVE_MCP_WAIT=5s").NewMCPClient(),
		"orchestrate",
		toolArgs{"question": question, "fastMode": true},
	)
	require.Equal(t, "running", reply.Get("status").Str)
	env.WaitUntil("the engine to be suspended", func() bool { return len(stopResult) > 0 })
	require.NoError(t, <-stopResult)
	assertToolError(
		t,
		env.WithEnv("CONCLAVE_MCP_WAIT=0s").NewMCPClient(),
		"orchestrate",
		toolArgs{"question": question},
		"list_runs",
	)

	resumeEngine()
	assert.Equal(
		t,
		"completed",
		callToolAndWait(t, env.NewMCPClient(), "get_run", toolArgs{"runId": reply.Get("runId").Str}).Get("status").Str,
	)
}
