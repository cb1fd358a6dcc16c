package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/run"
)

func TestValidateShellScript(t *testing.T) {
	for name, c := range map[string]struct {
		command   run.Command
		isRefused bool
	}{
		"reference in the script":  {run.Command{"sh", "-c", "cat ${{ item }}"}, true},
		"wrapper and options":      {run.Command{"env", "/bin/bash", "-eo", "pipefail", "-c", "${{ item }}"}, true},
		"reference as an argument": {run.Command{"sh", "-c", `cat "$1"`, "sh", "${{ item }}"}, false},
		"option of a script file":  {run.Command{"sh", "lint.sh", "-c", "${{ item }}"}, false},
		"escaped reference":        {run.Command{"sh", "-c", "echo '$${{ item }}'"}, false},
		"another program":          {run.Command{"wc", "-c", "${{ item }}"}, false},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.isRefused, validateShellScript(c.command) != nil) })
	}
}
