// Package registry binds the built-in tools to their handlers, calls them, and serves them over MCP.
package registry

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/conclave/conclave/internal/tools/apidesign"
	"github.com/conclave/conclave/internal/tools/architecture"
	"github.com/conclave/conclave/internal/tools/dbschema"
	"github.com/conclave/conclave/internal/tools/docgen"
	"github.com/conclave/conclave/internal/tools/refactor"
	"github.com/conclave/conclave/internal/tools/review"
	"github.com/conclave/conclave/internal/tools/security"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/testgen"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/run"
)

// servers maps a server's name in package spec to the function that returns its handlers.
var servers = map[string]func() toolkit.Server{
	spec.SmartReviewer.Name:        review.Server,
	spec.SecurityScanner.Name:      security.Server,
	spec.ArchitectureAnalyzer.Name: architecture.Server,
	spec.TestGenerator.Name:        testgen.Server,
	spec.DocGenerator.Name:         docgen.Server,
	spec.RefactorAssistant.Name:    refactor.Server,
	spec.APIDesigner.Name:          apidesign.Server,
	spec.DBSchema.Name:             dbschema.Server,
}

// CallTool runs a built-in tool and returns its result as JSON. A panic is returned as an error, because all runs
// share the process.
func CallTool(
	ctx context.Context, serverName, toolName string, env toolkit.Env, arguments json.RawMessage,
) (data json.RawMessage, err error) {
	server, err := spec.FindServer(serverName)
	if err != nil {
		return nil, err
	}
	tool, err := spec.FindTool(serverName, toolName)
	if err != nil {
		return nil, err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error in %s: %v", tool.Name, cause)
		}
	}()
	result, err := servers[server.Name]()[tool.Name](ctx, env, arguments)
	if err != nil {
		return nil, err
	}
	return run.EncodeJSON(result)
}
