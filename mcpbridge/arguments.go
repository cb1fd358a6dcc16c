package mcpbridge

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/mcpinput"
	"github.com/conclave/conclave/run"
)

// metadataArgument is an object that holds other arguments of the same tool.
const metadataArgument = "metadata"

// decodeArguments accepts only the arguments in schema, so that the model cannot set other request fields.
func decodeArguments(rawArguments map[string]any, schema *mcpinput.Schema, required []string, arguments any) error {
	if schema.Properties[metadataArgument] != nil {
		if err := flattenMetadata(rawArguments, schema); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(rawArguments)) {
		if schema.Properties[name] == nil {
			knownNames := strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", ")
			return run.Invalid("unknown argument %q; this tool takes: %s", text.TruncateLine(name, 60), knownNames)
		}
	}
	for _, name := range required {
		if rawArguments[name] == nil {
			return run.Invalid("the argument %q is required", name)
		}
	}
	data, err := json.Marshal(rawArguments)
	if err == nil {
		err = json.Unmarshal(data, arguments)
	}
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return run.Invalid("the argument %q cannot be a JSON %s; see the tool's schema", typeErr.Field, typeErr.Value)
	}
	// The handler's struct has no field for some arguments, such as detach, so json.Unmarshal has not checked those.
	for name, value := range rawArguments {
		_, isBoolean := value.(bool)
		_, isString := value.(string)
		if expected := schema.Properties[name].Type; expected == "boolean" && !isBoolean ||
			expected == "string" && !isString {
			return run.Invalid("the argument %q must be a JSON %s; see the tool's schema", name, expected)
		}
	}
	return err
}

// flattenMetadata moves the members of metadata to the top level of rawArguments.
func flattenMetadata(rawArguments map[string]any, schema *mcpinput.Schema) error {
	metadata, isObject := rawArguments[metadataArgument].(map[string]any)
	if !isObject && rawArguments[metadataArgument] != nil {
		return run.Invalid("the argument %q must be a JSON object", metadataArgument)
	}
	delete(rawArguments, metadataArgument)
	metadata, err := mcpinput.CoerceArguments(schema, metadata)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(metadata)) {
		existing, isPresent := rawArguments[name]
		if name == metadataArgument || isPresent && fmt.Sprint(existing) != fmt.Sprint(metadata[name]) {
			return run.Invalid("the argument %q conflicts with %q; give it once", name, metadataArgument+"."+name)
		}
		rawArguments[name] = metadata[name]
	}
	return nil
}
