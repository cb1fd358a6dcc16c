package markdown

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func TestWriteCommandOutput(t *testing.T) {
	encode := func(stdout string) json.RawMessage {
		data, err := json.Marshal(run.CommandOutput{Stdout: &stdout, Stderr: new("")})
		require.NoError(t, err)
		return data
	}
	for name, c := range map[string]struct {
		step     run.StepResult
		expected string
	}{
		"output cannot close its block": {run.StepResult{Output: run.Output{Data: encode("```\n\x1b# title\n")}},
			"````text\n```\n# title\n````"},
		"only unsuccessful items": {run.StepResult{Items: []run.StepResult{
			{Success: true, Attempts: 1, Output: run.Output{Data: encode("passed")}},
			{Item: "b.sh", Attempts: 1, Output: run.Output{Data: encode("failed")}}}},
			"```text\n==> b.sh <==\nfailed\n```"},
		"an item that is stored or has no output": {run.StepResult{
			Output: run.Output{Data: json.RawMessage("[null," + string(encode("a\nb")) + "]")},
			Items:  []run.StepResult{{Attempts: 1}, {Attempts: 1, Output: run.Output{Stored: "name"}}}}, "\na\nb\n```"},
		"a truncated stream": {run.StepResult{
			Output: run.Output{Data: json.RawMessage(`{"truncatedStdout":"a\nb…"}`)}},
			"```text\na\nb…\n```"},
		"the end of a long output": {run.StepResult{Output: run.Output{Data: encode(strings.Repeat("line\n", 9999) +
			"last")}},
			"last\n```\n\nThis is the end of its output."},
	} {
		t.Run(name, func(t *testing.T) {
			var d document
			c.step.Action = "run"

			require.True(t, d.writeCommandOutput(c.step))

			assert.Contains(t, d.String(), c.expected)
		})
	}
}
