package web

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func TestExportShowsCommandStreamsAsText(t *testing.T) {
	const data = `{"exitCode":5,"stdout":"say \"a\"\n\t<b>\n","stderr":"warning\n"}`
	for name, step := range map[string]run.StepResult{
		"step": {Output: run.Output{Data: json.RawMessage(data)}},
		"item": {Output: run.Output{Data: json.RawMessage("[" + data + "]")}, Items: []run.StepResult{{Item: "a.sh"}}},
	} {
		t.Run(name, func(t *testing.T) {
			step.Action = "run"
			result, err := json.Marshal(run.PipelineResult{Steps: []run.StepResult{step}})
			require.NoError(t, err)

			record, err := exportHTML(run.Envelope{Kind: run.Sequence, Status: run.Rejected, Result: result})

			require.NoError(t, err)
			assert.Regexp(t, `(?s)>stdout<.*say &#34;a&#34;\n\t&lt;b&gt;</pre>.*>stderr<.*\nwarning</pre>`, record)
			assert.NotContains(t, record, "exitCode")
		})
	}
}

func TestStepViewListsUnsuccessfulItemsFirst(t *testing.T) {
	view := buildStepView(run.StepResult{Action: "run", Status: run.Rejected,
		Output: run.Output{Data: json.RawMessage(`[{"exitCode":0},{"exitCode":1}]`)},
		Items:  []run.StepResult{{Item: "a.sh", Success: true}, {Item: "b.sh"}}})

	require.Len(t, view.Items, 2)
	assert.Equal(t, []string{"b.sh", "a.sh"}, []string{view.Items[0].Item, view.Items[1].Item})
	assert.Equal(t, 1, view.Items[0].Command.ExitCode)
}
