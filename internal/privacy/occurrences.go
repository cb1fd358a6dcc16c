package privacy

import (
	"slices"

	"github.com/conclave/conclave/internal/ascii"
)

// findOccurrences returns each occurrence of a key of kindByValue in text that is
// not part of a longer number or, for a name, of a longer word.
func findOccurrences(text string, kindByValue map[string]string) (found []span) {
	if len(kindByValue) == 0 {
		return nil
	}
	// Indexing lengths by prefix keeps the time independent of the number of values.
	const maxPrefixLength = 8
	prefixLength := maxPrefixLength
	for value := range kindByValue {
		prefixLength = max(1, min(prefixLength, len(value)))
	}
	var isFirstByte [256]bool
	lengthsByPrefix := map[string][]int{}
	for value := range kindByValue {
		if value == "" {
			continue
		}
		prefix := value[:prefixLength]
		isFirstByte[value[0]] = true
		if index, exists := slices.BinarySearch(lengthsByPrefix[prefix], len(value)); !exists {
			lengthsByPrefix[prefix] = slices.Insert(lengthsByPrefix[prefix], index, len(value))
		}
	}
	for start := 0; start+prefixLength <= len(text); start++ {
		if !isFirstByte[text[start]] || ascii.IsDigit(ascii.GetByte(text, start-1)) {
			continue
		}
		for _, length := range slices.Backward(lengthsByPrefix[text[start:start+prefixLength]]) {
			end := start + length
			if end > len(text) || ascii.IsDigit(ascii.GetByte(text, end)) {
				continue
			}
			kind, exists := kindByValue[text[start:end]]
			if exists && (kind != Person ||
				!ascii.IsLetter(ascii.GetByte(text, start-1)) && !ascii.IsLetter(ascii.GetByte(text, end))) {
				found = append(found, span{kind, start, end})
				break
			}
		}
	}
	return found
}
