// Package syntax parses Go, TypeScript, JavaScript and Python into a common syntax tree, so that
// metrics and rules are implemented once for all four languages.
package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/memo"
)

// MaxSize is the largest file that Parse reads, in bytes.
const MaxSize = 2 << 20

const tooLargeReason = "too large to parse (over 2 MiB)"

// File is the result of Parse. It is cached and shared, so it must not be modified.
type File struct {
	Language Language
	// Error is the first syntax error. Later errors are omitted, because most are caused by the first.
	Error *Diagnostic
	// Skipped is the reason that Tree is nil when Error is also nil.
	Skipped string
	// Generated is true if the file has a generated-code header.
	Generated bool
	// Warnings are the JavaScript parser's warnings about syntactically valid code.
	Warnings []Diagnostic
	// Imports excludes the type-only imports that TypeScript erases.
	Imports []Import
	// Functions are in source order, nested and anonymous ones included.
	Functions []Function
	// Tree is nil when Error or Skipped is set.
	Tree *Node

	aliases map[string]string // local name to the dotted name that it was imported as
	size    int
}

// Diagnostic is a parser error or warning. Message may quote the source.
type Diagnostic struct {
	Line    int
	Message string
	// ID is esbuild's name for a warning.
	ID string
}

// Import is an import of another module.
type Import struct {
	// Path is as written: "./a.js", "net/http", "..models".
	Path string
	// Names are those after Python's "from Path import".
	Names []string
	Line  int
	// Deferred imports run when a function is called, not when the module loads.
	Deferred bool
	// TypeOnly imports, under Python's "if TYPE_CHECKING", never run.
	TypeOnly bool
}

// treeBytesPerSourceByte estimates the memory of a syntax tree from the source size.
const treeBytesPerSourceByte = 12

// Outlines are small and cached separately, so they remain after a large project's trees are evicted.
var (
	treeCache    = memo.Cache[*File]{MaxBytes: 64 << 20, Size: func(f *File) int { return f.size }}
	outlineCache = memo.Cache[*File]{MaxBytes: 16 << 20, Size: func(f *File) int { return 200 * (1 + len(f.Imports)) }}
)

// Parse parses content, as returned by text.Decode, in the language of the slash-separated path.
// Results are cached by path and content.
func Parse(path, content string) *File {
	f := parseFileWithCache(path, content)
	if f.Tree != nil {
		outlineCache.Get(path, content, f.copyOutline)
	}
	return f
}

// ParseOutline is like Parse, but sets only Language, Imports, Error and Skipped.
func ParseOutline(path, content string) *File {
	return outlineCache.Get(path, content, func() *File { return parseFileWithCache(path, content).copyOutline() })
}

// ParseOutlineVerbatim is like ParseOutline for TypeScript that is compiled with verbatimModuleSyntax,
// which erases only "import type" and "export type" statements.
func ParseOutlineVerbatim(path, content string) *File {
	return outlineCache.Get("verbatim:"+path, content, func() *File {
		if f := checkParsable(path, content); f != nil {
			return f
		}
		return parseFile(path, content, true).copyOutline()
	})
}

// copyOutline clones the import strings, which would otherwise retain the whole source text in memory.
func (f *File) copyOutline() *File {
	outline := &File{Language: f.Language, Error: f.Error, Skipped: f.Skipped, Imports: slices.Clone(f.Imports)}
	for i := range outline.Imports {
		imported := &outline.Imports[i]
		imported.Path, imported.Names = strings.Clone(imported.Path), slices.Clone(imported.Names)
		for j, name := range imported.Names {
			imported.Names[j] = strings.Clone(name)
		}
	}
	return outline
}

func parseFileWithCache(path, content string) *File {
	if f := checkParsable(path, content); f != nil {
		return f
	}
	return treeCache.Get(path, content, func() *File { return parseFile(path, content, false) })
}

// checkParsable returns a File with Skipped set if content must not be parsed, and nil otherwise.
func checkParsable(path, content string) *File {
	language := DetectLanguage(path)
	switch {
	case language == "":
		return &File{Skipped: "unsupported language"}
	case isLFSPointer(content):
		return &File{Language: language, Skipped: lfsPointerReason}
	case language.IsScript() && isMinified(path, content):
		return &File{Language: language, Skipped: "minified code"}
	case len(content) > MaxSize:
		return &File{Language: language, Skipped: tooLargeReason}
	}
	return nil
}

func parseFile(path, content string, verbatimImports bool) *File {
	language, adapter := findLanguage(path)
	f := &File{Language: language, Generated: isGenerated(content), aliases: map[string]string{}}
	adapter.parse(f, path, content, verbatimImports)
	if f.Error != nil {
		f.Skipped = getSkipReason(adapter, path, content, f.Error.Line)
		if f.Skipped != "" {
			f.Error = nil
		}
	}
	if f.Tree == nil {
		return &File{Language: language, Generated: f.Generated, Error: f.Error, Skipped: f.Skipped}
	}
	f.size = treeBytesPerSourceByte * len(content)
	f.Functions = measureFunctions(f)
	return f
}

// DescribeParseFailure returns the reason that the file was not parsed, or "" on success.
func (f *File) DescribeParseFailure() string {
	if f.Error != nil {
		return fmt.Sprintf("syntax error on line %d", f.Error.Line)
	}
	return f.Skipped
}

// GetQualifiedName returns a name or member chain as "os.path.join", with the first name resolved to the module
// that it was imported from. Any other root expression is omitted, so "open(p).read" returns ".read".
func (f *File) GetQualifiedName(n *Node) string {
	const maxChainLength = 8 // keeps rules linear in time on long member chains
	suffix := ""
	for i := 0; n.Is(Member) && i < maxChainLength; i++ {
		suffix, n = "."+n.Text+suffix, n.Child(0)
	}
	if module, ok := getRequiredModule(n); ok {
		return normalizeModuleName(module) + suffix
	}
	if !n.Is(Name) {
		return suffix
	}
	if imported, ok := f.aliases[n.Text]; ok {
		return imported + suffix
	}
	return n.Text + suffix
}

// Lines is content split into lines, for constant-time lookup by line number.
type Lines []string

// SplitLines splits text whose lines end in LF.
func SplitLines(content string) Lines { return strings.Split(content, "\n") }

// Line returns line n, counting from 1, or "" if there is none.
func (l Lines) Line(n int) string {
	if n < 1 || n > len(l) {
		return ""
	}
	return l[n-1]
}
