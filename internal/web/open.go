package web

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/conclave/conclave/internal/datadir"
)

const browserTimeout = 20 * time.Second

// OpenBrowser opens a sign-in link in the user's browser, and does nothing without a display.
// Other users can read process arguments, so the browser receives a single-use URL that redirects to link.
func OpenBrowser(ctx context.Context, link string) error {
	openCommand := getOpenCommand(runtime.GOOS, os.Getenv)
	if openCommand == nil {
		return nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, browserTimeout,
		errors.New("timed out waiting for the browser's request"))
	defer cancel()
	path, outcome := "/"+rand.Text(), make(chan error, 2)
	var used atomic.Bool
	redirectServer := &http.Server{ReadHeaderTimeout: browserTimeout,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != path || used.Swap(true) {
				http.NotFound(w, r)
				return
			}
			w.Header().Set("Location", link)
			w.Header().Set("Content-Length", "0")
			w.WriteHeader(http.StatusSeeOther)
			outcome <- http.NewResponseController(w).Flush()
		})}
	go func() { _ = redirectServer.Serve(listener) }() // Close stops it.
	defer redirectServer.Close()

	command := exec.Command(openCommand[0], append(openCommand[1:], "http://"+listener.Addr().String()+path)...)
	command.Env = datadir.GetChildEnviron()
	for _, name := range []string{"BROWSER", "XDG_CURRENT_DESKTOP", "XDG_DATA_DIRS", "XDG_CONFIG_DIRS", "KDE_SESSION_VERSION"} {
		if value := os.Getenv(name); value != "" {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	go func() {
		// The command may exit immediately, or only when the browser closes.
		if err := command.Run(); err != nil {
			outcome <- err
		}
	}()
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// getOpenCommand returns the command that opens a URL in the user's browser, or nil if there is no display.
func getOpenCommand(goos string, getenv func(string) string) []string {
	overSSH := getenv("SSH_CONNECTION") != ""
	switch {
	case goos == "darwin" && !overSSH:
		return []string{"open"}
	case goos == "windows" && !overSSH:
		return []string{"rundll32", "url.dll,FileProtocolHandler"}
	case getenv("DISPLAY") != "" || getenv("WAYLAND_DISPLAY") != "":
		return []string{"xdg-open"}
	}
	return nil
}
