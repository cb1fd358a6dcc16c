//go:build live

package live

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// runToCompletion runs a command on the real model, retrying failures and approving reviews,
// because a small model sometimes loops or returns a reply that fails schema validation.
func runToCompletion(t *testing.T, args ...string) run.Envelope {
	return runToCompletionWithStdin(t, "", args...)
}

func runToCompletionWithStdin(t *testing.T, stdin string, args ...string) run.Envelope {
	host, model := StartOllama(t)
	env := harness.New(t).WithEnv("OLLAMA_HOST="+host, "OLLAMA_MODEL="+model)
	env.Timeout = time.Hour
	env.WriteFile(
		"spec.md",
		"# Notes service\n\nUsers save notes through a web API.\nPasswords are stored in plain text.\nThere are no backups.\n",
	)
	envelope := env.RunWithStdin(stdin, append(args, "--json")...).DecodeEnvelope()
	for range 5 {
		switch {
		case envelope.Status == run.Failed:
			t.Log("retrying after:", envelope.Error)
			envelope = env.Run("retry", envelope.RunID, "--json").DecodeEnvelope()
		case envelope.Review() != nil:
			t.Log("approving:", envelope.Review().Reason)
			envelope = env.Run("approve", envelope.RunID, "--yes", "--wait", "--json").DecodeEnvelope()
		}
	}
	t.Log(markdown.FormatReport(envelope))
	require.Equal(t, run.Completed, envelope.Status)
	assert.Zero(t, *envelope.Usage.CostUSD)
	assert.Positive(t, envelope.Usage.OutputTokens)
	return envelope
}

const unsafeDiff = `diff --git a/users.py b/users.py
--- a/users.py
+++ b/users.py
@@ -10,3 +10,3 @@ import sqlite3
 def find_user(db, name):
-    row = db.execute("SELECT * FROM users WHERE name = ?", (name,))
+    row = db.execute("SELECT * FROM users WHERE name = '" + name + "'")
     return row.fetchone()
`

func TestCouncilWithPipedDiff(t *testing.T) {
	envelope := runToCompletionWithStdin(t, unsafeDiff, "council", "Is this safe?")
	result := harness.DecodeResult[run.CouncilResult](t, envelope)
	assert.Equal(t, []run.Input{{Name: run.StdinName, Bytes: len(unsafeDiff)}}, envelope.Inputs)
	assert.Equal(t, "Tech Review", result.Council)
	assert.NotEmpty(t, result.Synthesis.Recommendation)
}

func TestDebate(t *testing.T) {
	result := harness.DecodeResult[run.DebateResult](
		t,
		runToCompletion(t, "debate", "Should we work four days a week?", "--rounds", "1"),
	)
	assert.Len(t, result.Verdicts, 2)
}

func TestBrainstorm(t *testing.T) {
	result := harness.DecodeResult[run.BrainstormResult](
		t,
		runToCompletion(t, "brainstorm", "How can a bakery sell more bread?", "--fast"),
	)
	assert.NotNil(t, result.TopPick)
}

func TestEvaluate(t *testing.T) {
	result := harness.DecodeResult[run.EvaluateResult](
		t,
		runToCompletion(t, "evaluate", "Which database suits a small shop?",
			"--option", "SQLite", "--option", "PostgreSQL", "--criterion", "Simplicity=2", "--criterion", "Scale=1"),
	)
	assert.Len(t, result.OptionScores, 2)
}

func TestSpecReview(t *testing.T) {
	result := harness.DecodeResult[run.SpecReviewResult](
		t,
		runToCompletion(t, "spec-review", "spec.md", "--area", "security", "--area", "reliability"),
	)
	assert.NotNil(t, result.OverallScore)
}

func TestGovernance(t *testing.T) {
	result := harness.DecodeResult[run.GovernanceResult](
		t,
		runToCompletion(t, "govern", "Write a two-sentence welcome note for new customers."),
	)
	assert.NotEmpty(t, result.Output.Content)
}
