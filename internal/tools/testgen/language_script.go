package testgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/conclave/conclave/internal/tools/toolkit"
)

type scriptAdapter struct{}

func (scriptAdapter) locateTests(t *target, directory, stem, framework string) bool {
	t.suite, t.module = findScriptSuite(t.env, directory), "./"+stem
	t.runner = cmp.Or(framework, t.runner)
	t.getTestFilePath = func(marker string) string {
		return path.Join(directory, strings.TrimSuffix(stem+"."+marker, ".")+".test"+path.Ext(t.Path))
	}
	return framework == "" || framework == jest || framework == vitest
}

func (scriptAdapter) describeStyle(t *target) string {
	style := fmt.Sprintf("Import from %q, in the file's own module style. "+
		"Each test is one top-level test() call, and its name is that call's title.", t.module)
	if t.runner == vitest {
		style += ` Import test and expect from "vitest".`
	}
	return style
}

func (scriptAdapter) renderTests(d *draft, names []string) string { return d.joinTests(names, "\n\n") }

func (scriptAdapter) compileSource(context.Context, *target) error { return nil }

func (scriptAdapter) compileTests(_ context.Context, t *target, content string) (string, error) {
	return "compiles, and its imports resolve", t.bundleScript(content)
}

// findScriptSuite returns the nearest package that specifies a runner. It defaults to vitest in the nearest package.
func findScriptSuite(env toolkit.Env, dir string) suite {
	nearest := ""
	for ; ; dir = path.Dir(dir) {
		if m, err := readManifest(env, dir); err == nil {
			if runner, _ := m.detectRunner(env, dir); runner != "" {
				return suite{runner, dir}
			}
			nearest = cmp.Or(nearest, dir)
		}
		if dir == "." {
			return suite{vitest, path.Clean(nearest)}
		}
	}
}

// bundleScript bundles the tests with the source file only; all other imports are external.
func (t *target) bundleScript(content string) error {
	file := filepath.Join(t.env.Project, t.Path)
	loaders := map[string]api.Loader{".ts": api.LoaderTS, ".mts": api.LoaderTS, ".cts": api.LoaderTS}
	loader, ok := loaders[path.Ext(t.Path)]
	if !ok {
		loader = api.LoaderTSX
	}
	// Names re-exported with "export *" come from external modules, so they are not checked.
	imported := false
	result := api.Build(api.BuildOptions{
		Stdin:  &api.StdinOptions{Contents: content, Sourcefile: path.Base(t.testFile), Loader: loader},
		Bundle: true, Format: api.FormatESModule, LogLevel: api.LogLevelSilent, TsconfigRaw: "{}",
		Plugins: []api.Plugin{{Name: "source", Setup: func(build api.PluginBuild) {
			build.OnResolve(api.OnResolveOptions{Filter: "."},
				func(args api.OnResolveArgs) (api.OnResolveResult, error) {
					if args.Importer != file && (args.Path == t.module ||
						strings.TrimSuffix(args.Path, path.Ext(args.Path)) == t.module) {
						return api.OnResolveResult{Path: file}, nil
					}
					return api.OnResolveResult{External: true}, nil
				})
			build.OnLoad(api.OnLoadOptions{Filter: "."}, func(api.OnLoadArgs) (api.OnLoadResult, error) {
				imported = true
				return api.OnLoadResult{Contents: &t.Text, Loader: loader}, nil
			})
		}}},
	})
	var failures []error
	for _, message := range result.Errors {
		failures = append(failures, fmt.Errorf("does not compile: %s", message.Text))
	}
	if !imported {
		failures = append(failures, fmt.Errorf("the tests do not import %q", t.module))
	}
	return errors.Join(failures...)
}
