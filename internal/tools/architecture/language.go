package architecture

import "github.com/conclave/conclave/internal/syntax"

// languageAdapter holds the module system of a language.
type languageAdapter struct {
	// resolve returns the project's modules that an import in file refers to.
	resolve func(p *project, file string, imported syntax.Import) []string
	// selectParser, if set, replaces syntax.ParseOutline. It is called sequentially, so it may read p's caches.
	selectParser func(p *project, file string) parseFunc
	// isExcluded reports whether a source file is not a node of the graph.
	isExcluded func(file string) bool
	// isModuleDirectory is true if the files of a directory form one module.
	isModuleDirectory bool
	// allowsSelfImport is true if a package imports itself to access its own members, which is not a cycle.
	allowsSelfImport bool
	// isCycleAnError is true if an import cycle does not compile.
	isCycleAnError bool
}

type parseFunc func(path, content string) *syntax.File

var adapters = map[syntax.Language]languageAdapter{
	syntax.Go: goAdapter, syntax.Python: pythonAdapter,
	syntax.JavaScript: scriptAdapter, syntax.TypeScript: scriptAdapter,
}

// findAdapter returns the zero value if the language of file has no adapter.
func findAdapter(file string) languageAdapter { return adapters[syntax.DetectLanguage(file)] }
