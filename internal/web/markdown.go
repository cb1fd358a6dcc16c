package web

import (
	"html/template"
	"io"
	"net/url"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	"github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/util"
)

// getMarkdownParser returns a CommonMark parser without raw HTML and link
// definitions, which are therefore parsed as visible text.
var getMarkdownParser = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300),
			util.Prioritized(parser.NewEmphasisParser(), 500),
		),
		parser.WithExtensions(extension.NewStrikethroughParser(), extension.NewTableParser()),
	)
})

// getMarkdownRenderer returns an HTML renderer that overrides the nodes that
// could load a resource, run a script or imitate the page's own headings.
var getMarkdownRenderer = sync.OnceValue(func() html.Renderer {
	// The content security policy blocks style attributes.
	tables := extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	options := []html.Option{html.WithExtensions(extension.NewStrikethroughHTMLRenderer(), tables)}
	for _, kind := range []ast.NodeKind{ast.KindHeading, ast.KindImage, ast.KindLink, ast.KindAutoLink} {
		options = append(options, html.WithNodeRenderer(kind, html.NodeRendererFunc(renderSanitizedNode)))
	}
	return html.New(options...)
})

// renderMarkdown converts untrusted Markdown to HTML that runs no script and loads no resource.
func renderMarkdown(source string) (template.HTML, error) {
	if exceedsComplexityLimit(source) {
		return renderVerbatim(source), nil
	}
	var output strings.Builder
	data := []byte(source)
	err := getMarkdownRenderer().Render(&output, data, getMarkdownParser().Parse(data))
	return template.HTML(`<div class="prose">` + output.String() + `</div>`), err
}

// exceedsComplexityLimit reports whether rendering source could take quadratic time or space:
// every table row is padded to the widest, and unclosed brackets are rescanned.
func exceedsComplexityLimit(source string) bool {
	const maxComplexity = 250_000
	lineCount, maxDelimiters := 0, 0
	for line := range strings.Lines(source) {
		lineCount++
		maxDelimiters = max(maxDelimiters, strings.Count(line, "|")+strings.Count(line, "[")+strings.Count(line, ">"))
	}
	return maxDelimiters*max(lineCount, maxDelimiters) > maxComplexity
}

// renderVerbatim shows plain text with no Markdown interpretation.
func renderVerbatim(plainText string) template.HTML {
	return template.HTML(`<blockquote class="verbatim">` + template.HTMLEscapeString(plainText) + `</blockquote>`)
}

func renderSanitizedNode(
	w io.Writer, source []byte, node ast.Node, entering bool, _ renderer.Context,
) (ast.WalkStatus, error) {
	markup, closing := getEnclosingMarkup(source, node)
	if !entering {
		markup = closing
	}
	_, err := io.WriteString(w, markup)
	return ast.WalkContinue, err
}

// getEnclosingMarkup returns the HTML before and after the children of node.
func getEnclosingMarkup(source []byte, node ast.Node) (opening, closing string) {
	switch node := node.(type) {
	case *ast.Image:
		return `<span class="withheld">Image not loaded: `, formatDestination(node.Destination.Value(source)) + "</span>"
	case *ast.Link:
		destination := node.Destination.Value(source)
		if tag, safe := buildAnchorTag(destination); safe {
			return tag, "</a>"
		}
		return "", formatDestination(destination)
	case *ast.AutoLink:
		label := template.HTMLEscapeString(node.Label.Value(source))
		if tag, safe := buildAnchorTag(node.Destination.Value(source)); safe {
			return tag + label, "</a>"
		}
		return label, ""
	}
	return `<p class="heading">`, "</p>\n"
}

func formatDestination(destination string) string {
	return " (" + template.HTMLEscapeString(destination) + ")"
}

// buildAnchorTag returns an opening tag if destination is a mailto URL or an absolute HTTP(S) URL.
func buildAnchorTag(destination string) (tag string, safe bool) {
	// URLEscape also writes "&" as "&amp;", which HTMLEscapeString below would escape again.
	target := strings.ReplaceAll(string(util.URLEscape([]byte(destination))), "&amp;", "&")
	parsed, err := url.Parse(target)
	if err != nil {
		return "", false
	}
	isHTTP := parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
	if !isHTTP && parsed.Scheme != "mailto" {
		return "", false
	}
	target = template.HTMLEscapeString(target)
	return `<a href="` + target + `" title="` + target + `" rel="noreferrer nofollow">`, true
}
