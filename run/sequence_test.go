package run_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

func TestCycleDetection(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		steps := make([]run.SequenceStep, 1+random.IntN(8))
		reaches := map[[2]int]bool{}
		for i := range steps {
			steps[i] = run.SequenceStep{Name: fmt.Sprint(i), MCP: "server", Tool: "tool"}
			for j := range steps {
				if reaches[[2]int{i, j}] = random.IntN(7) == 0; !reaches[[2]int{i, j}] {
					continue
				}
				if steps[i].Params == nil && random.IntN(2) == 0 {
					steps[i].Params = fmt.Appendf(nil, `{"a":["${{ steps.%d.data }}"]}`, j)
				} else {
					steps[i].DependsOn = append(steps[i].DependsOn, fmt.Sprint(j))
				}
			}
		}
		cyclic := false
		for via := range steps {
			for pair := range reaches {
				reaches[pair] = reaches[pair] || reaches[[2]int{pair[0], via}] && reaches[[2]int{via, pair[1]}]
				cyclic = cyclic || pair[0] == pair[1] && reaches[pair]
			}
		}

		stepIndex, err := run.NormalizeSteps(steps)

		require.Equal(t, cyclic, err != nil, "%v: %v", steps, err)
		require.True(t, !cyclic || reaches[[2]int{stepIndex, stepIndex}], "the reported step is on the cycle")
		renormalized := slices.Clone(steps)
		_, _ = run.NormalizeSteps(renormalized)
		require.Equal(t, steps, renormalized)
	}
}

func TestFill(t *testing.T) {
	data, err := run.DecodeExactly([]byte(`{"id":9007199254740993,"list":["a<b"],"text":"say \"${{ project }}\""}`))
	require.NoError(t, err)
	fill := func(template string) (json.RawMessage, error) {
		return run.ResolveReferences(json.RawMessage(template), func(r run.Reference) (any, error) { return run.GetValueAtPath(data, r.Path) })
	}
	for template, expected := range map[string]string{
		`["${{ steps.a.data.id }}",9007199254740995]`:           `[9007199254740993,9007199254740995]`,
		`["${{steps.a.data.list[0]}}${{ steps.a.data.list }}"]`: `["a<b[\"a<b\"]"]`,
		`["${{ steps.a.data.text }}!"]`:                         `["say \"${{ project }}\"!"]`,
		`["$${{ secrets.X }} ${x} {{y}}"]`:                      `["${{ secrets.X }} ${x} {{y}}"]`,
	} {
		filled, err := fill(template)
		require.NoError(t, err)
		assert.Equal(t, expected, string(filled))
	}
	for template, expectedError := range map[string]string{
		`["${{ steps.a.data.ids }}"]`:    "choose from: id, list, text",
		`["${{ steps.a.data.list.1 }}"]`: "has 1 items",
		`["${{ steps.a.score }}"]`:       "steps.NAME.data",
		`["${{ files"]`:                  "unterminated reference",
	} {
		_, err := fill(template)
		assert.ErrorContains(t, err, expectedError)
	}
}
