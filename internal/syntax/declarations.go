package syntax

import "strings"

// Declarations holds the top-level declarations and class members of one file.
type Declarations struct {
	// Package is a Go file's package name.
	Package, Doc string
	Symbols      []Symbol
}

// Symbol is one declaration.
type Symbol struct {
	// Name is "Owner.Name" for a method.
	Name, Signature, Doc string
	Line                 int
	Exported             bool
	// Documented is true if the symbol has a doc comment or does not need one.
	Documented bool
	// CommentLine is the line before which a new comment is inserted, or 0 if the declaration shares its line.
	CommentLine int
	Indent      string
}

// maxValueBytes is the maximum length of a constant's value in a signature.
const maxValueBytes = 120

// ReadDeclarations returns the signatures and comments that the syntax tree omits. Parse must accept content.
func ReadDeclarations(path, content string) Declarations {
	_, adapter := findLanguage(path)
	return adapter.readDeclarations(content)
}

// getLineIndent returns the indentation before offset, and whether only whitespace precedes offset on its line.
func getLineIndent(content string, offset int) (indent string, ok bool) {
	start := len(strings.TrimRight(content[:offset], " \t\u00a0"))
	return content[start:offset], start == 0 || content[start-1] == '\n'
}

// getExcerpt returns content[from:to], with the first line's indentation removed from every line.
func getExcerpt(content string, from, to int) string {
	indent, _ := getLineIndent(content, from)
	return strings.TrimSpace(strings.ReplaceAll(content[from:to], "\n"+indent, "\n"))
}

// abbreviateAssignment is getExcerpt, but elides the value after the offset equals if it exceeds maxValueBytes.
func abbreviateAssignment(content string, from, equals, to int) string {
	if to-equals > maxValueBytes {
		return getExcerpt(content, from, equals) + " = …"
	}
	return getExcerpt(content, from, to)
}
