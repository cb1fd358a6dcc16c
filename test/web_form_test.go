package test

import (
	"net/http"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

// chooseOption clicks the label of the radio button with that value.
func (b *browserTab) chooseOption(value string) {
	b.MustElement(`label:has([type=radio][value="` + value + `"])`).MustClick()
}

func (b *browserTab) getValue(name string) string {
	return b.MustElement("[name=" + name + "]").MustProperty("value").Str()
}

// getRunID returns the id of the run whose page is open.
func (b *browserTab) getRunID() string {
	return path.Base(b.MustEval(`() => location.pathname`).Str())
}

// startRun submits the form, and waits for the run to complete.
func (b *browserTab) startRun() run.Envelope {
	b.clickAndWait("Start")
	b.MustElement(".run-header")
	return b.env.RunJSON(0, "show", b.getRunID(), "--wait")
}

func countRuns(env *harness.TestEnv) int {
	listed, err := env.NewClient().List(env.NewContext(), starter.ListOptions{})
	require.NoError(env.T, err)
	return len(listed.Runs)
}

func TestBrowserFormKeepsInput(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	tab := newBrowserTab(t, env).signIn()
	tab.clickAndWait("New run")
	tab.MustElement("[name=question]").MustInput("Which queue?")
	tab.MustElement("[name=maxCost]").MustInput("4.50")
	tab.MustElement("[name=fast]").MustClick()
	notesPath := env.WriteFile("notes.md", "We are four engineers.\n")

	// Both sizes are refused: the first after extraction, the second before it.
	for _, size := range []int{6 << 20, 40 << 20} {
		tab.MustElement("[name=files]").MustSetFiles(env.WriteFile("large.log", strings.Repeat("x", size)), notesPath)
		tab.clickAndWait("Start")
		assert.Regexp(t, `large\.log.*1 MiB`, tab.waitForText("[role=alert]", "Nothing was started").MustText())
		assert.Equal(t, "Which queue?", tab.getValue("question"))
		assert.Equal(t, "4.50", tab.getValue("maxCost"), "a field after the file is kept too")
		assert.Len(t, tab.MustElements("[name=kept]"), 1)
	}

	tab.clickAndWait("Estimate the cost")
	tab.MustElement("[name=files]").MustSetFiles(notesPath)
	envelope := tab.startRun()

	assert.Len(t, envelope.Inputs, 1)
	assert.Equal(t, 1, strings.Count(env.GetCalls()[0].Prompt, "We are four engineers."))
	tab.waitForText("#inputs", "notes.md")
}

func TestBrowserFormStartsOneRun(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	tab := newBrowserTab(t, env).signIn()
	tab.clickAndWait("New run")
	prefix := "Move the billing service to a managed queue, and keep the old one running until "
	tab.chooseOption("evaluate")
	tab.MustElement("[name=question]").MustInput("When do we switch?")
	tab.MustElement("[name=options]").MustInput(prefix + "March\n" + prefix + "June")
	tab.MustElement("[name=criterion0]").MustInput("Cost")
	tab.MustEval(`() => { document.onsubmit = () => { window.submitted = true; return false } }`)

	tab.MustElement("[name=weight0]").MustInput("40").MustType(input.Enter)
	assert.False(t, tab.MustEval(`() => window.submitted === true`).Bool(), "Enter in a field does not submit")
	tab.MustEval(`() => { document.onsubmit = null }`)

	first := tab.startRun()
	tab.MustElement(".heatmap")
	labels := tab.MustElements(".heatmap tbody th")
	require.Len(t, labels, 2)
	assert.NotEqual(t, labels[0].MustText(), labels[1].MustText())

	tab.MustNavigateBack()
	tab.MustWait(`() => document.querySelector("[name=question]")?.value === "When do we switch?"`)
	assert.Equal(t, first.RunID, tab.startRun().RunID)
	tab.waitForText("[role=status]", "no second run was started")
	env.WaitUntil("the run to be listed", func() bool { return countRuns(env) > 0 })
	assert.Equal(t, 1, countRuns(env))
}

func TestBrowserFollowUpUsesFormValues(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	previous := env.RunJSON(0, "brainstorm", "How do we cut the bill?", "--fast")
	tab := newBrowserTab(t, env)
	followUp := func(clearFast bool) run.Envelope {
		tab.signIn(previous.RunID).clickAndWait("Follow up")
		assert.Equal(t, "brainstorm", tab.MustElement("[name=strategy]:checked").MustProperty("value").Str())
		fast := tab.MustElement("[name=fast]")
		assert.True(t, fast.MustProperty("checked").Bool())
		if clearFast {
			fast.MustClick()
		}
		tab.MustElement("[name=question]").MustInput("And next year?")
		return tab.startRun()
	}

	assert.Len(t, followUp(false).Trace, len(previous.Trace))
	assert.Greater(t, len(followUp(true).Trace), len(previous.Trace))
	assert.Equal(t, previous.RunID, tab.MustElement("#provenance a").MustText())
}

func TestBrowserShowsSharedProviderErrorOnce(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response {
		return fakeprovider.Response{Status: http.StatusPaymentRequired}
	})
	failed := env.RunJSON(3, "council", "Which queue?", "--fast")

	tab := newBrowserTab(t, env).signIn(failed.RunID)

	content := tab.MustElement("main").MustProperty("textContent").Str()
	assert.Equal(t, 1, strings.Count(content, "Add credit"), content)
}

