package test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

const markdownLikeText = "Delete logs/*/old/* and pkg/__init__.py? <b>&amp;</b> [a](b) ``` \\_"

// runInTerminal runs conclave on a pseudo-terminal with input typed ahead, and returns the screen's text.
func runInTerminal(env *harness.TestEnv, input string, args ...string) string {
	if runtime.GOOS != "linux" {
		env.T.Skip("the test needs the script command of util-linux")
	}
	skipUnlessInstalled(env.T, "script")
	commandArgs := []string{"exec"}
	for _, word := range append([]string{env.Binary}, args...) {
		commandArgs = append(commandArgs, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	screen := env.WithEnv(
		"TERM=dumb",
	).StartProcess(
		input,
		"script",
		"-qec",
		strings.Join(commandArgs, " "),
		"/dev/null",
	).WaitForExit().Stdout
	return strings.ReplaceAll(ansi.Strip(screen), "\r\n", "\n")
}

func filterAuditEntries(envelope run.Envelope, event string) []run.AuditEntry {
	return slices.DeleteFunc(slices.Clone(envelope.Audit), func(entry run.AuditEntry) bool { return entry.Event != event })
}

func getExhibitTexts(exhibits []run.Exhibit) map[string]string {
	texts := map[string]string{}
	for _, exhibit := range exhibits {
		texts[exhibit.Name] = exhibit.Text
	}
	return texts
}

func buildNumberedLines(prefix string, count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, "%s line %d of the text under review\n", prefix, i)
	}
	return lines.String()
}

func TestReviewExhibitsAreUntruncated(t *testing.T) {
	env := newScriptedEnv(t, nil, "openai")
	request, attachment := strings.TrimSpace(buildNumberedLines("request", 2000)), buildNumberedLines("attached", 2000)
	env.WriteFile("notes.txt", attachment)
	waiting := env.RunJSON(
		4,
		"govern",
		request,
		"--context",
		markdownLikeText,
		"--file",
		"notes.txt",
		"--require-approval",
	)
	id := waiting.RunID
	expected := map[string]string{"Request": request, "Context": markdownLikeText, "Attachment: notes.txt": attachment}
	assertUntruncated := func(exhibits []run.Exhibit) {
		t.Helper()
		actual := getExhibitTexts(exhibits)
		for name, text := range expected {
			assert.True(t, text == actual[name], "exhibit %q has %d bytes, expected %d", name, len(actual[name]), len(text))
		}
	}

	assert.True(t, waiting.Review().Exhibits[0].IsTruncated(), "the envelope carries a preview")
	assertUntruncated(env.RunJSON(4, "show", id).Review().Exhibits)
	screen := runInTerminal(env, "n\n", "approve", id)
	for _, text := range []string{markdownLikeText, "request line 1999 of", "attached line 1999 of"} {
		assert.True(t, strings.Contains(screen, text), "the terminal does not show %q", text)
	}

	env.Run("cancel", id).RequireSuccess()
	env.RunJSON(4, "retry", id)
	env.RunJSON(0, "approve", id, "--yes", "--wait", "--max-cost", "3")

	record := env.RunJSON(0, "show", id)
	assert.Equal(
		t,
		[]string{run.EventOpened, run.EventCancelled, run.EventOpened, run.EventApproved},
		listAuditEvents(record),
	)
	assertUntruncated(record.Audit[0].Exhibits)
	assertUntruncated(record.Audit[2].Exhibits)
	assert.Equal(t, new(3.0), record.Audit[3].MaxCost)
	assert.Equal(t, "The cap is now $3.00. The run continues with openai.", record.Audit[3].Effect)
	assert.Equal(t, 1, strings.Count(env.Run("show", id).Stdout, attachment))
}

