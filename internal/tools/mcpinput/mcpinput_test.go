package mcpinput

import (
	"encoding/json"
	"io"
	"log"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCoerceArguments(t *testing.T) {
	var schema Schema
	require.NoError(t, json.Unmarshal([]byte(`{"type":"object","properties":{
		"text":{"type":"string"}, "flag":{"type":"boolean"}, "cost":{"type":"number"},
		"list":{"type":"array","items":{"type":"string"}},
		"steps":{"type":"array","items":{"type":"object","properties":{"retries":{"type":"integer"},"params":{"type":"object"}}}}}}`), &schema))
	coerce := func(input string) (string, error) {
		coerced, err := CoerceArguments(&schema, json.RawMessage(input))
		encoded, _ := json.Marshal(coerced)
		return string(encoded), err
	}

	for name, test := range map[string]struct{ input, expected string }{
		"array":            {`{"list":" [\"a, b\", 2] "}`, `{"list":["a, b","2"]}`},
		"single item":      {`{"list":"[id]/page.tsx"}`, `{"list":["[id]/page.tsx"]}`},
		"scalars":          {`{"flag":"False","cost":"0.5"}`, `{"cost":0.5,"flag":false}`},
		"JSON in a string": {`{"text":"[1, 2]"}`, `{"text":"[1, 2]"}`},
		"absent values":    {`{"flag":"","cost":null,"list":"null"}`, `{}`},
		"inconvertible":    {`{"cost":"cheap","other":"1"}`, `{"cost":"cheap","other":"1"}`},
		"whole arguments":  {`"{\"cost\":\"1\"}"`, `{"cost":1}`},
		"no arguments":     {`null`, `{}`},
		"nested": {`{"steps":[{"retries":"2.0","params":"{\"a\":\"1\",\"b\":null,\"c\":12345678901234567890}"}]}`,
			`{"steps":[{"params":{"a":"1","b":null,"c":12345678901234567890},"retries":2}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			actual, err := coerce(test.input)
			require.NoError(t, err)
			assert.Equal(t, test.expected, actual)
		})
	}
	for input, expected := range map[string]string{
		`{"list":"['a', 'b']"}`:        `"list" is a string that is not valid JSON`,
		`{"steps":[{"params":"{a}"}]}`: `"steps[0].params"`,
		`[1]`:                          "expected a JSON object",
	} {
		_, err := coerce(input)
		assert.ErrorContains(t, err, expected)
	}
}

func TestReportMissingIDs(t *testing.T) {
	input := `{"method":"tools/call","params":{"id":1}}` + "\r\n" + `{"method":"notifications/initialized"}` + "\n" +
		`{"id":0,"method":"ping"}` + "\nnot JSON\n\n" + `{"id":"a","result":{}}` + "\n" +
		`{"id":null,"method":"tools/list"}`
	var logged strings.Builder
	output, err := io.ReadAll(iotest.OneByteReader(ReportMissingIDs(strings.NewReader(input), log.New(&logged, "", 0))))
	require.NoError(t, err)
	assert.Equal(t, input, string(output))
	assert.Regexp(t, `^.*"tools/call".*needs an "id".*\n.*"tools/list".*\n$`, logged.String())
}
