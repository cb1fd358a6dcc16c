package spec

import "reflect"

// TestGenerator is the test-generator server.
var TestGenerator = Server{
	Name:        "test-generator",
	Description: "Measures coverage and writes checked tests",
	Tools: []Tool{{
		Name: "generate_tests",
		Description: "Write unit tests for a Go, TypeScript, JavaScript or Python file. Uses a model; code parses " +
			"and compiles the tests, and can run them.",
		Arguments: reflect.TypeFor[GenerateTestsArguments](),
	}, {
		Name:        "batch_generate",
		Description: "Run generate_tests on up to 50 files. Those that fail are listed in failed.",
		Arguments:   reflect.TypeFor[BatchGenerateArguments](),
	}, {
		Name: "measure_coverage",
		Description: "Run a trusted project's own tests (checks.test, or a detected runner) and report " +
			"statement coverage, or say why it was not measured.",
		Arguments:  reflect.TypeFor[MeasureCoverageArguments](),
		Idempotent: true,
	}},
}

// TestOptions are the arguments common to generate_tests and batch_generate.
type TestOptions struct {
	Config struct {
		Framework string `json:"framework" jsonschema:"go test, vitest, jest or pytest; by default the project's own"`
	} `json:"config"`
	Run            bool `json:"run" jsonschema:"Run the tests in a scratch copy, keep those that pass, and measure the gain in coverage. Needs a trusted project"`
	Write          bool `json:"write" jsonschema:"Save the tests as a new file"`
	TimeoutSeconds int  `json:"timeoutSeconds" jsonschema:"Time limit for each run; 120 by default"`
}

// GenerateTestsArguments are the arguments of generate_tests.
type GenerateTestsArguments struct {
	SourceFile string `json:"sourceFile" required:"true"`
	TestOptions
}

// BatchGenerateArguments are the arguments of batch_generate.
type BatchGenerateArguments struct {
	SourceFiles []string `json:"sourceFiles" required:"true"`
	TestOptions
}

// MeasureCoverageArguments are the arguments of measure_coverage.
type MeasureCoverageArguments struct {
	ProjectPath    string `json:"projectPath" jsonschema:"Defaults to the project"`
	TimeoutSeconds int    `json:"timeoutSeconds" jsonschema:"Time limit for each suite; 600 by default"`
}
