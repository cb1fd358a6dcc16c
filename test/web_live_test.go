package test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

func TestBrowserStreamsCouncil(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	env.WriteConfig("hedge: false")
	var isSlow atomic.Bool
	isSlow.Store(true)
	unblockSynthesis := make(chan struct{})
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		opinion := "**Keep the monolith** for now. " + strings.Repeat(
			"Four engineers cannot run a fleet. ",
			5,
		) + "That is my last word."
		switch {
		case call.SchemaName == "" && isSlow.Load():
			return fakeprovider.Response{Text: opinion, Duration: harness.DefaultTimeout * 4}
		case call.SchemaName == "":
			return fakeprovider.Response{Text: opinion}
		case call.SchemaName == "synthesis":
			return fakeprovider.Response{BlockUntil: unblockSynthesis}
		}
		return fakeprovider.Response{}
	})
	tab := newBrowserTab(t, env).signIn()

	tab.clickAndWait("Start a run")
	assert.False(t, tab.MustElement("[name=options]").MustVisible(), "a council has no options")
	tab.MustElement("[name=council]").MustSelect("Quick Check")
	tab.MustElement("[name=files]").MustSetFiles(env.WriteFile("team.md", "\ufeffWe are four engineers.\r\n"))
	tab.MustElement("[name=question]").MustInput("Should we split the monolith?")
	tab.clickAndWait("Estimate the cost")
	tab.waitForText("[role=status]", "Estimate: 7 calls")
	assert.Empty(t, env.GetCalls())
	tab.MustElement("[name=question]").MustKeyActions().Press(input.ControlLeft).Type(input.Enter).MustDo()

	tab.waitForText(".draft strong", "Keep the monolith")
	assert.Contains(t, tab.MustElement("[aria-current=step]").MustText(), "Opinions")
	assert.NotContains(t, tab.MustElement("main").MustText(), "last word")
	assert.Contains(t, env.GetCalls()[0].Prompt, "We are four engineers.", "the upload is kept after the estimate")

	tab.clickAndWait("Cancel run")
	tab.waitForText("[role=status]", "Cancelled")
	isSlow.Store(false)
	tab.clickAndWait("Retry")
	tab.waitForText("[aria-current=step]", "Synthesis")
	tab.waitForText(".prose", "That is my last word.")
	tab.MustElement("#trace summary").MustClick()
	close(unblockSynthesis)

	tab.waitForText(".verdict", "Recommendation")
	assert.True(t, tab.MustElement("#trace").MustProperty("open").Bool(), "the page was updated in place")
	assert.Len(t, tab.MustElements(".heatmap td[class*=heat-]"), 6)
	assert.Equal(t, run.Completed, env.RunJSON(0, "show", path.Base(tab.MustInfo().URL)).Status)
	_, consoleErrors := tab.getActivity()
	assert.Empty(t, consoleErrors)
}

func TestBrowserSanitizesModelOutput(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	var fetchCount atomic.Int64
	externalServer := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetchCount.Add(1) }))
	defer externalServer.Close()
	markup := strings.ReplaceAll(`<script>window.ran = true</script> <img src="URL/img" onerror="window.ran = true">

![tracker](URL/markdown.png) [click](javascript:window.ran=true) <javascript:window.ran=true> [manual](URL/manual)

<iframe src="URL/frame"></iframe><link rel="stylesheet" href="URL/css"><meta http-equiv="refresh" content="0;URL/away">
<style>@import "URL/import";</style></div></main><form action="URL/form"><button>Approve</button></form>

| a |
|--:|
| <svg onload="window.ran = true"> |`, "URL", externalServer.URL)
	env.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		switch call.SchemaName {
		case "":
			return fakeprovider.Response{Text: markup}
		case "synthesis":
			points := []string{markup}
			reply, _ := json.Marshal(
				run.Synthesis{
					ConsensusAreas: points,
					ConflictAreas:  points,
					BlindSpots:     points,
					Recommendation: markup,
					FirstAction:    markup,
					Dissent:        markup,
				},
			)
			return fakeprovider.Response{Text: string(reply)}
		}
		return fakeprovider.Response{}
	})
	tab := newBrowserTab(t, env)
	id := env.RunJSON(0, "council", "</title></h1>"+markup, "--fast").RunID
	record := url.URL{
		Scheme: "file",
		Path:   env.WriteFile("record.html", env.Run("show", id, "--format", "html").RequireSuccess().Stdout),
	}

	for _, visit := range []func(){func() { tab.signIn(id) }, func() { tab.MustNavigate(record.String()).MustWaitLoad() }} {
		visit()
		assert.Contains(t, tab.MustElement(".verdict").MustText(), "<script>window.ran = true</script>")
		assert.True(t, strings.HasPrefix(tab.MustElement("h1").MustText(), "</title></h1><script>"))
		assert.Empty(
			t,
			tab.MustElements("body :is(script, img, iframe, link, meta, style, form, [onload], [href^=javascript])"),
		)
		assert.Equal(t, externalServer.URL+"/manual", *tab.MustElement(".prose a").MustAttribute("href"))
		assert.True(t, tab.MustEval(`() => window.ran === undefined`).Bool())
		assert.Equal(
			t,
			"flex",
			tab.MustEval(`() => getComputedStyle(document.querySelector("main")).display`).Str(),
			"the CSP allows the page's stylesheet",
		)
	}
	requests, consoleErrors := tab.getActivity()
	require.NotEmpty(t, requests)
	for _, request := range requests {
		assert.True(
			t,
			strings.HasPrefix(request, env.Home.ReadEngineRecord().UIURL+"/") || request == record.String(),
			request,
		)
	}
	assert.Empty(t, consoleErrors, "sanitized output causes no CSP violation")
	assert.Zero(t, fetchCount.Load())
}

func TestBrowserReconnectsAfterEngineKill(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	release := make(chan struct{})
	env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response { return fakeprovider.Response{BlockUntil: release} })
	tab := newBrowserTab(t, env)
	tab.signIn(
		env.RunJSON(0, "debate", "Is a rewrite worth it?", "--rounds", "0", "--detach").RunID,
	).waitForText(
		".badge",
		"Thinking",
	)

	env.KillEngine()
	tab.MustElement("#offline:not([hidden])")
	close(release)
	env.Run("ui").RequireSuccess()

	tab.waitForText(".verdict", "Pro wins")
	tab.MustElement("#offline[hidden]")
}
