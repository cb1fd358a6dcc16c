package run

// Effort is how much a model reasons before it answers.
type Effort string

// Effort levels.
const (
	EffortLow    Effort = "low"
	EffortMedium Effort = "medium"
	EffortHigh   Effort = "high"
)

// Efforts lists the effort levels in ascending order.
func Efforts() []Effort { return []Effort{EffortLow, EffortMedium, EffortHigh} }
