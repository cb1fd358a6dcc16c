package refactor

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

const goListTimeout = 5 * time.Minute

// goPackage type-checks versions of one file among the other files of its package.
type goPackage struct {
	fileSet  *token.FileSet
	siblings []*ast.File
	importer types.Importer
	original typeCheckResult
}

type typeCheckResult struct {
	syntax *ast.File
	pkg    *types.Package
	info   *types.Info
	errors []types.Error
}

// loadGoPackage type-checks file. If inFile is false, it treats the code as a standalone package.
func loadGoPackage(ctx context.Context, env toolkit.Env, file *generate.Source, inFile bool) (*goPackage, error) {
	p := &goPackage{fileSet: token.NewFileSet()}
	syntax, err := parser.ParseFile(p.fileSet, file.Path, file.Text, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	dir, err := env.ResolvePath(path.Dir(file.Path))
	if err != nil {
		return nil, err
	}
	if inFile {
		p.readSiblings(env, dir, file.Path, syntax.Name.Name)
	}
	exports, err := buildExportData(ctx, env, dir, append(p.siblings, syntax))
	if err != nil {
		return nil, err
	}
	p.importer = importer.ForCompiler(p.fileSet, "gc", func(importPath string) (io.ReadCloser, error) {
		if exports[importPath] == "" {
			return nil, errors.New("the go command is missing, or could not compile it")
		}
		return os.Open(exports[importPath])
	})
	p.original = p.typeCheck(syntax)
	return p, nil
}

// readSiblings parses the other files of the package. Unreadable files are skipped, so their
// declarations cause type errors.
func (p *goPackage) readSiblings(env toolkit.Env, dir, currentFile, packageName string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		if name == path.Base(currentFile) || path.Ext(name) != ".go" ||
			strings.HasSuffix(name, "_test.go") && !strings.HasSuffix(currentFile, "_test.go") {
			continue
		}
		content, err := env.Read(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		matchesBuild, _ := build.Default.MatchFile(dir, name)
		if syntax, err := parser.ParseFile(p.fileSet, name, content, parser.SkipObjectResolution); matchesBuild &&
			err == nil && syntax.Name.Name == packageName {
			p.siblings = append(p.siblings, syntax)
		}
	}
}

// buildExportData compiles the imports with the go command and maps each import path to its export data file.
func buildExportData(ctx context.Context, env toolkit.Env, dir string, files []*ast.File) (map[string]string, error) {
	var imports []string
	for _, file := range files {
		for _, spec := range file.Imports {
			imports = append(imports, strings.Trim(spec.Path.Value, "\"`"))
		}
	}
	exports := map[string]string{}
	slices.Sort(imports)
	if imports == nil {
		return exports, nil
	}
	var listing strings.Builder
	// A failure leaves imports unresolved, which the result reports.
	_, _ = generate.Command{
		Args: append([]string{"go", "list", "-e", "-export", "-buildvcs=false", "-f", "{{.ImportPath}} {{.Export}}",
			"--"}, slices.Compact(imports)...),
		Dir: dir, Environ: generate.RestrictGoEnviron(env.Environ), Timeout: goListTimeout, Stdout: &listing,
	}.Run(ctx)
	for _, line := range generate.SplitLines(listing.String()) {
		importPath, compiled, _ := strings.Cut(line, " ")
		exports[importPath] = compiled
	}
	return exports, ctx.Err()
}

func (p *goPackage) typeCheck(syntax *ast.File) typeCheckResult {
	c := typeCheckResult{syntax: syntax, info: &types.Info{
		Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Types: map[ast.Expr]types.TypeAndValue{}, Selections: map[*ast.SelectorExpr]*types.Selection{},
	}}
	config := types.Config{Importer: p.importer, FakeImportC: true, Error: func(err error) {
		if typeErr, ok := errors.AsType[types.Error](err); ok {
			c.errors = append(c.errors, typeErr)
		}
	}}
	c.pkg, _ = config.Check(syntax.Name.Name, p.fileSet, append(slices.Clip(p.siblings), syntax), c.info)
	return c
}

// checkRewrite returns the type errors that the original file did not have.
func (p *goPackage) checkRewrite(after *generate.Source) error {
	syntax, err := parser.ParseFile(p.fileSet, after.Path, after.Text, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	known := map[string]bool{}
	for _, typeErr := range p.original.errors {
		known[typeErr.Msg] = true
	}
	var added []error
	for _, typeErr := range p.typeCheck(syntax).errors {
		if !known[typeErr.Msg] {
			added = append(added, fmt.Errorf("type error: %s", typeErr.Msg))
		}
	}
	return errors.Join(added...)
}
