// Package apidesign is the api-designer tool server. It needs no model.
package apidesign

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

const maxEndpoints = 6000

// Server returns the handlers of spec.APIDesigner.
func Server() toolkit.Server {
	return toolkit.Server{
		"design_rest_api":  toolkit.NewTypedHandler(designRESTAPI),
		"generate_openapi": toolkit.NewTypedHandler(generateOpenAPI),
	}
}

// Result is the result of design_rest_api and generate_openapi.
type Result struct {
	Endpoints []Endpoint `json:"endpoints"`
	// Spec is the OpenAPI document.
	Spec    json.RawMessage `json:"spec"`
	Written string          `json:"written,omitempty"`
	generate.Report
}

func designRESTAPI(ctx context.Context, env toolkit.Env, args spec.DesignAPIArguments) (*Result, error) {
	args.Config.Resources = append(args.Resources, args.Config.Resources...)
	return generateOpenAPI(ctx, env, spec.OpenAPIArguments{Config: args.Config, OutputPath: args.OutputPath})
}

func generateOpenAPI(ctx context.Context, env toolkit.Env, args spec.OpenAPIArguments) (*Result, error) {
	result, err := designAPI(ctx, args.Config, args.Endpoints)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", toolkit.ErrInvalidArguments, err)
	}
	if args.OutputPath != "" {
		content, err := formatSpec(result.Spec, args.OutputPath)
		if err != nil {
			return nil, err
		}
		if result.Written, err = env.WriteNewFile(args.OutputPath, content); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func designAPI(ctx context.Context, config spec.APIConfig, custom []spec.Endpoint) (*Result, error) {
	switch count := 6*len(config.Resources) + len(custom); {
	case config.Style != "" && !strings.EqualFold(config.Style, "rest"):
		return nil, fmt.Errorf("unsupported style %q: only REST is supported", config.Style)
	case count == 0:
		return nil, errors.New("at least one resource or endpoint is required")
	case count > maxEndpoints:
		return nil, fmt.Errorf("endpoint count %d exceeds the limit of %d", count, maxEndpoints)
	}
	resources, err := parseResources(config.Resources)
	if err != nil {
		return nil, err
	}
	var result Result
	if result.Endpoints, err = buildEndpoints(resources, custom); err != nil {
		return nil, err
	}
	doc, err := buildDocument(config, resources, result.Endpoints)
	if err != nil {
		return nil, err
	}
	if result.Spec, err = json.Marshal(doc); err != nil {
		return nil, err
	}
	result.AddPassedChecks("valid OpenAPI 3")
	return &result, validateSpec(ctx, result.Spec)
}

func formatSpec(document json.RawMessage, file string) (string, error) {
	switch strings.ToLower(path.Ext(file)) {
	case ".json":
		data, err := json.MarshalIndent(document, "", "  ")
		return string(data) + "\n", err
	case ".yaml", ".yml":
		var doc any
		if err := json.Unmarshal(document, &doc); err != nil {
			return "", err
		}
		data, err := yaml.Marshal(doc)
		return string(data), err
	}
	return "", fmt.Errorf("%w: outputPath must end in .json, .yaml or .yml", toolkit.ErrInvalidArguments)
}
