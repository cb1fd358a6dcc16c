package mcpbridge

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/listen"
	"github.com/conclave/conclave/run"
)

const tokenVariable = "CONCLAVE_MCP_TOKEN"

// ServeHTTP serves streamable HTTP on a loopback address until ctx ends.
func (b *Bridge) ServeHTTP(ctx context.Context, address, token string, onReady func(url string)) error {
	if err := b.loadWaitTimeout(); err != nil {
		return err
	}
	httpServer := server.NewStreamableHTTPServer(b.server, server.WithSessionIdleTTL(time.Hour),
		server.WithMaxRequestBodyBytes(8*run.MaxInputBytes))
	routes := http.NewServeMux()
	routes.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		scheme, bearerToken, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(bearerToken), []byte(token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "send the token as Authorization: Bearer TOKEN", http.StatusUnauthorized)
			return
		}
		httpServer.ServeHTTP(w, r)
	})
	return listen.ServeLoopback(
		ctx,
		address,
		listen.RestrictOrigins(nil, routes),
		func(base string) { onReady(base + "/mcp") },
	)
}

// LoadOrCreateToken returns the HTTP bearer token and its source, and creates the token file if necessary.
// The engine's token is not reused, because it would let the editor's model decide its own reviews.
func LoadOrCreateToken(home datadir.Home, getenv func(string) string) (token, source string, err error) {
	if token := strings.TrimSpace(getenv(tokenVariable)); token != "" {
		return token, tokenVariable, nil
	}
	path := filepath.Join(home.Dir, "mcp-token")
	stored, err := os.ReadFile(path)
	if token = strings.TrimSpace(string(stored)); token != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return token, path, err
	}
	if err := home.Prepare(); err != nil {
		return "", path, err
	}
	token = rand.Text()
	return token, path, os.WriteFile(path, []byte(token+"\n"), 0o600)
}
