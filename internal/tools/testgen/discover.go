package testgen

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/syntax"
	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

// manifest holds the package.json fields that determine how its tests run.
type manifest struct {
	Name, Version                 any
	Scripts                       map[string]string `json:"-"`
	Config                        any
	Jest                          json.RawMessage
	Dependencies, DevDependencies map[string]string
	// hasIgnoredScripts is true if Scripts are those of the base, and the working copy's start the tests differently.
	hasIgnoredScripts bool
}

func readManifest(env toolkit.Env, dir string) (m manifest, err error) {
	file := path.Join(dir, "package.json")
	content, err := env.Read(file)
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal([]byte(content), &m); err != nil {
		return m, fmt.Errorf("%s: %w", file, err)
	}
	policy, err := readPolicyFile(env, file)
	scripts, policyScripts := parseScripts(content), parseScripts(policy)
	m.Scripts = scripts
	if policyScripts["test"] == "" || maps.Equal(scripts, policyScripts) {
		return m, err
	}
	calls, policyCalls := listRunnerCalls(scripts), listRunnerCalls(policyScripts)
	// A change may migrate to a supported runner from one that is unsupported, or that it uninstalls.
	isInstalled := func(call runnerCall) bool { return isRunnerInstalled(env, dir, call.runner) }
	if len(calls) == 0 || slices.ContainsFunc(policyCalls, isInstalled) {
		m.Scripts = policyScripts
		m.hasIgnoredScripts = scripts["test"] != policyScripts["test"] || !reflect.DeepEqual(calls, policyCalls)
	}
	return m, err
}

// isRunnerInstalled is always true for Bun, which is not a package's dependency.
func isRunnerInstalled(env toolkit.Env, dir, runner string) bool {
	directory, _ := findInAncestors(env, dir, "node_modules/"+runner)
	return directory != "" || runner == bunTest
}

// parseScripts omits the entries that are not strings, which some packages use as comments.
func parseScripts(content string) map[string]string {
	var parsed struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(content), &parsed) // A value of another type does not stop the decoding.
	return parsed.Scripts
}

// hasBunTests reports whether the package's test script starts Bun's runner.
func (m manifest) hasBunTests() bool {
	return slices.ContainsFunc(listRunnerCalls(m.Scripts), func(call runnerCall) bool { return call.runner == bunTest })
}

// detectRunner returns the package's test runner. declared is true if a script or configuration file uses
// it; a dependency alone may be installed for other packages.
func (m manifest) detectRunner(env toolkit.Env, dir string) (name string, declared bool) {
	for _, call := range listRunnerCalls(m.Scripts) {
		if call.runner != bunTest {
			return call.runner, true
		}
	}
	for _, name := range []string{vitest, jest} {
		var configs []string
		for _, extension := range []string{"js", "ts", "mjs", "mts", "cjs", "cts", "json"} {
			configs = append(configs, name+".config."+extension, name+".workspace."+extension)
		}
		directory, _ := findInAncestors(env, dir, configs...)
		if directory == dir || name == jest && m.Jest != nil {
			return name, true
		}
	}
	for _, name := range []string{vitest, jest} {
		if m.DevDependencies[name] != "" || m.Dependencies[name] != "" {
			return name, false
		}
	}
	return "", false
}

// discoverSuites returns the test suites in files, which lists the files under root.
func discoverSuites(env toolkit.Env, root string, files []string, report *generate.Report) ([]suite, error) {
	var suites, undeclared []suite
	var unsupportedDirs []string
	for _, file := range files {
		dir := path.Dir(file)
		switch {
		case isFixtureOrDependency(getRelativePath(root, file)):
		case path.Ext(file) == ".go":
			if module, _ := findInAncestors(env, dir, "go.mod"); module != "" {
				suites = append(suites, suite{goTest, selectDeeperDir(root, module)})
			}
		case isPythonTest(file):
			suites = append(suites, suite{pytest, selectDeeperDir(root, findPythonRoot(env, dir))})
		case path.Base(file) == "package.json":
			m, err := readManifest(env, dir)
			if err != nil {
				return nil, err
			}
			if m.hasIgnoredScripts {
				report.AddWarning("a branch cannot change how its own tests start, so the base's scripts of %s ran",
					file)
			}
			switch name, declared := m.detectRunner(env, dir); {
			case m.hasBunTests():
				suites = append(suites, suite{bunTest, dir})
			case declared:
				suites = append(suites, suite{name, dir})
			case name != "":
				undeclared = append(undeclared, suite{name, dir})
			case m.Scripts["test"] != "" && !strings.Contains(m.Scripts["test"], "no test specified"):
				unsupportedDirs = append(unsupportedDirs, dir)
			}
		}
	}
	hasRelatedSuite := func(dir string) bool {
		return slices.ContainsFunc(suites, func(s suite) bool {
			return s.isJavaScript() && (isWithin(s.dir, dir) || isWithin(dir, s.dir))
		})
	}
	// Sort deepest first, so that workspace packages take precedence over the workspace root.
	slices.SortStableFunc(undeclared, func(a, b suite) int { return len(b.dir) - len(a.dir) })
	for _, s := range undeclared {
		if !hasRelatedSuite(s.dir) {
			suites = append(suites, s)
		}
	}
	for _, dir := range unsupportedDirs {
		if !slices.ContainsFunc(suites, func(s suite) bool { return s.isJavaScript() && isWithin(dir, s.dir) }) {
			report.AddWarning("%s was not measured: its tests use none of vitest, jest and bun test. Set checks.test",
				path.Join(dir, "package.json"))
			if !syntax.IsExample(path.Join(dir, "package.json")) {
				suites = append(suites, suite{unmeasuredScript, dir})
			}
		}
	}
	slices.SortFunc(suites, func(a, b suite) int {
		return cmp.Or(strings.Compare(a.dir, b.dir), strings.Compare(a.runner, b.runner))
	})
	return slices.Compact(suites), nil
}

// selectDeeperDir returns the deeper of two directories, one of which contains the other.
func selectDeeperDir(a, b string) string {
	if isWithin(a, b) {
		return b
	}
	return a
}

// isFixtureOrDependency reports whether file is in a fixture, dependency or hidden directory.
func isFixtureOrDependency(file string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(dir string) bool {
		names := []string{"testdata", "fixtures", "__fixtures__", "vendor", "node_modules", "site-packages"}
		return slices.Contains(names, dir) || len(dir) > 1 && dir[0] == '.'
	})
}

func isPythonTest(file string) bool {
	name, ok := strings.CutSuffix(path.Base(file), ".py")
	return ok && (strings.HasPrefix(name, "test_") || strings.HasSuffix(name, "_test"))
}

func findPythonRoot(env toolkit.Env, dir string) string {
	root, _ := findInAncestors(env, dir, "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini",
		"pyproject.toml", "tox.ini", "setup.cfg", "setup.py", "requirements.txt")
	return path.Clean(root)
}
