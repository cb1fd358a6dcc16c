package controls

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/run"
)

func TestTranslate(t *testing.T) {
	for _, test := range []struct{ message, mcp, web string }{
		{"retry with a higher --max-cost", "retry with a higher maxCost", `retry with a higher "Maximum cost"`},
		{"no model (HTTP 404: :) use --model). Check --model, X", "no model (HTTP 404: :) use --model). Check model, X",
			`no model (HTTP 404: :) use --model). Check "Models", X`},
		{`no run "a \" --fast"; ` + "`conclave runs` lists them", `no run "a \" --fast"; list_runs lists them`,
			`no run "a \" --fast"; "Runs" lists them`},
		{"--local-only excludes --diff.", "localOnly excludes diff.", `"Local only" excludes --diff.`},
	} {
		assert.Equal(t, test.mcp, Translate(test.message, MCP))
		assert.Equal(t, test.web, Translate(test.message, Web))
	}
	for _, message := range []string{
		"run `git diff --base`", "a--model", "--models", "--model=x", "give --key", "run `conclave trust`",
		"read --file/a", "",
	} {
		assert.Equal(t, message, Translate(message, MCP))
	}
}

func TestTranslateEnvelope(t *testing.T) {
	const original, translated = "raise --max-cost", "raise maxCost"
	for name, test := range map[string]struct {
		envelope                       run.Envelope
		expectedError, expectedWarning string
	}{
		"failed council":     {run.Envelope{Kind: run.Council, Status: run.Failed}, translated, translated},
		"reviewer's comment": {run.Envelope{Kind: run.Governance, Status: run.Rejected}, original, translated},
		"tool's error":       {run.Envelope{Kind: run.Sequence, Status: run.Failed}, original, original},
		"pipeline over cap": {run.Envelope{Kind: run.Sequence, Status: run.Failed, Shortfall: 1}, translated,
			original},
	} {
		t.Run(name, func(t *testing.T) {
			test.envelope.Title, test.envelope.Error, test.envelope.Warnings = original, original, []string{original}
			actual := TranslateEnvelope(test.envelope, MCP)
			assert.Equal(t, test.expectedError, actual.Error)
			assert.Equal(t, []string{test.expectedWarning}, actual.Warnings)
			assert.Equal(t, original, actual.Title)
			assert.Equal(t, []string{original}, test.envelope.Warnings)
		})
	}
}
