package config_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/internal/config"
)

func TestParseSequenceFormats(t *testing.T) {
	for _, source := range []string{
		"steps:\n- name: a\n  mcp: s\n  tool: t\n  timeout: 90\n  params: {day: 2027-01-02, 200: \"😀\"}\n",
		"# Bare.\n- {name: a, mcp: s, tool: t, timeout: 1m30s, params: {day: '2027-01-02', '200': 😀}}\n",
		"{\n\t\"steps\": [{\"name\":\"a\",\"mcp\":\"s\",\"tool\":\"t\",\"timeout\":90," +
			"\"params\":{\"day\":\"2027-01-02\",\"200\":\"\\ud83d\\ude00\"}}]}",
		`[{"name":"a","mcp":"s","tool":"t","timeout":"90s","params":{"day":"2027-01-02","200":"😀"}}]`,
	} {
		sequence, err := config.ParseSequence("f", source)
		require.NoError(t, err, source)
		assert.JSONEq(t, `{"day":"2027-01-02","200":"😀"}`, string(sequence.Steps[0].Params))
		assert.Equal(t, 90*time.Second, sequence.Steps[0].Timeout.Duration())
	}
}

func TestParseSequenceErrors(t *testing.T) {
	const validStep = "- {name: a, mcp: s, tool: t}\n"
	for source, cause := range map[string]string{
		"":                                       "f:1: steps: expected 1 to 100 entries",
		"# Nothing.\n":                           "f:1: steps: expected 1 to 100 entries",
		validStep + "- {name: b, mcp: s}\n":      `f:2: step "b": expected exactly one of: mcp and tool`,
		validStep + "- {name: b, needs: [a]}\n":  `f:2: unknown setting "needs"`,
		validStep + "---\n" + validStep:          "one YAML document",
		"steps:\n" + validStep + validStep:       "f:3: duplicate step name",
		`[{"name":"a","dependsOn":"b"}]`:         `f: dependsOn cannot be a JSON string`,
		`[{"name":"a","depends":["b"]}]`:         `f: a step has no field "depends"`,
		"{\n// Why.\n\"steps\": []\n}":           "comments start with #",
		"- {name: a, params: {x: ${{ files }}}}": "put quotes around",
		"- {name: a, approval: ok, params: 1}":   "params must be an object",
	} {
		_, err := config.ParseSequence("f", source)
		assert.ErrorContains(t, err, cause, source)
	}
}
