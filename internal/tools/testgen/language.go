package testgen

import (
	"context"

	"github.com/conclave/conclave/internal/syntax"
)

// languageAdapter holds the test conventions of a language.
type languageAdapter interface {
	// locateTests sets t.suite, t.module and t.getTestFilePath. It reports whether it supports framework, which is
	// folded and may be empty.
	locateTests(t *target, directory, stem, framework string) bool
	// describeStyle returns the prompt's instruction on imports and test names.
	describeStyle(t *target) string
	// renderTests returns the file content with only the named tests.
	renderTests(d *draft, names []string) string
	// compileSource fails if no test could compile, which saves a model call.
	compileSource(ctx context.Context, t *target) error
	// compileTests checks a test file against the source without executing either, and returns the check's name.
	compileTests(ctx context.Context, t *target, content string) (check string, err error)
}

var adapters = map[syntax.Language]languageAdapter{
	syntax.Go: goAdapter{}, syntax.Python: pythonAdapter{},
	syntax.JavaScript: scriptAdapter{}, syntax.TypeScript: scriptAdapter{},
}
