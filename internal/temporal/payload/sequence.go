package payload

import "github.com/conclave/conclave/run"

// Activity type names for the if, forEach and run steps of a sequence.
const (
	ActivityEvaluateStep = "EvaluateStep"
	ActivityCollectItems = "CollectItems"
	ActivityRunCommand   = "RunCommand"
)

// SignalChildReview carries a ChildReview to a parent run.
const SignalChildReview = "childReview"

// ChildReview reports a child run's open review, because clients poll only the parent. Review is nil once it closes.
type ChildReview struct {
	ChildID string      `json:"childId"`
	Review  *run.Review `json:"review,omitempty"`
}

// StepEvaluation is the result of ActivityEvaluateStep: the values of a step's if and forEach.
type StepEvaluation struct {
	IsConditionFalse bool `json:"isConditionFalse,omitempty"`
	// SkippedSource names a skipped step whose data an expression read.
	SkippedSource string `json:"skippedSource,omitempty"`
	Items         []Item `json:"items,omitempty"`
	// Inputs replaces StepCall.Inputs in each item's call. Large ones are stored, so that no call repeats them.
	Inputs map[string]run.Output `json:"inputs,omitempty"`
}

// Item is one element of a forEach list.
type Item struct {
	// Key identifies the element by its value, so that a retry finds it in a list that has changed.
	Key string `json:"key"`
	// Label is the start of the value, on one line.
	Label string     `json:"label"`
	Value run.Output `json:"value"`
}

// ItemOutputs is the input of ActivityCollectItems, which joins Outputs into one list.
type ItemOutputs struct {
	Outputs []run.Output `json:"outputs"`
	// MaxInlineOutputBytes is as in StepCall.
	MaxInlineOutputBytes int `json:"maxInlineOutputBytes"`
}
