package run

// CalibrationReport is the result of a Calibration. Accuracies are from 0 to 1.
type CalibrationReport struct {
	// QuestionCount is the size of the labelled set. AnsweredCount is lower until the run completes.
	QuestionCount int `json:"questionCount"`
	AnsweredCount int `json:"answeredCount"`
	// Models is ordered by descending accuracy. BestSingle is its first entry.
	Models     []ModelAccuracy `json:"models"`
	BestSingle ModelAccuracy   `json:"bestSingle,omitzero"`
	// Majority is the vote without a calibration.
	Majority RuleAccuracy `json:"majority,omitzero"`
	// Vote is the calibrated vote, cross-validated and with early stopping.
	Vote VoteAccuracy `json:"vote,omitzero"`
	// Curve is the cross-validated vote at several values of confidence, in ascending order.
	Curve []RuleAccuracy `json:"curve,omitempty"`
	// Conclusion states in a sentence whether the vote beat BestSingle.
	Conclusion string `json:"conclusion,omitempty"`
	// Weights is fitted to all questions. No figure of the report comes from it.
	Weights *VoteWeights `json:"weights,omitempty"`
	// Saved is set when Weights was saved for later votes.
	Saved bool `json:"saved,omitempty"`
}

// ModelAccuracy measures one model. An abstention counts as a wrong answer.
type ModelAccuracy struct {
	Model           string  `json:"model"`
	Accuracy        float64 `json:"accuracy"`
	AbstentionCount int     `json:"abstentionCount"`
	// MeanCostUSD is the cost per question. It is nil for recorded answers.
	MeanCostUSD *float64 `json:"meanCostUsd"`
}

// RuleAccuracy measures a voting rule. A tie of n options that include the answer counts as 1/n.
type RuleAccuracy struct {
	// Confidence is the probability at which the rule stops, or 0 for a majority.
	Confidence float64 `json:"confidence,omitempty"`
	Accuracy   float64 `json:"accuracy"`
	TieCount   int     `json:"tieCount"`
	// MeanCalls and MeanCostUSD are per question. MeanCostUSD is nil for recorded answers.
	MeanCalls   float64  `json:"meanCalls"`
	MeanCostUSD *float64 `json:"meanCostUsd"`
}

// VoteAccuracy measures the calibrated vote against the best single model.
type VoteAccuracy struct {
	RuleAccuracy
	// CalibrationError is the expected calibration error of the vote's probabilities, over ten bins.
	CalibrationError float64 `json:"calibrationError"`
	// Gain is Accuracy minus the best single model's. GainInterval is its paired 95% confidence interval.
	Gain         float64    `json:"gain"`
	GainInterval [2]float64 `json:"gainInterval"`
}
