package test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/testutil/fakeprovider"
	"github.com/conclave/conclave/internal/testutil/harness"
	"github.com/conclave/conclave/run"
)

// webClient is an HTTP client for the web UI, equivalent to a browser with JavaScript disabled.
type webClient struct {
	env    *harness.TestEnv
	client *http.Client
}

type webPage struct {
	*http.Response
	// Text is the HTML, with its entities resolved.
	Text string
}

func (p webPage) getRunID() string { return path.Base(p.Request.URL.Path) }

func newWebClient(env *harness.TestEnv) webClient {
	jar, err := cookiejar.New(nil)
	require.NoError(env.T, err)
	v := webClient{env, &http.Client{Jar: jar, Timeout: harness.DefaultTimeout}}
	response, err := v.client.Get(strings.TrimSpace(env.Run("ui").RequireSuccess().Stdout))
	require.NoError(env.T, err)
	defer response.Body.Close()
	require.Equal(env.T, http.StatusOK, response.StatusCode)
	return v
}

func (v webClient) get(path string) webPage { return v.send(http.MethodGet, path, nil) }

// post submits a form. fields holds alternating names and values.
func (v webClient) post(path string, fields ...string) webPage {
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return v.send(http.MethodPost, path, form)
}

func (v webClient) send(method, path string, form url.Values) webPage {
	engine := v.env.Home.ReadEngineRecord()
	address := engine.UIURL + engine.BasePath() + strings.TrimPrefix(path, engine.BasePath())
	request, err := http.NewRequest(method, address, strings.NewReader(form.Encode()))
	require.NoError(v.env.T, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.client.Do(request)
	require.NoError(v.env.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(v.env.T, err)
	return webPage{response, html.UnescapeString(string(body))}
}

func TestPageRendersAndExportsAllStrategies(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	v := newWebClient(env)
	total := run.NoUsage()
	for strategy, expectedText := range map[run.Kind]string{
		run.Council: "Who ranked whom", run.Debate: "Rebuttal 1", run.Brainstorm: `class="plot"`, run.Evaluate: "Speed 75%", run.SpecReview: "Licensing",
	} {
		fields := []string{
			"strategy",
			string(strategy),
			"question",
			"Which queue?\r\nSay why.",
			"nonce",
			"one form",
			"fast",
			"on",
			"rounds",
			"1",
			"options",
			"Kafka\r\n\r\nPostgres\r\n",
			"criterion0",
			"Speed",
			"weight0",
			"3",
			"criterion2",
			"Price",
			"weight2",
			"1",
			"areas",
			"licensing\nsecurity",
		}
		id := v.post("/new", fields...).getRunID()
		envelope := env.RunJSON(0, "show", id, "--wait")
		total = total.Plus(envelope.Usage)

		assert.Equal(t, strategy, envelope.Kind)
		assert.NotContains(t, strings.Join(envelope.Warnings, "\n"), "applies only to", "hidden fields are not forwarded")
		rendered := v.post("/new", fields...)
		assert.Equal(t, id, rendered.getRunID(), "a form that is sent twice starts one run")
		assert.Contains(t, rendered.Text, expectedText)
		assert.Contains(t, rendered.Text, "/temporal/namespaces/"+datadir.Namespace+"/workflows/"+id)
		engine := env.Home.ReadEngineRecord()
		for _, link := range regexp.MustCompile(`(?:href|src|action)="(/[^"]*)`).FindAllStringSubmatch(rendered.Text, -1) {
			assert.True(t, strings.HasPrefix(link[1], engine.BasePath()+"/"), link[1])
		}
		assert.Contains(t, rendered.Header.Get("Content-Security-Policy"), "default-src 'none'")
		record := html.UnescapeString(env.Run("show", id, "--format", "html").RequireSuccess().Stdout)
		assert.Contains(t, record, expectedText)
		assert.NotRegexp(t, `<script|<form|<link|href="/|src=`, record)
		assert.NotContains(t, record, engine.BasePath())
		assert.Equal(t, record, v.get("/runs/"+id+"/record?format=html").Text)
		assert.Equal(
			t,
			env.Run("show", id, "--format", "md").RequireSuccess().Stdout,
			v.get("/runs/"+id+"/record?format=md").Text,
		)
	}
	for _, call := range env.GetCalls() {
		assert.Contains(t, call.Prompt, "Which queue?\nSay why.")
	}
	assert.Contains(t, v.get("/costs").Text, `id="total">`+total.Cost())
}

func TestPageFollowUp(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	v := newWebClient(env)
	first := env.RunJSON(0, "council", "Which queue?", "--fast", "--context", "We ship on Fridays.").RunID
	assert.Contains(t, v.get("/new?followUpTo="+first).Text, `name="followUpTo" value="`+first)
	env.Models.Reset()

	env.RunJSON(0, "show", "--wait", v.post("/new", "question", "And in a year?", "followUpTo", first).getRunID())

	assert.Contains(t, env.GetCalls()[0].Prompt, "We ship on Fridays.")
}

func TestPageListSearchAndPagination(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response {
		return fakeprovider.Response{Status: http.StatusUnauthorized}
	})
	v, client := newWebClient(env), env.NewClient()
	assert.Contains(t, v.get("/").Text, "No runs yet")
	const runs = 27
	for i := range runs {
		_, err := client.Deliberate(
			env.NewContext(),
			run.Deliberation{
				Strategy: run.Debate,
				Question: fmt.Sprintf("Motion %d & more", i),
				Common:   run.Common{ID: fmt.Sprint("a:+@", i)},
			},
		)
		require.NoError(t, err)
	}
	findRunLinks := func(page webPage) []string { return regexp.MustCompile(`/runs/[^"]+`).FindAllString(page.Text, -1) }
	env.WaitUntil("the runs to end", func() bool { return len(findRunLinks(v.get("/?status=running"))) == 0 })

	first := v.get("/?kind=debate&status=failed")
	nextLink := regexp.MustCompile(`href="([^"]+)" rel="next"`).FindStringSubmatch(first.Text)
	require.NotNil(t, nextLink)
	second := v.get(nextLink[1])
	assert.Len(t, findRunLinks(first), 25)
	assert.Len(t, findRunLinks(second), runs-25)
	assert.NotSubset(t, findRunLinks(first), findRunLinks(second))
	assert.Contains(t, v.get("/?kind=council").Text, "No run matches")
	found := findRunLinks(v.get("/?q=" + url.QueryEscape("& 17 MOTION")))
	require.Len(t, found, 1)
	assert.Contains(t, v.get(found[0]).Text, "OPENAI_API_KEY")
}

func TestPageValidationErrorsKeepInput(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	assert.Contains(
		t,
		newWebClient(env.WithEnv("OPENAI_API_KEY=", "OPENAI_BASE_URL=")).get("/new").Text,
		"No provider is enabled",
	)
	v := newWebClient(env)
	for expectedError, fields := range map[string][]string{
		"at least two options": {"strategy", "evaluate", "options", "Only one"},
		"is not a weight":      {"strategy", "evaluate", "options", "A\nB", "criterion0", "Speed", "weight0", "lots"},
		"expected an integer":  {"strategy", "debate", "rounds", "two"},
		"in US dollars":        {"maxCost", "1,50"},
		"Unknown council":      {"council", "nobody"},
	} {
		page := v.post("/new", append(fields, "question", "A long question")...)
		assert.Equal(t, http.StatusBadRequest, page.StatusCode)
		assert.Contains(t, page.Text, expectedError)
		assert.Contains(t, page.Text, "A long question</textarea>")
	}
	assert.Contains(t, v.post("/new", "question", strings.Repeat("x", 2*run.MaxInputBytes)).Text, "too large")
	assert.Empty(t, env.GetCalls())
	for address, status := range map[string]int{
		"/runs/none": http.StatusNotFound, "/nowhere": http.StatusNotFound, "/?status=odd": http.StatusBadRequest, "/?cursor=odd": http.StatusBadRequest, "/costs?days=-1": http.StatusBadRequest,
	} {
		page := v.get(address)
		assert.Equal(t, status, page.StatusCode, address)
		assert.Contains(t, page.Text, "Go to the runs")
	}
	v.client.Jar = nil
	assert.Equal(t, http.StatusUnauthorized, v.get("/").StatusCode)
}

func TestPageRequiresKeysAfterRestart(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	v := newWebClient(env)
	id := env.RunJSON(0, "council", "Which queue?", "--fast").RunID
	env.KillEngine()
	env.Run("runs").RequireSuccess()

	assert.Contains(t, v.get("/runs/"+id).Text, "Recommendation", "reading needs no keys")
	rejection := v.post("/new", "question", "And now?")
	assert.Contains(t, rejection.Text, "Run <code>conclave ui</code> again")
	assert.Contains(t, rejection.Text, "And now?</textarea>")

	env.Run("ui").RequireSuccess()
	env.RunJSON(0, "show", "--wait", v.post("/new", "question", "And now?").getRunID())
}

func TestPageIsolatesProjectProviders(t *testing.T) {
	t.Parallel()
	env := harness.New(t, "openai")
	env.Models.Handle(func(fakeprovider.Call) fakeprovider.Response {
		return fakeprovider.Response{Status: http.StatusUnauthorized}
	})
	id := env.RunJSON(3, "council", "Which queue?", "--fast").RunID
	env.Models.Reset()
	other := env.WithEnv()
	other.Dir = filepath.Join(filepath.Dir(env.Dir), "other")
	config := other.WriteFile(
		".conclave.yaml",
		"providers:\n  theirs: {baseUrl: '"+env.Models.URL(fakeprovider.Custom)+"', model: their-model}\n",
	)
	other.Run("trust").RequireSuccess()

	rejection := newWebClient(other).post("/runs/" + id + "/retry")

	assert.Equal(t, http.StatusBadRequest, rejection.StatusCode)
	assert.Contains(t, rejection.Text, "again in "+env.Dir)
	assert.Empty(t, env.GetCalls())

	require.NoError(t, os.Remove(config))
	assert.Equal(t, http.StatusOK, newWebClient(other).post("/runs/"+id+"/retry").StatusCode)
	env.RunJSON(0, "show", id, "--wait")
}
