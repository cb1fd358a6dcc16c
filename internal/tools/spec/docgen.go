package spec

import "reflect"

// DocGenerator is the doc-generator server.
var DocGenerator = Server{
	Name:        "doc-generator",
	Description: "Documents code",
	Tools: []Tool{{
		Name: "generate_jsdoc",
		Description: "Write the missing JSDoc, Go doc comments or Python docstrings of a file, as a diff that " +
			"changes only comments. Uses a model.",
		Arguments: reflect.TypeFor[GenerateCommentsArguments](),
	}, {
		Name: "generate_full_docs",
		Description: "Write README.md and API.md, under reports/ by default, from the code's real exports and " +
			"comments. Needs no model, and replaces only its own unedited pages.",
		Arguments:  reflect.TypeFor[GenerateDocsArguments](),
		Idempotent: true,
	}},
}

// GenerateCommentsArguments are the arguments of generate_jsdoc.
type GenerateCommentsArguments struct {
	FilePath       string `json:"filePath" required:"true"`
	IncludePrivate bool   `json:"includePrivate" jsonschema:"Also document what is not exported"`
	OutputPath     string `json:"outputPath" jsonschema:"A new file in the project to save the diff in"`
}

// GenerateDocsArguments are the arguments of generate_full_docs.
type GenerateDocsArguments struct {
	ProjectPath string `json:"projectPath" jsonschema:"Defaults to the project"`
	OutputDir   string `json:"outputDir" jsonschema:"Relative to projectPath; reports by default"`
}
