package vote

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/conclave/conclave/run"
)

func TestGetBatchSize(t *testing.T) {
	const averageBytes = run.MaxLabelledBytes / run.MaxLabelledQuestions
	for _, test := range []struct{ questionCount, questionBytes, modelCount, expectedBatchCount int }{
		{1, 10, 1, 1},
		{100, 10, 3, 13},
		{run.MaxLabelledQuestions, averageBytes, 1, 64},
		{run.MaxLabelledQuestions, averageBytes, run.MaxSeats, 834},
		{256, run.MaxLabelledQuestionBytes, 2, 64},
	} {
		t.Run(fmt.Sprintf("%d questions and %d models", test.questionCount, test.modelCount), func(t *testing.T) {
			questions := slices.Repeat([]run.LabelledQuestion{{Question: strings.Repeat("x", test.questionBytes)}},
				test.questionCount)
			batchCount := 0
			for offset := 0; offset < len(questions); batchCount++ {
				size := getBatchSize(questions, offset, test.modelCount)
				assert.LessOrEqual(t, size*test.modelCount, maxBatchCalls)
				assert.Less(t, size*test.questionBytes, maxBatchBytes+run.MaxLabelledQuestionBytes)
				offset += size
			}
			assert.Equal(t, test.expectedBatchCount, batchCount)
		})
	}
}
