// Package web implements the engine's web UI for runs and reviews, and the HTML export that shares
// its templates. The engine validates the token, Host and Origin of each request before this package handles it.
package web

import (
	"cmp"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"os"
	"sync"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/engineclient"
	"github.com/conclave/conclave/run"
	"github.com/conclave/conclave/starter"
)

const contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type server struct {
	client *starter.Client
	// unsignedClient starts governed requests, which client would fail to sign.
	unsignedClient   *starter.Client
	engine           *datadir.Engine
	settingsResolver settingsResolver
	// basePath prefixes every URL of the page. The session cookie is scoped to it.
	basePath     string
	getTemplates func() *template.Template
	decisions    decisionDeduplicator
	usesCluster  bool
}

// newHandler returns a handler for the cluster that clusterVariables configure, or for engine if there are none.
func newHandler(
	home datadir.Home, engine *datadir.Engine, store *config.SettingsStore, clusterVariables map[string]string,
) http.Handler {
	s := &server{engine: engine, settingsResolver: settingsResolver{home, store}, basePath: engine.BasePath()}
	s.getTemplates = sync.OnceValue(func() *template.Template { return parseTemplates(s.basePath) })
	s.decisions.submissions = map[string]func() error{}
	var err error
	// The page must never sign with the key that the user's config names.
	options := starter.Options{Home: home.Dir, Project: home.Dir, Local: true, SigningKey: os.DevNull}
	if s.usesCluster = len(clusterVariables) > 0; s.usesCluster {
		options.Local = false
		options.Getenv = func(name string) string { return cmp.Or(clusterVariables[name], os.Getenv(name)) }
	}
	if s.client, err = starter.New(options); err == nil {
		options.SigningKey = ""
		s.unsignedClient, err = starter.New(options)
	}
	if err != nil {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		})
	}
	engineclient.SetSettingsLoader(s.client, s.settingsResolver.loadSettings)
	engineclient.SetSettingsLoader(s.unsignedClient, s.settingsResolver.loadUnsignedSettings)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /assets/{name}", serveAsset)
	routes.Handle("GET /runs", http.RedirectHandler(s.basePath+"/", http.StatusFound))
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /{$}":               s.listRuns,
		"GET /new":               s.showForm,
		"POST /new":              s.startRun,
		"GET /runs/{id}":         s.showRun,
		"GET /runs/{id}/record":  s.handleDownload,
		"POST /runs/{id}/cancel": s.handleCancel,
		"POST /runs/{id}/retry":  s.handleRetry,
		"POST /runs/{id}/review": s.handleDecision,
		"GET /reviews":           s.listReviews,
		"GET /costs":             s.showCosts,
		"/":                      func(http.ResponseWriter, *http.Request) error { return errPageNotFound },
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := handle(w, r); err != nil {
				s.renderError(w, r, err)
			}
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("X-DNS-Prefetch-Control", "off")
		w.Header().Set("Cache-Control", "no-store")
		routes.ServeHTTP(w, r)
	})
}

const fastPollMillis, slowPollMillis = 600, 5000

// page is a template and its data, rendered inside the shared layout.
type page struct {
	Title string
	// Section is the active navigation item.
	Section string
	// PollIntervalMillis is the interval at which the browser refreshes the page. 0 disables polling.
	PollIntervalMillis int
	// PollPath is the path to poll, if it differs from the request URL.
	PollPath string
	// HasForm disables the reload that replaces polling without script, because a reload clears the form.
	HasForm  bool
	Template string
	Data     any
	// ReviewCountLabel is the badge text with the number of open reviews.
	ReviewCountLabel string
	status           int
}

func (s *server) renderPage(w http.ResponseWriter, r *http.Request, p page) error {
	p.ReviewCountLabel = s.formatReviewCount(r.Context())
	html, err := renderTemplate(s.getTemplates(), "page", p)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if p.status != 0 {
		w.WriteHeader(p.status)
	}
	_, _ = w.Write([]byte(html)) // A write error means that the client disconnected.
	return nil
}

var errPageNotFound = errors.New("no page exists at this URL")

func getHTTPStatus(err error) int {
	switch {
	case err == nil:
		return http.StatusOK
	case errors.Is(err, errPageNotFound), errors.Is(err, run.ErrUnknownRun):
		return http.StatusNotFound
	case errors.As(err, &conflictError{}):
		return http.StatusConflict
	case run.IsInvalid(err):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

func (s *server) renderError(w http.ResponseWriter, r *http.Request, err error) {
	p := page{Title: "Something went wrong", Template: "problem", status: getHTTPStatus(err)}
	switch p.status {
	case http.StatusNotFound:
		p.Title = "Not found"
	case http.StatusBadRequest:
		p.Title = "That cannot be done"
	}
	p.Data = struct{ Title, Message string }{p.Title, translateError(err)}
	if s.renderPage(w, r, p) != nil {
		http.Error(w, err.Error(), p.status)
	}
}

// GetRunPath returns the URL path of a run's page.
func GetRunPath(id string) string { return "/runs/" + url.PathEscape(id) }

// redirect sends the browser to path, which has no base path yet.
func (s *server) redirect(w http.ResponseWriter, r *http.Request, path string) error {
	http.Redirect(w, r, s.basePath+path, http.StatusSeeOther)
	return nil
}
