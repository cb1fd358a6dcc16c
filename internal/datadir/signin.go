package datadir

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Routes of the engine's browser listener.
const (
	SignInPath     = "/sign-in"
	TemporalUIRoot = "/temporal"
)

const ticketLifetime = time.Hour

// NewSignInURL returns a link that signs a browser in and redirects it to path. It carries an expiring
// ticket, which keeps the token out of browser history.
func (e *Engine) NewSignInURL(path string) string {
	query := url.Values{"ticket": {e.newTicket(time.Now().Add(ticketLifetime).Unix())}}
	if path != "" && path != "/" {
		query.Set("to", path)
	}
	return e.UIURL + SignInPath + "?" + query.Encode()
}

// IsValidTicket reports whether ticket was issued by NewSignInURL and has not expired at now.
func (e *Engine) IsValidTicket(ticket string, now time.Time) bool {
	timestamp, _, _ := strings.Cut(ticket, ".")
	expiry, err := strconv.ParseInt(timestamp, 10, 64)
	return err == nil && now.Unix() <= expiry && hmac.Equal([]byte(ticket), []byte(e.newTicket(expiry)))
}

// SessionToken is the value of a signed-in browser's cookie.
func (e *Engine) SessionToken() string { return e.sign("session " + e.BasePath()) }

// BasePath is the secret prefix of every URL that a signed-in browser requests, and the Path of its cookie.
// Browsers send a cookie to every port of a host, so only the path keeps it from other servers on 127.0.0.1.
func (e *Engine) BasePath() string { return "/s/" + e.sign("base path") }

func (e *Engine) newTicket(expiry int64) string {
	timestamp := strconv.FormatInt(expiry, 10)
	return timestamp + "." + e.sign("ticket "+timestamp)
}

func (e *Engine) sign(message string) string {
	mac := hmac.New(sha256.New, []byte(e.Token))
	mac.Write([]byte(message))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

// TemporalUIPath is a workflow's page in the Temporal UI, or the list of workflows for "".
func (e *Engine) TemporalUIPath(workflowID string) string {
	list := TemporalUIRoot + "/namespaces/" + Namespace + "/workflows"
	if workflowID == "" {
		return list
	}
	return list + "/" + url.PathEscape(workflowID)
}
