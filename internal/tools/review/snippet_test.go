package review_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/tools/review"
	"github.com/conclave/conclave/internal/tools/tooltest"
)

func TestSnippetSyntaxErrorSeverity(t *testing.T) {
	for file, severity := range map[string]string{
		"snippets/a.ts": "medium", "docs/snippets/a.py": "medium", "test/files/a.py": "medium",
		"data/static/fixes/a.ts": "medium",
		"snippets/models.py":     "critical", "src/snippets/a.ts": "critical", "static/js/a.js": "critical",
		"examples/a.js":   "critical",
		"tests/helper.py": "critical", "tests/data/test_a.py": "critical", "data/tests/a.py": "critical",
	} {
		env := tooltest.CreateProject(t, map[string]string{file: "a b c\n"})
		result := tooltest.MustCallTool[review.FileResult](t, review.Server(), env, "review_file",
			`{"filePath":"`+file+`"}`)
		assert.Equal(t, []string{file + ":1 syntax-error " + severity}, tooltest.FormatFindings(result.Findings))
		assert.Equal(t, severity == "medium", result.Score == nil, file)
	}
}
