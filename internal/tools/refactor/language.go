package refactor

import (
	"context"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// languageAdapter holds the syntax and scoping rules that extract_function needs for a language.
type languageAdapter struct {
	// signatureFormat is an example signature for the prompt, where %s is the function's name.
	signatureFormat string
	// formatFunction joins a signature, without a final brace or colon, and an indented body.
	formatFunction func(signature string, body []string) []string
	// insertFunction returns the edit that inserts function at the top level.
	insertFunction func(s *selection, function []string) generate.Edit
	// loadChecker, if set, returns a type checker, which replaces checkVariables and plans without a model.
	loadChecker func(ctx context.Context, env toolkit.Env, file *generate.Source, isOnDisk bool) (typeChecker, error)
	// getSnippetPrefix, if set, returns the text that content needs on its first line to be a complete file.
	getSnippetPrefix func(content string) string
	// hasFunctionScope is true if an assignment declares a variable for the whole function.
	hasFunctionScope bool
	// requiresFunction is true if the top level has no statements, and dedentsLabels if labels are indented less.
	requiresFunction, dedentsLabels bool
}

type typeChecker interface {
	planExtraction(s *selection) (*extractionPlan, error)
	checkRewrite(after *generate.Source) error
	// describeOriginalError returns the first type error before the change, or "".
	describeOriginalError() string
}

var adapters = map[syntax.Language]languageAdapter{
	syntax.Go: goAdapter, syntax.Python: pythonAdapter,
	syntax.JavaScript: newScriptAdapter("function %s(a, b)"),
	syntax.TypeScript: newScriptAdapter("function %s(a: number): number"),
}
