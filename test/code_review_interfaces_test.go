package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/testutil/gitrepo"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

func TestCodeReviewInTheBrowser(t *testing.T) {
	t.Parallel()
	env, repo := newCodeReviewEnv(t)
	repo.WriteFiles(map[string]string{"poetry.lock": "x\n",
		"page.py": "def render(user, tags=[]):\n    return '<script>alert(1)</script>' + user.name + '" +
			strings.Repeat("long ", 20) + "'\n"})
	markup := codereview.Candidate{File: "page.py", Quote: "user.name", Severity: run.Critical, Category: "security",
		Title: "<img src=x onerror=alert(1)> is not escaped", Description: "A name such as `<b>` is sent as HTML."}
	env.Models.Handle(newCodeReviewHandler(offByOneBug, refutedClaim, markup))
	tab := newBrowserTab(t, env).signIn()

	tab.clickAndWait("Start a run")
	tab.waitForText("label.card", "Code review").MustClick()
	tab.MustElement("[name=base]").MustInput("main")
	tab.clickAndWait("Start")

	tab.waitForText(".verdict", "2 confirmed findings")
	tab.waitForText(".code-block .quoted", faultyLoop)
	tab.waitForText(".code-block .added", offByOneBug.Suggestion)
	tab.waitForText(".code-findings strong", markup.Title)
	for name, width := range map[string]int{"desktop": 1280, "phone": 375} {
		tab.MustSetViewport(width, 900, 1, false)
		assert.LessOrEqual(t, tab.MustEval(`() => document.documentElement.scrollWidth`).Int(), width)
		if directory := os.Getenv("CONCLAVE_TEST_SCREENSHOTS"); directory != "" {
			tab.MustScreenshotFullPage(filepath.Join(directory, "code-review-"+name+".png"))
		}
	}
	_, consoleErrors := tab.getActivity()
	assert.Empty(t, consoleErrors)
}

func TestCodeReviewAsASequenceStep(t *testing.T) {
	t.Parallel()
	env, _ := newCodeReviewEnv(t)
	path := env.WriteFile("../gate.yaml", "steps:\n  - {name: review, strategy: code-review, params: {failOn: high}}\n")

	envelope := env.RunJSON(1, "sequence", path)

	step := harness.DecodeResult[run.PipelineResult](t, envelope).Steps[0]
	assert.Equal(t, run.Rejected, step.Status)
	assert.Contains(t, string(step.Data), offByOneBug.Title)

	env.Run("delete", envelope.RunID).RequireSuccess()
	outputs, _ := os.ReadDir(filepath.Join(env.Home.Dir, "outputs"))
	assert.Empty(t, outputs, "the child run's snapshot is deleted with its parent")
	assert.Empty(t, env.SearchHomeFiles(offByOneBug.Title))
}

func TestCodeReviewSimulation(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	gitrepo.New(t, env.Dir).WriteFiles(map[string]string{"cart.py": faultyCart})
	editor := env.NewMCPClient()

	started := callToolAndWait(t, editor, "orchestrate", toolArgs{"strategy": "code-review"})
	reply := answerSimulationPrompts(t, editor, started, func(reply, prompt gjson.Result, _ string) string {
		assert.Contains(t, reply.Raw, "+    "+faultyLoop)
		if strings.HasPrefix(prompt.Get("id").Str, verifierSchema) {
			return `{"verdict":"confirmed"}`
		}
		return `{"findings":[{"file":"cart.py","quote":"` + faultyLoop + `","severity":"high"}]}`
	})

	assert.Equal(t, `[3,"confirmed"]`, reply.Get("result.findings.0.[line,verdict]").Raw)
	assert.Empty(t, env.GetCalls())
}

func TestCodeReviewFollowUp(t *testing.T) {
	t.Parallel()
	env, _ := newCodeReviewEnv(t)
	review, _ := runCodeReview(env, 0)
	env.Models.Reset()

	env.RunJSON(0, "ask", review.RunID, "Is the fix enough?", "--fast")

	assert.Contains(t, env.GetCalls()[0].Prompt, offByOneBug.Title)
	assert.Contains(t, env.GetCalls()[0].Prompt, "+    "+faultyLoop)
}
