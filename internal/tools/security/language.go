package security

import "github.com/conclave/conclave/internal/syntax"

// languageAdapter holds the sources, sinks and semantics that are specific to a language.
type languageAdapter struct {
	// isRequestInput reports whether member, of receiver, holds a remote client's input.
	isRequestInput     func(t *taintAnalyzer, receiver, member *syntax.Node) bool
	getParameterOrigin func(t *taintAnalyzer, parameter, route *syntax.Node) origin
	// weakHashes are qualified names, and htmlFunctions are unqualified names of functions that trust their argument.
	weakHashes, htmlFunctions []string
	// hasPackageScope is true if an undeclared name is declared in another file of the package.
	hasPackageScope, hasTypeConversions, hasPercentFormat bool
	// execRunsCode and execRunsShell give the meaning of an unqualified exec().
	execRunsCode, execRunsShell bool
	// sendWritesHTML is true if res.send() sends a string as HTML, as in Express.
	sendWritesHTML bool
}

var adapters = map[syntax.Language]languageAdapter{
	syntax.Go: goAdapter, syntax.Python: pythonAdapter,
	syntax.JavaScript: scriptAdapter, syntax.TypeScript: scriptAdapter,
}
