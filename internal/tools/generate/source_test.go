package generate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/tooltest"
)

func TestUnsupportedEncodings(t *testing.T) {
	env := tooltest.CreateProject(t,
		map[string]string{"latin.js": "// M\xf3vil\n", "cr.js": "a()\rb()\r", "crlf.js": "a()\r\nb()\r\n"})

	_, err := generate.OpenSource(env, "latin.js")
	assert.ErrorContains(t, err, "latin.js: invalid UTF-8")

	crFile, err := generate.OpenSource(env, "cr.js")
	require.NoError(t, err)
	assert.ErrorContains(t, crFile.CheckPatchable(), "CR-only line endings")

	crlfFile, err := generate.OpenSource(env, "crlf.js")
	require.NoError(t, err)
	assert.NoError(t, crlfFile.CheckPatchable())
}
