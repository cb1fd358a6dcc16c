package normalize

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/ascii"
)

const (
	// alignedSeparator is two or more spaces, as in the output of a command.
	alignedSeparator = "  "
	maxHeaderLength  = 8192
)

var columnSeparators = []string{"\t", "|", "│", ";", ",", alignedSeparator, ":"}

type tableHeader struct {
	separator     string
	labels        []string
	relevantCount int
}

// findTableCells reads tables that have one row per line, after a header line.
func (f *fieldFinder) findTableCells() {
	var header tableHeader
	var cells []Field
	for start := 0; start < len(f.text); {
		line, _, _ := strings.Cut(f.text[start:], "\n")
		end := start + len(line)
		candidate := f.parseHeader(line)
		cells = cells[:0]
		if header.labels != nil {
			cells, end = splitRow(f.text, start, end, header.separator, cells)
		}
		isRow := header.labels != nil && len(cells) >= len(header.labels)
		switch {
		case candidate.labels != nil && (!isRow || candidate.relevantCount >= header.relevantCount):
			header = candidate
		case strings.Trim(line, " \t\r|+-=:─┼├┤") == "" && strings.TrimSpace(line) != "": // a horizontal rule
		case isRow:
			for index, label := range header.labels {
				if label != "" {
					f.addField(cells[index].Start, cells[index].End, label)
				}
			}
		case len(cells) < 2:
			header = tableHeader{}
		}
		start = end + 1
	}
}

// parseHeader returns the zero value unless line has two or more cells, a
// relevant label and no number.
func (f *fieldFinder) parseHeader(line string) (best tableHeader) {
	// A table can start inside a string literal.
	if strings.Count(line, `"`)%2 == 1 {
		line = line[strings.LastIndexByte(line, '"')+1:]
	}
	trimmed := strings.TrimSpace(line)
	isCode := strings.HasPrefix(trimmed, "//") || strings.IndexByte(line, '=') >= 0 || strings.HasSuffix(trimmed, "{")
	if isCode || len(line) > maxHeaderLength {
		return best
	}
	var buffer [16]Field
	for _, separator := range columnSeparators {
		// "key: value" and indentation are not tables.
		if !strings.Contains(trimmed, separator) || separator == ":" && strings.ContainsAny(line, ` "`) {
			continue
		}
		cells, _ := splitRow(line, 0, len(line), separator, buffer[:0])
		relevantCount := 0
		for index, cell := range cells {
			label := trimLabel(line[cell.Start:cell.End])
			// A sentence can introduce the header on the same line.
			if index == 0 && strings.Contains(label, ": ") {
				label = label[strings.LastIndex(label, ": ")+2:]
			}
			cells[index].Label = label
			if label != "" && f.isRelevant(label) && !strings.ContainsAny(label, "{}\t|;,") &&
				!strings.Contains(label, ": ") {
				relevantCount++
			}
		}
		if len(cells) < 2 || relevantCount <= best.relevantCount || containsNumber(line) {
			continue
		}
		best = tableHeader{separator: separator, relevantCount: relevantCount}
		for _, cell := range cells {
			best.labels = append(best.labels, cell.Label)
		}
	}
	return best
}

// containsNumber reports whether line has five consecutive digits, or three at the start of a word.
func containsNumber(line string) bool {
	for offset := 0; offset < len(line); offset++ {
		length := ascii.CountPrefix(line[offset:], ascii.IsDigit)
		if length >= 5 || length >= 3 && !ascii.IsWord(ascii.GetByte(line, offset-1)) {
			return true
		}
		offset += length
	}
	return false
}

// splitRow appends the cells of the line text[start:end] to cells. rowEnd is after
// end if a quoted cell contains a line break.
func splitRow(text string, start, end int, separator string, cells []Field) (_ []Field, rowEnd int) {
	for {
		if separator != "\t" {
			start += ascii.CountPrefix(text[start:end], func(c byte) bool { return c == ' ' })
		}
		searchStart := start + getQuotedCellLength(text[start:], separator)
		if searchStart > end {
			end = searchStart + ascii.CountPrefix(text[searchStart:], func(c byte) bool { return c != '\n' })
		}
		index := strings.Index(text[searchStart:end], separator)
		if index < 0 {
			return append(cells, Field{Start: start, End: end}), end
		}
		cells = append(cells, Field{Start: start, End: searchStart + index})
		start = searchStart + index + len(separator)
	}
}

// getQuotedCellLength returns the length of the RFC 4180 quoted cell that text starts with, or 0.
func getQuotedCellLength(text, separator string) int {
	if ascii.GetByte(text, 0) != '"' {
		return 0
	}
	const maxCellLength = 4096
	for offset := 1; offset < min(len(text), maxCellLength); offset++ {
		if text[offset] != '"' {
			continue
		}
		offset++
		if offset == len(text) || isSpace(text[offset]) || strings.HasPrefix(text[offset:], separator) {
			return offset
		}
		if text[offset] != '"' {
			break
		}
	}
	return 0
}

// findElementValues labels the text of an HTML table cell with the cell in the
// same column of the first row, and other text with the nearest relevant element name.
func (f *fieldFinder) findElementValues() {
	const maxAncestorCount = 3
	var (
		openElements, headers []string
		row, column           int
		isInCell              bool
		previousEnd           int
	)
	for current := range findTags(f.text) {
		for _, name := range slices.Backward(openElements[max(0, len(openElements)-maxAncestorCount):]) {
			if f.isRelevant(name) {
				f.addField(previousEnd, current.start, name)
				break
			}
		}
		if row == 1 && isInCell && len(headers[column]) <= maxLabelLength {
			headers[column] += f.text[previousEnd:current.start]
		}
		if row > 1 && isInCell && column < len(headers) && trimLabel(headers[column]) != "" {
			f.addField(previousEnd, current.start, trimLabel(headers[column]))
		}
		previousEnd = current.end

		_, isHTML := current.getSubstitute()
		switch name := strings.ToLower(current.name); {
		case name == "table":
			headers, row, isInCell = nil, 0, false
		case name == "tr" && !current.isClosing:
			row, column, isInCell = row+1, -1, false
		case (name == "td" || name == "th") && !current.isClosing && row > 0:
			column, isInCell = column+1, true
			if row == 1 {
				headers = append(headers, "")
			}
		case name == "td", name == "th":
			isInCell = false
		case isHTML, f.text[current.end-2] == '/':
		case current.isClosing:
			openElements = openElements[:max(0, len(openElements)-1)]
		default:
			openElements = append(openElements, current.name)
		}
	}
}
