package voting

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conclave/conclave/run"
)

// collectVotes runs rule on allVotes, and returns the votes that it used and the size of each batch.
func collectVotes(t *testing.T, rule Rule, optionCount int, allVotes []int) (votes, batchSizes []int) {
	t.Helper()
	votes, err := rule.CollectVotes(optionCount, func(start, end int) ([]int, error) {
		batchSizes = append(batchSizes, end-start)
		return allVotes[start:end], nil
	})
	require.NoError(t, err)
	return votes, batchSizes
}

func TestMajority(t *testing.T) {
	for _, test := range []struct {
		name                                      string
		votes, expectedBatchSizes, expectedLeader []int
	}{
		{"agreement stops after one batch", []int{1, 1, 1, 0, 0}, []int{3}, []int{1}},
		{"disagreement asks more", []int{1, 0, 1, 1, 0}, []int{3, 1}, []int{1}},
		{"a possible tie does not stop", []int{0, 0, 1, 1}, []int{3, 1}, []int{0, 1}},
		{"abstentions do not count", []int{Abstention, Abstention, 2}, []int{2, 1}, []int{2}},
		{"no vote gives no leader", []int{Abstention, Abstention}, []int{2}, nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			rule := Rule{ModelCount: len(test.votes)}
			votes, batchSizes := collectVotes(t, rule, 3, test.votes)
			assert.Equal(t, test.expectedBatchSizes, batchSizes)
			assert.Equal(t, Decision{Leaders: test.expectedLeader}, rule.Decide(3, votes))
		})
	}
	t.Run("stops at the first vote after which the rest cannot change the decision", func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 1))
		for range 2000 {
			optionCount, allVotes := 2+random.IntN(3), make([]int, 1+random.IntN(9))
			for i := range allVotes {
				allVotes[i] = random.IntN(optionCount+1) - 1
			}
			rule := Rule{ModelCount: len(allVotes)}
			votes, _ := collectVotes(t, rule, optionCount, allVotes)
			require.Equal(t, rule.Decide(optionCount, allVotes), rule.Decide(optionCount, votes), allVotes)
			for count := range len(votes) {
				require.False(t, rule.isFinal(optionCount, votes[:count]), allVotes)
			}
		}
	})
}

func TestCalibratedRule(t *testing.T) {
	weights := &run.VoteWeights{Models: []string{"a", "b", "c"}, Confidence: 0.8, MinOptions: 4, MaxOptions: 4,
		Stages: []run.StageWeights{{Weights: []float64{2}}, {Weights: []float64{2, 1}}, {Weights: []float64{3, 1, 1}}}}
	rule := NewCalibratedRule(weights, 0)
	t.Run("stops at the default confidence", func(t *testing.T) {
		votes, batchSizes := collectVotes(t, rule, 4, []int{3, 3, 0})
		assert.Equal(t, []int{2}, batchSizes)
		// e³ / (e³ + 3)
		assert.Equal(t, Decision{Leaders: []int{3}, Probability: 0.87}, rule.Decide(4, votes))
	})
	t.Run("explicit confidence replaces the default", func(t *testing.T) {
		votes, _ := collectVotes(t, NewCalibratedRule(weights, 0.7), 4, []int{3, 3, 0})
		assert.Len(t, votes, 1)
	})
	t.Run("strong model outweighs two weak ones", func(t *testing.T) {
		assert.Equal(t, []int{0}, rule.Decide(4, []int{0, 1, 1}).Leaders)
	})
	t.Run("equal weights tie", func(t *testing.T) {
		assert.Equal(t, []int{1, 2}, rule.Decide(4, []int{Abstention, 1, 2}).Leaders)
	})
	t.Run("evidence is rescaled for fewer options than measured", func(t *testing.T) {
		// Two options without rescaling would give e² / (e² + 1) = 0.88.
		probabilities := EstimateProbabilities(weights, 2, []int{0})
		assert.InDelta(t, 0.8075, probabilities[0], 1e-4)
		assert.InDelta(t, 1, probabilities[0]+probabilities[1], 1e-9)
	})
}

func TestShuffleOptions(t *testing.T) {
	options := []string{"red", "green", "blue", "black"}
	firstCounts := make([]int, len(options))
	for i := range 2000 {
		order := ShuffleOptions(string(rune('A'+i)), "question", options)
		require.Equal(t, []int{0, 1, 2, 3}, slices.Sorted(slices.Values(order)))
		firstCounts[order[0]]++
	}
	for _, count := range firstCounts {
		assert.InDelta(t, 500, count, 80)
	}
}
