package spec

import "reflect"

// SmartReviewer is the smart-reviewer server.
var SmartReviewer = Server{
	Name: "smart-reviewer",
	Description: "Reviews Go, TypeScript, JavaScript and Python for syntax errors, likely bugs and complexity. " +
		"Also checks JSON and YAML syntax, and finds conflict markers in any text file.",
	Tools: []Tool{{
		Name: "review_file",
		Description: "Review one file. Gives findings, metrics and a score from 0 to 100, which is null if the " +
			"file was not reviewed.",
		Arguments: reflect.TypeFor[ReviewFileArguments](),
		ReadOnly:  true, Idempotent: true, isSchemaClosed: true,
	}, {
		Name:        "batch_review",
		Description: "Review several files. Gives their findings, each file's score and the average.",
		Arguments:   reflect.TypeFor[BatchReviewArguments](),
		ReadOnly:    true, Idempotent: true, isSchemaClosed: true,
	}},
}

// ReviewConfig holds the options of a review.
type ReviewConfig struct {
	Severity string `json:"severity" enum:"lenient moderate strict" jsonschema:"How much to report. The default is moderate."`
}

// ReviewFileArguments are the arguments of review_file.
type ReviewFileArguments struct {
	FilePath string       `json:"filePath" required:"true" jsonschema:"The file to review."`
	Config   ReviewConfig `json:"config"`
}

// BatchReviewArguments are the arguments of batch_review.
type BatchReviewArguments struct {
	FilePaths []string     `json:"filePaths" required:"true" jsonschema:"The files to review."`
	Config    ReviewConfig `json:"config"`
}
