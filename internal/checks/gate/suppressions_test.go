package gate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFindCoverageSuppressions(t *testing.T) {
	// The pragmas are concatenated, so that this file has none.
	for name, c := range map[string]struct {
		file, content string
		isListed      bool
	}{
		"istanbul":        {"a.ts", "/* istanbul " + "ignore file */", true},
		"v8":              {"a.ts", "// v8 " + "ignore next", true},
		"coverage.py":     {"a.py", "def f():  # pragma: " + "no cover", true},
		"lcov":            {"a.c", "f(); // LCOV_" + "EXCL_LINE", true},
		"coverlet":        {"A.cs", "  [ExcludeFromCodeCoverage]", true},
		"config":          {".conclave.yaml", "checks: {coverageExclude: [web/]}", true},
		"other pragma":    {"a.h", "#pragma once", false},
		"documentation":   {"a.md", "# pragma: " + "no cover", false},
		"package mention": {"a.ts", "import 'istanbul'", false},
	} {
		t.Run(name, func(t *testing.T) {
			found := findSuppressions(c.file, c.content)
			assert.Equal(t, c.isListed, len(found) == 1 && found[0].kind == "coverage", found)
		})
	}
}
