package i18n

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var verbPattern = regexp.MustCompile(`%.`)

// sourceStrings holds the string literals of the module's other non-test files.
type sourceStrings struct {
	byFile map[string][]string
	// ids are the first arguments of Language.Sprintf.
	ids []string
}

func readSourceStrings(t *testing.T) sourceStrings {
	t.Helper()
	const root = "../../"
	receiverPattern := regexp.MustCompile(`(^l|localizer|[lL]anguage)\.Sprintf$`)
	found := sourceStrings{byFile: map[string][]string{}}
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(filepath.ToSlash(path), root)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "testdata" || strings.HasPrefix(name, ".")):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") ||
			strings.HasPrefix(name, "internal/i18n/spanish"):
			return nil
		}
		tree, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(tree) {
			if value, ok := getStringValue(node); ok {
				found.byFile[name] = append(found.byFile[name], value)
			}
			if call, ok := node.(*ast.CallExpr); ok && len(call.Args) > 0 {
				if id, ok := getStringValue(call.Args[0]); ok &&
					receiverPattern.MatchString(types.ExprString(call.Fun)) {
					found.ids = append(found.ids, id)
				}
			}
		}
		return nil
	}))
	return found
}

func getStringValue(node ast.Node) (string, bool) {
	literal, ok := node.(*ast.BasicLit)
	if !ok || literal.Kind != token.STRING {
		return "", false
	}
	value, err := strconv.Unquote(literal.Value)
	return value, err == nil
}

func TestCatalogCoverage(t *testing.T) {
	source := readSourceStrings(t)
	t.Run("Sprintf ids equal the catalog's", func(t *testing.T) {
		slices.Sort(source.ids)
		assert.ElementsMatch(t, slices.Compact(source.ids), slices.Collect(maps.Keys(listSpanishMessages())))
	})
	t.Run("every tool message is translated", func(t *testing.T) {
		messageFile := regexp.MustCompile(`^internal/(tools/(review|security)/|tools/architecture/graph|` +
			`syntax/(dialect|language|source|script)\.go|checks/gate/suppressions)`)
		specFile := regexp.MustCompile(`/(server|security|reviewer|report)\.go$`)
		phrase := regexp.MustCompile(`^[^(^%].*[a-z,;] [a-z]+ [a-z]|^%s .* [a-z]+ [a-z]`)
		ids := strings.Join(slices.Collect(maps.Keys(listSpanishToolMessages())), "\n")
		count := 0
		for file, values := range source.byFile {
			for _, value := range values {
				if messageFile.MatchString(file) && !specFile.MatchString(file) && phrase.MatchString(value) {
					assert.True(t, strings.Contains(ids, value), "%s: no translation of %q", file, value)
					count++
				}
			}
		}
		assert.Greater(t, count, 50)
	})
	t.Run("every tool message is used", func(t *testing.T) {
		literals := strings.Join(slices.Concat(slices.Collect(maps.Values(source.byFile))...), "\n")
		// A message may be concatenated from several literals, so each clause is searched separately.
		separator := regexp.MustCompile(`%.|[.;()] ?|an ignored `)
		for id := range listSpanishToolMessages() {
			for _, clause := range separator.Split(id, -1) {
				assert.True(t, strings.Contains(literals, strings.TrimSpace(clause)), "unused translation of %q", id)
			}
		}
	})
}

func TestTranslationVerbs(t *testing.T) {
	toolMessages := listSpanishToolMessages()
	for _, table := range []map[string]string{listSpanishMessages(), toolMessages} {
		for id, translation := range table {
			verbs := verbPattern.FindAllString(id, -1)
			require.Equal(t, verbs, verbPattern.FindAllString(translation, -1), id)
			var args []any
			for i, verb := range verbs {
				switch verb {
				case "%d":
					args = append(args, 12345+i)
				case "%s", "%q", "%v":
					args = append(args, fmt.Sprint("100%_", i))
				}
			}
			expected := fmt.Sprintf(translation, args...)
			assert.Equal(t, expected, Spanish.Sprintf(id, args...))
			if toolMessages[id] != "" {
				assert.Equal(t, expected, Spanish.TranslateToolMessage(fmt.Sprintf(id, args...)))
			}
		}
	}
}

func TestTranslateToolMessage(t *testing.T) {
	for name, c := range map[string]struct{ english, expected string }{
		"nested message": {"scanned for secrets only: syntax error on line 12000",
			"solo se buscaron secretos: error de sintaxis en la línea 12000"},
		"identifier equal to a heading": {"Status has a nesting depth of 7; the limit is 5.",
			"Status tiene una profundidad de anidamiento de 7; el límite es 5."},
		"other server's text": {"A variable in generated code is unused", "A variable in generated code is unused"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.expected, Spanish.TranslateToolMessage(c.english))
			assert.Equal(t, c.english, English.TranslateToolMessage(c.english))
		})
	}
}

func TestSprintfFallsBackToEnglish(t *testing.T) {
	for _, language := range []Language{"", English, "fr"} {
		assert.Equal(t, "12345 blocking findings", language.Sprintf("%d blocking findings", 12345))
	}
}
