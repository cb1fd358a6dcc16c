package labelled

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/text"
)

// maxPreambleLines is the number of lines searched for the header, which may follow a title or a "sep=" line.
const maxPreambleLines = 50

// Kinds of column besides the fields of a row.
const (
	columnOption = "option"
	columnModel  = "model"
)

var (
	// optionHeaderPattern matches the folded header of a column with one option, such as "Option 1" or "B".
	optionHeaderPattern = text.NewLazyRegexp(`^(?:(?:options?|choices?)([a-z]|\d+)|([a-z]))$`)
	modelHeaderPattern  = text.NewLazyRegexp(`(?i)^recorded[.:_ /]+(.+)$`)
)

type column struct {
	// kind is a field's name, columnOption, columnModel, or "" for a column that is not read.
	kind string
	// name is the model's name or the option's label.
	name string
}

// table is a CSV file after its header has been found.
type table struct {
	header    []string
	columns   []column
	delimiter rune
	// body is the text after the header, which is on line headerLine.
	body       string
	headerLine int
}

func parseCSV(content string) (rows []row, err error) {
	if strings.TrimSpace(content) == "" {
		return nil, nil
	}
	table, err := findTable(content)
	if err != nil {
		return nil, err
	}
	reader := newCSVReader(table.body, table.delimiter)
	for {
		startOffset := reader.InputOffset()
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		var line int
		if parseErr, ok := errors.AsType[*csv.ParseError](err); ok {
			line = parseErr.StartLine
			// A quotation mark inside an unquoted field is text. LazyQuotes applies only to this record, since it
			// also lets an unclosed quotation mark consume the following rows.
			if errors.Is(err, csv.ErrBareQuote) {
				recordReader := newCSVReader(table.body[startOffset:reader.InputOffset()], table.delimiter)
				recordReader.LazyQuotes = true
				cells, err = recordReader.Read()
			}
			if err != nil {
				return nil, wrapLineError(table.headerLine+line, fmt.Errorf(
					"invalid CSV: %w; quote the field, and double each quotation mark in it", parseErr.Err))
			}
		} else {
			line, _ = reader.FieldPos(0)
		}
		next := row{line: table.headerLine + line}
		if cells = trimCells(cells); len(cells) == 0 || slices.Equal(cells, table.header) {
			continue
		}
		if err := next.decodeCells(table.columns, cells); err != nil {
			return nil, wrapLineError(next.line, err)
		}
		if rows, err = appendRow(rows, next); err != nil {
			return nil, err
		}
	}
}

func newCSVReader(content string, delimiter rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(content))
	// With tabs, trimming would also remove the delimiters of empty cells.
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	return reader
}

// trimCells trims each cell, and removes trailing empty cells.
func trimCells(cells []string) []string {
	end := 0
	for i, cell := range cells {
		if cells[i] = strings.TrimSpace(cell); cells[i] != "" {
			end = i + 1
		}
	}
	return cells[:end]
}

// findTable returns the first line and delimiter that give an answer column and options.
func findTable(content string) (table, error) {
	for lineNumber := 1; lineNumber <= maxPreambleLines; lineNumber++ {
		var line string
		line, content, _ = strings.Cut(content, "\n")
		for _, delimiter := range ",;\t|" {
			header, err := newCSVReader(line, delimiter).Read()
			if err != nil {
				continue
			}
			header = trimCells(header)
			columns := classifyColumns(header)
			if !hasColumn(columns, fieldAnswer) ||
				!hasColumn(columns, fieldOptions) && !hasColumn(columns, columnOption) {
				continue
			}
			for i, column := range columns {
				if column.kind != "" && slices.Contains(columns[:i], column) {
					return table{}, wrapLineError(lineNumber, fmt.Errorf("duplicate column %q", header[i]))
				}
			}
			return table{header: header, columns: columns, delimiter: delimiter, body: content, headerLine: lineNumber},
				nil
		}
	}
	return table{}, wrapLineError(1,
		errors.New("expected a JSON object, or a CSV header with the columns question, options and answer"))
}

func hasColumn(columns []column, kind string) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return c.kind == kind })
}

func classifyColumns(header []string) []column {
	hasOptionsColumn := slices.ContainsFunc(header, func(title string) bool {
		return getFieldName(title) == fieldOptions
	})
	columns := make([]column, len(header))
	for i, title := range header {
		optionMatch := optionHeaderPattern().FindStringSubmatch(text.FoldName(title))
		modelMatch := modelHeaderPattern().FindStringSubmatch(title)
		switch {
		case getFieldName(title) != "":
			columns[i] = column{kind: getFieldName(title)}
		case modelMatch != nil:
			columns[i] = column{kind: columnModel, name: modelMatch[1]}
		case optionMatch == nil || hasOptionsColumn:
		case optionMatch[1] != "":
			columns[i] = column{kind: columnOption, name: optionMatch[1]}
		// A bare letter is an option only within a run that starts at A: a column "N" may be a row number.
		case optionMatch[2] == "a" ||
			slices.ContainsFunc(header, func(other string) bool { return isPrecedingLetter(other, optionMatch[2]) }):
			columns[i] = column{kind: columnOption, name: optionMatch[2]}
		}
	}
	return columns
}

// isPrecedingLetter reports whether title is the letter before letter, which is in lower case.
func isPrecedingLetter(title, letter string) bool {
	return text.FoldName(title) == string(rune(letter[0]-1))
}

func (r *row) decodeCells(columns []column, cells []string) (err error) {
	if len(cells) > len(columns) {
		return fmt.Errorf("the row has %d fields, and the header has %d; quote a field that contains the delimiter",
			len(cells), len(columns))
	}
	cells = append(cells, make([]string, len(columns)-len(cells))...)
	for i, cell := range cells {
		switch column := columns[i]; column.kind {
		case fieldQuestion:
			r.Question = cell
		case fieldContext:
			r.context = cell
		case fieldAnswer:
			r.Answer = cell
		case fieldOptions:
			err = r.parseOptionsText(cell)
		case columnOption:
			r.Options, r.optionLabels = append(r.Options, cell), append(r.optionLabels, column.name)
		case fieldRecorded:
			if cell != "" && !gjson.Valid(cell) {
				return errors.New("recorded: invalid JSON; expected an object that maps each model to an " +
					"option or null")
			}
			err = r.decodeRecorded(gjson.Parse(cell))
		case columnModel:
			r.setRecorded(column.name, cell)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", columns[i].kind, err)
		}
	}
	if len(r.optionLabels) > 0 {
		r.sortOptionsByLabel()
		// Only trailing cells may be empty: a gap would shift the options that a numeric answer counts.
		r.Options = trimCells(r.Options)
		r.optionLabels = r.optionLabels[:len(r.Options)]
	}
	return nil
}
