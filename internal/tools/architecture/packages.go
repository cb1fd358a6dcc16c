package architecture

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// manifest is a package.json.
type manifest struct {
	Name, Source, Module, Main    string
	Exports, Workspaces           any
	Imports                       map[string]any
	Dependencies, DevDependencies map[string]string
}

func (p *project) loadManifest(dir string) *manifest {
	return loadConfigFile(p, path.Join(dir, "package.json"), parseJSON[manifest])
}

// listPackageCandidates lists the candidate files for a "#name" specifier or a local package specifier.
func (p *project) listPackageCandidates(file, specifier string) []string {
	if strings.HasPrefix(specifier, "#") {
		dir, m := findNearest(file, p.loadManifest)
		if m == nil {
			return nil
		}
		return resolveSubpathMap(dir, m.Imports, specifier)
	}
	dir, subpath := p.findLocalPackage(file, specifier)
	if dir == "" {
		return nil
	}
	return p.loadManifest(dir).listEntryPoints(dir, subpath)
}

// findLocalPackage returns the directory and subpath of the local package that specifier resolves to from file.
func (p *project) findLocalPackage(file, specifier string) (dir, subpath string) {
	name, rest, _ := strings.Cut(specifier, "/")
	if strings.HasPrefix(name, "@") {
		var packageName string
		packageName, rest, _ = strings.Cut(rest, "/")
		name += "/" + packageName
	}
	if name == "" || len(p.scriptPackages[name]) == 0 {
		return "", ""
	}
	subpath = "."
	if rest != "" {
		subpath = "./" + rest
	}
	if ownerDir, m := findNearest(file, p.loadManifest); m != nil {
		if m.Name == name && m.Exports != nil {
			return ownerDir, subpath
		}
		for _, version := range []string{m.Dependencies[name], m.DevDependencies[name]} {
			if protocol, target, _ := strings.Cut(version, ":"); (protocol == "file" || protocol == "link") &&
				p.hasManifest[path.Join(ownerDir, target)] {
				return path.Join(ownerDir, target), subpath
			}
		}
	}
	for root := range iterateAncestors(file) {
		for _, dir := range p.scriptPackages[name] {
			if strings.HasPrefix(dir, root+"/") && p.isWorkspace(root) {
				return dir, subpath
			}
		}
	}
	return "", ""
}

func (p *project) isWorkspace(dir string) bool {
	exists := func(name string) bool {
		return loadConfigFile(p, path.Join(dir, name), func([]byte) (*bool, error) { return new(true), nil }) != nil
	}
	m := p.loadManifest(dir)
	return m != nil && m.Workspaces != nil || exists("pnpm-workspace.yaml") || exists("lerna.json") ||
		exists("rush.json")
}

// listEntryPoints lists the candidate files for a package subpath, such as "." or "./util".
func (m *manifest) listEntryPoints(dir, subpath string) []string {
	exports, _ := m.Exports.(map[string]any)
	isSubpath := func(key string) bool { return strings.HasPrefix(key, ".") }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(exports)), isSubpath) {
		exports = map[string]any{".": m.Exports}
	}
	entries := resolveSubpathMap(dir, exports, subpath)
	if subpath != "." {
		return append(entries, path.Join(dir, subpath), path.Join(dir, "src", subpath))
	}
	for _, entry := range []string{m.Source, m.Module, m.Main} {
		if entry != "" {
			entries = append(entries, listSourceCandidates(dir, entry)...)
		}
	}
	return append(entries, dir+"/index", dir+"/src/index")
}

// resolveSubpathMap looks up specifier in an "exports" or "imports" table, for all conditions.
func resolveSubpathMap(dir string, table map[string]any, specifier string) []string {
	var entries []string
	targets, wildcardMatch := matchBestPattern(table, specifier)
	for _, target := range collectStrings(targets) {
		entries = append(entries, listSourceCandidates(dir, strings.ReplaceAll(target, "*", wildcardMatch))...)
	}
	return entries
}

// listSourceCandidates returns the conventional source paths of the build output entry, followed by entry itself.
func listSourceCandidates(dir, entry string) []string {
	var sources []string
	stem := strings.TrimSuffix(path.Clean(entry), path.Ext(entry))
	for {
		directory, rest, _ := strings.Cut(stem, "/")
		if !slices.Contains([]string{"dist", "lib", "build", "out", "esm", "cjs", "es"}, directory) || rest == "" {
			return append(sources, path.Join(dir, entry))
		}
		sources, stem = append(sources, path.Join(dir, "src", rest)), rest
	}
}

// collectStrings returns the strings in a JSON value, in deterministic order.
func collectStrings(value any) []string {
	var values []string
	switch value := value.(type) {
	case string:
		values = append(values, value)
	case []any:
		for _, item := range value {
			values = append(values, collectStrings(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			values = append(values, collectStrings(value[key])...)
		}
	}
	return values
}
