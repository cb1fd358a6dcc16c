package syntax_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/syntax"
)

func TestRoleOfPathsOutsideProject(t *testing.T) {
	for _, file := range []string{"../tests/data/a.py", "/home/docs/fixtures/snippets/a.js"} {
		assert.False(t, syntax.IsTest(file) || syntax.IsDocumentation(file) || syntax.IsSnippet(file), file)
	}
	assert.True(t, syntax.IsTest("../a_test.go"))
}
