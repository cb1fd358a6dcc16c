package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
	"github.com/evanw/esbuild/pkg/api"
	"github.com/go-sourcemap/sourcemap"

	"github.com/conclave/conclave/internal/ascii"
	"github.com/conclave/conclave/internal/text"
)

const unsupportedSyntaxReason = "uses syntax that cannot be analysed"

// scriptAdapter handles JavaScript and TypeScript.
type scriptAdapter struct{}

var (
	flowMarker = text.NewLazyRegexp(`@(no)?flow\b|(?m)^(import|export) (type|typeof) `)
	// Babel proposals, V8's intrinsics, and the directives of QML, ExtendScript, Mozilla and MongoDB's shell.
	scriptExtension = text.NewLazyRegexp(
		`^export \w+(, *\{.*\})? from |\|>|[\w ({=]::\w|^\.(pragma|import) |^#(include|target|if|ifdef|filter) |^use \w+;?$|(^|[\s(])%[A-Z]\w+\(`,
	)
)

func (scriptAdapter) detectDialect(f parseFailure) string {
	switch {
	case DetectLanguage(f.path) == TypeScript:
		if strings.HasPrefix(f.firstLine, "<?xml") || strings.HasPrefix(f.firstLine, "<!DOCTYPE") {
			return "XML, not TypeScript"
		}
	case flowMarker().MatchString(f.content):
		return "Flow syntax is not supported"
	case scriptExtension().MatchString(f.errorLine),
		strings.Contains(f.errorLine, " import ") && strings.Contains(f.content, "Meteor."):
		return "a JavaScript extension that is not supported"
	case IsInDirectory(f.path, "static", "public", "assets") && strings.HasPrefix(f.errorLine, "function("):
		return "a library fragment that is concatenated at build time"
	}
	return ""
}

// parse uses esbuild to validate the syntax and strip types and JSX. esbuild does not expose its
// AST, so goja parses esbuild's output.
func (scriptAdapter) parse(f *File, path, content string, verbatimImports bool) {
	if exceedsNestingLimit(content) {
		f.Skipped = "nested too deeply to parse"
		return
	}
	if !strings.HasPrefix(content, "#!") {
		content = " " + content // the source map parser drops a mapping to offset 0
	}
	// Disable inline source maps, which would make esbuild report line numbers of another file.
	content = strings.ReplaceAll(content, "sourceMappingURL=", "sourceMappingURL:")
	result := transformScript(path, content, verbatimImports)
	isWrapped := false
	if mayUseAwaitAsName(path, result.Errors) {
		// esbuild reserves await at the top level. A CommonJS module is a function body, where it is a name.
		body := strings.Replace(content[:2], "#!", "//", 1) + content[2:]
		if wrapped := transformScript(path, "function $commonjs(){"+body+"\n}",
			verbatimImports); len(wrapped.Errors) == 0 {
			result, isWrapped = wrapped, true
		}
	}
	if len(result.Errors) > 0 {
		// Internal esbuild errors and unsupported transforms are not syntax errors.
		if first := result.Errors[0]; first.Location == nil || strings.Contains(first.Text, "configured target") {
			f.Skipped = unsupportedSyntaxReason
		} else {
			f.Error = new(toDiagnostic(first))
		}
		return
	}
	for _, warning := range result.Warnings {
		f.Warnings = append(f.Warnings, toDiagnostic(warning))
	}
	if len(result.Code) == 0 {
		f.Tree = newNode(Block, "", 1, 1)
		return
	}
	code := convertModuleToScript(string(result.Code))
	program, err := parser.ParseFile(nil, "", code, parser.IgnoreRegExpErrors, parser.WithDisableSourceMaps)
	if err != nil {
		f.Skipped = unsupportedSyntaxReason
		return
	}
	// Parse fails for a source map with no mappings; then no position has an original line.
	sourceMap, _ := sourcemap.Parse("", result.Map)
	c := newScriptConverter(code, sourceMap)
	statements := program.Body[0].(*ast.FunctionDeclaration).Function.Body.List
	if isWrapped {
		if wrapper, ok := statements[0].(*ast.FunctionDeclaration); ok {
			statements = wrapper.Function.Body.List
		}
	}
	f.Tree = c.convertModule(statements)
	readModule(f)
}

