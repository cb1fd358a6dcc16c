package llm_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/testutil/property"
)

func TestExtractJSON(t *testing.T) {
	const con = `{"winner":"con"}`
	for _, reply := range []string{
		con,
		"\ufeff " + con + "\r\n",
		`<think>{"winner":"pro"}</think>` + con,
		`<think>a { left open, and a " too</think>` + con,
		`Well. <thinking>{"winner":"pro"}</thinking>` + con + `<think>{"winner":"pro"}</think>`,
		"So {\"winner\n</think>\n\n" + con,
		"```json\n" + con + "\n```",
		"Here [1] is {my} \"answer:\n```\n" + con + "\n```\nSee [\"a\"] and {b}.",
		`At first {"winner":"pro"}, but finally ` + con,
		con + "\nAn empty map is written {} in Go.",
	} {
		actual, err := llm.ExtractJSON(reply)
		require.NoError(t, err, reply)
		assert.Equal(t, con, actual, reply)
	}

	for _, input := range []string{`{}`, `[{"a":1},{"a":2}]`, `{"a":"} \" <think> ` + "```" + `","b":{"c":[]}}`} {
		actual, err := llm.ExtractJSON(input)
		require.NoError(t, err)
		assert.Equal(t, input, actual)
	}

	for reply, cause := range map[string]string{
		"":                                "no JSON",
		"The winner is con.":              "no JSON",
		`<think>{"winner":"pro"}`:         "no JSON",
		`{"a":{"winner":"pro"},"b":`:      "not valid",
		`{"a":{"winner":"pro"},}`:         "not valid",
		con + ` No, wait: {"winner":"pr`:  "not valid",
		strings.Repeat(`{"a":`, 200_000):  "not valid",
		strings.Repeat(`[ { x `, 200_000): "no JSON",
	} {
		_, err := llm.ExtractJSON(reply)
		assert.ErrorContains(t, err, cause, "%.40s", reply)
	}
}

func TestExtractJSONFindsAnyObject(t *testing.T) {
	syntaxStrings := rapid.StringMatching(`(<think>|</think>|\n|[{}\[\]"\\a ]|` + "```" + `){0,12}`)
	property.Check(t, func(t *rapid.T) {
		var object strings.Builder
		encoder := json.NewEncoder(&object)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", rapid.SampledFrom([]string{"", "  "}).Draw(t, "indent"))
		require.NoError(t, encoder.Encode(rapid.MapOfN(syntaxStrings, syntaxStrings, 1, 4).Draw(t, "object")))
		wrap := rapid.SampledFrom([][2]string{{}, {"```json\n", "```"},
			{"<think>{\"x\":1}</think>Sure: ", "Done."}}).Draw(t, "wrap")

		actual, err := llm.ExtractJSON(wrap[0] + object.String() + wrap[1])
		require.NoError(t, err)
		require.Equal(t, strings.TrimSpace(object.String()), actual)
	})
}
