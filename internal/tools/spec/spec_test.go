package spec

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

// TestPublishedSpecs pins what MCP clients see. A change to the file is a change to the public interface.
func TestPublishedSpecs(t *testing.T) {
	servers := map[string]any{}
	for _, server := range ListServers() {
		var tools []any
		for _, tool := range server.Tools {
			tools = append(tools, map[string]any{"name": tool.Name, "description": tool.Description,
				"readOnly": tool.ReadOnly, "idempotent": tool.Idempotent, "inputSchema": tool.GetInputSchema()})
		}
		servers[server.Name] = map[string]any{"description": server.Description, "tools": tools}
	}
	actual, err := json.Marshal(servers)
	require.NoError(t, err)
	expected, err := os.ReadFile("testdata/servers.json")
	require.NoError(t, err)
	assert.JSONEq(t, string(expected), string(actual))
}

func TestFindTool(t *testing.T) {
	t.Run("ignores case and separators", func(t *testing.T) {
		tool, err := FindTool("Security_Scanner", "Scan-File")
		require.NoError(t, err)
		assert.Equal(t, "scan_file", tool.Name)
	})
	for name, test := range map[string]struct{ server, tool, expected string }{
		"unknown server": {"scanner", "scan_file", "choose from: smart-reviewer, security-scanner"},
		"unknown tool":   {"db-schema", "scan_file", "choose from: design_schema, generate_migration"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := FindTool(test.server, test.tool)
			assert.True(t, run.IsInvalid(err))
			assert.ErrorContains(t, err, test.expected)
		})
	}
}
