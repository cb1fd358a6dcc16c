package scoring

import (
	"slices"
	"strings"
	"unicode"
)

// WordSet holds the sorted distinct words of a text.
type WordSet []string

// NewWordSet splits a text into its distinct words. Scripts written without
// spaces are split into single characters.
func NewWordSet(s string) WordSet {
	var spaced strings.Builder
	for _, r := range strings.ToLower(s) {
		switch {
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r):
			spaced.WriteRune(r)
		default:
			spaced.WriteByte(' ')
		}
	}
	words := strings.Fields(spaced.String())
	slices.Sort(words)
	return slices.Compact(words)
}

// CalculateSimilarity returns the Jaccard similarity of the two word sets, from 0 to 1.
func (w WordSet) CalculateSimilarity(other WordSet) float64 {
	shared := 0
	for _, word := range w {
		if _, found := slices.BinarySearch(other, word); found {
			shared++
		}
	}
	if shared == 0 {
		return 0
	}
	return float64(shared) / float64(len(w)+len(other)-shared)
}

// GroupDuplicates adds each of n items to the first group whose first item it duplicates, or else to a new group, and
// returns the groups in order.
func GroupDuplicates(n int, isDuplicate func(first, item int) bool) [][]int {
	var groups [][]int
	for item := range n {
		index := slices.IndexFunc(groups, func(group []int) bool { return isDuplicate(group[0], item) })
		if index < 0 {
			groups = append(groups, []int{item})
		} else {
			groups[index] = append(groups[index], item)
		}
	}
	return groups
}
