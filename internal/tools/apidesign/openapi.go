package apidesign

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/spec"
)

type object = map[string]any

// problemSchema contains a dot, so it cannot collide with a resource's schema name.
const problemSchema = "api.Problem"

// buildDocument builds the OpenAPI description.
func buildDocument(config spec.APIConfig, resources []*resource, endpoints []Endpoint) (object, error) {
	schemas := object{problemSchema: object{"type": "object", "description": "An error, as in RFC 9457.",
		"properties": object{
			"type": object{"type": "string"}, "title": object{"type": "string"}, "status": object{"type": "integer"},
			"detail": object{"type": "string"},
		}}}
	for _, r := range resources {
		timestamp := object{"type": "string", "format": "date-time", "readOnly": true}
		schemas[r.schema] = object{"type": "object", "properties": object{
			"id": object{"type": "string", "readOnly": true}, "createdAt": timestamp, "updatedAt": timestamp,
		}}
	}
	scheme, err := buildSecurityScheme(config.Auth.Type)
	if err != nil {
		return nil, err
	}
	paths := map[string]object{}
	for _, e := range endpoints {
		if paths[e.Path] == nil {
			paths[e.Path] = object{}
		}
		paths[e.Path][strings.ToLower(e.Method)] = e.buildOperation(scheme != nil)
	}
	info := object{"title": cmp.Or(config.Name, "API"), "version": cmp.Or(config.Version, "1.0.0")}
	if config.Description != "" {
		info["description"] = config.Description
	}
	components := object{"schemas": schemas}
	doc := object{"openapi": "3.0.3", "info": info, "paths": paths, "components": components}
	if config.BaseURL != "" {
		doc["servers"] = []object{{"url": config.BaseURL}}
	}
	if scheme != nil {
		components["securitySchemes"] = object{"auth": scheme}
		doc["security"] = []object{{"auth": []string{}}}
	}
	return doc, nil
}

func buildSecurityScheme(kind string) (object, error) {
	switch name := text.FoldName(kind); name {
	case "", "none":
		return nil, nil
	case "bearer", "basic":
		return object{"type": "http", "scheme": name}, nil
	case "jwt":
		return object{"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}, nil
	case "apikey":
		return object{"type": "apiKey", "in": "header", "name": "X-API-Key"}, nil
	}
	return nil, fmt.Errorf("invalid auth.type %q: expected one of none, bearer, jwt, basic, apiKey", kind)
}

func (e Endpoint) buildOperation(requiresAuth bool) object {
	operation, responses := object{"operationId": e.operationID}, object{}
	operation["responses"] = responses
	if e.Summary != "" {
		operation["summary"] = e.Summary
	}
	if e.Description != "" {
		operation["description"] = e.Description
	}
	body := object{"type": "object"}
	if e.resource != nil {
		body = buildSchemaReference(e.resource.schema)
		operation["tags"] = []string{e.resource.plural}
	}
	addResponse := func(status int, mediaType string, schema object) {
		response := object{"description": http.StatusText(status)}
		if schema != nil {
			response["content"] = object{mediaType: object{"schema": schema}}
		}
		responses[fmt.Sprint(status)] = response
	}
	addErrorResponse := func(status int) {
		addResponse(status, "application/problem+json", buildSchemaReference(problemSchema))
	}

	var parameters []object
	for _, name := range pathParameterPattern().FindAllString(e.Path, -1) {
		parameters = append(parameters, object{"name": strings.Trim(name, "{}"), "in": "path", "required": true,
			"schema": object{"type": "string"}})
		addErrorResponse(http.StatusNotFound)
	}
	switch e.Method {
	case http.MethodPost, http.MethodPut, http.MethodPatch:
		operation["requestBody"] = object{"required": e.resource != nil,
			"content": object{"application/json": object{"schema": body}}}
		addErrorResponse(http.StatusBadRequest)
	}
	status := http.StatusOK
	switch {
	case e.isList:
		parameters = append(parameters,
			object{"name": "limit", "in": "query",
				"schema": object{"type": "integer", "minimum": 1, "maximum": 100, "default": 20}},
			object{"name": "cursor", "in": "query", "description": "The nextCursor of the previous page.",
				"schema": object{"type": "string"}})
		body = object{"type": "object", "required": []string{"items"}, "properties": object{
			"items": object{"type": "array", "items": body}, "nextCursor": object{"type": "string"},
		}}
	case e.Method == http.MethodPost && e.resource != nil:
		status = http.StatusCreated
	case e.Method == http.MethodDelete, e.Method == http.MethodOptions:
		status, body = http.StatusNoContent, nil
	case e.Method == http.MethodHead:
		body = nil
	}
	addResponse(status, "application/json", body)
	if requiresAuth {
		addErrorResponse(http.StatusUnauthorized)
	}
	if parameters != nil {
		operation["parameters"] = parameters
	}
	return operation
}

func buildSchemaReference(schema string) object {
	return object{"$ref": "#/components/schemas/" + schema}
}

// validateSpec loads the serialized spec and validates it as OpenAPI 3.
func validateSpec(ctx context.Context, spec json.RawMessage) error {
	doc, err := openapi3.NewLoader().LoadFromData(spec)
	if err == nil {
		err = doc.Validate(ctx)
	}
	if err != nil {
		return fmt.Errorf("invalid OpenAPI 3 document: %w", err)
	}
	return nil
}
