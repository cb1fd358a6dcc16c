package testgen

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
)

type pythonAdapter struct{}

func (pythonAdapter) locateTests(t *target, directory, stem, framework string) bool {
	t.suite = suite{pytest, findPythonRoot(t.env, directory)}
	dotted := strings.TrimPrefix(getRelativePath(t.dir, path.Join(directory, stem)), "src/")
	t.module = strings.ReplaceAll(strings.TrimSuffix(dotted, "/__init__"), "/", ".")
	if parent, _ := findInAncestors(t.env, t.dir, "tests"); parent == t.dir {
		directory = path.Join(parent, "tests")
	}
	t.getTestFilePath = func(marker string) string {
		return path.Join(directory, strings.TrimSuffix("test_"+stem+"_"+marker, "_")+".py")
	}
	return framework == "" || framework == pytest
}

func (pythonAdapter) describeStyle(t *target) string {
	return "Import from " + t.module + ". Each test is one top-level test_ function, and its name is the function's."
}

func (pythonAdapter) renderTests(d *draft, names []string) string {
	return d.joinTests(names, "\n\n\n")
}

func (pythonAdapter) compileSource(context.Context, *target) error { return nil }

func (pythonAdapter) compileTests(_ context.Context, t *target, content string) (string, error) {
	return "imports names that the source has", t.checkPythonImports(content)
}

var pythonIdentifierPattern = text.NewLazyRegexp(`[\p{L}\p{N}_]+`)

func (t *target) checkPythonImports(content string) error {
	words, imported := pythonIdentifierPattern().FindAllString(t.Text, -1), false
	for _, entry := range syntax.Parse(t.testFile, content).Imports {
		imported = imported || entry.Path == t.module
		for _, name := range entry.Names {
			imported = imported || entry.Path+"."+name == t.module
			if entry.Path == t.module && name != "*" && !slices.Contains(words, name) {
				return fmt.Errorf("module %s does not define %s", t.module, name)
			}
		}
	}
	if !imported {
		return fmt.Errorf("the tests do not import %s", t.module)
	}
	return nil
}