func TestApprovalStepsAreIndependent(t *testing.T) {
	t.Parallel()
	r := newRepositoryWithStub(t)
	waiting := r.runSequence(4,
		"name: one, approval: '"+markdownLikeText+"'", "name: two, approval: '"+markdownLikeText+"'",
		"name: after-one, mcp: stub, tool: act, dependsOn: [one]", "name: after-two, mcp: stub, tool: act, dependsOn: [two]")
	id := waiting.RunID
	assert.Equal(
		t,
		[]string{"one waiting", "two waiting", "after-one pending", "after-two pending"},
		waiting.listStatuses(),
	)
	assert.Equal(t, map[string]string{"Question": markdownLikeText}, getExhibitTexts(waiting.Review().Exhibits))
	rejectedStep, approvedStep := "one", "two"
	if strings.Contains(waiting.Review().Reason, "two") {
		rejectedStep, approvedStep = "two", "one"
	}

	assert.Contains(t, r.RunJSON(4, "reject", id, "--wait").Review().Reason, approvedStep)
	r.Run("cancel", id).RequireSuccess()
	assert.Contains(t, r.RunJSON(4, "retry", id).Review().Reason, approvedStep, "a rejection is final")
	finalResult := decodePipelineRun(t, r.RunJSON(1, "approve", id, "--yes", "--wait"))

	assert.ElementsMatch(t, []string{rejectedStep + " rejected", "after-" + rejectedStep + " skipped",
		approvedStep + " completed", "after-" + approvedStep + " completed"}, finalResult.listStatuses())
	assert.Len(t, filterAuditEntries(finalResult.Envelope, run.EventRejected), 1)
	assert.Contains(t, r.Run("show", id).Stdout, markdownLikeText)
}

func TestApprovalStepShowsParams(t *testing.T) {
	t.Parallel()
	review := newRepository(
		t,
	).runSequence(
		4,
		"name: sign, approval: 'Send it?', params: {to: ana@example.com, copies: [1, 2]}",
	).Review()

	expected := map[string]string{"Question": "Send it?", "to": "ana@example.com", "copies": "[\n  1,\n  2\n]"}
	assert.Equal(t, expected, getExhibitTexts(review.Exhibits))
	assert.NotContains(t, review.Brief+review.Subject, "ana@example.com")
}

func TestApprovalStepsExpireIndependently(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.WriteConfig("governance: {reviews: {medium: {deadline: 1s}}}")
	id := r.RunWithStdin(
		buildSequenceYAML("name: one, approval: One", "name: two, approval: Two"),
		"sequence",
		"-",
		"--detach",
		"--json",
	).DecodeEnvelope().RunID
	var envelope run.Envelope

	r.WaitUntil("the run to close", func() bool {
		envelope = r.Run("show", id, "--json").DecodeEnvelope()
		return !envelope.Status.Open()
	})

	assert.Equal(
		t,
		[]string{run.EventOpened, run.EventExpired, run.EventOpened, run.EventExpired},
		listAuditEvents(envelope),
	)
	assert.True(t, envelope.Expired)
}

func TestReviewListDistinguishesSequenceRuns(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	file := r.WriteFile("release.yaml", buildSequenceYAML("name: sign, approval: 'Release it?'"))
	names := []string{"api.txt", "web.txt", "cli.txt"}
	for _, name := range names {
		r.WriteFile(name, "text\n")
		r.RunJSON(4, "sequence", file, name)
	}

	var inbox string
	r.WaitUntil("three reviews", func() bool {
		inbox = r.Run("reviews").Stdout
		return strings.Count(inbox, "Release it?") == len(names)
	})

	for _, name := range names {
		assert.Contains(t, inbox, "Release it? · "+name)
	}
}

func TestIgnoredDecisionsAreAudited(t *testing.T) {
	env := newScriptedEnv(t, responseScript{"qa": respondWithQAScores(8, 5)}, "openai")
	first := env.RunJSON(4, "govern", benignRequest, "--require-approval")
	id := first.RunID

	env.Run("revise", id).RequireExit(2)
	env.RunJSON(4, "approve", id, "--yes", "--wait")
	env.Run("reject", id, "--review", first.Review().ID).RequireExit(1)
	env.RunJSON(0, "approve", id, "--yes", "--wait")
	env.Run("reject", id).RequireExit(1)
	env.Run("approve", id, "--yes").RequireExit(1)

	ignored := filterAuditEntries(env.RunJSON(0, "show", id), run.EventIgnored)
	require.Len(t, ignored, 4)
	for i, expected := range []run.Refusal{
		{Decision: run.Revise, Reason: "requires a comment"}, {Decision: run.Reject, Reason: "already approved"},
		{Decision: run.Reject, Reason: "already approved"}, {Decision: run.Approve, Reason: "already approved"},
	} {
		assert.Equal(t, expected.Decision, ignored[i].Decision)
		assert.Contains(t, ignored[i].Detail, expected.Reason)
		assert.NotEmpty(t, ignored[i].ReviewID)
	}
}

