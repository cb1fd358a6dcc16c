package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/tools/tooltest"
	"github.com/conclave/conclave/run"
)

func TestHandlersMatchSpecs(t *testing.T) {
	assert.ElementsMatch(t, spec.ListServerNames(), slices.Collect(maps.Keys(servers)))
	for _, server := range spec.ListServers() {
		assert.Len(t, servers[server.Name](), len(server.Tools), server.Name)
		for _, tool := range server.Tools {
			t.Run(tool.Name, func(t *testing.T) {
				_, err := CallTool(t.Context(), server.Name, tool.Name, toolkit.Env{}, []byte(`{"unknown":1}`))
				require.ErrorIs(t, err, toolkit.ErrInvalidArguments)
				// The error lists the arguments of the handler's type.
				for name := range spec.IterateArguments(tool.Arguments) {
					assert.ErrorContains(t, err, name)
				}
			})
		}
	}
}

func TestCallTool(t *testing.T) {
	env := tooltest.CreateProject(t, map[string]string{"a.go": "package a\n"})
	t.Run("returns JSON", func(t *testing.T) {
		data, err := CallTool(t.Context(), "Security Scanner", "scan-file", env, []byte(`{"filePath":"a.go"}`))
		require.NoError(t, err)
		assert.JSONEq(t, `{"scanned":1,"findings":[],"skipped":[]}`, string(data))
	})
	t.Run("unknown tool", func(t *testing.T) {
		_, err := CallTool(t.Context(), "security-scanner", "missing", env, nil)
		assert.True(t, run.IsInvalid(err))
	})
	t.Run("panic becomes an error", func(t *testing.T) {
		env := env
		env.Model = struct{ toolkit.Model }{} // Its embedded interface is nil.
		_, err := CallTool(t.Context(), "db-schema", "design_schema", env, []byte(`{"requirements":"a shop"}`))
		assert.ErrorContains(t, err, "internal error in design_schema")
	})
}

func TestServe(t *testing.T) {
	echoArguments := func(_ context.Context, tool string, arguments json.RawMessage) (json.RawMessage, error) {
		if tool == "scan_project" {
			return nil, errors.New("scan failed")
		}
		return arguments, nil
	}
	for name, test := range map[string]struct{ method, params, path, expected string }{
		"annotations": {"tools/list", `{}`, `tools.#(name=="scan_file").annotations.readOnlyHint`, `true`},
		"schema":      {"tools/list", `{}`, `tools.#(name=="scan_file").inputSchema.required`, `["filePath"]`},
		"array sent as a string": {"tools/call", `{"name":"scan_files","arguments":{"filePaths":"[\"a\"]"}}`,
			"structuredContent", `{"filePaths":["a"]}`},
		"error is a result": {"tools/call", `{"name":"scan_project"}`, "[isError,content.0.text]",
			`[true,"scan failed"]`},
	} {
		t.Run(name, func(t *testing.T) {
			request := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", test.method, test.params)
			var output strings.Builder
			err := Serve(t.Context(), spec.SecurityScanner, echoArguments, strings.NewReader(request),
				&output, io.Discard)
			require.NoError(t, err)
			assert.JSONEq(t, test.expected, gjson.Get(output.String(), "result."+test.path).Raw)
		})
	}
}
