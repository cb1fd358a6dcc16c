package render

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func TestListCommandOutputs(t *testing.T) {
	const data = `{"exitCode":2,"stdout":"\u001b[1;31ma\u001b[0m\r\nb\r\n","stderr":""}`
	output := &CommandOutput{ExitCode: 2, Streams: []Stream{{Name: "stdout", Text: "a\nb"}}}
	for name, c := range map[string]struct {
		stepJSON string
		expected []*CommandOutput
	}{
		"colour codes and CRLF": {`{"action":"run","data":` + data + `}`, []*CommandOutput{output}},
		"truncated stream": {`{"action":"run","data":{"stdout":"","truncatedStderr":"a…"}}`,
			[]*CommandOutput{{Streams: []Stream{{Name: "stderr", Text: "a…", IsTruncated: true}}}}},
		"stored output": {`{"action":"run","data":null,"stored":"name"}`, []*CommandOutput{nil}},
		"ended items": {`{"action":"run","data":[null,` + data + `],"items":[{},{"stored":"name"}]}`,
			[]*CommandOutput{nil, output}},
		"running items": {`{"action":"run","data":null,"items":[{"data":` + data + `},{}]}`,
			[]*CommandOutput{output, nil}},
		"empty list": {`{"action":"run","data":[]}`, []*CommandOutput{}},
		"tool":       {`{"action":"server/tool","data":` + data + `}`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var step run.StepResult
			require.NoError(t, json.Unmarshal([]byte(c.stepJSON), &step))

			assert.Equal(t, c.expected, ListCommandOutputs(step))
		})
	}
}
