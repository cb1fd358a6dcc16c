package testgen

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/generate"
	"github.com/conclave/conclave/internal/tools/generate/generatetest"
)

func TestDiscoverInWorkspaces(t *testing.T) {
	for name, c := range map[string]struct {
		files    map[string]string
		expected []suite
	}{
		"one suite per package": {map[string]string{
			"package.json":       `{"scripts":{"test":"pnpm -r test"},"devDependencies":{"vitest":"*"}}`,
			"a/package.json":     "\ufeff" + `{"scripts":{"test":"tsc && vitest run"}}`,
			"b/package.json":     `{"devDependencies":{"jest":"*"}}`,
			"api/pyproject.toml": "", "api/tests/test_a.py": "", "api/tests/test_b.py": "",
		}, []suite{{vitest, "a"}, {pytest, "api"}, {jest, "b"}}},
		"one suite at the root": {map[string]string{
			"package.json": `{}`, "vitest.config.ts": "",
			"a/package.json":          `{"devDependencies":{"vitest":"*"}}`,
			"fixtures/x/package.json": "not JSON",
		}, []suite{{vitest, "."}}},
	} {
		env := generatetest.NewProject(t, c.files)
		files, err := env.ListFiles(t.Context(), "")
		require.NoError(t, err)
		var report generate.Report
		suites, err := discoverSuites(env, ".", files, &report)
		require.NoError(t, err)
		assert.Equal(t, c.expected, suites, name)
		assert.Empty(t, report.Warnings, name)
	}
}
