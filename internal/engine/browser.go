package engine

import (
	"net"
	"net/http"
	"strings"

	"github.com/conclave/conclave/internal/datadir"
)

const codecPath = "/codec"

func (e *engine) newBrowserHandler() http.Handler {
	pages := http.NewServeMux()
	pages.Handle(datadir.TemporalUIRoot+"/", e.newTemporalUIHandler())
	pages.Handle(codecPath+"/", http.StripPrefix(codecPath, e.Codec.NewHTTPHandler()))
	if e.NewWebHandler != nil {
		pages.Handle("/", e.NewWebHandler(&e.record))
	} else {
		pages.Handle("/{$}", http.RedirectHandler(e.record.BasePath()+e.record.TemporalUIPath(""), http.StatusFound))
	}
	host := strings.TrimPrefix(e.record.UIURL, "http://")
	_, port, _ := net.SplitHostPort(host)
	return &authMiddleware{engine: e, next: pages, allowedHosts: [2]string{host, "localhost:" + port}}
}

// authMiddleware rejects requests from other users of this machine, and from other origins in the browser.
type authMiddleware struct {
	*engine
	next         http.Handler
	allowedHosts [2]string
}

func (g *authMiddleware) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Frame-Options", "SAMEORIGIN")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	switch {
	case r.Host != g.allowedHosts[0] && r.Host != g.allowedHosts[1]:
		http.Error(w, "This server accepts requests only at "+g.record.UIURL+".", http.StatusForbidden)
	case isCrossOrigin(r):
		http.Error(w, "Requests from other sites are refused.", http.StatusForbidden)
	case r.URL.Path == datadir.SignInPath:
		g.signIn(w, r)
	case !g.isSignedIn(r):
		writeSignInPage(w, "Not signed in.")
	default:
		g.idleTracker.recordActivity()
		g.servePage(w, r)
	}
}

// servePage strips the base path. A caller with the token, such as the temporal CLI, may omit it.
func (g *authMiddleware) servePage(w http.ResponseWriter, r *http.Request) {
	basePath := g.record.BasePath()
	switch {
	case r.URL.Path == basePath+datadir.TemporalUIRoot:
		// ServeMux would redirect to a path without the base path.
		http.Redirect(w, r, r.URL.Path+"/", http.StatusFound)
	case strings.HasPrefix(r.URL.Path, basePath+"/"):
		http.StripPrefix(basePath, g.next).ServeHTTP(w, r)
	default:
		g.next.ServeHTTP(w, r)
	}
}

// isCrossOrigin treats another port of this machine as cross-origin, which SameSite does not.
func isCrossOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	// A page with a no-referrer policy sends "null" as the origin of its own forms.
	return origin != "" && origin != "http://"+r.Host && r.Header.Get("Sec-Fetch-Site") != "same-origin"
}
