package mcpbridge

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

var updateSnapshot = flag.Bool("update", false, "rewrite testdata/tools.json")

// listTools returns the serialized result of tools/list.
func listTools(t *testing.T) gjson.Result {
	reply, err := json.Marshal(New(nil).server.HandleMessage(t.Context(),
		json.RawMessage(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)))
	require.NoError(t, err)
	list := gjson.GetBytes(reply, "result")
	require.NotEmpty(t, list.Get("tools").Array(), string(reply))
	return list
}

func TestToolListSnapshot(t *testing.T) {
	const path = "testdata/tools.json"
	list := listTools(t).Get("@pretty").Raw
	if *updateSnapshot {
		require.NoError(t, os.WriteFile(path, []byte(list), 0o644))
	}
	snapshot, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.JSONEq(t, string(snapshot), list, "if the change is intended, run: go test ./mcpbridge -update")
}

func TestToolListSizeLimit(t *testing.T) {
	assert.Less(t, len(listTools(t).Raw), 15_000, "editors send it with every prompt")
}

func TestSchemaPortability(t *testing.T) {
	for _, tool := range listTools(t).Get("tools").Array() {
		name := tool.Get("name").Str
		assert.Regexp(t, `^[a-z_]{1,64}$`, name)
		assert.NotEmpty(t, tool.Get("description").Str, name)
		assert.Less(t, len(tool.Get("description").Str), 2000, name)
		assert.True(t, tool.Get("annotations.readOnlyHint").IsBool(), name)
		assert.Equal(t, "object", tool.Get("inputSchema.type").Str, name)
		assert.True(t, tool.Get("inputSchema.properties").IsObject(), name)
		assertPortableSchema(t, name, tool.Get("inputSchema"))
		if output := tool.Get("outputSchema"); output.Exists() {
			assert.Equal(t, "object", output.Get("type").Str, name)
			assertPortableSchema(t, name, output)
		}
	}
}

// assertPortableSchema rejects combinators, references, type arrays, boolean schemas and arrays without items.
func assertPortableSchema(t *testing.T, path string, schema gjson.Result) {
	assert.Subset(t, []string{"type", "description", "properties", "required", "items", "enum"},
		slices.Collect(maps.Keys(schema.Map())), path)
	assert.Contains(t, []string{"object", "array", "string", "integer", "number", "boolean"}, schema.Get("type").Str,
		path)
	if schema.Get("type").Str == "array" {
		assertPortableSchema(t, path+"[]", schema.Get("items"))
	}
	for _, value := range schema.Get("enum").Array() {
		assert.NotEmpty(t, value.Str, "%s: some models take only enums of strings", path)
	}
	properties := schema.Get("properties").Map()
	for _, name := range schema.Get("required").Array() {
		assert.Contains(t, properties, name.Str, path)
	}
	for name, property := range properties {
		assertPortableSchema(t, path+"."+name, property)
	}
}

func TestToolsHaveNoDecisionArgument(t *testing.T) {
	for _, tool := range listTools(t).Get("tools").Array() {
		for _, word := range []string{`"decision"`, `"approve"`, `"approved"`, `"reject"`, `"revise"`, `"review"`, `"reviewid"`, `"reviewer"`, `"signature"`} {
			assert.NotContains(t, strings.ToLower(tool.Get("inputSchema").Raw), word, tool.Get("name").Str)
		}
	}
}
