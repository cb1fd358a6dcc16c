package expression

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

const stepData = `{"count":3,"ratio":0.5,"id":12345678901234567890,"due-date":"today","tags":["a","b"],
	"findings":[{"file":"a.go","severity":"high"},{"file":"b.go","severity":"low"}]}`

func newResolver(t *testing.T) Resolver {
	data, err := run.DecodeExactly([]byte(stepData))
	require.NoError(t, err)
	return func(reference run.Reference) (any, error) {
		switch {
		case reference.IsStatus:
			return "completed", nil
		case reference.Root == run.RootFiles:
			return slices.Repeat([]any{"a.go", "b.ts"}, 1000), nil
		}
		return run.GetValueAtPath(data, reference.Path)
	}
}

func TestEvaluate(t *testing.T) {
	for source, expected := range map[run.Expression]string{
		`${{ steps.scan.data.count > 2 && steps.scan.data.ratio < 1 }}`:  `true`,
		`steps.my-scan.data.tags.1 == "b"`:                               `true`,
		`steps["my scan"].data['due-date'] == steps.a.data.due-date`:     `true`,
		`steps.a.data.count - 1`:                                         `2`,
		`steps.a.data.id`:                                                `12345678901234567890`,
		`steps.a.status == "completed"`:                                  `true`,
		`steps.a.data?.missing ?? 7`:                                     `7`,
		`steps.a.data?.missing == null`:                                  `true`,
		`false && steps.a.data.missing`:                                  `false`,
		`"steps.a.data" + 'files'`:                                       `"steps.a.datafiles"`,
		`count(files, # endsWith ".go")`:                                 `1000`,
		`map(filter(steps.a.data.findings, .severity == "high"), .file)`: `["a.go"]`,
		`${{ map(["a"], ({item: #, files: 1})) }}`:                       `[{"files":1,"item":"a"}]`,
		`split(trim(" x\ny "), "\n")`:                                    `["x","y"]`,
		`["steps", null, 1.10]`:                                          `["steps",null,1.10]`,
	} {
		t.Run(string(source), func(t *testing.T) {
			require.NoError(t, Validate(source))

			value, err := Evaluate(t.Context(), source, newResolver(t))

			require.NoError(t, err)
			encoded, err := run.EncodeJSON(value)
			require.NoError(t, err)
			assert.Equal(t, expected, string(encoded))
		})
	}
}

func TestValidateRefuses(t *testing.T) {
	for source, expected := range map[run.Expression]string{
		`${{ true }} && ${{ true }}`:    "expected one expression",
		`${{ }}`:                        "expected one expression",
		`steps.a.data.count >`:          "unexpected token",
		`step.a.data`:                   "unknown name step",
		`steps.a.output`:                "invalid reference steps.a.output",
		`item > 1`:                      "invalid reference item",
		`now() != nil`:                  "unknown name now",
		`reduce(files, #acc + #) != ""`: "unknown name reduce",
		`let a = files; a`:              "let is not supported",
	} {
		t.Run(string(source), func(t *testing.T) {
			err := Validate(source)

			assert.ErrorContains(t, err, expected)
			assert.True(t, run.IsInvalid(err))
		})
	}
}

func TestEvaluateFails(t *testing.T) {
	for name, c := range map[string]struct{ source, expected string }{
		"misspelt field":   {`steps.a.data.cuont == 0`, `unknown field "cuont"; choose from: count`},
		"wrong type":       {`steps.a.data.tags > 1`, "invalid operation"},
		"nested iteration": {`all(files, all(files, all(files, true)))`, errCostLimitExceeded.Error()},
		"exponential growth": {strings.Repeat("map(", 60) + "[1]" + strings.Repeat(", [#, #])", 60),
			errCostLimitExceeded.Error()},
		"large range": {`len(1..100000000) > 0`, "memory budget exceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Evaluate(t.Context(), run.Expression(c.source), newResolver(t))

			assert.ErrorContains(t, err, c.expected)
		})
	}
}
