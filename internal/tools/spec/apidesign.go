package spec

import "reflect"

// APIDesigner is the api-designer server.
var APIDesigner = Server{
	Name:        "api-designer",
	Description: "Designs REST APIs as validated OpenAPI 3",
	Tools: []Tool{{
		Name: "design_rest_api",
		Description: "Design list, create, get, replace, update and delete endpoints for each resource, with a " +
			"validated OpenAPI 3 document.",
		Arguments:  reflect.TypeFor[DesignAPIArguments](),
		Idempotent: true,
	}, {
		Name:        "generate_openapi",
		Description: "Write a validated OpenAPI 3 document for resources, for a list of endpoints, or for both.",
		Arguments:   reflect.TypeFor[OpenAPIArguments](),
		Idempotent:  true,
	}},
}

// APIConfig holds the API-wide settings.
type APIConfig struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`
	BaseURL     string `json:"baseUrl"`
	Style       string `json:"style" jsonschema:"Only REST"`
	Auth        struct {
		Type string `json:"type" jsonschema:"none, bearer, jwt, basic or apiKey"`
	} `json:"auth"`
	Resources []string `json:"resources" jsonschema:"Plural nouns, such as users and orders"`
}

// Endpoint is one operation of an API.
type Endpoint struct {
	Method      string `json:"method" required:"true"`
	Path        string `json:"path" required:"true" jsonschema:"Such as /users/{id}"`
	Summary     string `json:"summary"`
	Description string `json:"description,omitempty"`
}

// DesignAPIArguments are the arguments of design_rest_api.
type DesignAPIArguments struct {
	Resources  []string  `json:"resources" required:"true" jsonschema:"Plural nouns, such as users and orders"`
	Config     APIConfig `json:"config"`
	OutputPath string    `json:"outputPath" jsonschema:"A new .json or .yaml file in the project to save the document in"`
}

// OpenAPIArguments are the arguments of generate_openapi.
type OpenAPIArguments struct {
	Config     APIConfig  `json:"config" required:"schema"`
	Endpoints  []Endpoint `json:"endpoints"`
	OutputPath string     `json:"outputPath" jsonschema:"A new .json or .yaml file in the project to save the document in"`
}
