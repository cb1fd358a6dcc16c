package run

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parseCriteriaJSON(t *testing.T, list string) (string, error) {
	var inputs []CriterionInput
	require.NoError(t, json.Unmarshal([]byte(list), &inputs))
	criteria, err := ParseCriteria(inputs)
	var formatted []string
	for _, criterion := range criteria {
		if criterion.Weight == nil {
			formatted = append(formatted, criterion.Name)
		} else {
			formatted = append(formatted, fmt.Sprintf("%s:%g", criterion.Name, *criterion.Weight))
		}
	}
	return strings.Join(formatted, "|"), err
}

func TestParseCriteria(t *testing.T) {
	for list, expected := range map[string]string{
		`["Cost=40", "Speed=60%"]`:                                      "Cost:0.4|Speed:0.6",
		`["Cost=1", "Speed=99%"]`:                                       "Cost:0.01|Speed:0.99",
		`["Cost=0.4", "Speed=60%"]`:                                     "Cost:0.4|Speed:0.6",
		`["Cost=2", "Speed=40%"]`:                                       "Cost:2|Speed:0.4",
		`["Cost=40", "Speed=60"]`:                                       "Cost:40|Speed:60",
		`["Cost: 80%", "Speed: 20 %"]`:                                  "Cost:0.8|Speed:0.2",
		`["Cost=40%,Speed=60%"]`:                                        "Cost:0.4|Speed:0.6",
		`["Cost: 2; Time to value: 3;"]`:                                "Cost:2|Time to value:3",
		`["Cost=40% Speed=60%"]`:                                        "Cost:0.4|Speed:0.6",
		`["Cost=40%, 24x7 support=60%"]`:                                "Cost:0.4|24x7 support:0.6",
		`["Cost=40%,24x7 support=60%"]`:                                 "Cost:0.4|24x7 support:0.6",
		`["Cost=4,24x7=6"]`:                                             "Cost:4|24x7:6",
		`["Cost 80%", "Speed (20%)"]`:                                   "Cost:0.8|Speed:0.2",
		`["Maliyet=%40", "Hız=%60"]`:                                    "Maliyet:0.4|Hız:0.6",
		`["Uptime 99.9%", "Cost"]`:                                      "Uptime 99.9%|Cost",
		`["Cost, with support=2"]`:                                      "Cost, with support:2",
		`["p99 <= 200 ms=2"]`:                                           "p99 <= 200 ms:2",
		`["Tier: 1 support=2"]`:                                         "Tier: 1 support:2",
		`["Risk: legal", "Cost"]`:                                       "Risk: legal|Cost",
		`[{"name":"Tier: 1","weight":2}]`:                               "Tier: 1:2",
		`[{"name":"Cost: 80%","weight":null}]`:                          "Cost:0.8",
		`[{"name":"Cost","weight":40},{"name":"Speed","weight":"60%"}]`: "Cost:0.4|Speed:0.6",
	} {
		t.Run(list, func(t *testing.T) {
			parsed, err := parseCriteriaJSON(t, list)
			require.NoError(t, err)
			assert.Equal(t, expected, parsed)
		})
	}
}

func TestParseCriteriaErrors(t *testing.T) {
	for list, expected := range map[string]string{
		`["Cost=30", "Speed=60%"]`:  "mix a number and a percentage",
		`["Cost=40%,Speed"]`:        "expected NAME=WEIGHT",
		`["Cost="]`:                 "expected NAME=WEIGHT",
		`["Cost,Speed"]`:            "ambiguous",
		`["Cost 80%", "Speed 50%"]`: "ambiguous",
		`["Cost=0,4"]`:              "is not a weight",
		`["Cost=lots"]`:             "is not a weight",
		`["Latency<=200"]`:          "comparison",
	} {
		t.Run(list, func(t *testing.T) {
			_, err := parseCriteriaJSON(t, list)
			require.ErrorContains(t, err, expected)
			assert.True(t, IsInvalid(err))
		})
	}
}

func TestStoredCriteriaNormalizeLiterally(t *testing.T) {
	const params = `{"question":"Which?","options":["A","B"],
		"criteria":[{"name":"Cost: 80%","weight":40},{"name":"Speed","weight":"60%"}]}`
	step := SequenceStep{Strategy: Evaluate, Params: Params(params)}
	request, err := step.BuildChildRequest(json.RawMessage(params))
	require.NoError(t, err)
	assert.Equal(t, []Criterion{{Name: "Cost: 80%", Weight: new(Weight(40))}, {Name: "Speed", Weight: new(Weight(0.6))}},
		request.(*Deliberation).Criteria)
	assert.ErrorContains(t, step.ValidateCriteria(), "ambiguous", "a new sequence is refused")

	step.Params = Params(`{"criteria":[{"name":"Cost","weight":"40%"},{"name":"Speed","weight":0.6}]}`)
	assert.NoError(t, step.ValidateCriteria())
}
