package run

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNormalizeIdempotence(t *testing.T) {
	var request Deliberation
	require.NoError(t, json.Unmarshal([]byte(`{"strategy":"EVALUATE","question":"Which?","rounds":3,"options":["a","b"],
		"criteria":[{"name":"x","weight":"40%"},{"name":"y","weight":2},{"name":"z","weight":"%5"}]}`), &request))
	require.NoError(t, request.Normalize())
	normalized := request
	require.NoError(t, request.Normalize())

	assert.Equal(t, normalized, request)
	assert.Equal(t, []string{"rounds applies only to debate, and was not used"}, request.Warnings)
	assert.Equal(
		t,
		[]Weight{0.4, 2, 0.05},
		[]Weight{*request.Criteria[0].Weight, *request.Criteria[1].Weight, *request.Criteria[2].Weight},
	)
}

func TestInvalidWeights(t *testing.T) {
	for expectedError, criteria := range map[string][]Criterion{
		"every weight is zero": {{Name: "x", Weight: new(Weight(0))}},
		"must be from 0":       {{Name: "x", Weight: new(Weight(-1))}},
		`"y" has no weight`:    {{Name: "x", Weight: new(Weight(1))}, {Name: "y"}},
	} {
		request := Deliberation{Strategy: Evaluate, Question: "?", Options: []string{"a", "b"}, Criteria: criteria}
		assert.ErrorContains(t, request.Normalize(), expectedError)
	}
}

func TestParseDuration(t *testing.T) {
	for source, expected := range map[string]time.Duration{"1h 30m": 90 * time.Minute, "1.5D": 36 * time.Hour, "0s": 0, "-1h": 0, "10": 0, "NaNd": 0} {
		actual, err := ParseDuration(source)
		assert.Equal(t, expected, actual, source)
		assert.Equal(t, expected == 0, IsInvalid(err), source)
	}
}

func TestUsageWithUnpricedCall(t *testing.T) {
	usage := NoUsage().Plus(Usage{Calls: 1, KnownCostUSD: 0.25})
	assert.Equal(t, "$0.25", usage.Cost())
	usage = usage.Plus(Usage{Calls: 1, UnpricedCalls: 1})
	assert.Nil(t, usage.CostUSD)
	assert.Equal(t, "at least $0.25", usage.Cost())
}
