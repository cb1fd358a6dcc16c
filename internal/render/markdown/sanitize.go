package markdown

import (
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"

	"github.com/conclave/conclave/internal/text"
)

// Parse parses CommonMark with tables.
func Parse(source []byte) ast.Node {
	return parser.New(parser.WithExtensions(extension.NewTableParser())).Parse(source)
}

// Sanitize strips control characters from Markdown, and escapes raw HTML and images. Code is unchanged.
func Sanitize(source string) string {
	source = text.StripControlCharacters(source)
	if !strings.Contains(source, "<") && !strings.Contains(source, "![") {
		return source
	}
	codeMask, hasActiveContent := scanMarkdown(source)
	if !hasActiveContent {
		return source
	}
	escaped := escapeOutsideCode(source, codeMask)
	// Escaping can move code boundaries and expose HTML that was inside code.
	if _, hasActiveContent := scanMarkdown(escaped); hasActiveContent {
		return escapeOutsideCode(source, make([]bool, len(source)))
	}
	return escaped
}

// scanMarkdown returns a mask of the bytes that are code, and reports whether source has raw HTML or an image.
func scanMarkdown(source string) (codeMask []bool, hasActiveContent bool) {
	codeMask = make([]bool, len(source))
	markRange := func(start, stop int) {
		for i := start; i < stop; i++ {
			codeMask[i] = true
		}
	}
	_ = ast.Walk(Parse([]byte(source)), func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.HTMLBlock, *ast.RawHTML, *ast.Image:
			hasActiveContent = true
		case *ast.CodeBlock:
			for _, segment := range node.Value.Segments() {
				markRange(segment.Start, segment.Stop)
			}
		case *ast.CodeSpan:
			for _, index := range node.Value.Indices() {
				markRange(index.Start, index.Stop)
			}
		}
		return ast.WalkContinue, nil
	})
	return codeMask, hasActiveContent
}

func escapeOutsideCode(source string, codeMask []bool) string {
	var escaped strings.Builder
	backslashCount := 0
	for i := range len(source) {
		opensMarkup := source[i] == '<' || source[i] == '[' && i > 0 && source[i-1] == '!'
		if opensMarkup && !codeMask[i] && backslashCount%2 == 0 {
			escaped.WriteByte('\\')
		}
		backslashCount++
		if source[i] != '\\' {
			backslashCount = 0
		}
		escaped.WriteByte(source[i])
	}
	return escaped.String()
}
