// Package listen serves HTTP for commands that run in the foreground.
package listen

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/conclave/conclave/run"
)

// Serve serves handler at address until ctx is cancelled. It calls ready with the base URL.
func Serve(ctx context.Context, address string, handler http.Handler, onReady func(baseURL string)) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return run.Invalid("%v", err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	onReady("http://" + listener.Addr().String())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// ServeLoopback is Serve restricted to a loopback address. It rejects a Host header that is not a loopback
// name, which prevents DNS rebinding.
func ServeLoopback(ctx context.Context, address string, handler http.Handler, onReady func(baseURL string)) error {
	host, port, err := net.SplitHostPort(address)
	if host = cmp.Or(host, "127.0.0.1"); err != nil || !IsLoopback(host) {
		return run.Invalid("%q is not a loopback address such as 127.0.0.1:8765; from another machine, "+
			"use an SSH tunnel", address)
	}
	return Serve(ctx, net.JoinHostPort(host, port), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "this Host is not allowed", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	}), onReady)
}

// IsLoopback reports whether host is localhost or a loopback IP address.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// RestrictOrigins rejects cross-origin requests, except those from origins.
func RestrictOrigins(origins []string, handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := r.Header.Get("Origin")
		if slices.Contains(origins, origin) {
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Set("Access-Control-Allow-Credentials", "true")
			w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
			if r.Method == http.MethodOptions {
				return
			}
		} else if origin != "" && origin != "http://"+r.Host {
			http.Error(w, "this Origin is not allowed", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	})
}