func TestBrowserShowsLiveBallotAsFields(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	env.WriteConfig("hedge: false")
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		if call.SchemaName == "" {
			return fakeprovider.Response{}
		}
		ballot := `{"ranking":["B","A"],"blindSpot":"` + strings.Repeat("Nobody priced the migration. ", 20) + `"}`
		return fakeprovider.Response{Text: ballot, Duration: 4 * harness.DefaultTimeout}
	})
	id := env.RunJSON(0, "council", "Which queue?", "--fast", "--detach").RunID

	draft := newBrowserTab(t, env).signIn(id).waitForText(".draft", "Nobody priced").MustText()

	assert.Contains(t, draft, "Blind spot: Nobody priced the migration.")
	assert.NotRegexp(t, `[{}"\[]`, draft)
}

func TestBrowserFormAttachesDiffOfShownProject(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	other := env.WithEnv()
	other.Dir = filepath.Join(filepath.Dir(env.Dir), "other")
	for _, project := range []*harness.TestEnv{env, other} {
		project.WriteFile("change.txt", "uncommitted in "+filepath.Base(project.Dir)+"\n")
		project.StartProcess("", "git", "init", "--quiet").WaitForExit().RequireSuccess()
	}
	tab := newBrowserTab(t, env).signIn()
	tab.clickAndWait("New run")
	tab.MustElement("[name=question]").MustInput("Is this safe?")
	tab.MustElement("[name=fast]").MustClick()
	tab.MustElement("[name=diff]").MustClick()
	tab.MustElement("[name=model]").MustInput("gpt-4.1, gpt-4.1-mini")
	other.Run("ui").RequireSuccess()

	tab.clickAndWait("Start")
	tab.waitForText("[role=alert]", "project changed")
	assert.Empty(t, env.GetCalls())

	tab.startRun()
	var models []string
	for _, call := range env.GetCalls("") {
		assert.Contains(t, call.Prompt, "+uncommitted in other")
		models = append(models, call.Model)
	}
	assert.ElementsMatch(t, []string{"gpt-4.1", "gpt-4.1-mini", "gpt-4.1"}, models)
}

func TestWebMessagesUseFormControlNames(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response {
		return fakeprovider.Response{Status: http.StatusNotFound}
	})
	failed := env.RunJSON(3, "council", "Which queue?", "--fast")
	require.Contains(t, failed.Error, "--model")

	page := newWebClient(env).get("/runs/" + failed.RunID)

	assert.Equal(t, 1, strings.Count(page.Text, `"Models"`))
	assert.NotContains(t, page.Text, "--model")
}
