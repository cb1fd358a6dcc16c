package test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

func listRuns(env *harness.TestEnv, args ...string) []run.Summary {
	var page starter.Page
	env.Run(append([]string{"runs", "--json"}, args...)...).RequireSuccess().Decode(&page)
	return page.Runs
}

func TestRunIDReuse(t *testing.T) {
	t.Parallel()
	r := newRepository(t, "openai")
	r.commitFiles("a.ts", validScript)

	t.Run("deliberation", func(t *testing.T) {
		r.WriteFile("notes.txt", "first")
		args := []string{"council", "Ship it?", "--fast", "--file", "notes.txt", "--id", "ship"}
		first := r.RunJSON(0, args...)
		callCount := len(r.GetCalls())
		assert.Equal(t, first, r.RunJSON(0, args...))
		assert.Contains(t, r.Run("debate", "Ship it?", "--id", "ship").RequireExit(2).Stderr, "that run's kind is council")
		r.WriteFile("notes.txt", "second")
		assert.Contains(t, r.Run(args...).RequireExit(2).Stderr, "other input (attachments)")
		assert.Len(t, r.GetCalls(), callCount)
	})
	t.Run("check", func(t *testing.T) {
		args := []string{"check", "pre-merge", "--min-coverage", "0", "--sarif", "out.sarif", "--id", "gate"}
		first := r.RunJSON(0, args...)
		assert.Equal(t, first, r.RunJSON(0, args...))
		r.WriteFile("a.ts", buggyScript)
		assert.Contains(t, r.Run(args...).RequireExit(2).Stderr, "the files have changed")
		r.commitFiles("a.ts", buggyScript)
		assert.Contains(t, r.Run(args...).RequireExit(2).Stderr, "the files have changed")
	})
	t.Run("staged check", func(t *testing.T) {
		r.stageFiles("b.ts", validScript)
		r.runCheck(0, "pre-commit", "--id", "staged")
		r.runCheck(0, "pre-commit", "--id", "staged")
		r.stageFiles("b.ts", buggyScript)
		assert.Contains(t, r.Run("check", "pre-commit", "--id", "staged").RequireExit(2).Stderr, "other input (staged)")
	})
}

func TestRunRecord(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"": respondWithStatus(401)}, "openai")
	env.WriteFile("pkg/__init__.py", "pass\n")
	args := []string{"council", "Ship it?", "--fast", "--file", "pkg/__init__.py", "--id", "first"}
	failed := env.RunJSON(3, args...)
	require.False(t, failed.StartedAt.IsZero())

	release := make(chan struct{})
	env.Models.Handle(responseScript{"": blockUntilClosed(release)}.respond)
	assert.Equal(t, failed.StartedAt, env.RunJSON(0, "retry", "first", "--detach", "--max-cost", "4").StartedAt)
	running := env.RunJSON(0, "show", "first")
	assert.Equal(t, failed.StartedAt, running.StartedAt)
	assert.True(t, running.EndedAt.IsZero())
	close(release)
	retried := env.RunJSON(0, "show", "first", "--wait")
	assert.Equal(t, failed.StartedAt, retried.StartedAt)
	assert.True(t, retried.EndedAt.After(failed.EndedAt))
	assert.Equal(t, retried, env.RunJSON(0, args...), "a retry does not change the run's input")
	env.WaitUntil("the list to show the retry", func() bool { return len(listRuns(env, "--status", "completed")) == 1 })
	assert.Equal(t, failed.StartedAt, listRuns(env)[0].Started)

	followUp := env.RunJSON(0, "ask", "first", "And later?")
	record := env.WithEnv("TZ=UTC").Run("show", followUp.RunID, "--format", "md").RequireSuccess().Stdout
	for _, expected := range []string{
		"Started: " + followUp.StartedAt.UTC().Format(time.DateTime), "Ended: " + followUp.EndedAt.UTC().Format(time.DateTime),
		"Follow-up to: first", "`pkg/__init__.py` (5 bytes)",
	} {
		assert.Contains(t, record, expected)
	}
}

func TestRunSearch(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	padding := strings.Repeat("word ", 30)
	env.WriteFile("billing.md", "notes")
	env.RunJSON(
		0,
		"council",
		"--fast",
		"--id",
		"long",
		padding+"Should we replace Kafka? Card 4111111111111111",
		"--file",
		"billing.md",
	)
	env.RunJSON(0, "council", "--fast", "--id", "turkish", "Servisi KAPATALIM mı?")
	env.RunJSON(4, "govern", "--id", "private", padding+"Send the invoice to ada.vale@acme-corp.com")
	env.WaitUntil("the runs to be listed", func() bool { return len(listRuns(env)) == 3 })

	for query, expected := range map[string][]string{
		"kafka": {"long"}, "kafka should": {"long"}, "LONG billing": {"long"}, "kafka servisi": nil,
		"kapatalım": {"turkish"}, "invoice": {"private"}, "ada.vale": nil, "4111111111111111": nil,
	} {
		var ids []string
		for _, summary := range listRuns(env, "--search", query) {
			ids = append(ids, summary.RunID)
		}
		assert.Equal(t, expected, ids, query)
	}
}

// Earlier releases stored neither dates nor an origin memo. These terminated executions have the same form.
func TestRunWithoutStoredDates(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	env.NewClient() // It starts the engine.
	temporal := env.DialTemporal().Client
	request := run.Deliberation{Question: strings.Repeat("word ", 30) + "Replace Kafka?", FastMode: true}
	var startTimes []time.Time
	for range 2 {
		options := client.StartWorkflowOptions{ID: "old", TaskQueue: "no-worker"}
		execution, err := temporal.ExecuteWorkflow(env.NewContext(), options, run.Council.WorkflowType(), request)
		require.NoError(t, err)
		require.NoError(t, temporal.TerminateWorkflow(env.NewContext(), "old", "", "test"))
		described, err := env.DialTemporal().DescribeRun(env.NewContext(), "old")
		require.NoError(t, err)
		// Temporal's visibility store keeps microseconds.
		startTimes = append(
			startTimes,
			described.GetWorkflowExecutionInfo().GetStartTime().AsTime().Truncate(time.Microsecond),
		)
		request.Resumes = execution.GetRunID()
	}
	env.WaitUntil(
		"the run to be listed",
		func() bool { return len(listRuns(env, "--search", "kafka", "--status", "cancelled")) == 1 },
	)

	envelope := env.RunJSON(3, "show", "old")
	assert.Equal(t, startTimes[0], envelope.StartedAt)
	assert.True(t, envelope.EndedAt.After(startTimes[1]))
	assert.Equal(t, startTimes[0], listRuns(env)[0].Started)
	assert.Equal(t, startTimes[0], env.RunJSON(0, "retry", "old").StartedAt)
}
