package testgen

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/go/ast/astutil"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
)

type goAdapter struct{}

const compileTimeout = 5 * time.Minute

var goPackageNamePattern = text.NewLazyRegexp(`(?m)^package\s+(\S+)`)

func (goAdapter) locateTests(t *target, directory, stem, framework string) bool {
	t.suite = suite{goTest, directory}
	if clause := goPackageNamePattern().FindStringSubmatch(t.Text); clause != nil {
		t.module = clause[1]
	}
	// The marker is a prefix, because a build suffix such as _linux must stay last.
	t.getTestFilePath = func(marker string) string {
		return path.Join(directory, strings.TrimPrefix(marker+"_"+stem, "_")+"_test.go")
	}
	return slices.Contains([]string{"", text.FoldName(goTest), "go", "testing"}, framework)
}

func (goAdapter) describeStyle(t *target) string {
	return `The header starts with "package ` + t.module + `". ` +
		"Each test is one Test function, and its name is the function's."
}

func (goAdapter) renderTests(d *draft, names []string) string {
	return formatGoSubset(d.joinTests(d.getTestNames(), "\n\n"), d.joinTests(names, "\n\n"))
}

func (goAdapter) compileSource(ctx context.Context, t *target) error {
	return t.compileGo(ctx, "package "+t.module)
}

func (goAdapter) compileTests(ctx context.Context, t *target, content string) (string, error) {
	return "compiles", t.compileGo(ctx, content)
}

// compileGo passes content to the compiler in an overlay, so the project is not modified.
func (t *target) compileGo(ctx context.Context, content string) error {
	scratch, err := os.MkdirTemp("", "conclave-compile-")
	if err != nil {
		return generate.Abort(err)
	}
	defer os.RemoveAll(scratch)
	files := map[string]string{t.testFile: content}
	if module, _ := findInAncestors(t.env, t.dir, "go.mod"); module == "" {
		files[path.Join(t.dir, "go.mod")] = "module scratch\n"
	}
	replace := map[string]string{}
	for name, content := range files {
		replace[filepath.Join(t.env.Project, name)] = filepath.Join(scratch, path.Base(name))
		err = errors.Join(err, os.WriteFile(filepath.Join(scratch, path.Base(name)), []byte(content), 0o600))
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace}) // strings always marshal
	if err = errors.Join(err, os.WriteFile(filepath.Join(scratch, "overlay.json"), overlay, 0o600)); err != nil {
		return generate.Abort(err)
	}
	command := generate.Command{
		Args: []string{"go", "test", "-c", "-vet=off", "-buildvcs=false", "-o", filepath.Join(scratch, "test"),
			"-overlay", filepath.Join(scratch, "overlay.json"), "."},
		Dir: filepath.Join(t.env.Project, t.dir), Environ: t.env.Environ, Timeout: compileTimeout,
	}
	if !t.env.Trusted {
		command.Environ = generate.RestrictGoEnviron(command.Environ)
	}
	result, err := command.Run(ctx)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return generate.Abort(fmt.Errorf("compiling Go tests requires the go command on PATH: %w", err))
	case err != nil:
		return generate.Abort(err)
	case result.ExitCode != 0:
		return fmt.Errorf("does not compile: %s", strings.ReplaceAll(result.Output, scratch, "."))
	}
	return nil
}

// formatGoSubset formats subsetSource and removes the imports that only the rest of fullSource uses. If either
// does not parse, it returns subsetSource unchanged, and validation reports the error.
func formatGoSubset(fullSource, subsetSource string) string {
	files := token.NewFileSet()
	var trees [2]*ast.File
	for i, content := range []string{fullSource, subsetSource} {
		var err error
		if trees[i], err = parser.ParseFile(files, "", content, parser.ParseComments); err != nil {
			return subsetSource
		}
	}
	for _, spec := range trees[0].Imports {
		importPath, name := strings.Trim(spec.Path.Value, "\"`"), ""
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if astutil.UsesImport(trees[0], importPath) && !astutil.UsesImport(trees[1], importPath) {
			astutil.DeleteNamedImport(files, trees[1], name, importPath)
		}
	}
	var formatted strings.Builder
	if format.Node(&formatted, files, trees[1]) != nil {
		return subsetSource
	}
	return formatted.String()
}
