package generate_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/dbschema"
	gt "github.com/conclave/conclave/internal/tools/generate/generatetest"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// readDocExample returns the first code block of the given language in docs/generators.md.
func readDocExample(t *testing.T, language string) string {
	data, err := os.ReadFile("../../../docs/generators.md")
	require.NoError(t, err)
	page, err := text.Decode(data)
	require.NoError(t, err)
	_, rest, _ := strings.Cut(page, "```"+language+"\n")
	block, _, found := strings.Cut(rest, "```")
	require.True(t, found)
	return block
}

func TestDocumentedSchemaExample(t *testing.T) {
	migration, err := gt.CallTool[dbschema.Migration](t, dbschema.Server(), "generate_migration", toolkit.Env{},
		gt.Args{"schema": json.RawMessage(readDocExample(t, "json"))})
	require.NoError(t, err)
	assert.Contains(t, migration.Up, `REFERENCES "users" ("id") ON DELETE CASCADE`)
}
