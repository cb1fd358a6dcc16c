package governance

import (
	"math"
	"slices"

	"github.com/conclave/conclave/internal/deliberation/scoring"
	"github.com/conclave/conclave/internal/llm/replyschema"
)

// Grade is the aggregate of the QA scores.
type Grade struct {
	Mean, Confidence float64
	Passed           bool
}

// GradeScores passes scores whose mean and minimum both reach their thresholds. Confidence is the normalized mean
// multiplied by the agreement, which is 1 minus the normalized standard deviation.
func (t Thresholds) GradeScores(scores []float64) Grade {
	mean := scoring.RoundScore(scoring.CalculateMean(scores))
	squares := make([]float64, len(scores))
	for i, score := range scores {
		squares[i] = (score - mean) * (score - mean)
	}
	agreement := 1 - math.Sqrt(scoring.CalculateMean(squares))/(replyschema.MaxScore/2)
	return Grade{Mean: mean, Confidence: scoring.RoundScore(mean / replyschema.MaxScore * agreement),
		Passed: mean >= t.QAMean && slices.Min(scores) >= t.QAFloor}
}