// mayUseAwaitAsName reports a parse failure that await may have caused in a file that need not be an ES module.
func mayUseAwaitAsName(path string, errors []api.Message) bool {
	return getExtension(path) != ".mjs" && getExtension(path) != ".mts" &&
		slices.ContainsFunc(errors, func(m api.Message) bool {
			return m.Location != nil && strings.Contains(m.Location.LineText, "await")
		})
}

// transformScript tries each compiler configuration that is common for the file extension. If all fail, it
// returns the result whose first error has the highest line number.
func transformScript(path, content string, verbatimImports bool) api.TransformResult {
	const tsconfig = `{"compilerOptions":{"experimentalDecorators":%t,"verbatimModuleSyntax":%t}}`
	type dialect struct {
		loader           api.Loader
		legacyDecorators bool
	}
	// Type annotations in a .js file are Flow, most of which parses as TypeScript.
	dialects := []dialect{{api.LoaderJSX, false}, {api.LoaderTSX, true}}
	if getExtension(path) == ".tsx" {
		dialects = []dialect{{api.LoaderTSX, true}, {api.LoaderTSX, false}}
	} else if DetectLanguage(path) == TypeScript {
		dialects = []dialect{{api.LoaderTS, true}, {api.LoaderTS, false}}
	}
	// esbuild lowers the syntax that goja does not support.
	supported := map[string]bool{"decorators": false}
	if text.ContainsAny(content, "async *", "async*") {
		supported["async-generator"] = false
	}
	var bestResult api.TransformResult
	for i, d := range dialects {
		result := api.Transform(content, api.TransformOptions{
			Loader: d.loader, TsconfigRaw: fmt.Sprintf(tsconfig, d.legacyDecorators, verbatimImports),
			Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude,
			LegalComments: api.LegalCommentsNone, LogLevel: api.LogLevelSilent,
			Supported: supported,
		})
		if IsDeclaration(path) {
			// esbuild treats declaration files as regular code, so only its grammar errors are reliable.
			result = api.TransformResult{Errors: slices.DeleteFunc(result.Errors, func(m api.Message) bool {
				return !strings.HasPrefix(m.Text, "Expected") && !strings.HasPrefix(m.Text, "Un")
			})}
			if len(result.Errors) > 0 && i == 0 {
				bestResult, content = result, `declare module "m" {`+content+"\n}"
				continue
			}
		}
		if len(result.Errors) == 0 {
			return result
		}
		if i == 0 || toDiagnostic(result.Errors[0]).Line > toDiagnostic(bestResult.Errors[0]).Line &&
			!IsDeclaration(path) {
			bestResult = result
		}
	}
	return bestResult
}

func toDiagnostic(m api.Message) Diagnostic {
	p := Diagnostic{Line: 1, Message: m.Text, ID: m.ID}
	if m.Location != nil {
		p.Line = m.Location.Line
	}
	return p
}

// exceedsNestingLimit prevents a stack overflow in the parsers, which would terminate the process. It
// estimates the recursion depth from the token count of the unclosed expressions.
func exceedsNestingLimit(content string) bool {
	const limit, bracketCost = 50_000, 5
	open, inWord := 0, false
	outer := []int{0} // the count at each bracket that is still open
	for i := range len(content) {
		c, wasInWord := content[i], inWord
		inWord = isIdentifierByte(c)
		switch last := len(outer) - 1; {
		case c == '(' || c == '[' || c == '{':
			open += bracketCost
			outer = append(outer, open)
		case (c == ')' || c == ']' || c == '}') && last > 0:
			open, outer = outer[last]-bracketCost+1, outer[:last]
		case c == ',' || c == ';':
			open = outer[last]
		case c > ' ' && (!inWord || !wasInWord):
			open++
		}
		if open > limit {
			return true
		}
	}
	return false
}

func isIdentifierByte(c byte) bool { return ascii.IsWord(c) || c >= 0x80 }
