package web

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"sync"

	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/temporal/codec"
)

// ClusterPath is the route of the engine's control channel that receives the result of CollectClusterVariables.
const ClusterPath = "/cluster"

// CollectClusterVariables returns the entries of environ that configure a cluster's client. File paths become
// absolute, because the engine has another working directory.
func CollectClusterVariables(environ []string) map[string]string {
	variables := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if value == "" || !strings.HasPrefix(name, "TEMPORAL_") && name != codec.KeyVariable {
			continue
		}
		variables[name] = value
		if path, err := filepath.Abs(value); err == nil &&
			(strings.HasSuffix(name, "_PATH") || strings.HasSuffix(name, "_FILE")) {
			variables[name] = path
		}
	}
	return variables
}

// Switch serves the page for the local engine, or for the cluster of the shell that last ran `conclave ui`. The
// cluster's credentials stay in memory.
type Switch struct {
	Home  datadir.Home
	Store *config.SettingsStore

	mutex sync.Mutex
	// variables selects the cluster, and is empty for the local engine.
	variables map[string]string
	// handlers holds a handler for each distinct value of variables, so that requests in flight keep their client.
	handlers map[string]http.Handler
}

// HandleCluster handles ClusterPath.
func (s *Switch) HandleCluster(w http.ResponseWriter, r *http.Request) {
	var variables map[string]string
	if err := json.NewDecoder(r.Body).Decode(&variables); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.variables = variables
}

// NewHandler returns the web UI handler of engine.
func (s *Switch) NewHandler(engine *datadir.Engine) http.Handler {
	s.handlers = map[string]http.Handler{}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.selectHandler(engine).ServeHTTP(w, r) })
}

func (s *Switch) selectHandler(engine *datadir.Engine) http.Handler {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	key, _ := json.Marshal(s.variables) // A map of strings always encodes.
	if s.handlers[string(key)] == nil {
		s.handlers[string(key)] = newHandler(s.Home, engine, s.Store, s.variables)
	}
	return s.handlers[string(key)]
}

// getTemporalPath returns "" with a cluster, because the engine's Temporal UI shows only local runs.
func (s *server) getTemporalPath(runID string) string {
	if s.usesCluster {
		return ""
	}
	return s.engine.TemporalUIPath(runID)
}
