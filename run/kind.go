package run

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
)

// Kind is the type of a run.
type Kind string

// Kinds of run.
const (
	Council     Kind = "council"
	Debate      Kind = "debate"
	Brainstorm  Kind = "brainstorm"
	Evaluate    Kind = "evaluate"
	SpecReview  Kind = "spec-review"
	CodeReview  Kind = "code-review"
	Vote        Kind = "vote"
	Governance  Kind = "governance"
	Calibration Kind = "calibration"
	Check       Kind = "check"
	Sequence    Kind = "sequence"
)

// strategyRules is how a strategy validates a Deliberation.
type strategyRules struct {
	kind               Kind
	isQuestionOptional bool
	// normalize, if set, validates the strategy's own fields and fills in their defaults.
	normalize func(*Deliberation) error
}

func listStrategyRules() []strategyRules {
	return []strategyRules{
		{kind: Council},
		{kind: Debate, normalize: (*Deliberation).normalizeDebate},
		{kind: Brainstorm},
		{kind: Evaluate, normalize: (*Deliberation).normalizeEvaluation},
		{kind: SpecReview, normalize: (*Deliberation).normalizeSpecReview, isQuestionOptional: true},
		{kind: CodeReview, normalize: (*Deliberation).normalizeCodeReview, isQuestionOptional: true},
		{kind: Vote, normalize: (*Deliberation).normalizeVote},
	}
}

func getStrategyRules(kind Kind) strategyRules {
	return listStrategyRules()[slices.Index(Strategies(), kind)]
}

// Strategies lists the kinds that a Deliberation can have.
func Strategies() (kinds []Kind) {
	for _, rules := range listStrategyRules() {
		kinds = append(kinds, rules.kind)
	}
	return kinds
}

// Kinds lists every kind.
func Kinds() []Kind {
	return append(Strategies(), Governance, Check, Sequence, Calibration, ToolApproval)
}

// IsStrategy reports whether k is one of Strategies.
func (k Kind) IsStrategy() bool { return slices.Contains(Strategies(), k) }

// WorkflowType is the kind's name in Temporal, such as "SpecReview".
func (k Kind) WorkflowType() string {
	name := ""
	for word := range strings.SplitSeq(string(k), "-") {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return name
}

// ParseChoice returns the choice that matches name, ignoring case and punctuation. The error lists the valid choices.
func ParseChoice[T ~string](label, name string, choices []T) (T, error) {
	valid := make([]string, len(choices))
	for i, choice := range choices {
		if text.FoldName(string(choice)) == text.FoldName(name) {
			return choice, nil
		}
		valid[i] = string(choice)
	}
	return "", Invalid("unknown %s %q; choose from: %s", label, text.TruncateLine(name, 60), strings.Join(valid, ", "))
}
