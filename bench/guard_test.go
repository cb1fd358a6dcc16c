package bench

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// startGuardHook passes command to the hook as data. Nothing runs it.
func startGuardHook(env *harness.TestEnv, command, wait string) *harness.Process {
	event, err := json.Marshal(map[string]any{"hook_event_name": "PreToolUse", "session_id": "benchmark",
		"cwd":       env.Dir,
		"tool_name": "Bash", "tool_input": map[string]string{"command": command}})
	require.NoError(env.T, err)
	return env.StartProcess(string(event), env.Binary, "guard", "hook", "claude-code", "--wait", wait)
}

func BenchmarkGuardAllowedCall(b *testing.B) {
	env := harness.New(b)
	newSampler := func(command string) func() time.Duration {
		return func() time.Duration {
			return measureDuration(func() {
				require.Empty(b, startGuardHook(env, command, "0s").WaitForExit().RequireSuccess().Stdout)
			})
		}
	}

	elapsed := measureMedians(101,
		func() time.Duration { return measureDuration(func() { env.Run("--version").RequireSuccess() }) },
		newSampler("cd src && go test ./... 2>&1 | tail -n 20; git status --short"),
		newSampler("curl -s https://example.com/status | jq .state"))

	recordRatio(b, "", elapsed[1], elapsed[0], "--version", 1.15)
	recordRatio(b, "with a secret scan", elapsed[2], elapsed[0], "--version", noTarget)
	require.NoFileExists(b, env.Home.DatabasePath())
}

// BenchmarkGuardApproval measures from the start of the approving call to the exit of the waiting hook.
func BenchmarkGuardApproval(b *testing.B) {
	env, sampleCount := harness.New(b), 0
	client := env.NewClient()

	elapsed := measureMedians(15, func() time.Duration {
		sampleCount++
		command := fmt.Sprintf("git push --force origin branch-%d", sampleCount)
		id := regexp.MustCompile(`tool-approval-[\w-]+`).FindString(startGuardHook(env, command,
			"0s").WaitForExit().Stdout)
		hook := startGuardHook(env, command, "1m")
		time.Sleep(time.Second) // The hook starts and connects before the measurement.
		return measureDuration(func() {
			_, err := client.Decide(env.NewContext(), id, run.Decision{Decision: run.Approve})
			require.NoError(b, err)
			require.Empty(b, hook.WaitForExit().RequireSuccess().Stdout)
		})
	})

	recordRow(b, "", formatMillis(elapsed[0]), "", elapsed[0].Seconds(), 0.3, "s")
}
