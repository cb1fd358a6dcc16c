package test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// getTexts returns the text content of every element that matches selector, hidden ones included.
func (b *browserTab) getTexts(selector string) (texts []string) {
	for _, element := range b.MustElements(selector) {
		texts = append(texts, element.MustProperty("textContent").Str())
	}
	return texts
}

func countAuditEvents(envelope run.Envelope, event string) int {
	return len(slices.DeleteFunc(envelope.Audit, func(entry run.AuditEntry) bool { return entry.Event != event }))
}

func TestBrowserShowsTypedTextVerbatim(t *testing.T) {
	t.Parallel()
	const inputText = "Delete logs/*/old/* and pkg/__init__.py?"
	env := harness.New(t, "openai")
	tab := newBrowserTab(t, env)
	tab.signIn(env.RunJSON(0, "council", "Is it safe?", "--fast", "--context", inputText).RunID)
	assert.Contains(t, strings.Join(tab.getTexts("main"), ""), inputText)

	sequence := env.WriteFile("steps.yaml", "steps:\n  - {name: ask, approval: '"+inputText+"'}\n")
	var ids []string
	for range 3 {
		ids = append(ids, env.RunJSON(4, "sequence", sequence).RunID)
	}
	tab.signIn(ids[0])
	assert.Contains(t, tab.getTexts(".review .verbatim"), inputText)
	assert.Equal(t, "Waiting", tab.MustElement("#step-0 .badge").MustText())

	tab.clickAndWait("Reviews")
	for _, id := range ids {
		card := tab.MustElement("#" + id).MustText()
		assert.Contains(t, card, id)
		assert.Contains(t, card, inputText)
	}
}

func TestBrowserShowsAndRecordsFullReview(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	request := strings.Repeat("Draft the *launch* plan.\n", 2500) + "End of the request."
	attachment := strings.Repeat("Keep __all__ rows.\n", 3000) + "End of the file."
	id := env.RunJSON(4, "govern", request, "--file", env.WriteFile("plan.txt", attachment), "--require-approval").RunID
	tab := newBrowserTab(t, env).signIn(id)
	assert.Contains(t, tab.MustElement(".timeline").MustText(), "pending")
	tab.chooseOption("approve")
	tab.MustElement("[name=reviewer]").MustSelectAllText().MustInput("support-lead")

	// Polls are sequential, so a second request means that the first response has been applied.
	env.WaitUntil("two polls", func() bool {
		requests, _ := tab.getActivity()
		return strings.Count(strings.Join(requests, "\n"), "shown=") >= 2
	})
	rendered := tab.getTexts(".review .verbatim")
	assert.True(t, slices.Contains(rendered, request), "the request is not truncated")
	assert.True(t, slices.Contains(rendered, attachment), "the attachment is not truncated")

	tab.clickAndWait("Send the decision")
	tab.waitForText(".verdict", "Answer")
	assert.True(
		t,
		slices.Equal(rendered, tab.getTexts(".audit-trail .review-snapshot .verbatim")),
		"the record has what was shown",
	)
	assert.Regexp(t, `(?s)Approved support-lead.*Carried out:`, tab.MustElement(".audit-trail").MustText())
	record := env.Run("show", id, "--format", "html").RequireSuccess().Stdout
	assert.True(t, strings.Contains(record, attachment), "the export has the whole attachment")
}

func TestBrowserDoubleClickIsOneDecision(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	start := func() run.Envelope { return env.RunJSON(4, "govern", "Draft the launch plan.", "--require-approval") }

	t.Run("with script", func(t *testing.T) {
		id := start().RunID
		tab := newBrowserTab(t, env).signIn(id)
		tab.chooseOption("approve")
		tab.waitForText("button", "Send the decision").MustHover()
		require.NoError(t, tab.Mouse.Click("left", 1))
		require.NoError(t, tab.Mouse.Click("left", 2))

		tab.waitForText("[role=status]", "Your decision was recorded: approved")
		assert.Zero(t, countAuditEvents(env.RunJSON(0, "show", id, "--wait"), run.EventIgnored))
	})
	t.Run("without script", func(t *testing.T) {
		waiting, httpClient := start(), newWebClient(env)
		submit := func() {
			page := httpClient.post("/runs/"+waiting.RunID+"/review", "reviewId", waiting.Review().ID, "decision", "approve")
			assert.Contains(t, page.Text, "Your decision was recorded: approved")
		}
		var submissions sync.WaitGroup
		submissions.Go(submit)
		submissions.Go(submit)
		submissions.Wait()
		submit()

		assert.Equal(t, 1, countAuditEvents(env.RunJSON(0, "show", waiting.RunID, "--wait"), run.EventApproved))
	})
}

