package render

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/run"
)

// WarningGroup is one warning, or all the warnings that end with the same call error.
type WarningGroup struct {
	Messages []string
	// Cause is the shared call error. It is empty if the run's error already contains it.
	Cause string
}

// GroupWarnings moves each call error out of the warnings that repeat it.
func GroupWarnings(envelope run.Envelope) []WarningGroup {
	var groups []WarningGroup
	groupIndexes := map[string]int{}
	for _, warning := range envelope.Warnings {
		callIndex := slices.IndexFunc(envelope.Trace, func(call run.Call) bool {
			return call.Error != "" && strings.HasSuffix(warning, ": "+call.Error)
		})
		if callIndex < 0 {
			groups = append(groups, WarningGroup{Messages: []string{warning}})
			continue
		}
		cause := envelope.Trace[callIndex].Error
		index, exists := groupIndexes[cause]
		if !exists {
			index = len(groups)
			groupIndexes[cause] = index
			groups = append(groups, WarningGroup{})
		}
		groups[index].Messages = append(groups[index].Messages, strings.TrimSuffix(warning, ": "+cause)+".")
		if !strings.Contains(envelope.Error, cause) {
			groups[index].Cause = cause
		}
	}
	return groups
}
