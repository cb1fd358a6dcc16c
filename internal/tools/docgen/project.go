package docgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/spec"
	"github.com/conclave/conclave/internal/tools/toolkit"
	"github.com/conclave/conclave/internal/workspace"
)

// Docs is the result of generate_full_docs.
type Docs struct {
	// Files are the paths that were written.
	Files []string `json:"files"`
	// Modules is the number of Go packages and non-Go files that have exports.
	Modules    int `json:"modules"`
	Exports    int `json:"exports"`
	Documented int `json:"documented"`
	generate.Report
}

// module is a Go package, or a file in another language.
type module struct {
	path     string
	language syntax.Language
	syntax.Declarations
	skipErr error
}

func generateDocs(ctx context.Context, env toolkit.Env, args spec.GenerateDocsArguments) (*Docs, error) {
	env, root, err := env.ResolveDirectory(args.ProjectPath)
	if err != nil {
		return nil, err
	}
	docs := &Docs{}
	modules, err := readModules(ctx, env, root, &docs.Report)
	if err != nil {
		return nil, err
	}
	for _, m := range modules {
		docs.Modules += min(1, len(m.Symbols))
		docs.Exports += len(m.Symbols)
		docs.Documented += m.countDocumented()
	}
	if docs.Exports == 0 {
		docs.AddWarning("found no exports in Go, TypeScript, JavaScript or Python")
	}
	metadata := readProjectMetadata(env, root, modules)
	dir := cmp.Or(args.OutputDir, "reports")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(root, dir)
	}
	for _, page := range [][2]string{{"README.md", renderReadme(metadata, modules, docs)},
		{"API.md", renderAPIReference(metadata, modules)}} {
		written, err := env.WriteReport(filepath.Join(dir, page[0]), page[1])
		if err != nil {
			return nil, err
		}
		docs.Files = append(docs.Files, written)
	}
	docs.AddPassedChecks("every entry comes from source that parses", "secrets masked")
	return docs, nil
}

func readModules(ctx context.Context, env toolkit.Env, root string,
	report *generate.Report) (modules []module, err error) {
	files, err := env.ListFiles(ctx, root)
	if err != nil {
		return nil, err
	}
	toRelativePath := func(file string) string { return strings.TrimPrefix(file, root+"/") }
	files = slices.DeleteFunc(files, func(file string) bool {
		file = toRelativePath(file)
		_, isSupported := adapters[syntax.DetectLanguage(file)]
		return !isSupported || syntax.IsTest(file) || syntax.IsVendored(file) || file[0] == '.' ||
			text.ContainsAny(path.Base(file), ".config.", ".min.")
	})
	parsedModules, err := toolkit.MapParallel(ctx, files, func(file string) (module, error) {
		content, err := env.Read(file)
		if errors.Is(err, text.ErrBinary) || errors.Is(err, workspace.ErrTooLarge) {
			return module{skipErr: err}, nil
		}
		return readModule(toRelativePath(file), content), err
	})
	if err != nil {
		return nil, err
	}
	packages := map[[2]string]int{}
	for _, m := range parsedModules {
		key := [2]string{m.path, m.Package}
		if i, seen := packages[key]; m.skipErr != nil {
			report.AddWarning("skipped %v", m.skipErr)
		} else if seen {
			modules[i].Doc, modules[i].Symbols = cmp.Or(modules[i].Doc, m.Doc), append(modules[i].Symbols, m.Symbols...)
		} else {
			packages[key], modules = len(modules), append(modules, m)
		}
	}
	slices.SortStableFunc(modules, func(a, b module) int { return strings.Compare(a.path, b.path) })
	return modules, nil
}

func readModule(file, content string) module {
	switch parsed := syntax.Parse(file, content); {
	case parsed.Error != nil:
		return module{skipErr: fmt.Errorf("%s: syntax error on line %d", file, parsed.Error.Line)}
	case parsed.Tree == nil:
		return module{skipErr: fmt.Errorf("%s: %s", file, parsed.Skipped)}
	}
	m := module{path: file, language: syntax.DetectLanguage(file), Declarations: syntax.ReadDeclarations(file, content)}
	if adapters[m.language].isModuleDirectory {
		m.path = path.Dir(file)
	}
	m.Symbols = slices.DeleteFunc(m.Symbols, func(s syntax.Symbol) bool { return !s.Exported || m.Package == "main" })
	m.Doc, _ = secrets.Mask(m.Doc)
	for i, s := range m.Symbols {
		m.Symbols[i].Signature, _ = secrets.Mask(s.Signature)
		m.Symbols[i].Doc, _ = secrets.Mask(s.Doc)
	}
	return m
}

func (m module) countDocumented() (count int) {
	for _, s := range m.Symbols {
		if s.Doc != "" {
			count++
		}
	}
	return count
}
