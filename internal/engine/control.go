package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"time"

	"github.com/conclave/conclave/internal/datadir"
)

// newControlHandler serves the requests of datadir.Engine.Send. They carry provider keys, so they are never logged.
func (e *engine) newControlHandler() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("POST "+datadir.PingPath, func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("POST "+datadir.StopPath, e.handleStop)
	routes.HandleFunc("POST "+datadir.RuntimeStatsPath, handleRuntimeStats)
	e.runIndex.RegisterRoutes(routes)
	if e.ControlHandler != nil {
		routes.Handle("/", e.ControlHandler)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !hasBearerToken(r.Header.Get("Authorization"), e.record.Token):
			http.Error(w, "the home's token is required", http.StatusUnauthorized)
		case e.serveCtx.Err() != nil:
			http.Error(w, "the engine is stopping", http.StatusGone)
		default:
			e.idleTracker.recordActivity()
			routes.ServeHTTP(w, r)
		}
	})
}

func (e *engine) handleStop(w http.ResponseWriter, r *http.Request) {
	var request datadir.StopRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	reply := datadir.StopReply{Stopping: !request.OnlyIfIdle || !e.hasOpenRuns(r.Context())}
	if reply.Stopping {
		e.stop(errStopped)
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func handleRuntimeStats(w http.ResponseWriter, _ *http.Request) {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	_ = json.NewEncoder(w).Encode(datadir.RuntimeStats{Goroutines: runtime.NumGoroutine(), HeapBytes: memory.HeapAlloc})
}

func (e *engine) serveHTTP(listener net.Listener, handler http.Handler) *http.Server {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       time.Minute,
		ErrorLog:          slog.NewLogLogger(e.log.Handler(), slog.LevelWarn),
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			e.stop(fmt.Errorf("serve on %s: %w", listener.Addr(), err))
		}
	}()
	return server
}

// shutdownServer shuts down gracefully, so that responses in flight, including the one to a stop request, are sent.
func shutdownServer(server *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close()
	}
}
