package test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/temporal/runindex"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// TestRunIndexMatchesTemporal compares the engine's index with a client that uses the same engine as a cluster, and so
// reads every run through Temporal's API.
func TestRunIndexMatchesTemporal(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	client, ctx := env.NewClient(), env.NewContext()
	requireRuns := func(expectedCount int, expectedMatches ...string) {
		t.Helper()
		engine := env.Home.ReadEngineRecord()
		remote := harness.New(t).WithEnv("TEMPORAL_ADDRESS="+engine.Address, "TEMPORAL_API_KEY="+engine.Token,
			"TEMPORAL_TLS=false").NewClient()
		var totals runindex.Totals
		env.WaitUntil("the index to list the closed runs", func() bool {
			totals = runindex.Totals{}
			require.NoError(t, engine.Send(ctx, runindex.TotalsPath, runindex.TotalsRequest{}, &totals))
			open, err := remote.List(ctx, starter.ListOptions{Status: run.Running})
			require.NoError(t, err)
			return totals.All.RunCount == expectedCount && totals.All.RunningCount+len(open.Runs) == 0
		})
		expected, err := remote.Stats(ctx)
		require.NoError(t, err)
		actual, err := client.Stats(ctx)
		require.NoError(t, err)
		assert.Equal(t, expected.Runs, actual.Runs)
		assert.Equal(t, expected.Usage.String(), actual.Usage.String())
		require.Len(t, actual.Kinds, len(expected.Kinds))
		assert.Equal(t, expected.Kinds[0].Failed, actual.Kinds[0].Failed)
		for _, searcher := range []*starter.Client{client, remote} {
			assert.Equal(t, expectedMatches, searchRunIDs(t, searcher, "ZANZIBAR"))
			assert.Empty(t, searchRunIDs(t, searcher, "4111"))
			assert.Empty(t, searchRunIDs(t, searcher, "credit_card"))
		}
	}
	review := func(id, background string, exitCode int) {
		env.Run("spec-review", env.WriteFile("spec.md", "A queue."), "--area", "security", "--id", id,
			"--context", background).RequireExit(exitCode)
	}

	review("short", "Zanzibar pays with 4111 1111 1111 1111.", 0)
	requireRuns(1, "short")

	review("long", strings.Repeat("Padding. ", 500)+"Zanzibar pays with 4111 1111 1111 1111.", 0)
	env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response { return fakeprovider.Response{Status: 400} })
	review("retried", "Zanzibar, or Quetzaltenango.", 3)
	requireRuns(3, "retried", "long", "short")

	env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response { return fakeprovider.Response{} })
	env.Run("retry", "retried").RequireSuccess()
	env.WaitUntil("the retry to be listed", func() bool {
		page, err := client.List(ctx, starter.ListOptions{Status: run.Completed})
		return err == nil && len(page.Runs) == 3
	})
	requireRuns(3, "retried", "long", "short")

	// SQLite gives the next run the rowid of the deleted one.
	require.NoError(t, client.Delete(ctx, "retried"))
	assert.Empty(t, env.SearchHomeFiles("quetzaltenango"))
	review("next", "Zanzibar.", 0)
	review("other", "Nothing.", 0)
	requireRuns(4, "next", "long", "short")

	require.NoError(t, client.Delete(ctx, "short"))
	requireRuns(3, "next", "long")
	env.Run("stop").RequireSuccess()
	env.Run("runs").RequireSuccess()
	requireRuns(3, "next", "long")
}

// searchRunIDs reads one run a page.
func searchRunIDs(t *testing.T, client *starter.Client, query string) (ids []string) {
	t.Helper()
	for options := (starter.ListOptions{Search: query, Limit: 1}); ; {
		page, err := client.List(t.Context(), options)
		require.NoError(t, err)
		for _, summary := range page.Runs {
			ids = append(ids, summary.RunID)
		}
		if options.Cursor = page.Next; page.Next == "" {
			return ids
		}
	}
}
