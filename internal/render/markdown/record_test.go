package markdown

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/run"
)

func TestVerdictOmitsRunMetadata(t *testing.T) {
	envelope := run.Envelope{RunID: "a", Kind: run.Council, Status: run.Completed}
	expected := FormatVerdict(envelope)
	envelope.StartedAt, envelope.EndedAt, envelope.Inputs = time.Now(), time.Now(), []run.Input{{Name: "a`b", Bytes: 1}}

	assert.Equal(t, expected, FormatVerdict(envelope))
	assert.Contains(t, FormatSummary(envelope), "Inputs: `` a`b `` (1 byte)")
	assert.Contains(t, FormatSummary(envelope), "Ended: ")
}

func TestOptionalResultFields(t *testing.T) {
	render := func(kind run.Kind, result string) string {
		return FormatReport(run.Envelope{Kind: kind, Status: run.Completed, Result: json.RawMessage(result)})
	}
	assert.Contains(t, render(run.Council, `{"synthesis":{"missingInformation":["Traffic"]}}`),
		"## Missing information\n\n- Traffic")
	assert.NotContains(t, render(run.Council, `{"synthesis":{}}`), "Missing information")
	assert.Contains(
		t,
		render(run.Council, `{"advisorResponses":[{"advisor":"a","name":"Skeptic"},{"advisor":"b","name":"Tester"}],
		"peerReviews":[{"reviewer":"b","errors":[{"advisor":"a","description":"Wrong total"}]}]}`),
		"**Skeptic**, according to Tester: Wrong total",
	)
	const scores = `"score":5,"novelty":4,"feasibility":6`
	assert.Contains(t, render(run.Brainstorm, `{"topPick":{"impact":7,`+scores+`}}`), "impact 7, novelty 4")
	assert.NotContains(t, render(run.Brainstorm, `{"topPick":{`+scores+`}}`), "impact")
}
