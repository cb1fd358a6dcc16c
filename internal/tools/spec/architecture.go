package spec

import "reflect"

// ArchitectureAnalyzer is the architecture-analyzer server.
var ArchitectureAnalyzer = Server{
	Name:        "architecture-analyzer",
	Description: "Maps the imports of Go, TypeScript, JavaScript and Python projects, and finds cycles.",
	Tools: []Tool{{
		Name: "analyze_architecture",
		Description: "Count a project's modules and dependencies, find import cycles, and draw a Mermaid graph if " +
			"asked.",
		Arguments: reflect.TypeFor[AnalyzeArchitectureArguments](),
		ReadOnly:  true, Idempotent: true, isSchemaClosed: true,
	}, {
		Name: "find_circular_deps",
		Description: "Find the groups of modules that import each other as they load, with a shortest cycle " +
			"through each.",
		Arguments: reflect.TypeFor[FindCyclesArguments](),
		ReadOnly:  true, Idempotent: true, isSchemaClosed: true,
	}},
}

// FindCyclesArguments are the arguments of find_circular_deps.
type FindCyclesArguments struct {
	ProjectPath string `json:"projectPath" jsonschema:"The folder to analyse. The default is the project."`
}

// AnalyzeArchitectureArguments are the arguments of analyze_architecture.
type AnalyzeArchitectureArguments struct {
	FindCyclesArguments
	Config struct {
		DetectCircular *bool `json:"detectCircular" jsonschema:"Find import cycles. The default is true."`
		GenerateGraph  bool  `json:"generateGraph" jsonschema:"Add a Mermaid graph. The default is false."`
	} `json:"config"`
}
