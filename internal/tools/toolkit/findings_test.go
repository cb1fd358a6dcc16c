package toolkit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/tools/toolkit"
)

func TestIgnoreComments(t *testing.T) {
	for content, ignored := range map[string]bool{
		"\nx // conclave:ignore":                        true,
		"\nx /* conclave:ignore */":                     true,
		"<!-- conclave:ignore-->\nx":                    true,
		"# conclave:ignore -- a test key\nx":            true,
		"  // conclave:ignore secret/jwt expired\nx":    true,
		"// conclave:ignore [weak-crypto, secret]\nx":   true,
		"// conclave:ignore sql-injection\nx":           false,
		"// conclave:ignore secret/j\nx":                false,
		"// conclave:ignored\nx":                        false,
		"other() // conclave:ignore\nx":                 false,
		"\nx\n// conclave:ignore":                       false,
		"// conclave:ignore a\nx // conclave:ignore b ": false,
	} {
		findings := toolkit.Document{Path: "a",
			Content: content}.BuildFindings([]toolkit.Match{{Line: 2, Rule: "secret/jwt"}})
		assert.Equal(t, ignored, len(findings) == 0, content)
	}
}

func TestFingerprints(t *testing.T) {
	fingerprint := func(path, content, rule string, lines ...int) string {
		var matches []toolkit.Match
		for _, line := range lines {
			matches = append(matches, toolkit.Match{Line: line, Rule: rule})
		}
		return toolkit.Document{Path: path, Content: content}.BuildFindings(matches)[len(lines)-1].Fingerprint
	}
	original := fingerprint("a", "f(x, y)", "r", 1)
	assert.Equal(t, original, fingerprint("a", "moved\n\tf( x,y )", "r", 2))
	assert.NotEqual(t, original, fingerprint("a", "f(x, z)", "r", 1))
	assert.NotEqual(t, original, fingerprint("b", "f(x, y)", "r", 1))
	assert.NotEqual(t, original, fingerprint("a", "f(x, y)", "s", 1))
	assert.NotEqual(t, original, fingerprint("a", "f(x, y)\nf(x, y)", "r", 1, 2), "a second copy is a new finding")
}
