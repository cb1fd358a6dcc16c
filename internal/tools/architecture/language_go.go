package architecture

import (
	"path"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/conclave/conclave/internal/syntax"
)

var goAdapter = languageAdapter{
	resolve: (*project).resolveGoImport, isModuleDirectory: true, isCycleAnError: true,
	selectParser: func(*project, string) parseFunc { return parseGoImports },
	isExcluded: func(file string) bool {
		return strings.HasSuffix(file, "_test.go") || syntax.IsInDirectory(file, "testdata")
	},
}

// parseGoImports omits the imports of a standalone program, such as a generator, which may import the package in its
// own directory.
func parseGoImports(file, content string) *syntax.File {
	header, rest, _ := strings.Cut(content, "\npackage ")
	if strings.Contains(header, "//go:build") &&
		(strings.Contains(header, "ignore") || strings.HasPrefix(rest, "main\n")) {
		return &syntax.File{}
	}
	return syntax.ParseOutline(file, content)
}

func (p *project) loadGoModule(dir string) *modfile.File {
	return loadConfigFile(p, path.Join(dir, "go.mod"), func(content []byte) (*modfile.File, error) {
		if module, err := modfile.Parse("go.mod", content, nil); err == nil {
			return module, nil
		}
		// ParseLax accepts directives from later Go releases, but drops "replace".
		return modfile.ParseLax("go.mod", content, nil)
	})
}

func (p *project) loadGoWorkspace(dir string) *modfile.WorkFile {
	return loadConfigFile(p, path.Join(dir, "go.work"), func(content []byte) (*modfile.WorkFile, error) {
		return modfile.ParseWork("go.work", content, nil)
	})
}

// resolveGoImport resolves an import in the file's module and in the modules referenced by "replace" or go.work. Any other
// import refers to a published version, even if the module is in the same repository.
func (p *project) resolveGoImport(file string, imported syntax.Import) []string {
	ownerDir, module := findNearest(file, p.loadGoModule)
	if module == nil {
		return nil
	}
	dirs := []string{ownerDir}
	for _, r := range module.Replace {
		if r.New.Version == "" {
			dirs = append(dirs, path.Join(ownerDir, r.New.Path))
		}
	}
	if dir, workspace := findNearest(file, p.loadGoWorkspace); workspace != nil {
		for _, use := range workspace.Use {
			dirs = append(dirs, path.Join(dir, use.Path))
		}
	}
	for _, dir := range dirs {
		candidate := p.loadGoModule(dir)
		if candidate == nil || candidate.Module == nil {
			continue
		}
		if rest, ok := strings.CutPrefix(imported.Path+"/", candidate.Module.Mod.Path+"/"); ok &&
			p.moduleDirectories[path.Join(dir, rest)] {
			if owner, _ := findNearest(path.Join(dir, rest, "file.go"), p.loadGoModule); owner == dir {
				return []string{path.Join(dir, rest)}
			}
		}
	}
	return nil
}
