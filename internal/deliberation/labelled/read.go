// Package labelled reads a file of labelled questions, in JSON Lines or CSV.
package labelled

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// MaxFileBytes bounds a file. It leaves room for UTF-16 and for fields that are not read.
const MaxFileBytes = 4 * run.MaxLabelledBytes

// codeFencePattern matches a file that is one Markdown code block. Its groups keep the line numbers.
var codeFencePattern = text.NewLazyRegexp("(?s)^(\\s*)```\\w*(\\n.*\\n)```(\\s*)$")

// row is a question as written in the file: its answers may still be letters or indexes.
type row struct {
	run.LabelledQuestion
	line int
	// context is prepended to the question.
	context string
	// joinedOptions holds the options if they are one delimited string.
	joinedOptions string
	// optionLabels holds the keys of the options if they are a JSON object.
	optionLabels []string
}

// Fields of a row.
const (
	fieldQuestion = "question"
	fieldContext  = "context"
	fieldOptions  = "options"
	fieldAnswer   = "answer"
	fieldRecorded = "recorded"
)

// getFieldName returns the field that a JSON key or a column header names, or "".
func getFieldName(key string) string {
	switch name := text.FoldName(key); name {
	case fieldQuestion, fieldContext, fieldOptions, fieldAnswer, fieldRecorded:
		return name
	case "choices":
		return fieldOptions
	case "correctanswer":
		return fieldAnswer
	}
	return ""
}

// ReadQuestions reads and validates a labelled file. Its errors are run.InputErrors that begin with name.
func ReadQuestions(name string, reader io.Reader) ([]run.LabelledQuestion, error) {
	questions, err := readQuestions(reader)
	if err != nil {
		return nil, run.Invalid("%s: %v", name, err)
	}
	return questions, nil
}

func readQuestions(reader io.Reader) ([]run.LabelledQuestion, error) {
	data, err := io.ReadAll(io.LimitReader(reader, MaxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxFileBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB", MaxFileBytes>>20)
	}
	content, err := text.DecodeStrict(data)
	if errors.Is(err, text.ErrBinary) {
		return nil, fmt.Errorf("%w; save it as CSV or JSON Lines in UTF-8", err)
	} else if err != nil {
		return nil, err
	}
	// Concatenated files have a byte order mark at the start of later lines.
	content = strings.ReplaceAll(content, "\n\uFEFF", "\n")
	content = codeFencePattern().ReplaceAllString(content, "$1$2$3")
	parseRows := parseCSV
	if jsonStartPattern().MatchString(content) {
		parseRows = parseJSON
	}
	rows, err := parseRows(content)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("the file has no questions")
	}
	if err := splitJoinedOptions(rows); err != nil {
		return nil, err
	}
	if err := resolveAnswers(rows); err != nil {
		return nil, err
	}
	questions := make([]run.LabelledQuestion, len(rows))
	for i, row := range rows {
		if row.context != "" && row.Question != "" {
			row.Question = row.context + "\n\n" + row.Question
		}
		if err := row.Validate(); err != nil {
			return nil, wrapLineError(row.line, err)
		}
		questions[i] = row.LabelledQuestion
	}
	return questions, nil
}

// appendRow checks that next has the required fields, and that rows is below the limit.
func appendRow(rows []row, next row) ([]row, error) {
	var err error
	switch {
	case len(rows) == run.MaxLabelledQuestions:
		err = fmt.Errorf("the file has more than %d questions, which is the limit", run.MaxLabelledQuestions)
	case len(next.Options) == 0 && next.joinedOptions == "":
		err = errors.New("options is missing or empty")
	case next.Answer == "":
		err = errors.New("answer is missing or empty")
	default:
		return append(rows, next), nil
	}
	return nil, wrapLineError(next.line, err)
}

func wrapLineError(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
