package spec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// GetInputSchema returns a plain JSON Schema of the arguments: no type arrays, boolean schemas or root unions.
//
// A field's jsonschema tag is its description, and its enum tag lists its values. required:"true" makes it mandatory;
// required:"schema" publishes it as mandatory, but the handler accepts a call without it.
func (t Tool) GetInputSchema() json.RawMessage {
	schema, err := jsonschema.ForType(t.Arguments, nil)
	var encoded []byte
	if err == nil {
		t.normalizeSchema(schema, t.Arguments)
		encoded, err = json.Marshal(schema)
	}
	if err != nil {
		panic(fmt.Sprintf("derive the input schema of %s: %v", t.Name, err)) // Argument types are constant.
	}
	return encoded
}

// normalizeSchema removes the nullable types that some MCP clients reject, and applies the required and enum tags.
func (t Tool) normalizeSchema(schema *jsonschema.Schema, goType reflect.Type) {
	if len(schema.Types) > 0 {
		schema.Type, schema.Types = schema.Types[len(schema.Types)-1], nil
	}
	if schema.Required = nil; !t.isSchemaClosed {
		schema.AdditionalProperties = nil
	}
	if schema.Items != nil {
		t.normalizeSchema(schema.Items, goType.Elem())
	}
	for name, field := range IterateArguments(goType) {
		property := schema.Properties[name]
		t.normalizeSchema(property, field.Type)
		if field.Tag.Get("required") != "" {
			schema.Required = append(schema.Required, name)
		}
		for value := range strings.FieldsSeq(field.Tag.Get("enum")) {
			property.Enum = append(property.Enum, value)
		}
	}
}

// IterateArguments yields the fields of a struct type with their JSON names. It yields nothing for another type.
func IterateArguments(goType reflect.Type) iter.Seq2[string, reflect.StructField] {
	return func(yield func(string, reflect.StructField) bool) {
		if goType.Kind() != reflect.Struct {
			return
		}
		for _, field := range reflect.VisibleFields(goType) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if !field.Anonymous && field.IsExported() && name != "-" && !yield(cmp.Or(name, field.Name), field) {
				return
			}
		}
	}
}
