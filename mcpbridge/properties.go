package mcpbridge

import (
	"maps"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/conclave/conclave/run"
)

// properties holds the schemas of an object's members. They are listed, not inferred from a request's type: a
// model may set only some fields, and some editors reject the keywords that inference adds.
type properties = map[string]*jsonschema.Schema

// Properties that several tools share.
var (
	runIDProperty   = properties{"runId": newString("")}
	detachProperty  = properties{"detach": newBoolean("Reply without waiting")}
	modelProperties = properties{
		"provider": newString("Pins every seat"),
		"model":    newString(""),
		"models":   newStringList("Seats take these in turn; see list_models"),
		"effort":   newEnum("", run.Efforts()),
		"maxCost":  newNumber("Cap in USD, default 5"),
	}
	startProperties = mergeProperties(modelProperties, detachProperty, properties{
		"runId":       newString("An id of your own; it never starts a second run"),
		"projectPath": newString(""),
	})
	materialProperties = properties{
		"context":   newString("Background that the models need"),
		"files":     newStringList("Files, directories or globs in the project: text, PDF or DOCX"),
		"diff":      newBoolean("Attach the uncommitted changes"),
		"diffBase":  newString("Attach the changes since the merge base with this git ref"),
		"localOnly": newBoolean("Send nothing off this machine"),
	}
)

func mergeProperties(groups ...properties) properties {
	merged := properties{}
	for _, group := range groups {
		maps.Copy(merged, group)
	}
	return merged
}

// omitDescriptions shortens properties that another tool describes, since editors resend them with every prompt.
func omitDescriptions(described properties) properties {
	shortened := properties{}
	for name, schema := range described {
		shortened[name] = schema.CloneSchemas()
		shortened[name].Description = ""
	}
	return shortened
}

func newString(description string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Description: description}
}

func newBoolean(description string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "boolean", Description: description}
}

func newInteger(description string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "integer", Description: description}
}

func newNumber(description string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "number", Description: description}
}

func newEnum[T ~string](description string, values []T) *jsonschema.Schema {
	schema := newString(description)
	for _, value := range values {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}

func newList(description string, items *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "array", Description: description, Items: items}
}

func newStringList(description string) *jsonschema.Schema { return newList(description, newString("")) }

func newObject(description string, members properties, required ...string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Description: description, Properties: members, Required: required}
}
