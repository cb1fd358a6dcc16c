package replyschema

import (
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/llm"
)

// Read validates reply and decodes it into target, which is unchanged on failure. A reply with two conflicting
// answers is invalid, because one may be quoted from the input. The error text is sent to the model.
func (f Definition) Read(reply string, target any) error {
	candidates := llm.FindAllJSON(reply)
	if len(candidates) == 0 {
		return errors.New("the reply holds no JSON object")
	}
	// Unlike encoding/json, this refuses a repeated key.
	var answer any
	if err := jsonv2.Unmarshal([]byte(candidates[len(candidates)-1]), &answer); err != nil {
		return errors.New("the reply is not valid JSON, or repeats a key")
	}
	for _, candidate := range candidates[:len(candidates)-1] {
		var other any
		if json.Unmarshal([]byte(candidate), &other) == nil && f.hasConflict(answer, other) {
			return errors.New("the reply holds two answers that differ; give exactly one")
		}
	}
	return f.decode(answer, target)
}

// ReadLast is Read for replies stored in format 1, where the last of several answers takes precedence.
func (f Definition) ReadLast(reply string, target any) error {
	encoded, err := llm.ExtractJSON(reply)
	if err != nil {
		return err
	}
	var answer any
	if err := json.Unmarshal([]byte(encoded), &answer); err != nil {
		return fmt.Errorf("the reply is not valid JSON: %w", err)
	}
	return f.decode(answer, target)
}

// hasConflict reports whether other and answer have different values for one of f's fields.
func (f Definition) hasConflict(answer, other any) bool {
	answerFields, _ := f.indexByID(answer).(map[string]any)
	otherFields, _ := f.indexByID(other).(map[string]any)
	return slices.ContainsFunc(f.fields, func(field Field) bool {
		value, isPresent := otherFields[field.Name]
		return isPresent && encodeJSON(value) != encodeJSON(answerFields[field.Name])
	})
}

func (f Definition) decode(answer, target any) error {
	normalized, err := f.validateValue("reply", answer)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(encodeJSON(normalized)), target)
}

// indexByID converts the list encoding of MapOf to an object, and returns any other value unchanged.
// An id that is given twice with different values maps to nil, which fails validation.
func (f Definition) indexByID(value any) any {
	items, isList := value.([]any)
	if wrapper, isObject := value.(map[string]any); isObject {
		items, isList = wrapper[itemsField].([]any)
	}
	if f.kind != kindMap || !isList {
		return value
	}
	byID := map[string]any{}
	for _, item := range items {
		fields, _ := item.(map[string]any)
		label, _ := f.item.fields[0].Definition.validateValue(idField, fields[idField])
		id, _ := label.(string)
		if earlier, isRepeated := byID[id]; isRepeated && encodeJSON(earlier) != encodeJSON(item) {
			item = nil
		}
		byID[id] = item
	}
	return byID
}

// validateValue validates value, and returns it with canonical enum labels and without unknown fields.
func (f Definition) validateValue(path string, value any) (any, error) {
	switch f.kind {
	case kindObject, kindMap:
		return f.validateObject(path, f.indexByID(value))
	case kindList, kindRanking:
		return f.validateList(path, value)
	case kindEnum:
		typedValue, _ := value.(string)
		for _, label := range f.enumValues {
			if strings.EqualFold(label, strings.TrimSpace(typedValue)) {
				return label, nil
			}
		}
		return nil, fmt.Errorf("%s must be one of %s, not %s", path, strings.Join(f.enumValues, ", "),
			formatInvalidValue(value))
	case kindScore:
		if number, ok := value.(float64); !ok || number < 0 || number > MaxScore {
			return nil,
				fmt.Errorf("%s must be a number from 0 to %d, not %s", path, MaxScore, formatInvalidValue(value))
		}
	case kindText:
		typedValue, ok := value.(string)
		if typedValue = strings.TrimSpace(typedValue); !ok || f.required && typedValue == "" {
			return nil, fmt.Errorf("%s must be some text, not %s", path, formatInvalidValue(value))
		}
		return typedValue, nil
	}
	return value, nil
}

func (f Definition) validateObject(path string, value any) (any, error) {
	typedValue, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s must be a JSON object, not %s", path, formatInvalidValue(value))
	}
	normalized := make(map[string]any, len(f.fields))
	for _, field := range f.fields {
		member, present := typedValue[field.Name]
		if field.isOptional && member == nil {
			continue
		}
		if !present {
			return nil, fmt.Errorf("%s lacks %q", path, field.Name)
		}
		var err error
		if normalized[field.Name], err = field.Definition.validateValue(path+"."+field.Name, member); err != nil {
			return nil, err
		}
	}
	return normalized, nil
}

func (f Definition) validateList(path string, value any) (any, error) {
	typedValue, ok := value.([]any)
	if !ok {
		return nil, fmt.Errorf("%s must be a list, not %s", path, formatInvalidValue(value))
	}
	if f.required && len(typedValue) == 0 {
		return nil, fmt.Errorf("%s must not be empty", path)
	}
	normalized := make([]any, len(typedValue))
	for i, item := range typedValue {
		var err error
		if normalized[i], err = f.item.validateValue(fmt.Sprintf("%s[%d]", path, i), item); err != nil {
			return nil, err
		}
		if f.kind == kindRanking && slices.Contains(normalized[:i], normalized[i]) {
			return nil, fmt.Errorf("%s repeats %v; list each of %s exactly once", path, normalized[i],
				strings.Join(f.enumValues, ", "))
		}
	}
	for _, label := range f.enumValues {
		if !slices.Contains(normalized, any(label)) {
			return nil, fmt.Errorf("%s leaves out %s; list each of %s exactly once", path, label,
				strings.Join(f.enumValues, ", "))
		}
	}
	return normalized, nil
}

// formatInvalidValue formats an invalid label or number. Longer values are omitted, because they may be private and
// errors appear in warnings.
func formatInvalidValue(value any) string {
	const longest = 8
	if encoded := encodeJSON(value); len(encoded) <= longest {
		return encoded
	}
	return "what was given"
}
