package docgen

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/tools/generate"
)

func TestCodeChangeDetection(t *testing.T) {
	for _, c := range [][3]string{
		{"a.go", "package a\ntype T int\n", "package a\n// T.\ntype T uint\n"},
		{"a.ts", "export type T = 1;\n", "/** T. */\nexport type T = 2;\n"},
		{"a.js", "export const s = `\n`;\n", "export const s = `\n/** s. */\n`;\n"},
		{"a.py", "def f():\n    pass\n", "def f():\n    '''F.'''\n    run()\n    pass\n"},
	} {
		before, err := generate.ParseSource(c[0], c[1])
		require.NoError(t, err)
		assert.ErrorContains(t, verifyOnlyCommentsChanged(before, c[2]), "changed the code", c[0])
	}
}
