package architecture

import (
	"path"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
)

var scriptAdapter = languageAdapter{
	resolve: (*project).resolveScript, isExcluded: syntax.IsDeclaration,
	selectParser: func(p *project, file string) parseFunc {
		if syntax.DetectLanguage(file) == syntax.TypeScript && p.hasVerbatimImports(path.Join(p.base, file)) {
			return syntax.ParseOutlineVerbatim
		}
		return syntax.ParseOutline
	},
}

// resolveScript follows TypeScript's order: relative paths, tsconfig's aliases, then packages.
func (p *project) resolveScript(file string, imported syntax.Import) []string {
	specifier := imported.Path
	var candidates []string
	switch {
	case specifier == "." || specifier == ".." || strings.HasSuffix(specifier, "/") && specifier[0] == '.':
		candidates = []string{path.Join(path.Dir(file), specifier) + "/"}
	case strings.HasPrefix(specifier, "./") || strings.HasPrefix(specifier, "../"):
		candidates = []string{path.Join(path.Dir(file), specifier)}
	default:
		candidates = append(p.listAliasCandidates(file, specifier), p.listPackageCandidates(file, specifier)...)
	}
	preferTypeScript := syntax.DetectLanguage(file) == syntax.TypeScript
	for _, candidate := range candidates {
		if module := p.findScriptModule(candidate, preferTypeScript); module != "" {
			return []string{module}
		}
	}
	return nil
}

// findScriptModule resolves location as a file, then as a directory. A trailing slash denotes a directory.
func (p *project) findScriptModule(location string, preferTypeScript bool) string {
	if module := p.findScriptFile(location, preferTypeScript); module != "" {
		return module
	}
	dir := path.Clean(location)
	if p.hasManifest[dir] {
		for _, entry := range p.loadManifest(dir).listEntryPoints(dir, ".") {
			if module := p.findScriptFile(entry, preferTypeScript); module != "" {
				return module
			}
		}
	}
	return p.findScriptFile(dir+"/index", preferTypeScript)
}

// findScriptFile resolves location by trying each extension, with TypeScript's first if preferTypeScript is set.
func (p *project) findScriptFile(location string, preferTypeScript bool) string {
	extension := path.Ext(location)
	stem := strings.TrimSuffix(location, extension)
	typescript := []string{location + ".ts", location + ".tsx"}
	switch extension {
	case ".js", ".jsx":
		typescript = append(typescript, stem+".ts", stem+".tsx")
	case ".mjs":
		typescript = append(typescript, stem+".mts")
	case ".cjs":
		typescript = append(typescript, stem+".cts")
	}
	groups := [2][]string{{location, location + ".js", location + ".jsx", location + ".mjs", location + ".cjs"},
		typescript}
	if preferTypeScript {
		groups[0], groups[1] = groups[1], groups[0]
	}
	for _, file := range append(groups[0], groups[1]...) {
		if p.modules[file] && syntax.DetectLanguage(file).IsScript() {
			return file
		}
	}
	return ""
}

// matchBestPattern returns the value of the key that equals specifier, else of the matching key with the longest prefix
// before "*". wildcardMatch is the text that "*" matched.
func matchBestPattern[V any](patterns map[string]V, specifier string) (value V, wildcardMatch string) {
	if exact, ok := patterns[specifier]; ok {
		return exact, ""
	}
	best, bestPrefix := "", -1
	for key, candidate := range patterns {
		prefix, suffix, isPattern := strings.Cut(key, "*")
		rest, hasPrefix := strings.CutPrefix(specifier, prefix)
		middle, hasSuffix := strings.CutSuffix(rest, suffix)
		if isPattern && hasPrefix && hasSuffix &&
			(len(prefix) > bestPrefix || len(prefix) == bestPrefix && len(key) > len(best)) {
			value, wildcardMatch, best, bestPrefix = candidate, middle, key, len(prefix)
		}
	}
	return value, wildcardMatch
}
