package architecture

import (
	"cmp"
	"path"
	"strings"
)

type tsconfigFile struct {
	Extends         any
	References      []struct{ Path string }
	CompilerOptions struct {
		BaseURL *string
		Paths   map[string][]string

		VerbatimModuleSyntax *bool
	}
}

// resolvedTSConfig holds a tsconfig's module resolution options, including inherited ones.
type resolvedTSConfig struct {
	baseURL  string
	paths    map[string][]string
	pathsDir string // directory of the config that defines paths
	// verbatimImports is verbatimModuleSyntax, or nil where it is not set.
	verbatimImports *bool
}

func (p *project) findTSConfig(file string) (dir string, config *resolvedTSConfig) {
	return findNearest(file, func(dir string) *resolvedTSConfig {
		return cmp.Or(p.loadTSConfig(path.Join(dir, "tsconfig.json")), p.loadTSConfig(path.Join(dir, "jsconfig.json")))
	})
}

// hasVerbatimImports reports whether the compiler keeps a file's imports even when they name only types.
func (p *project) hasVerbatimImports(file string) bool {
	_, config := p.findTSConfig(file)
	return config != nil && config.verbatimImports != nil && *config.verbatimImports
}

// listAliasCandidates lists the candidate paths for specifier from the nearest tsconfig.json or jsconfig.json.
func (p *project) listAliasCandidates(file, specifier string) []string {
	dir, a := p.findTSConfig(file)
	if a == nil {
		return nil
	}
	var candidates []string
	targets, wildcardMatch := matchBestPattern(a.paths, specifier)
	for _, target := range targets {
		base := cmp.Or(a.baseURL, a.pathsDir)
		if rest, ok := strings.CutPrefix(target, "${configDir}"); ok {
			base, target = dir, rest
		}
		candidates = append(candidates, path.Join(base, strings.Replace(target, "*", wildcardMatch, 1)))
	}
	if a.baseURL != "" {
		candidates = append(candidates, path.Join(a.baseURL, specifier))
	}
	return candidates
}

func (p *project) loadTSConfig(file string) *resolvedTSConfig {
	return loadConfigFile(p, file, func(content []byte) (*resolvedTSConfig, error) {
		config, err := parseJSON[tsconfigFile](content)
		if err != nil {
			return nil, err
		}
		dir, a := path.Dir(file), &resolvedTSConfig{}
		for _, parent := range collectStrings(config.Extends) {
			a.applyOverrides(p.loadExtendedTSConfig(file, parent))
		}
		ownConfig := resolvedTSConfig{paths: config.CompilerOptions.Paths, pathsDir: dir,
			verbatimImports: config.CompilerOptions.VerbatimModuleSyntax}
		if base := config.CompilerOptions.BaseURL; base != nil {
			ownConfig.baseURL = path.Join(dir, *base)
		}
		a.applyOverrides(&ownConfig)
		// Some project templates define the options in a referenced sibling file, such as tsconfig.app.json.
		for _, reference := range config.References {
			other := path.Join(dir, reference.Path)
			if path.Dir(other) != dir || path.Ext(other) != ".json" || p.loadTSConfig(other) == nil {
				continue
			}
			verbatimImports := cmp.Or(a.verbatimImports, p.loadTSConfig(other).verbatimImports)
			if a.paths == nil {
				a.applyOverrides(p.loadTSConfig(other))
			}
			a.verbatimImports = verbatimImports
		}
		return a, nil
	})
}

// loadExtendedTSConfig reads the config that "extends" names: a file, or one in a package of the project.
func (p *project) loadExtendedTSConfig(file, name string) *resolvedTSConfig {
	location := path.Join(path.Dir(file), name)
	if !strings.HasPrefix(name, ".") {
		dir, subpath := p.findLocalPackage(file, name)
		if dir == "" {
			return nil
		}
		location = path.Join(dir, subpath)
		if subpath == "." {
			location += "/tsconfig"
		}
	}
	return p.loadTSConfig(strings.TrimSuffix(location, ".json") + ".json")
}

func (a *resolvedTSConfig) applyOverrides(overrides *resolvedTSConfig) {
	if overrides == nil {
		return
	}
	a.verbatimImports = cmp.Or(overrides.verbatimImports, a.verbatimImports)
	a.baseURL = cmp.Or(overrides.baseURL, a.baseURL)
	if overrides.paths != nil {
		a.paths, a.pathsDir = overrides.paths, overrides.pathsDir
	}
}
