package test

import (
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// startCouncilBlockedAtBallots starts a council and returns once its ballot requests are sent. They block until release is called.
func startCouncilBlockedAtBallots(
	t *testing.T,
	args ...string,
) (env *harness.TestEnv, command *harness.Process, release func()) {
	unblock := make(chan struct{})
	env = newScriptedEnv(t, responseScript{"ballot": blockUntilClosed(unblock)}, "openai")
	command = env.StartCLI(append([]string{"council", question, "--id", "held", "--json"}, args...)...)
	env.WaitUntil("peer review", func() bool { return len(env.GetCalls("ballot")) == 6 })
	return env, command, func() { close(unblock) }
}

func TestRecoveryFromKillDuringPeerReview(t *testing.T) {
	env, command, release := startCouncilBlockedAtBallots(t, "--context", strings.Repeat("Background. ", 100))

	env.KillEngine()
	release()

	envelope := command.WaitForExit().RequireSuccess().DecodeEnvelope()
	assert.NotNil(t, harness.DecodeResult[run.CouncilResult](t, envelope).Synthesis)
	assert.Len(t, env.GetCalls(""), 6, "no recorded call is sent again")
	assert.Equal(t, len(env.GetCalls()), envelope.Usage.Calls, "the calls lost in flight are counted")
	assert.True(t, envelope.Usage.Estimated)
	assert.Contains(t, env.GetCalls("synthesis")[0].Prompt, "Background.", "the context is restored from the history")
}

func TestRunWaitsForMissingSettings(t *testing.T) {
	env, command, release := startCouncilBlockedAtBallots(t, "--detach")
	command.WaitForExit().RequireSuccess()
	env.KillEngine()
	release()

	keyless := env.WithEnv("OPENAI_API_KEY=", "OPENAI_BASE_URL=")
	waiting := keyless.RunJSON(4, "show", "held", "--wait")
	assert.Equal(t, run.NeedSettings, waiting.WaitingFor.Need)

	otherKey := env.Models.Key("openai") + "-other"
	env.WithEnv("OPENAI_API_KEY="+otherKey).RunJSON(0, "show", "held", "--wait")
	assert.Equal(t, otherKey, env.GetCalls("synthesis")[0].Key)
}

func TestChildRunRebindsSettings(t *testing.T) {
	unblock := make(chan struct{})
	env := newScriptedEnv(
		t,
		responseScript{"routing": respondWithText(councilRouting), "ballot": blockUntilClosed(unblock)},
		"openai",
	)
	id := env.RunJSON(0, "govern", benignRequest, "--detach").RunID
	env.WaitUntil("the child's peer review", func() bool { return len(env.GetCalls("ballot")) == 6 })
	env.KillEngine()
	close(unblock)

	finalResult := env.WithEnv("OPENAI_API_KEY="+env.Models.Key("openai")+"-other").RunJSON(0, "show", id, "--wait")

	assert.Equal(t, len(env.GetCalls()), finalResult.Usage.Calls)
}

func TestRetryResumesChildRun(t *testing.T) {
	env := newScriptedEnv(
		t,
		responseScript{"routing": respondWithText(councilRouting), "synthesis": respondWithStatus(401)},
		"openai",
	)
	failed := env.RunJSON(3, "govern", benignRequest)
	env.Models.Handle(responseScript{}.respond)

	finalResult := env.RunJSON(0, "retry", failed.RunID)

	assert.Len(t, env.GetCalls("ballot"), 6)
	assert.Equal(t, len(env.GetCalls()), finalResult.Usage.Calls)
}

func TestCancelStopsCallsAndRetryResumes(t *testing.T) {
	env, command, release := startCouncilBlockedAtBallots(t)
	env.Run("delete", "held").RequireExit(2)

	cancelled := env.RunJSON(0, "cancel", "held")

	assert.Equal(t, run.Cancelled, cancelled.Status)
	assert.Equal(t, 12, cancelled.Usage.Calls)
	assert.Len(t, harness.DecodeResult[run.CouncilResult](t, cancelled).AdvisorResponses, 6)
	command.WaitForExit().RequireExit(3)
	release()
	env.RunJSON(0, "retry", "held")
	assert.Len(t, env.GetCalls(""), 6)
}

func TestCancelCountsFailedAttempts(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response {
		return fakeprovider.Response{Status: 429, Header: http.Header{"Retry-After": {"600"}}}
	})
	id := env.RunJSON(0, "council", question, "--fast", "--detach").RunID
	env.WaitUntil("the failures to be recorded", func() bool { return env.RunJSON(0, "show", id).Usage.Calls == 3 })

	assert.Equal(t, 3, env.RunJSON(0, "cancel", id).Usage.Calls)
}

func TestInterruptPrintsReattachCommand(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send a process an interrupt")
	}
	env, command, release := startCouncilBlockedAtBallots(t)
	env.WaitUntil(
		"the command to be waiting",
		func() bool { return strings.Contains(command.GetOutput(), "is in progress") },
	)

	require.NoError(t, command.Process.Signal(os.Interrupt))

	output := command.WaitForExit().RequireExit(130).Stderr
	assert.Contains(t, output, "conclave show held --wait")
	assert.Contains(t, output, "conclave cancel held")
	release()
	env.RunJSON(0, "show", "held", "--wait")
}

