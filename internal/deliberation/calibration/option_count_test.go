package calibration_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/internal/deliberation/calibration"
	"github.com/conclave/conclave/internal/deliberation/calibration/calibrationtest"
	"github.com/conclave/conclave/internal/deliberation/voting"
)

// newGuessingPanel returns models that know a fixed share of the answers, and otherwise guess among optionCount.
func newGuessingPanel(optionCount int, correlation float64) calibrationtest.Panel {
	panel := calibrationtest.Panel{OptionCount: optionCount, Correlation: correlation}
	for _, knownShare := range []float64{0.55, 0.5, 0.45, 0.4, 0.35} {
		panel.Models = append(panel.Models,
			calibrationtest.Model{Accuracy: knownShare + (1-knownShare)/float64(optionCount)})
	}
	return panel
}

func TestProbabilityForOtherOptionCounts(t *testing.T) {
	for _, test := range []struct {
		measuredCounts []int
		askedCount     int
		// maxExcess and maxShortfall bound the mean probability minus the accuracy.
		maxExcess, maxShortfall float64
	}{
		{[]int{10}, 2, 0.02, 0.02},
		{[]int{10}, 4, 0.02, 0.02},
		{[]int{4}, 2, 0.02, 0.02},
		{[]int{2}, 4, 0.02, 0.1},
		{[]int{4}, 10, 0.02, 0.1},
		{[]int{2}, 10, 0.02, 0.2},
		{[]int{2, 10}, 2, 0.05, 0.02},
		{[]int{2, 10}, 4, 0.02, 0.02},
		{[]int{2, 10}, 10, 0.02, 0.1},
	} {
		for _, correlation := range []float64{0, 0.4, 0.7} {
			name := fmt.Sprintf("measured %v, asked %d, correlation %g", test.measuredCounts, test.askedCount,
				correlation)
			t.Run(name, func(t *testing.T) {
				heldOut := newGuessingPanel(test.askedCount, correlation).GenerateDataset(1000, 4000)
				var samples []voting.Sample
				for _, optionCount := range test.measuredCounts {
					samples = append(samples,
						newGuessingPanel(optionCount, correlation).GenerateDataset(1, 2000).Samples...)
				}
				weights := calibration.FitWeights(heldOut.Models, samples)
				accuracy, probability, _ := measureOnDataset(weights, heldOut)
				t.Logf("accuracy %.3f, probability %.3f", accuracy, probability)
				assert.LessOrEqual(t, probability, accuracy+test.maxExcess)
				assert.GreaterOrEqual(t, probability, accuracy-test.maxShortfall)
			})
		}
	}
}
