package worker

import (
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"

	"github.com/conclave/conclave/activities"
	"github.com/conclave/conclave/internal/config"
	"github.com/conclave/conclave/internal/datadir"
	"github.com/conclave/conclave/internal/temporal/history"
	"github.com/conclave/conclave/run"
)

type recordingRegistry struct {
	workflowTypes []string
	activityNames []string
}

func (r *recordingRegistry) RegisterWorkflow(workflowFunc any) {
	name := runtime.FuncForPC(reflect.ValueOf(workflowFunc).Pointer()).Name()
	r.workflowTypes = append(r.workflowTypes, name[strings.LastIndex(name, ".")+1:])
}

func (r *recordingRegistry) RegisterActivity(any) { panic("an activity needs its stored name") }

func (r *recordingRegistry) RegisterDynamicActivity(any, activity.DynamicRegisterOptions) {
	panic("an activity needs its stored name")
}

func (r *recordingRegistry) RegisterActivityWithOptions(_ any, options activity.RegisterOptions) {
	r.activityNames = append(r.activityNames, options.Name)
}

func TestEveryKindHasWorkflow(t *testing.T) {
	var registry recordingRegistry

	RegisterWorkflows(&registry)

	for _, kind := range run.Kinds() {
		assert.Contains(t, registry.workflowTypes, kind.WorkflowType())
	}
}

// listActivityConstants returns the values of package payload's Activity constants.
func listActivityConstants(t *testing.T) (names []string) {
	paths, err := filepath.Glob("../internal/temporal/payload/*.go")
	require.NoError(t, err)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && strings.HasPrefix(spec.Names[0].Name, "Activity") {
				names = append(names, strings.Trim(spec.Values[0].(*ast.BasicLit).Value, `"`))
			}
		}
	}
	return names
}

func TestEveryActivityNameIsRegistered(t *testing.T) {
	var registry recordingRegistry
	core := activities.New(history.Reader{}, &config.SettingsStore{}, datadir.Home{}, false)
	tools, stop := activities.NewTools(core)
	defer stop()

	RegisterActivities(&registry, core, tools)

	assert.ElementsMatch(t, listActivityConstants(t), registry.activityNames)
}

func TestHealthEndpointFailsWhileDraining(t *testing.T) {
	workerCtx, cancel := context.WithCancel(t.Context())
	cancel()
	response := httptest.NewRecorder()

	newMonitoringHandler(workerCtx, history.Reader{}).ServeHTTP(response,
		httptest.NewRequest(http.MethodGet, "/healthz", nil))

	assert.Equal(t, http.StatusServiceUnavailable, response.Code)
	assert.Equal(t, "draining\n", response.Body.String())
}