func TestBrowserKeepsUpdatingAfterRefusedDecision(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	id := env.RunJSON(4, "govern", "Draft the launch plan.", "--require-approval").RunID
	release := make(chan struct{})
	env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response { return fakeprovider.Response{BlockUntil: release} })
	tab := newBrowserTab(t, env).signIn(id)
	tab.chooseOption("reject")
	tab.MustElement("[name=comment]").MustInput("Not this quarter.")
	// A hidden tab does not poll, so the form is still there after the other decision.
	tab.MustEval(`() => { Object.defineProperty(document, "hidden", {value: true}) }`)
	_, err := env.NewClient().Decide(env.NewContext(), id, run.Decision{Decision: run.Approve, Reviewer: "on-call"})
	require.NoError(t, err)

	tab.clickAndWait("Send the decision")
	close(release)

	tab.waitForText(".verdict", "Answer")
	errorText := tab.MustElement("#refusal").MustText()
	assert.Contains(t, errorText, "already approved by on-call")
	assert.Contains(t, errorText, "Not this quarter.")
	assert.Equal(t, id, tab.getRunID())
}

func TestBrowserReportsExpiredReview(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	tab := newBrowserTab(t, env).signIn()
	engine := env.Home.ReadEngineRecord()
	id := env.RunJSON(4, "govern", "Draft the launch plan.", "--require-approval", "--deadline", "20s").RunID
	tab.MustNavigate(engine.UIURL + engine.BasePath() + "/runs/" + id)
	tab.MustElement("[name=comment]").MustInput("Half a thought")

	tab.waitForText("#review-closed", "The deadline passed")

	assert.Empty(t, tab.MustElements("#decision"))
	assert.Contains(t, tab.MustElement("#refusal").MustText(), "Half a thought")
}

func TestBrowserConfirmsBeforeDiscardingRevision(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	tab := newBrowserTab(t, env).signIn()
	tab.clickAndWait("New run")
	tab.chooseOption("governance")
	tab.MustElement("[name=question]").MustInput("Draft the launch plan.")
	tab.MustElement("[name=approveAnswer]").MustClick()
	tab.clickAndWait("Start")
	require.Empty(t, tab.getTexts(".start-form [role=alert]"))
	tab.chooseOption("revise")
	tab.MustElement("[name=text]").MustInput("My own answer.")
	tab.chooseOption("approve")

	tab.clickAndWait("Send the decision")

	tab.waitForText("[role=alert]", "Approve does not use it")
	assert.Equal(t, "My own answer.", tab.getValue("text"))
	assert.Zero(t, countAuditEvents(env.RunJSON(4, "show", tab.getRunID()), run.EventApproved))
	tab.MustElement("[name=discardText]").MustClick()
	tab.clickAndWait("Send the decision")
	assert.NotContains(t, tab.waitForText(".verdict", "Answer").MustText(), "My own answer.")
}

func TestBrowserDoesNotReplaceReviewOnScreen(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	id := env.RunJSON(4, "govern", "Draft the launch plan.", "--require-approval").RunID
	tab := newBrowserTab(t, env).signIn(id)
	revision := run.Decision{Decision: run.Revise, Reviewer: "on-call", Text: "Draft the recall plan."}
	_, err := env.NewClient().Decide(env.NewContext(), id, revision)
	require.NoError(t, err)

	tab.waitForText("#review-closed", "Read the next review")

	assert.Contains(t, tab.MustElement("#review-closed").MustText(), "revised by on-call")
	assert.Empty(t, tab.MustElements("#decision"))
	tab.clickAndWait("Read the next review")
	assert.Contains(t, tab.getTexts(".review .verbatim"), revision.Text)
}
