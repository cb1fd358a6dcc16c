package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUsageListsBooleanFlagsWithoutValues(t *testing.T) {
	for commandLine, expectedFlag := range map[string]string{
		"--help":               "--version",
		"council --help":       "--json",
		"help approve":         "--yes",
		"guard install --help": "--print",
	} {
		t.Run(commandLine, func(t *testing.T) {
			t.Setenv("CONCLAVE_HOME", t.TempDir())
			var output strings.Builder
			require.Zero(t, Main(strings.Fields(commandLine), strings.NewReader(""), &output, &output))
			assert.Contains(t, output.String(), expectedFlag+"  ")
			assert.NotContains(t, output.String(), "true|false")
			assert.NotContains(t, output.String(), "(default false)")
		})
	}
}

func TestArgumentCountErrorShowsSyntax(t *testing.T) {
	for commandLine, expectedError := range map[string]string{
		"council":          "missing argument; usage: conclave council QUESTION",
		"guard install":    "missing argument; usage: conclave guard install EDITOR",
		"tool db-schema":   "missing argument; usage: conclave tool SERVER TOOL [JSON|-]",
		"show one two six": `unexpected argument "two"; usage: conclave show RUN`,
		"runs failed":      `unexpected argument "failed"; usage: conclave runs`,
		"hook enable":      `unexpected argument "enable"; usage: conclave hook install|uninstall`,
	} {
		t.Run(commandLine, func(t *testing.T) {
			t.Setenv("CONCLAVE_HOME", t.TempDir())
			var output strings.Builder
			assert.EqualValues(t, exitUsage, Main(strings.Fields(commandLine), strings.NewReader(""), &output, &output))
			assert.Contains(t, output.String(), expectedError+"\n")
		})
	}
}
