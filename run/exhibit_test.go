package run_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func TestDisplayTextEscapesControlCharacters(t *testing.T) {
	for input, expected := range map[string]string{
		"a\tb\r\nc *d* <e>":        "a\tb\nc *d* <e>",
		"rm -rf /\rls":             "rm -rf /<U+000D>ls",
		"\x1b[8mhidden":            "<U+001B>[8mhidden",
		"a\u202eb\u200b\U000E0041": "a<U+202E>b<U+200B><U+E0041>",
		"\u0645\u200c\u062e":       "\u0645\u200c\u062e",
	} {
		assert.Equal(t, expected, run.Exhibit{Text: input}.GetDisplayText())
	}
}

func TestWithoutReviewContent(t *testing.T) {
	const draft = "unreleased"
	exhibits := []run.Exhibit{{Text: draft}}
	envelope := run.Envelope{
		WaitingFor: &run.Wait{Review: &run.Review{Brief: draft, Summary: draft, Subject: draft, Exhibits: exhibits}},
		Audit:      []run.AuditEntry{{Summary: draft, Exhibits: exhibits}},
	}

	encoded, err := json.Marshal(envelope.WithoutReviewContent())

	require.NoError(t, err)
	assert.NotContains(t, string(encoded), draft)
	assert.Equal(t, exhibits, envelope.Review().Exhibits)
	assert.Equal(t, exhibits, envelope.Audit[0].Exhibits)
}

func TestDisplayTextEscapesIgnorableCodePoints(t *testing.T) {
	exhibit := run.Exhibit{Text: "a\u3164b\U000E0101c\uFE01 \u2764\uFE0F"}
	assert.Equal(t, "a<U+3164>b<U+E0101>c<U+FE01> \u2764\uFE0F", exhibit.GetDisplayText())
}
