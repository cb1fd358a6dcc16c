package llm

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// ExtractJSON returns the last JSON value in reply, skipping reasoning, prose and code fences. If the last value
// is invalid, it returns an error instead of an earlier value. It is deterministic, so workflows may call it.
func ExtractJSON(reply string) (string, error) {
	tag := reasoningTags[0]
	if before, after, ok := strings.Cut(reply, "\n"+tag.close+"\n"); ok && !strings.Contains(before, tag.open) {
		reply = after
	}
	candidates := findJSON(reply, true)
	if len(candidates) == 0 {
		return "", errors.New("the reply holds no JSON object")
	}
	last := candidates[len(candidates)-1]
	if err := json.Unmarshal([]byte(last), new(json.RawMessage)); err != nil {
		return "", fmt.Errorf("the reply is not valid JSON: %w", err)
	}
	return last, nil
}

// FindAllJSON returns every JSON object, valid or not, after the reply's leading reasoning.
func FindAllJSON(reply string) []string { return findJSON(reply, false) }

func findJSON(reply string, skipsLaterReasoning bool) (candidates []string) {
	for rest := skipLeadingReasoning(reply); rest != ""; {
		if after, found := skipReasoningBlock(rest); found && skipsLaterReasoning {
			rest = after
		} else if hasJSONPrefix(rest) {
			end := findJSONEnd(rest)
			if len(candidates) == 0 || strings.Contains(rest[:end], `"`) { // a bare {} after the answer is prose
				candidates = append(candidates, rest[:end])
			}
			rest = rest[end:]
		} else {
			rest = rest[1:]
		}
	}
	return candidates
}

// hasJSONPrefix reports whether s starts with a JSON object or an array of objects.
func hasJSONPrefix(s string) bool {
	const space = " \t\r\n"
	if s[0] == '[' {
		s = strings.TrimLeft(s[1:], space)
	}
	objectBody, ok := strings.CutPrefix(s, "{")
	if !ok {
		return false
	}
	objectBody = strings.TrimLeft(objectBody, space)
	return strings.HasPrefix(objectBody, `"`) || strings.HasPrefix(objectBody, "}")
}

// findJSONEnd returns the offset after the bracket that matches the first one in s, or len(s).
func findJSONEnd(s string) int {
	depth, quoted := 0, false
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}