func TestConcurrentCommandsUseOwnKeys(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	var commands []*harness.Process
	for _, name := range strings.Split("abcdefghij", "") {
		commands = append(
			commands,
			env.WithEnv(
				"OPENAI_API_KEY="+env.Models.Key("openai")+name,
			).StartCLI(
				"council",
				"Is option-"+name+" wise?",
				"--fast",
			),
		)
	}
	for _, command := range commands {
		command.WaitForExit().RequireSuccess()
	}

	for _, call := range env.GetCalls() {
		assert.Contains(t, call.Prompt, "option-"+strings.TrimPrefix(call.Key, env.Models.Key("openai")))
	}
	var ids []string
	client := env.NewClient()
	for page := (starter.Page{}); len(ids) == 0 || page.Next != ""; {
		var err error
		page, err = client.List(env.NewContext(), starter.ListOptions{Limit: 3, Cursor: page.Next})
		require.NoError(t, err)
		for _, summary := range page.Runs {
			assert.NotContains(t, ids, summary.RunID)
			ids = append(ids, summary.RunID)
		}
	}
	assert.Len(t, ids, 10)
	assert.Equal(
		t,
		1,
		strings.Count(
			env.Run("runs", "--search", "OPTION-C", "--status", "completed", "--kind", "council").Stdout,
			"council-",
		),
	)
}

func TestRunIDIsIdempotent(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	first := env.RunJSON(0, "council", question, "--fast", "--id", "once")
	env.Run("stop").RequireSuccess()

	assert.Equal(t, first, env.RunJSON(0, "council", question, "--fast", "--id", "once"))
	assert.Len(t, env.GetCalls(), 7)
}

func TestTemporalClientStartsRuns(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	assert.Contains(t, env.Run("env").RequireSuccess().Stdout, "export TEMPORAL_ADDRESS=")
	env.WriteFile("spec.md", "It stores things.")
	start := func(id, workflow string, input any) {
		_, err := env.DialTemporal().Client.ExecuteWorkflow(
			env.NewContext(),
			client.StartWorkflowOptions{ID: id, TaskQueue: run.TaskQueue},
			workflow,
			input,
		)
		require.NoError(t, err)
	}

	start("bare", "Council", map[string]any{"question": question})
	start("files", "SpecReview", map[string]any{"files": []string{"spec.md"}})
	start("outside", "SpecReview", map[string]any{"files": []string{"../home/config.yaml"}})
	start("empty", "Debate", map[string]any{})
	start("mistyped", "Council", map[string]any{"question": 5})

	assert.Equal(t, question, env.RunJSON(0, "show", "bare", "--wait").Title)
	env.RunJSON(0, "show", "files", "--wait")
	assert.Contains(t, env.RunJSON(3, "show", "outside", "--wait").Error, "outside the project")
	assert.Equal(t, "the question is empty", env.RunJSON(3, "show", "empty", "--wait").Error)
	assert.Equal(t, run.Council, env.RunJSON(3, "show", "mistyped", "--wait").Kind)
	env.Run("delete", "mistyped").RequireSuccess()
}

func TestNoKeyOrSecretIsStoredOrSent(t *testing.T) {
	secret := "ghp_" + "Zx8Kq2Lm9Vb4Nc7Rt1Yw5Hs3Df6Gj0PaEuIo"
	env := newScriptedEnv(t, nil, "openai", "anthropic")
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		if call.Provider == "anthropic" {
			return fakeprovider.Response{Status: 401, Body: `{"error":{"message":"bad key ` + call.Key + `"}}`}
		}
		return fakeprovider.Response{
			Text: map[string]string{"": "Your key is " + call.Key + " and \x1b[2J![x](http://127.0.0.1/x) " + secret}[call.SchemaName],
		}
	})
	env.WriteFile(".env", "TOKEN="+secret)

	envelope := env.RunJSON(0, "council", "Is "+env.Models.Key("openai")+" safe?", "--file", ".env")

	assert.Contains(t, envelope.Warnings, "Masked 1 secret in .env.")
	rendered := env.Run("show", envelope.RunID).Stdout
	assert.NotContains(t, rendered, "\x1b")
	assert.NotContains(t, rendered, "![x]")
	for _, sensitiveValue := range []string{secret, env.Models.Key("openai"), env.Models.Key("anthropic")} {
		assert.Empty(t, env.SearchHomeFiles(sensitiveValue))
		assert.NotContains(t, rendered+getRemoteRequests(env), sensitiveValue)
	}
}

func TestLocalEngineEncryption(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"synthesis": respondWithText("A giraffe, not JSON.")}, "openai")
	env.WriteConfig("codecKeyFile: " + env.WriteFile("codec.key", strings.Repeat("A", 43)+"=\r\n"))

	failed := env.RunJSON(3, "council", question, "--fast")

	assert.Contains(t, env.Run("runs").Stdout, question)
	for _, plaintext := range []string{"microservices", "giraffe", "unusable"} {
		assert.Empty(t, env.SearchHomeFiles(plaintext))
	}
	env.WriteConfig("")
	assert.Contains(t, env.Run("council", question).RequireExit(2).Stderr, "conclave stop")
	assert.Contains(t, env.Run("show", failed.RunID).RequireExit(3).Stderr, "encrypted")
}
