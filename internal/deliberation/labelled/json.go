package labelled

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/text"
)

// jsonStartPattern matches an object or an array of objects, after any comment lines.
var jsonStartPattern = text.NewLazyRegexp(`^(\s*(#|//).*\n)*\s*(\{|\[\s*[{\]])`)

var commentLinePattern = text.NewLazyRegexp(`(?m)^[ \t]*(#|//).*$`)

// parseJSON reads a sequence of objects, which may span lines, or one array of them.
func parseJSON(content string) (rows []row, err error) {
	content = commentLinePattern().ReplaceAllString(content, "")
	decoder := jsontext.NewDecoder(strings.NewReader(content))
	isArray := decoder.PeekKind() == '['
	if isArray {
		if _, err := decoder.ReadToken(); err != nil {
			return nil, err
		}
	}
	for line, offset := 1, 0; ; {
		start := len(content) - len(strings.TrimLeft(content[decoder.InputOffset():], " \t\r\n,"))
		line, offset = line+strings.Count(content[offset:start], "\n"), start
		if isArray && decoder.PeekKind() == ']' {
			if _, err := decoder.ReadToken(); err != nil {
				return nil, wrapLineError(line, err)
			}
			isArray = false
			continue
		}
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			err = fmt.Errorf("invalid JSON: %w", syntaxErr.Err)
		}
		next := row{line: line}
		if err == nil {
			err = next.decodeObject(gjson.ParseBytes(value))
		}
		if err != nil {
			return nil, wrapLineError(line, err)
		}
		if rows, err = appendRow(rows, next); err != nil {
			return nil, err
		}
	}
}

func (r *row) decodeObject(object gjson.Result) (err error) {
	if !object.IsObject() {
		return errors.New("expected a JSON object with question, options and answer")
	}
	keys := map[string]string{}
	for key, value := range object.ForEach {
		field := getFieldName(key.Str)
		if earlierKey, exists := keys[field]; exists && field != "" {
			return fmt.Errorf("keys %q and %q both name the %s", earlierKey, key.Str, field)
		}
		keys[field] = key.Str
		switch field {
		case fieldQuestion:
			r.Question, err = decodeScalar(value)
		case fieldContext:
			r.context, err = decodeScalar(value)
		case fieldAnswer:
			r.Answer, err = decodeScalar(value)
		case fieldOptions:
			err = r.decodeOptions(value)
		case fieldRecorded:
			err = r.decodeRecorded(value)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", field, err)
		}
	}
	return nil
}

// decodeScalar returns a string, a number or a boolean as trimmed text, and null as "".
func decodeScalar(value gjson.Result) (string, error) {
	switch value.Type {
	case gjson.JSON:
		return "", errors.New("expected a string or a number, got an array or an object")
	case gjson.String, gjson.Null:
		return strings.TrimSpace(value.Str), nil
	}
	return value.Raw, nil
}

func (r *row) decodeOptions(value gjson.Result) error {
	if value.Type != gjson.JSON {
		return r.parseOptionsText(value.String())
	}
	for key, element := range value.ForEach {
		option, err := decodeScalar(element)
		if err != nil {
			return err
		}
		r.Options = append(r.Options, option)
		if value.IsObject() {
			r.optionLabels = append(r.optionLabels, key.Str)
		}
	}
	if len(r.optionLabels) > 0 && strings.Trim(strings.Join(r.optionLabels, ""), "0123456789") == "" {
		r.sortOptionsByLabel()
	}
	return nil
}

func (r *row) decodeRecorded(value gjson.Result) error {
	if value.Type == gjson.Null {
		return nil
	}
	if !value.IsObject() {
		return errors.New("expected a JSON object that maps each model to an option or null")
	}
	for model, element := range value.ForEach {
		option, err := decodeScalar(element)
		if err != nil {
			return fmt.Errorf("model %q: %w", model.Str, err)
		}
		r.setRecorded(model.Str, option)
	}
	return nil
}

// setRecorded records a model's answer. An empty option is an abstention.
func (r *row) setRecorded(model, option string) {
	if r.Recorded == nil {
		r.Recorded = map[string]*string{}
	}
	model = strings.TrimSpace(model)
	r.Recorded[model] = nil
	if option != "" {
		r.Recorded[model] = &option
	}
}
