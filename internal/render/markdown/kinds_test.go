package markdown

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/run"
)

func TestEveryKindHasResultWriter(t *testing.T) {
	for _, kind := range run.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			report := FormatReport(run.Envelope{Kind: kind, Status: run.Completed, Result: json.RawMessage(`[]`)})
			assert.Contains(t, report, "The result cannot be shown")
		})
	}
}
