package architecture

import (
	"cmp"
	"path"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
)

var pythonAdapter = languageAdapter{
	resolve: (*project).resolvePython, isExcluded: syntax.IsDeclaration, allowsSelfImport: true,
}

// resolvePython returns the modules that an import resolves to, and the parent packages that it initializes.
func (p *project) resolvePython(file string, imported syntax.Import) []string {
	dotted := strings.TrimLeft(imported.Path, ".")
	var roots []string
	if dots := len(imported.Path) - len(dotted); dots > 0 {
		roots = []string{path.Join(file, strings.Repeat("../", dots))}
	} else {
		roots = p.listPythonRoots(file)
	}
	topLevelName, _, _ := strings.Cut(imported.Path, ".")
	for _, root := range roots {
		// A local module is assumed not to shadow a standard library module, unless it is a regular package.
		if isPythonStandardModule(topLevelName) && !p.modules[path.Join(root, topLevelName, "__init__.py")] {
			continue
		}
		location := path.Join(root, strings.ReplaceAll(dotted, ".", "/"))
		module := p.findPythonModule(location)
		var targets []string
		for _, name := range imported.Names {
			if target := cmp.Or(p.findPythonModule(path.Join(location, name)), module); target != "" {
				targets = append(targets, target)
			}
		}
		if len(imported.Names) == 0 && module != "" {
			targets = []string{module}
		}
		if len(targets) > 0 {
			return append(targets, p.listInitializers(file, root, targets)...)
		}
	}
	return nil
}

// listInitializers returns the __init__.py of each package between root and targets. The importer's
// own packages are left out: they are already being initialized when it runs.
func (p *project) listInitializers(importer, root string, targets []string) (initializers []string) {
	for _, target := range targets {
		for dir := range iterateAncestors(target) {
			if len(dir) <= len(root) || strings.HasPrefix(importer, dir+"/") {
				break
			}
			if p.modules[dir+"/__init__.py"] {
				initializers = append(initializers, dir+"/__init__.py")
			}
		}
	}
	return initializers
}

// findNamespacePackages marks each directory whose modules import one another relatively or by its name.
func (p *project) findNamespacePackages(sourceFiles []sourceFile) {
	p.namespacePackages = map[string]bool{}
	for _, source := range sourceFiles {
		if syntax.DetectLanguage(source.path) != syntax.Python {
			continue
		}
		dir := path.Join(p.base, path.Dir(source.path))
		for _, imported := range source.imports {
			topLevelName, _, _ := strings.Cut(imported.Path, ".")
			isOwnName := topLevelName == path.Base(dir) && p.findPythonModule(path.Join(dir, topLevelName)) == ""
			if dir != p.root && (topLevelName == "" || isOwnName) {
				p.namespacePackages[dir] = true
			}
		}
	}
}

func (p *project) findPythonModule(location string) string {
	for _, file := range []string{location + "/__init__.py", location + ".py"} {
		if p.modules[file] {
			return file
		}
	}
	return ""
}

// listPythonRoots approximates sys.path: the directories above the file's outermost package, then the other projects in
// the repository, each with its src directory.
func (p *project) listPythonRoots(file string) []string {
	var roots []string
	for dir := range iterateAncestors(file) {
		if p.modules[dir+"/__init__.py"] && p.isPythonPackage(dir) {
			roots = roots[:0]
			continue
		}
		if p.namespacePackages[dir] && p.isPythonPackage(dir) {
			continue
		}
		roots = append(roots, dir, dir+"/src")
		if len(dir) <= len(p.root) {
			break
		}
	}
	for _, dir := range p.pythonProjects {
		roots = append(roots, dir, dir+"/src")
	}
	return roots
}

// isPythonPackage reports whether dir is a package, rather than a source root that has an __init__.py.
func (p *project) isPythonPackage(dir string) bool {
	return !p.modules[dir+"/manage.py"] && path.Base(dir) != "src"
}
