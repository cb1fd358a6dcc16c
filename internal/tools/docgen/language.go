package docgen

import "github.com/conclave/conclave/internal/syntax"

// languageAdapter holds the documentation conventions of a language.
type languageAdapter struct {
	// style is the prompt's instruction on how to write a comment.
	style string
	// formatComment adds the comment markers, and escapes any terminator in the text.
	formatComment func(comment string) []string
	// scanTokens, if set, returns the code without its comments, including the types that the syntax tree omits.
	scanTokens func(content string) []string
	// hasDocstrings is true if a comment is the first statement of a block.
	hasDocstrings, isModuleDirectory bool
}

var adapters = map[syntax.Language]languageAdapter{
	syntax.Go: goAdapter, syntax.Python: pythonAdapter,
	syntax.JavaScript: newScriptAdapter("Use JSDoc's @param and @returns tags, with types in braces."),
	syntax.TypeScript: newScriptAdapter("Use JSDoc's @param and @returns tags, without types."),
}
