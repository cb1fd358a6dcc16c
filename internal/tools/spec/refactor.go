package spec

import "reflect"

// RefactorAssistant is the refactor-assistant server.
var RefactorAssistant = Server{
	Name:        "refactor-assistant",
	Description: "Finds what to refactor, and extracts functions",
	Tools: []Tool{{
		Name: "suggest_refactorings",
		Description: "List complex, deeply nested, long and duplicated code, with lines and measurements. Needs no" +
			" model.",
		Arguments: reflect.TypeFor[SourceArguments](),
		ReadOnly:  true, Idempotent: true,
	}, {
		Name: "extract_function",
		Description: "Move whole statements into a new function, as a diff that parses, and type-checks in Go. " +
			"Uses a model, except for plain Go.",
		Arguments: reflect.TypeFor[ExtractFunctionArguments](),
	}},
}

// SourceArguments specify source code. If both fields are set, FilePath is the location of Code.
type SourceArguments struct {
	Code     string `json:"code" jsonschema:"Go, TypeScript, JavaScript or Python; read from filePath when left out"`
	FilePath string `json:"filePath" jsonschema:"The file to read, or the one that code belongs to"`
}

// ExtractFunctionArguments are the arguments of extract_function.
type ExtractFunctionArguments struct {
	SourceArguments
	FunctionName string `json:"functionName" required:"true"`
	StartLine    int    `json:"startLine" required:"true" jsonschema:"Counts from 1"`
	EndLine      int    `json:"endLine" required:"true" jsonschema:"The last line to move"`
	OutputPath   string `json:"outputPath" jsonschema:"A new file in the project to save the diff in"`
}
