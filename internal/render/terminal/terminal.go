// Package terminal formats Markdown and check results for a terminal.
package terminal

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/table"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/v2/ast"
	tables "github.com/yuin/goldmark/v2/extension/ast"

	"github.com/conclave/conclave/internal/render/markdown"
	"github.com/conclave/conclave/internal/text"
)

// maxLineWidth keeps prose readable in a wide terminal.
const maxLineWidth = 100

// RenderMarkdown renders sanitized Markdown for a terminal of width columns.
func RenderMarkdown(source string, width int) string {
	t := terminalRenderer{source: []byte(source), extraTableWidth: max(width-maxLineWidth, 0)}
	return t.renderBlocks(markdown.Parse(t.source), width-t.extraTableWidth, "\n\n") + "\n"
}

type terminalRenderer struct {
	source []byte
	// extraTableWidth is the number of columns beyond maxLineWidth that tables may use.
	extraTableWidth int
}

func (t terminalRenderer) renderBlocks(parent ast.Node, width int, separator string) string {
	var blocks []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		blocks = append(blocks, t.renderBlock(node, max(width, 20)))
	}
	return strings.Join(blocks, separator)
}

func (t terminalRenderer) renderBlock(node ast.Node, width int) string {
	faint := lipgloss.NewStyle().Faint(true)
	switch node := node.(type) {
	case *ast.Heading:
		style := lipgloss.NewStyle().Bold(true)
		if node.Level == 2 {
			style = style.Foreground(lipgloss.Cyan)
		}
		return styleLines(lipgloss.Wrap(t.renderInline(node), width, ""), style)
	case *ast.Blockquote:
		bar := lipgloss.NewStyle().Foreground(lipgloss.Cyan).Render("│ ")
		return indentBlock(t.renderBlocks(node, width-2, "\n\n"), bar, bar)
	case *ast.List:
		var items []string
		for item := node.FirstChild(); item != nil; item = item.NextSibling() {
			marker := "• "
			if node.IsOrdered() {
				marker = fmt.Sprintf("%d. ", node.Start+len(items))
			}
			items = append(items, indentBlock(t.renderBlocks(item, width-lipgloss.Width(marker), "\n"), marker,
				strings.Repeat(" ", lipgloss.Width(marker))))
		}
		return strings.Join(items, "\n")
	case *ast.CodeBlock:
		return indentCode(node.Value.Str(t.source))
	case *ast.HTMLBlock:
		return indentCode(node.Value.Str(t.source))
	case *ast.ThematicBreak:
		return faint.Render(strings.Repeat("─", width))
	case *tables.Table:
		return t.renderTable(node, width+t.extraTableWidth)
	}
	return lipgloss.Wrap(t.renderInline(node), width, "")
}

func (t terminalRenderer) renderTable(node *tables.Table, width int) string {
	var rows [][]string
	for _, row := range getTableRows(node) {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, t.renderInline(cell))
		}
		rows = append(rows, cells)
	}
	// lipgloss truncates headers, so the header is a normal row, which wraps. Only its separator is kept.
	grid := table.New().Rows(rows...).BorderRow(true).BorderStyle(lipgloss.NewStyle().Faint(true)).
		BorderTop(false).BorderBottom(false).BorderLeft(false).BorderRight(false).BorderColumn(false).
		StyleFunc(func(row, _ int) lipgloss.Style {
			return lipgloss.NewStyle().PaddingRight(2).Bold(row == 0)
		})
	if lipgloss.Width(grid.String()) > width {
		grid = grid.Width(width)
	}
	separatorCount := 0
	return strings.Join(slices.DeleteFunc(strings.Split(grid.String(), "\n"), func(line string) bool {
		if strings.Trim(ansi.Strip(line), "─") != "" {
			return false
		}
		separatorCount++
		return separatorCount > 1
	}), "\n")
}

// getTableRows returns the header row followed by the body rows.
func getTableRows(node *tables.Table) []ast.Node {
	var rows []ast.Node
	for section := range node.Children() {
		if section.Kind() == tables.KindTableBody {
			rows = slices.AppendSeq(rows, section.Children())
		} else {
			rows = append(rows, section)
		}
	}
	return rows
}

func (t terminalRenderer) renderInline(parent ast.Node) string {
	var line strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			// Value decodes character references, so "&#27;" would otherwise become a terminal escape.
			line.WriteString(text.StripControlCharacters(node.Value.Value(t.source)))
			if node.SoftLineBreak() || node.HardLineBreak() {
				line.WriteByte('\n')
			}
		case *ast.Emphasis:
			line.WriteString(styleLines(t.renderInline(node), lipgloss.NewStyle().Italic(true)))
		case *ast.Strong:
			line.WriteString(styleLines(t.renderInline(node), lipgloss.NewStyle().Bold(true)))
		case *ast.CodeSpan:
			line.WriteString(styleLines(node.Value.Value(t.source), lipgloss.NewStyle().Foreground(lipgloss.Yellow)))
		case *ast.Link:
			line.WriteString(t.renderInline(node) + " (" +
				text.StripControlCharacters(node.Destination.Value(t.source)) + ")")
		case *ast.AutoLink:
			line.WriteString(node.Label.Str(t.source))
		default:
			line.WriteString(t.renderInline(node))
		}
	}
	return line.String()
}

// styleLines styles lines one by one, since lipgloss would pad them to one width.
func styleLines(s string, style lipgloss.Style) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = style.Render(line)
	}
	return strings.Join(lines, "\n")
}

func indentCode(code string) string {
	return indentBlock(strings.TrimRight(code, "\n"), "    ", "    ")
}

func indentBlock(block, firstPrefix, restPrefix string) string {
	return firstPrefix + strings.ReplaceAll(block, "\n", "\n"+restPrefix)
}
