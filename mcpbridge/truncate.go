package mcpbridge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/llm"
)

const (
	maxVerdictChars = 6000
	minTextChars    = 80
	minListItems    = 3
)

// transcriptFields are the result fields that are truncated before the verdict.
var transcriptFields = []string{"advisorResponses", "peerReviews", "rounds", "verdicts", "reviews", "allIdeas", "panel",
	"execution", "audit", "agents", "steps"}

// truncateToBudget truncates strings and lists until value is within budget tokens, starting with transcriptFields.
func truncateToBudget(value map[string]any, budget int) (truncated map[string]any, changed bool) {
	truncated = value
	for limit := 4000; estimateJSONTokens(truncated) > budget; limit = limit * 3 / 4 {
		if limit == 0 {
			return dropLargestFields(truncated, budget), true
		}
		truncated, changed = truncateValue(value, max(limit, min(maxVerdictChars, 40*limit)), limit).(map[string]any), true
	}
	return truncated, changed
}

// dropLargestFields deletes the largest result fields until value is within budget.
// It handles what truncateValue cannot, such as long keys.
func dropLargestFields(value map[string]any, budget int) map[string]any {
	result, _ := value["result"].(map[string]any)
	for _, name := range slices.SortedFunc(maps.Keys(result), func(a, b string) int { return estimateJSONTokens(result[b]) - estimateJSONTokens(result[a]) }) {
		if estimateJSONTokens(value) > budget {
			delete(result, name)
			result[name+"NotShown"] = "all"
		}
	}
	return value
}

// truncateValue copies value with at most maxChars characters per string, or transcriptChars inside a transcript field.
func truncateValue(value any, maxChars, transcriptChars int) any {
	switch value := value.(type) {
	case string:
		return truncateText(value, max(maxChars, minTextChars))
	case []any:
		truncated := truncateList(value, maxChars, transcriptChars)
		if len(truncated) < len(value) {
			truncated = append(truncated, fmt.Sprintf("… and %d more", len(value)-len(truncated)))
		}
		return truncated
	case map[string]any:
		truncated := map[string]any{}
		for name, member := range value {
			limit := maxChars
			if slices.Contains(transcriptFields, name) || strings.HasPrefix(name, "text-") {
				limit = transcriptChars
			}
			switch list, isList := member.([]any); {
			case name == "runId":
				truncated[name] = member
			case name == "data" && transcriptChars < minTextChars:
				truncated[name] = "…" // A tool's output can have any number of keys.
			case isList:
				// The omitted count is a sibling field, so that the list elements keep one type.
				truncatedList := truncateList(list, limit, transcriptChars)
				truncated[name] = truncatedList
				if len(truncatedList) < len(list) {
					truncated[name+"NotShown"] = len(list) - len(truncatedList)
				}
			default:
				truncated[name] = truncateValue(member, limit, transcriptChars)
			}
		}
		return truncated
	}
	return value
}

func truncateList(list []any, maxChars, transcriptChars int) []any {
	truncated := make([]any, min(len(list), max(maxChars/8, minListItems)))
	for i := range truncated {
		truncated[i] = truncateValue(list[i], maxChars, transcriptChars)
	}
	return truncated
}

// truncateText returns the first maxChars characters of text, with an ellipsis if it was longer.
func truncateText(text string, maxChars int) string {
	for offset := range text {
		maxChars--
		if maxChars < 0 {
			return text[:offset] + "…"
		}
	}
	return text
}

func estimateJSONTokens(value any) int {
	encoded, _ := encodeJSON(value) // value was decoded from JSON, so encoding cannot fail.
	return llm.EstimateTokens(encoded)
}
