package syntax

import (
	"path"
	"slices"
	"strings"
)

// Language is a language that Parse supports.
type Language string

// The supported languages. Any other file has the language "".
const (
	Go         Language = "go"
	TypeScript Language = "typescript"
	JavaScript Language = "javascript"
	Python     Language = "python"
)

// languageAdapter is the part of parsing that is specific to a language.
type languageAdapter interface {
	// parse sets f.Tree and the imports, or else f.Error or f.Skipped.
	parse(f *File, path, content string, verbatimImports bool)
	// detectDialect returns the reason to skip a file in an unsupported dialect, or "" to report its syntax error.
	detectDialect(failure parseFailure) string
	readDeclarations(content string) Declarations
}

var languages = []struct {
	name       Language
	extensions []string
	adapter    languageAdapter
}{
	{Go, []string{".go"}, goAdapter{}},
	{TypeScript, []string{".ts", ".tsx", ".mts", ".cts"}, scriptAdapter{}},
	{JavaScript, []string{".js", ".jsx", ".mjs", ".cjs"}, scriptAdapter{}},
	{Python, []string{".py", ".pyi", ".pyw"}, pythonAdapter{}},
}

// DetectLanguage returns the language of file, based on its extension.
func DetectLanguage(file string) Language {
	language, _ := findLanguage(file)
	return language
}

func findLanguage(file string) (Language, languageAdapter) {
	extension := getExtension(file)
	for _, language := range languages {
		if slices.Contains(language.extensions, extension) {
			return language.name, language.adapter
		}
	}
	return "", nil
}

// IsUnsupportedCode reports whether file is source code in a language that Parse does not support.
func IsUnsupportedCode(file string) bool {
	switch getExtension(file) {
	case ".java", ".kt", ".scala", ".groovy", ".cs", ".fs", ".vb", ".c", ".h", ".cc", ".cpp", ".hpp", ".m", ".swift",
		".rs", ".zig", ".dart", ".rb", ".php", ".pl", ".lua", ".r", ".jl", ".ex", ".exs", ".erl", ".hs", ".clj",
		".sh", ".bash", ".ps1", ".vue", ".svelte", ".astro", ".coffee", ".ipynb",
		".kts", ".cxx", ".hh", ".hxx", ".cu", ".mm", ".ml", ".elm", ".nim", ".sol", ".cljs", ".pm", ".zsh", ".psm1":
		return true
	}
	return false
}

// IsScript reports whether l is JavaScript or TypeScript.
func (l Language) IsScript() bool { return l == JavaScript || l == TypeScript }

// IsVendored reports whether file is in a directory of third-party code.
func IsVendored(file string) bool {
	return IsInDirectory(file, "node_modules", "bower_components", "vendor", "_vendor", "third_party", "site-packages",
		".yarn")
}

// IsDeclaration reports whether a file holds only types, as .d.ts and .pyi files do.
func IsDeclaration(file string) bool {
	return getExtension(file) == ".pyi" ||
		DetectLanguage(file) == TypeScript && strings.Contains(path.Base(file), ".d.")
}

// IsInDirectory reports whether any directory in the slash-separated path file has one of names.
func IsInDirectory(file string, names ...string) bool {
	for directory := range strings.SplitSeq(path.Dir(file), "/") {
		if slices.Contains(names, strings.ToLower(directory)) {
			return true
		}
	}
	return false
}

func getExtension(file string) string { return strings.ToLower(path.Ext(file)) }
