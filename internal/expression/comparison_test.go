package expression

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func TestComparisonOfDifferentTypesIsAnError(t *testing.T) {
	for source, expectedError := range map[run.Expression]string{
		`steps.a.data.count == "3"`:                     "cannot compare number with string",
		`"3" != steps.a.data.count`:                     "cannot compare string with number",
		`steps.a.data.count == true`:                    "cannot compare number with boolean",
		`steps.a.status == false`:                       "cannot compare string with boolean",
		`steps.a.data.tags == "a"`:                      "cannot compare list with string",
		`steps.a.data == []`:                            "cannot compare object with list",
		`(steps.a.data?.missing ?? 0) == "0"`:           "cannot compare number with string",
		`(steps.a.data.count > 1) == "true"`:            "cannot compare boolean with string",
		`any(steps.a.data.findings, .severity == 3)`:    "cannot compare string with number",
		`steps.a.data.tags == [1, 2]`:                   "cannot compare string with number",
		`({count: steps.a.data.count}) == {count: "3"}`: "cannot compare number with string",
		`steps.a.data.count in ["3", "4", null]`:        "cannot compare number with string",
		`steps.a.data.count not in split("3,4", ",")`:   "cannot compare number with string",
		`steps.a.data.tags.0 in 1..3`:                   "cannot compare string with number",
		`steps.a.data.count in steps.a.data`:            "cannot evaluate number in object",
		`"day" in steps.a.data.due-date`:                "cannot evaluate string in string",
		`steps.a.data.count > "2"`:                      "int > string",
		`steps.a.status in ["completed", "success"]`:    `steps.a.status is never "success"`,
	} {
		t.Run(string(source), func(t *testing.T) {
			_, err := Evaluate(t.Context(), source, newResolver(t))

			assert.ErrorContains(t, err, expectedError)
			assert.True(t, run.IsInvalid(err))
		})
	}
}

func TestValidateRefusesStaticTypeMismatch(t *testing.T) {
	assert.ErrorContains(t, Validate(`len(files) == "0"`), "cannot compare number with string")
}

func TestComparisonOfCompatibleTypes(t *testing.T) {
	for source, expected := range map[run.Expression]bool{
		`steps.a.data.count == 3.0`:                     true,
		`steps.a.data.count != 3`:                       false,
		`steps.a.data.count == null`:                    false,
		`nil != steps.a.data.tags`:                      true,
		`steps.a.data?.missing == "a"`:                  false,
		`steps.a.data.tags == split("a,b", ",")`:        true,
		`steps.a.data.tags == []`:                       false,
		`fromJSON('{"count": 3}') == {count: 3}`:        true,
		`({a: null}) == {b: null}`:                      false,
		`steps.a.data.count in 1..3`:                    true,
		`steps.a.data.count not in ["3", 4]`:            true,
		`steps.a.data.count in [null]`:                  false,
		`steps.a.data?.missing in ["a"]`:                false,
		`"a" in steps.a.data?.missing`:                  false,
		`"count" in steps.a.data`:                       true,
		`steps.a.status in ["completed", "skipped"]`:    true,
		`(len(files) == 0 ? "none" : 1) == 1`:           true,
		`find(steps.a.data.tags, # == "c") == null`:     true,
		`first(map(steps.a.data.tags, len(#))) == 1`:    true,
		`max(steps.a.data.count, 1) == 3 && !(1 == 2)`:  true,
		`count(steps.a.data.tags, # in ["a"]) in [0,1]`: true,
	} {
		t.Run(string(source), func(t *testing.T) {
			value, err := Evaluate(t.Context(), source, newResolver(t))

			require.NoError(t, err)
			assert.Equal(t, expected, value)
		})
	}
}
