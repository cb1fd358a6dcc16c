package refactor

import (
	"context"
	"fmt"
	"go/format"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

var packageClausePattern = text.NewLazyRegexp(`(?m)^\s*package\s+\S`)

var goAdapter = languageAdapter{
	signatureFormat: "func %s(a int) (int, error)", requiresFunction: true, dedentsLabels: true,
	formatFunction: func(signature string, body []string) []string {
		function := formatBracedFunction(signature, body)
		// A format error implies a syntax error, which applyPlan reports when it parses the result.
		if formatted, err := format.Source([]byte(strings.Join(function, "\n"))); err == nil {
			return generate.SplitLines(string(formatted))
		}
		return function
	},
	insertFunction: func(s *selection, function []string) generate.Edit {
		return generate.Edit{StartLine: s.outermost.EndLine + 1, Insert: append([]string{""}, function...)}
	},
	loadChecker: func(ctx context.Context, env toolkit.Env, file *generate.Source, isOnDisk bool) (typeChecker, error) {
		return loadGoPackage(ctx, env, file, isOnDisk)
	},
	getSnippetPrefix: func(content string) string {
		if packageClausePattern().MatchString(content) {
			return ""
		}
		return snippetPackageClause
	},
}

const snippetPackageClause = "package snippet;"

func (p *goPackage) describeOriginalError() string {
	if len(p.original.errors) == 0 {
		return ""
	}
	return fmt.Sprint(p.original.errors[0])
}
