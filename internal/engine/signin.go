package engine

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	sessionCookie   = "conclave-session"
	sessionLifetime = 30 * 24 * time.Hour
	signInHint      = "Run `conclave ui` for a link that signs this browser in."
)

// basePathScript redirects a link without the base path, such as a webhook's, in a browser that has
// signed in. The web page stores the base path in localStorage, which, unlike a cookie, is private to a port.
const basePathScript = `const basePath = localStorage.getItem("conclave-base-path");
if (/^\/s\/[\w-]+$/.test(basePath) && !location.pathname.startsWith("/s/")) {
  location.replace(basePath + location.pathname + location.search + location.hash);
}`

func (g *authMiddleware) isSignedIn(r *http.Request) bool {
	for _, cookie := range r.CookiesNamed(sessionCookie) {
		if isEqualConstantTime(cookie.Value, g.record.SessionToken()) {
			return true
		}
	}
	return hasBearerToken(r.Header.Get("Authorization"), g.record.Token)
}

func (g *authMiddleware) signIn(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if !g.record.IsValidTicket(query.Get("ticket"), time.Now()) && !g.isSignedIn(r) {
		writeSignInPage(w, "This link has expired.")
		return
	}
	root := g.record.BasePath() + "/"
	http.SetCookie(w, &http.Cookie{
		Name:     sessionCookie,
		Value:    g.record.SessionToken(),
		Path:     root,
		MaxAge:   int(sessionLifetime.Seconds()),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // Strict would sign out a link followed from a chat message
	})
	// The explicit host prevents an open redirect through "to".
	http.Redirect(w, r, "http://"+r.Host+root+strings.TrimPrefix(query.Get("to"), "/"), http.StatusSeeOther)
}

// writeSignInPage responds with status 401. The page must not contain the base path.
func writeSignInPage(w http.ResponseWriter, cause string) {
	scriptHash := sha256.Sum256([]byte(basePathScript))
	w.Header().Set("Content-Security-Policy",
		"default-src 'none'; script-src 'sha256-"+base64.StdEncoding.EncodeToString(scriptHash[:])+"'")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusUnauthorized)
	fmt.Fprintf(w, "<!doctype html>\n<title>Conclave</title>\n<script>%s</script>\n<p>%s %s</p>\n",
		basePathScript, cause, signInHint)
}
