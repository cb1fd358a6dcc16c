package architecture

import (
	"context"
	"path"
	"path/filepath"
	"slices"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// sourceFile holds the imports of one source file.
type sourceFile struct {
	path       string
	imports    []syntax.Import
	skipReason string
}

// loadGraph builds the graph of the modules below dir.
func loadGraph(ctx context.Context, env toolkit.Env, dir string) (graph, toolkit.Report, error) {
	files, err := env.ListFiles(ctx, dir)
	if err != nil {
		return nil, toolkit.Report{}, err
	}
	files = slices.DeleteFunc(files, syntax.IsVendored)
	var sourcePaths []string
	var report toolkit.Report
	for _, file := range files {
		switch adapter := findAdapter(file); {
		case adapter.resolve != nil && !adapter.isExcluded(file):
			sourcePaths = append(sourcePaths, file)
		case adapter.resolve == nil && syntax.DetectLanguage(file) != "", syntax.IsUnsupportedCode(file):
			report.Skipped = append(report.Skipped, toolkit.Skipped{File: file, Reason: "unsupported language"})
		}
	}
	p := newProject(env, dir, files, sourcePaths)
	parsers := map[string]parseFunc{}
	for _, file := range sourcePaths {
		parsers[file] = syntax.ParseOutline
		if selectParser := findAdapter(file).selectParser; selectParser != nil {
			parsers[file] = selectParser(p, file)
		}
	}
	sourceFiles, err := toolkit.InspectFiles(ctx, env, sourcePaths, func(d toolkit.Document) sourceFile {
		if d.ReadErr != nil {
			return sourceFile{path: d.Path, skipReason: d.ReadErr.Error()}
		}
		file := parsers[d.Path](d.Path, d.Content)
		return sourceFile{d.Path, file.Imports, file.DescribeParseFailure()}
	})
	if err != nil {
		return nil, report, err
	}
	p.findNamespacePackages(sourceFiles)
	g := graph{}
	for _, source := range sourceFiles {
		if source.skipReason != "" {
			report.Skipped = append(report.Skipped, toolkit.Skipped{File: source.path, Reason: source.skipReason})
		}
		p.addModule(g, source)
	}
	report.Skipped = append(report.Skipped, p.unreadableFiles...)
	return g, report, nil
}

// addModule adds a file's module to g, with an edge for each import that stays in the project.
func (p *project) addModule(g graph, source sourceFile) {
	file, adapter := path.Join(p.base, source.path), findAdapter(source.path)
	module := file
	if adapter.isModuleDirectory {
		module = path.Dir(file)
	}
	from := p.getRelativeName(module)
	if g[from] == nil {
		g[from] = map[string]edge{}
	}
	for _, imported := range source.imports {
		for _, target := range adapter.resolve(p, file, imported) {
			to, isDeferred := p.getRelativeName(target), imported.Deferred || imported.TypeOnly
			if old, ok := g[from][to]; (!ok || old.isDeferred && !isDeferred) &&
				(to != from || !adapter.allowsSelfImport) {
				g[from][to] = edge{file: source.path, line: imported.Line, isDeferred: isDeferred}
			}
		}
	}
}

// getRelativeName converts an absolute module path to the relative form used in results.
func (p *project) getRelativeName(module string) string {
	relative, _ := filepath.Rel(p.root, module) // Rel cannot fail for two absolute paths.
	return filepath.ToSlash(relative)
}
