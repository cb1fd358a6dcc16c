package test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/testutil/harness"
)

func TestBrowserFitsLongTitleOnPhone(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	id := holdCall(t, env, "terraform destroy -state="+strings.Repeat("directory/", 6))
	tab := newBrowserTab(t, env).signIn(id)

	tab.MustSetViewport(360, 640, 1, false)

	assert.Zero(t,
		tab.MustEval(`() => document.documentElement.scrollWidth - document.documentElement.clientWidth`).Int())
}

func TestBrowserCodeReviewIgnoresHiddenDiffFields(t *testing.T) {
	t.Parallel()
	env, _ := newCodeReviewEnv(t)
	tab := newBrowserTab(t, env).signIn()
	tab.clickAndWait("New run")
	tab.MustElement("[name=diffBase]").MustInput("no-such-branch")

	tab.chooseOption("code-review")

	assert.False(t, tab.MustElement("[name=diffBase]").MustVisible())
	assert.Equal(t, "Uncommitted changes", tab.startRun().Title)
}
