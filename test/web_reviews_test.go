package test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

func TestBrowserApprovesFromReviewList(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	tab := newBrowserTab(t, env)
	id := env.RunJSON(4, "govern", "Write a refund notice to ada@example.com. <b>Now</b>", "--require-approval").RunID
	tab.signIn().clickAndWait("Reviews 1")
	assert.Regexp(t, `Critical[^$]+ left`, tab.MustElement("article").MustText())
	tab.clickAndWait("Read and answer")
	assert.Contains(t, tab.MustElement(".verbatim").MustText(), "<b>Now</b>")
	assert.NotContains(t, tab.MustHTML(), "ada@example.com")

	tab.MustElement("[name=reviewer]").MustSelectAllText().MustInput("support-lead").MustType(input.Enter)
	assert.True(
		t,
		tab.MustEval(`() => document.activeElement.name === "decision"`).Bool(),
		"Enter without a decision focuses the decision field",
	)
	tab.Keyboard.MustType(input.Space)
	tab.MustElement("[name=comment]").MustInput("The amounts are right.")
	tab.clickAndWait("Send the decision")

	tab.waitForText("[role=status]", "approved by support-lead")
	tab.waitForText(".verdict", "Answer")
	assert.Contains(t, tab.MustElement(".audit-trail").MustText(), "The amounts are right.")
	assert.Empty(t, tab.MustElements(".counter"))
	assert.Equal(t, run.Completed, env.RunJSON(0, "show", id).Status)
	_, consoleErrors := tab.getActivity()
	assert.Empty(t, consoleErrors)
}

func TestPageRejectsStaleDecision(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	v := newWebClient(env)
	waiting := env.RunJSON(4, "govern", "Draft the launch plan.", "--require-approval")
	address, first := "/runs/"+waiting.RunID+"/review", waiting.Review().ID

	assert.Contains(t, v.post(address, "decision", "approve").Text, "which review it answers")
	assert.Contains(t, v.post(address, "reviewId", first, "decision", "revise").Text, "requires a comment or edited text")
	assert.Contains(
		t,
		v.post(address, "reviewId", first, "decision", "revise", "text", "Draft the\r\nrecall plan.").Text,
		"Your decision was recorded: revised",
	)
	second := env.RunJSON(4, "show", waiting.RunID, "--wait").Review().ID
	require.NotEqual(t, first, second)

	stale := v.post(address, "reviewId", first, "decision", "approve")
	assert.Equal(t, http.StatusConflict, stale.StatusCode)
	assert.Contains(t, stale.Text, "already revised")
	assert.Contains(t, stale.Text, "Draft the\nrecall plan.")
	assert.NotContains(t, stale.Text, " checked>", "the new review has no preselected decision")
	assert.Contains(t, stale.Text, "shown="+second, "a poll names the review on screen")
	assert.Equal(t, second, env.RunJSON(4, "show", waiting.RunID).Review().ID)

	v.post(
		address,
		"reviewId",
		second,
		"decision",
		"reject",
		"comment",
		"Not this quarter.",
		"text",
		"left in a hidden field",
	)
	assert.Contains(t, env.RunJSON(1, "show", waiting.RunID, "--wait").Error, "Not this quarter.")
	assert.Contains(t, v.get("/reviews").Text, "No review is waiting")
}

func TestPageApprovalAfterRestartWaitsForKeys(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	v := newWebClient(env)
	waiting := env.RunJSON(4, "govern", "Draft the launch plan.", "--max-cost", "0.0001")
	address := "/runs/" + waiting.RunID
	env.KillEngine()
	env.Run("runs").RequireSuccess()

	assert.Contains(
		t,
		v.post(address+"/review", "reviewId", waiting.Review().ID, "decision", "approve", "maxCost", "$4").Text,
		"Your decision was recorded",
	)
	env.WaitUntil(
		"the page to ask for keys",
		func() bool { return strings.Contains(v.get(address).Text, "Run <code>conclave ui</code> again") },
	)
	env.Run("ui").RequireSuccess()

	env.WaitUntil("the answer", func() bool { return strings.Contains(v.get(address).Text, "Confidence") })
}

func TestPageNeverSignsADecision(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	key, entry := writeReviewerKey(env, "lead")
	env.WriteConfig(fmt.Sprintf("signingKey: %q\ngovernance:\n  reviewers:\n%s", key, entry))
	v := newWebClient(env)
	waiting := env.RunJSON(4, "govern", "Draft the launch plan.", "--require-approval")

	rejection := v.post("/runs/"+waiting.RunID+"/review", "reviewId", waiting.Review().ID, "decision", "approve")

	assert.Equal(t, http.StatusBadRequest, rejection.StatusCode)
	assert.Contains(t, rejection.Text, "conclave approve "+waiting.RunID+" --review "+waiting.Review().ID)
	assert.NotContains(t, rejection.Text, "Send the decision")
	assert.Equal(t, waiting.Audit, env.RunJSON(4, "show", waiting.RunID).Audit)

	started := v.post("/new", "strategy", "governance", "question", "Draft the recall plan.").getRunID()
	var request run.Govern
	require.NoError(t, env.DialTemporal().DecodeInput(env.NewContext(), started, "", &request))
	assert.Empty(t, request.Signature, "the page does not sign a request either")
}

func TestPageApprovesSequenceStep(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.WriteFile("run.py", "print('"+"ghp_"+strings.Repeat("aB3dE5gH7jK9", 3)+"')\n")
	v := newWebClient(env)
	waiting := env.RunJSON(4, "sequence", env.WriteFile("steps.yaml", `steps:
  - {name: ask, approval: "Scan it?"}
  - {name: scan, mcp: security-scanner, tool: scan_file, params: {filePath: run.py}, dependsOn: [ask]}
`))
	address := "/runs/" + waiting.RunID
	assert.Contains(t, v.get(address).Text, "Scan it?")

	v.post(address+"/review", "reviewId", waiting.Review().ID, "decision", "approve")

	env.RunJSON(1, "show", waiting.RunID, "--wait")
	rendered := v.get(address).Text
	assert.Contains(t, rendered, "run.py:1")
	assert.Contains(t, rendered, "blocks")
	assert.NotContains(t, rendered, "Passed")
}
