package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/testutil/harness"
)

func TestTemporalUIShowsPayloadsAtBothHosts(t *testing.T) {
	t.Parallel()
	const marker = "quokka-marmalade"
	env := harness.New(t, "openai")
	// With a key, the Temporal UI can show a payload only through the codec endpoint.
	env.WriteConfig("codecKeyFile: " + env.WriteFile("codec.key", strings.Repeat("A", 43)+"="))
	id := env.RunJSON(0, "council", question, "--context", marker, "--fast").RunID
	engine := env.Home.ReadEngineRecord()

	for _, host := range []string{"127.0.0.1", "localhost"} {
		t.Run(host, func(t *testing.T) {
			tab := newBrowserTab(t, env)
			tab.MustNavigate(strings.Replace(engine.NewSignInURL(engine.TemporalUIPath(id)), "127.0.0.1", host, 1))
			tab.waitForText("body", marker)
		})
	}
}

func TestSessionIsPrivateToTheEnginePort(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	tab := newBrowserTab(t, env).signIn()
	engine := env.Home.ReadEngineRecord()
	other := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(writer, "headers: %v", r.Header)
	}))
	defer other.Close()

	for _, path := range []string{"/", "/s/", "/temporal/"} {
		headers := tab.MustNavigate(other.URL + path).MustWaitLoad().MustElement("body").MustText()
		require.Contains(t, headers, "User-Agent")
		assert.NotContains(t, headers, engine.SessionToken())
		assert.NotContains(t, headers, engine.BasePath())
	}

	// A link without the base path, as a webhook sends, still opens.
	tab.MustNavigate(engine.UIURL + "/reviews")
	env.WaitUntil("the redirect", func() bool { return tab.MustInfo().URL == engine.UIURL+engine.BasePath()+"/reviews" })
	tab.waitForText("nav", "Reviews")
}
