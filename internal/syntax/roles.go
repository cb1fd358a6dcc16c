package syntax

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
)

// IsTest reports whether a slash-separated path is, by convention, part of the tests.
func IsTest(file string) bool {
	return hasTestName(file) || isFixture(file) || slices.ContainsFunc(splitDirectories(file), isTestDirectory)
}

// IsDocumentation reports whether file is documentation, an example, or a configuration template.
func IsDocumentation(file string) bool {
	switch getExtension(file) {
	case ".md", ".mdx", ".markdown", ".rst", ".adoc":
		return true
	}
	name := strings.ToLower(path.Base(file))
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' })
	return hasAny(strings.Split(name, ".")[1:], "example", "sample") ||
		DetectLanguage(file) == "" && hasAny(words, "example", "sample", "template", "dist", "openapi", "swagger") ||
		IsExample(file)
}

// IsExample reports whether file is in an example or documentation directory.
func IsExample(file string) bool {
	return slices.ContainsFunc(getOuterDirectories(file), isDocumentationDirectory)
}

// IsSnippet reports whether file holds code that is displayed or used as test input, and is not executed.
func IsSnippet(file string) bool {
	if hasTestName(file) {
		return false
	}
	directories, outer := splitDirectories(file), getOuterDirectories(file)
	if i := slices.IndexFunc(directories, isTestDirectory); i >= 0 &&
		hasAny(directories[i:], "files", "data", "cases", "inputs", "samples", "resources", "snippets", "configs") {
		return true
	}
	// In Go and Python, a directory named "snippets" is as likely to be a package.
	return hasAny(outer, "snippets") && (DetectLanguage(file).IsScript() || IsDocumentation(file)) ||
		strings.Contains(path.Join("/", path.Join(outer...))+"/", "/data/static/")
}

func hasTestName(file string) bool {
	name := strings.ToLower(path.Base(file))
	return strings.HasPrefix(name, "test_") || name == "conftest.py" || name == "tests.py" ||
		text.ContainsAny(name, "_test.", "_spec.", ".test.", ".spec.", ".test-d.", ".e2e-spec.", ".cy.")
}

func isTestDirectory(name string) bool {
	return slices.Contains([]string{"test", "tests", "__test__", "__tests__", "__mocks__", "mocks", "__snapshots__",
		"testutil", "testutils", "e2e", "cypress"}, name) ||
		strings.HasPrefix(name, "test-") || strings.HasSuffix(name, "-tests") || strings.HasSuffix(name, "_tests")
}

func isDocumentationDirectory(name string) bool {
	return slices.Contains([]string{"doc", "docs", "documentation", "example", "examples", "sample", "samples"},
		strings.TrimLeft(name, "._")) ||
		strings.HasSuffix(name, "-docs")
}

func isFixture(file string) bool {
	return hasAny(splitDirectories(file), "testdata", "test-data", "test_data", "fixture", "fixtures", "_fixture",
		"_fixtures", "__fixtures__", "__testfixtures__")
}

// splitDirectories returns the directory names of file in lower case. It returns nil for a path outside the
// project, whose directories do not indicate a role: the whole checkout may be under "tests".
func splitDirectories(file string) []string {
	if !filepath.IsLocal(file) {
		return nil
	}
	return strings.Split(strings.ToLower(path.Dir(file)), "/")
}

// getOuterDirectories returns the directories above the source root. Below it, "docs" or "example" names a
// package or a route.
func getOuterDirectories(file string) []string {
	directories := splitDirectories(file)
	for i := range directories {
		if hasAny(directories[i:i+1], "src", "app", "lib", "internal", "pkg", "cmd", "pages", "api") {
			return directories[:i]
		}
	}
	return directories
}

func hasAny(names []string, candidates ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(candidates, name) })
}
