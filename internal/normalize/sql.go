package normalize

import (
	"strings"

	"github.com/conclave/conclave/internal/ascii"
)

// maxInsertPrefixLength bounds the text between "INTO" and "VALUES".
const maxInsertPrefixLength = 4096

// findInsertValues labels each value of an SQL VALUES clause with its column name.
func (f *fieldFinder) findInsertValues() {
	const keyword = "values"
	previousEnd := 0
	for offset := 0; offset+len(keyword) < len(f.text); offset++ {
		if f.text[offset]|0x20 != 'v' || !strings.EqualFold(f.text[offset:offset+len(keyword)], keyword) {
			continue
		}
		tuplesStart := offset + len(keyword) + ascii.CountPrefix(f.text[offset+len(keyword):], isSpace)
		if ascii.GetByte(f.text, tuplesStart) != '(' || ascii.IsName(ascii.GetByte(f.text, offset-1)) {
			continue
		}
		prefix := f.text[max(previousEnd, offset-maxInsertPrefixLength):offset]
		previousEnd = offset
		if f.text[offset:offset+len(keyword)] != "VALUES" && !strings.Contains(strings.ToLower(prefix), "into ") {
			continue
		}
		previousEnd = f.readTuples(tuplesStart, parseColumnList(prefix))
		offset = previousEnd - 1
	}
}

// parseColumnList returns the names in the parenthesized list that prefix ends with, or nil.
func parseColumnList(prefix string) []string {
	prefix, hasList := strings.CutSuffix(strings.TrimSpace(prefix), ")")
	start := strings.LastIndexByte(prefix, '(')
	if !hasList || start < 0 {
		return nil
	}
	columns := strings.Split(prefix[start+1:], ",")
	for index, column := range columns {
		columns[index] = trimLabel(column)
	}
	return columns
}

// readTuples records the values of the tuples at text[offset:], and returns their end.
func (f *fieldFinder) readTuples(offset int, columns []string) int {
	depth, column, valueStart := 0, 0, 0
	for ; offset < len(f.text); offset++ {
		switch c := f.text[offset]; {
		case c == '(':
			depth++
			if depth == 1 {
				column, valueStart = 0, offset+1
			}
		case depth == 0 && c != ',' && !isSpace(c), c == ';':
			return offset
		case c == '\'' || c == '"':
			offset = skipQuoted(f.text, offset) - 1
		case depth == 1 && (c == ',' || c == ')'):
			label := ""
			if column < len(columns) {
				label = columns[column]
			}
			f.addField(valueStart, offset, label)
			column, valueStart = column+1, offset+1
			if c == ')' {
				depth--
			}
		case c == ')':
			depth--
		}
	}
	return offset
}

// findCopyValues labels the tab-separated rows after "COPY t (a, b) FROM stdin;", as pg_dump writes them.
func (f *fieldFinder) findCopyValues() {
	const suffix = " from stdin;"
	var columns []string
	offset := 0
	for line := range strings.Lines(f.text) {
		start := offset
		offset += len(line)
		statement := strings.TrimSpace(line)
		if prefixLength := len(statement) - len(suffix); prefixLength > 0 &&
			strings.EqualFold(statement[prefixLength:], suffix) {
			columns = parseColumnList(statement[:prefixLength])
			continue
		}
		if columns == nil || strings.Count(line, "\t") != len(columns)-1 || statement == `\.` {
			columns = nil
			continue
		}
		for index, cell := range strings.Split(line, "\t") {
			f.addField(start, start+len(cell), columns[index])
			start += len(cell) + len("\t")
		}
	}
}
