package test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

func TestKilledBackupLeavesNoCopy(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	env.RunJSON(0, "council", question, "--fast")
	// Compressing this sparse file keeps the backup running after it has copied the database.
	large := filepath.Join(env.Home.Dir, "large")
	require.NoError(t, errors.Join(os.WriteFile(large, nil, 0o600), os.Truncate(large, 4<<30)))
	directory := t.TempDir()

	backup := env.StartCLI("backup", filepath.Join(directory, "backup.zip"))
	env.WaitUntil("the database copy", func() bool {
		copies, _ := filepath.Glob(filepath.Join(directory, "*", "conclave.db"))
		return len(copies) > 0
	})
	require.NoError(t, backup.Process.Kill())
	backup.WaitForExit()

	env.Run("councils").RequireSuccess()
	entries, err := os.ReadDir(directory)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestInterruptedDeleteIsResumed(t *testing.T) {
	t.Parallel()
	const marker = "quokka-marmalade"
	env := harness.New(t, "openai")

	t.Run("the engine is killed before it overwrites the text", func(t *testing.T) {
		id := env.RunJSON(0, "council", marker, "--fast").RunID
		// An open read transaction keeps the engine from emptying the write-ahead log.
		database, err := datadir.OpenReadOnly(env.Home.DatabasePath())
		require.NoError(t, err)
		transaction, err := database.BeginTx(env.NewContext(), nil)
		require.NoError(t, err)
		require.NoError(t, transaction.QueryRow("SELECT count(*) FROM executions").Scan(new(int)))

		deletion, temporal := env.StartCLI("delete", id), env.DialTemporal()
		env.WaitUntil("the run to disappear", func() bool {
			_, err := temporal.DescribeRun(env.NewContext(), id)
			return errors.Is(err, run.ErrUnknownRun)
		})
		require.NoError(t, deletion.Process.Kill())
		deletion.WaitForExit()
		env.KillEngine()
		require.NoError(t, errors.Join(transaction.Rollback(), database.Close()))
		require.NotEmpty(t, env.SearchHomeFiles(marker))

		env.Run("show", id).RequireExit(2)
		assert.Empty(t, env.SearchHomeFiles(marker))
	})

	t.Run("the command is killed before it reaches the engine", func(t *testing.T) {
		id := env.RunJSON(0, "council", marker, "--fast").RunID
		description, err := env.DialTemporal().DescribeRun(env.NewContext(), id)
		require.NoError(t, err)
		entry, err := env.Home.BeginOperation(datadir.OperationDelete,
			datadir.JournalRecord{RunID: id, Execution: description.GetWorkflowExecutionInfo().GetExecution().GetRunId()})
		require.NoError(t, err)
		require.Error(t, entry.Finish(errors.New("killed")))

		assert.NotContains(t, env.Run("runs").RequireSuccess().Stdout, id)
		assert.Empty(t, env.SearchHomeFiles(marker))
	})
}

func TestReminderIsSentAfterARestart(t *testing.T) {
	t.Parallel()
	const secretPath = "/hook-path-" + "secret"
	for _, scope := range []string{"user", "project"} {
		t.Run(scope+" config", func(t *testing.T) {
			t.Parallel()
			var isReminded atomic.Bool
			hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); r.URL.Path == secretPath && strings.Contains(string(body), `"reminder":true`) {
					isReminded.Store(true)
				}
			}))
			t.Cleanup(hook.Close)
			env := harness.New(t, "openai").WithEnv("HOOK=" + hook.URL + secretPath)
			const config = "governance:\n  webhook: ${HOOK}\n"
			if scope == "user" {
				env.WriteConfig(config)
			} else {
				env.WriteFile(".conclave.yaml", config)
				env.Run("trust").RequireSuccess()
			}
			waiting := env.RunJSON(4, "govern", question, "--require-approval", "--deadline", "40s")

			stopped := env.Run("stop").RequireSuccess()
			assert.Contains(t, stopped.Stderr, waiting.RunID)
			assert.Contains(t, stopped.Stderr, waiting.Review().ID)

			// This command has no provider key and another directory, so it cannot return the run's settings.
			other := env.WithEnv("OPENAI_API_KEY=")
			other.Dir = t.TempDir()
			other.Run("runs").RequireSuccess()
			env.WaitUntil("the reminder", isReminded.Load)
			assert.Empty(t, env.SearchHomeFiles(secretPath))
		})
	}
}

// startRunWithBallotsInFlight starts a fast council, directly or as a step. Its three opinions complete,
// and its three ballots stay in flight until unblock is closed.
func startRunWithBallotsInFlight(env *harness.TestEnv, args ...string) (id string, unblock chan struct{}) {
	env.WriteFile("steps.yaml", "steps: [{name: ask, strategy: council, params: {question: 'Ship it?', fastMode: true}}]")
	unblock = make(chan struct{})
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		if call.Schema == nil {
			return fakeprovider.Response{Text: "An opinion."}
		}
		return fakeprovider.Response{BlockUntil: unblock}
	})
	id = env.RunJSON(0, append(args, "--detach")...).RunID
	env.WaitUntil("the ballots", func() bool { return len(env.GetCalls()) >= 6 })
	return id, unblock
}

func TestTerminatedChildIsCounted(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	id, _ := startRunWithBallotsInFlight(env, "sequence", "steps.yaml")
	temporal := env.DialTemporal()
	description, err := temporal.DescribeRun(env.NewContext(), id)
	require.NoError(t, err)
	require.Len(t, description.GetPendingChildren(), 1)
	childID := description.GetPendingChildren()[0].GetWorkflowId()
	require.NoError(t, temporal.Client.TerminateWorkflow(env.NewContext(), childID, "", "history too large"))

	parent := env.RunJSON(3, "show", id, "--wait")
	assert.Contains(t, parent.Error, "history too large")
	assert.Equal(t, 6, parent.Usage.Calls)
}

func TestTerminatedRunKeepsItsUsage(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{"council": {"council", question, "--fast"}, "sequence": {"sequence", "steps.yaml"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t, "openai")
			id, unblock := startRunWithBallotsInFlight(env, args...)
			require.NoError(t, env.DialTemporal().Client.TerminateWorkflow(env.NewContext(), id, "", "history too large"))

			terminated := env.RunJSON(3, "show", id)
			assert.Contains(t, terminated.Error, "history too large")
			assert.Equal(t, 6, terminated.Usage.Calls)
			assert.Positive(t, terminated.Usage.KnownCostUSD)
			assert.True(t, terminated.Usage.Estimated)
			env.WaitUntil("the list to show the usage", func() bool {
				var page struct{ Runs []run.Summary }
				env.Run("runs", "--json").RequireSuccess().Decode(&page)
				return len(page.Runs) == 1 && page.Runs[0].Usage.Calls == 6
			})

			close(unblock)
			assert.Equal(t, 10, env.RunJSON(0, "retry", id).Usage.Calls, "three more ballots and the chair")
		})
	}
}
