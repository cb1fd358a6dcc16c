package test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/testutil/fakeprovider"
)

func TestBrowserShowsCitations(t *testing.T) {
	const markup = "<img src=x onerror=alert(1)>"
	r := newToolRepository(t, "anthropic")
	r.Models.Handle(func(call fakeprovider.Call) fakeprovider.Response {
		if len(call.ToolResults) == 3 {
			return fakeprovider.Response{Text: `{"answer":"Keep it.","citations":[` +
				`{"path":"retry.go","quote":"const maxAttempts = 3"},{"path":"` + markup + `","quote":"` + markup +
				`"}]}`}
		}
		return respondWithThreeTurns(call)
	})
	tab := newBrowserTab(t, r.TestEnv).signIn()
	tab.clickAndWait("Start a run")
	tab.MustElement("[name=question]").MustInput("Is the retry safe?")
	tab.MustElement("[name=repo]").MustClick()
	tab.MustElement("[name=fast]").MustClick()
	tab.clickAndWait("Start")

	tab.waitForText("#citations", "3 of 6 not found")
	tab.waitForText("#citations .mono", "retry.go:4")
	tab.waitForText("#citations pre", markup)
	tab.waitForText("#trace .tool-calls", "search_code max")
	assert.Empty(t, tab.MustElements("#citations img"))
}