func TestRequestEditRestoresPlaceholders(t *testing.T) {
	for provider, expectedPrompt := range map[string]string{"openai": "Thank [EMAIL_1]", "ollama": "Thank ana@example.com"} {
		t.Run(provider, func(t *testing.T) {
			env := newScriptedEnv(t, nil, provider)
			waiting := env.RunJSON(4, "govern", "Invite ana@example.com")
			id := waiting.RunID
			assert.Equal(t, "Invite [EMAIL_1]", getExhibitTexts(waiting.Review().Exhibits)["Request"])

			assert.Contains(t, env.Run("revise", id, "--text", "Thank [email]").RequireExit(2).Stderr, "cannot be restored")
			revised := env.RunJSON(4, "revise", id, "--text", "Thank [EMAIL_1]", "--wait")
			assert.Equal(t, "Thank [email]", revised.Title)
			env.Run("cancel", id).RequireSuccess()
			env.RunJSON(4, "retry", id)
			env.RunJSON(0, "approve", id, "--yes", "--wait")

			assert.Contains(t, env.GetCalls("plan")[0].Prompt, expectedPrompt)
			record := env.RunJSON(0, "show", id)
			assert.Equal(t, "Thank [email]", record.Title)
			assert.Equal(
				t,
				map[string]string{"Edit": "Thank [EMAIL_1]"},
				getExhibitTexts(filterAuditEntries(record, run.EventRevised)[0].Exhibits),
			)
			assert.NotContains(t, fmt.Sprint(record.Audit), "ana@example.com")
		})
	}
}

func TestApproveAnswer(t *testing.T) {
	const draft = "We ship when it is ready."
	env := newScriptedEnv(t, responseScript{"": respondWithText(draft)}, "openai")

	t.Run("approved answer is released unchanged", func(t *testing.T) {
		waiting := env.RunJSON(4, "govern", benignRequest, "--approve-answer", "--priority", "high")
		assert.Equal(t, "answer approval", waiting.Review().Type)
		assert.Equal(t, run.High, waiting.Review().Severity)
		assert.Equal(t, draft, getExhibitTexts(waiting.Review().Exhibits)["Answer"])
		assert.Empty(t, decodeGovernance(t, waiting).Output.Content)

		output := decodeGovernance(t, env.RunJSON(0, "approve", waiting.RunID, "--yes", "--wait")).Output
		assert.Equal(t, draft, output.Content)
		assert.Empty(t, output.EditedBy)
	})

	t.Run("an edit is credited to its editor", func(t *testing.T) {
		id := env.RunJSON(4, "govern", benignRequest, "--approve-answer").RunID
		_, err := env.NewClient().Decide(
			env.NewContext(),
			id,
			run.Decision{Decision: run.Revise, Reviewer: "editor", Text: "We ship on Tuesdays."},
		)
		require.NoError(t, err)

		output := decodeGovernance(t, env.RunJSON(0, "show", id, "--wait")).Output
		assert.Equal(t, "editor", output.EditedBy)
		assert.Empty(t, output.Model)
		assert.Zero(t, output.Confidence)
		record := env.Run("show", id).Stdout
		assert.Contains(t, record, "Written by editor")
		assert.Contains(t, record, draft)
		assert.NotContains(t, record, "QA passed")
	})

	t.Run("terminal output has only the answer", func(t *testing.T) {
		screen := runInTerminal(env, "", "govern", benignRequest, "--id", "in-terminal")
		assert.Equal(
			t,
			[]string{
				"Run in-terminal is in progress.",
				draft,
				"",
				"`conclave show in-terminal` prints the plan, QA, cost and audit trail.",
			},
			strings.Split(strings.TrimSpace(screen), "\n"),
		)
	})
}
