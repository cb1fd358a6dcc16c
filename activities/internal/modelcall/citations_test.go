package modelcall

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/conclave/conclave/internal/llm"
)

func TestSplitCitations(t *testing.T) {
	const citations = `"citations":[{"path":"a.go","quote":"x"}]`
	for _, test := range []struct {
		name, reply, expectedAnswer string
		expectedCount               int
		isInvalid                   bool
	}{
		{name: "as requested", reply: `{"answer":"Yes.\nTruly.",` + citations + `}`, expectedAnswer: "Yes.\nTruly.",
			expectedCount: 1},
		{name: "fenced, with no citations", reply: "```json\n{\"answer\":\"Yes.\"}\n```", expectedAnswer: "Yes."},
		{name: "prose, then citations", reply: "Yes.\n\n```json\n{" + citations + "}\n```", expectedAnswer: "Yes.",
			expectedCount: 1},
		{name: "prose that ends with code", reply: "Use `x`\n{" + citations + "}", expectedAnswer: "Use `x`",
			expectedCount: 1},
		{name: "prose", reply: "Yes.", expectedAnswer: "Yes."},
		{name: "prose with an example", reply: `Return {"answer":42} here.`,
			expectedAnswer: `Return {"answer":42} here.`},
		{name: "unescaped quotation mark", reply: `{"answer":"Say "no".",` + citations + `}`, isInvalid: true},
		{name: "unterminated", reply: `{"answer":"Say "no`, isInvalid: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			answer, cited, isValid := splitCitations(test.reply)
			assert.Equal(t, !test.isInvalid, isValid)
			assert.Len(t, cited, test.expectedCount)
			if isValid {
				assert.Equal(t, test.expectedAnswer, answer)
			}
		})
	}
}

func TestAddCitationSchema(t *testing.T) {
	original := &llm.Schema{Name: "ideas", JSON: []byte(`{"properties":{"ideas":{}},"required":["ideas"]}`)}
	request := llm.Request{Schema: original}

	addCitationSchema(&request, "ideas/skeptic@1")

	assert.Equal(t, `["ideas","citations"]`, gjson.GetBytes(request.Schema.JSON, "required").Raw)
	assert.NotContains(t, string(request.Schema.JSON), "maxItems", "cloud providers reject bounds")
	assert.NotContains(t, string(original.JSON), "citations")
}
