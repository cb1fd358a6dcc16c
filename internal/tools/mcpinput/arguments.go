// Package mcpinput handles the mistakes that MCP clients and their models commonly make in requests.
package mcpinput

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/conclave/conclave/run"
)

// Schema is the part of a JSON Schema that determines a value's type.
type Schema struct {
	Type       string             `json:"type"`
	Properties map[string]*Schema `json:"properties"`
	Items      *Schema            `json:"items"`
}

// CoerceArguments returns a tool's arguments with the types of its schema. It parses an array, object, number or
// boolean that was sent as a string, at any depth, and drops nulls. A value that it cannot convert is left
// for the tool to refuse.
func CoerceArguments(schema *Schema, arguments any) (_ map[string]any, err error) {
	if raw, isRaw := arguments.(json.RawMessage); isRaw {
		if arguments, err = run.DecodeExactly(raw); err != nil {
			return nil, err
		}
	}
	coerced, err := coerceValue(schema, arguments, "arguments")
	object, isObject := coerced.(map[string]any)
	switch {
	case err != nil:
		return nil, err
	case coerced == nil:
		return map[string]any{}, nil
	case !isObject:
		return nil, run.Invalid("arguments: expected a JSON object")
	}
	return object, nil
}

func coerceValue(schema *Schema, value any, path string) (_ any, err error) {
	if schema == nil || schema.Type == "" {
		return value, nil
	}
	if encoded, isString := value.(string); isString && schema.Type != "string" {
		if value, err = parseString(schema, encoded, path); err != nil {
			return nil, err
		}
	}
	switch value := value.(type) {
	case json.Number:
		// As a float64, 2.0 encodes as an integer.
		if number, err := value.Float64(); err == nil {
			return number, nil
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			if number, isNumber := item.(json.Number); isNumber && schema.Items != nil &&
				schema.Items.Type == "string" {
				item = number.String()
			}
			if items[i], err = coerceValue(schema.Items, item, fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return nil, err
			}
		}
		return items, nil
	case map[string]any:
		return coerceObject(schema, value, path)
	}
	return value, nil
}

func coerceObject(schema *Schema, object map[string]any, path string) (map[string]any, error) {
	members := make(map[string]any, len(object))
	for name, member := range object {
		property := schema.Properties[name]
		coerced, err := coerceValue(property, member, strings.TrimPrefix(path+"."+name, "arguments."))
		if err != nil {
			return nil, err
		}
		// A free-form object, such as a step's params, keeps its nulls.
		if coerced != nil || property == nil {
			members[name] = coerced
		}
	}
	return members, nil
}

func parseString(schema *Schema, encoded, path string) (any, error) {
	trimmed := strings.TrimSpace(encoded)
	if schema.Type == "boolean" {
		trimmed = strings.ToLower(trimmed)
	}
	if trimmed == "" {
		return nil, nil
	}
	isList := strings.HasPrefix(trimmed, "[") && strings.HasSuffix(trimmed, "]")
	if schema.Type == "array" && !isList && trimmed != "null" {
		return []any{encoded}, nil
	}
	if !json.Valid([]byte(trimmed)) {
		if isList || strings.HasPrefix(trimmed, "{") {
			return nil, run.Invalid("the argument %q is a string that is not valid JSON; expected a JSON %s", path,
				schema.Type)
		}
		return encoded, nil
	}
	return run.DecodeExactly([]byte(trimmed))
}
