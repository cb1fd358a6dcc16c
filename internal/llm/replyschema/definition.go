// Package replyschema defines the structure of a model's reply. One Definition produces both the JSON Schema for
// the provider and the validator for the reply. It is deterministic, so workflows can use it.
package replyschema

import (
	"encoding/json"
	"fmt"
	"strings"
)

type valueKind int

const (
	kindObject valueKind = iota
	kindMap
	kindList
	kindRanking
	kindText
	kindEnum
	kindScore
)

// MaxScore is the maximum value of a Score; the minimum is 0.
const MaxScore = 10

// Definition is the schema of one JSON value.
type Definition struct {
	kind       valueKind
	fields     []Field
	item       *Definition
	enumValues []string
	// required forbids an empty text or list.
	required bool
}

// Field is one property of an object.
type Field struct {
	Name       string
	Definition Definition
	// isOptional accepts a reply that omits the field, although the schema requires it.
	isOptional bool
}

// NewField returns a required Field.
func NewField(name string, definition Definition) Field {
	return Field{Name: name, Definition: definition}
}

// OptionalField makes a Field whose absence means the same as an empty value.
func OptionalField(name string, definition Definition) Field {
	return Field{Name: name, Definition: definition, isOptional: true}
}

// Object defines an object. A model writes the fields in this order, so put reasons before verdicts.
func Object(fields ...Field) Definition { return Definition{kind: kindObject, fields: fields} }

// MapOf defines an object with one value of the same definition for every name. A reply may also encode object
// values as a list with an "id" in each item; see BuildCompactSchema.
func MapOf(names []string, definition Definition) Definition {
	fields := make([]Field, len(names))
	for i, name := range names {
		fields[i] = NewField(name, definition)
	}
	result := Object(fields...)
	if definition.kind == kindObject && len(names) > 0 {
		result.kind = kindMap
		result.item = new(Object(append([]Field{NewField(idField, Enum(names...))}, definition.fields...)...))
	}
	return result
}

// Properties of the list encoding of MapOf.
const (
	itemsField = "items"
	idField    = "id"
)

// List has any number of items.
func List(item Definition) Definition { return Definition{kind: kindList, item: &item} }

// NonEmptyList has at least one item.
func NonEmptyList(item Definition) Definition {
	return Definition{kind: kindList, item: &item, required: true}
}

// Ranking lists every label exactly once.
func Ranking(labels ...string) Definition {
	return Definition{kind: kindRanking, item: new(Enum(labels...)), enumValues: labels}
}

// Text is a string that is not blank.
func Text() Definition { return Definition{kind: kindText, required: true} }

// OptionalText is a string that may be empty.
func OptionalText() Definition { return Definition{kind: kindText} }

// Enum is one of the labels.
func Enum[T ~string](labels ...T) Definition {
	definition := Definition{kind: kindEnum}
	for _, label := range labels {
		definition.enumValues = append(definition.enumValues, string(label))
	}
	return definition
}

// Score is a number from 0 to MaxScore.
func Score() Definition { return Definition{kind: kindScore} }

// BuildSchema returns a JSON Schema in the subset that every provider's strict mode accepts.
func (f Definition) BuildSchema(title string) json.RawMessage {
	return f.buildRootSchema(title, false)
}

// BuildLocalSchema is BuildSchema with length bounds on each ranking and required text, which small
// models otherwise leave incomplete or empty. Cloud providers reject length bounds.
func (f Definition) BuildLocalSchema(title string) json.RawMessage {
	return f.buildRootSchema(title, true)
}

func (f Definition) buildRootSchema(title string, hasBounds bool) json.RawMessage {
	return append([]byte(`{"title":`+encodeJSON(title)+","), f.buildSubschema(hasBounds)[1:]...)
}

// BuildCompactSchema is BuildSchema with a list instead of a top-level MapOf. Cloud providers reject a schema with one
// property per item, which local models need in order to omit none.
func (f Definition) BuildCompactSchema(title string) json.RawMessage {
	if f.kind == kindMap {
		f = Object(NewField(itemsField, List(*f.item)))
	}
	return f.BuildSchema(title)
}

// buildSubschema builds the JSON manually, because encoding/json would sort the properties.
func (f Definition) buildSubschema(hasBounds bool) json.RawMessage {
	switch f.kind {
	case kindObject, kindMap:
		names := make([]string, len(f.fields))
		properties := make([]string, len(f.fields))
		for i, field := range f.fields {
			names[i] = field.Name
			properties[i] = encodeJSON(field.Name) + ":" + string(field.Definition.buildSubschema(hasBounds))
		}
		return json.RawMessage(`{"type":"object","properties":{` + strings.Join(properties, ",") +
			`},"required":` + encodeJSON(names) + `,"additionalProperties":false}`)
	case kindList, kindRanking:
		bounds := ""
		if hasBounds && f.kind == kindRanking {
			bounds = fmt.Sprintf(`,"minItems":%d,"maxItems":%[1]d`, len(f.enumValues))
		}
		return json.RawMessage(`{"type":"array","items":` + string(f.item.buildSubschema(hasBounds)) + bounds + `}`)
	case kindEnum:
		return json.RawMessage(`{"type":"string","enum":` + encodeJSON(f.enumValues) + `}`)
	case kindScore:
		return json.RawMessage(`{"type":"number"}`)
	}
	if hasBounds && f.required {
		return json.RawMessage(`{"type":"string","minLength":1}`)
	}
	return json.RawMessage(`{"type":"string"}`)
}

// encodeJSON marshals values that cannot fail: strings, and what JSON decoding produced.
func encodeJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
