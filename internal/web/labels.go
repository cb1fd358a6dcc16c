package web

import (
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
)

// abbreviateNames maps the name of each item to its label from abbreviateLabels.
func abbreviateNames[T any](items []T, limit int, getName func(T) string) map[string]string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = getName(item)
	}
	labels := map[string]string{}
	for i, label := range abbreviateLabels(names, limit) {
		labels[names[i]] = label
	}
	return labels
}

// abbreviateLabels shortens each name to about limit characters, and keeps distinct names distinct.
// Names with a long common prefix keep their start and the part where they differ.
func abbreviateLabels(names []string, limit int) []string {
	labels := make([]string, len(names))
	for i, name := range names {
		labels[i] = text.TruncateLine(name, limit)
	}
	for _, i := range findDuplicateIndexes(labels) {
		labels[i] = elideCommonPrefix(names[i], names, limit)
	}
	for _, i := range findDuplicateIndexes(labels) {
		labels[i] = names[i]
	}
	return labels
}

func findDuplicateIndexes(labels []string) (indexes []int) {
	counts := map[string]int{}
	for _, label := range labels {
		counts[label]++
	}
	for i, label := range labels {
		if counts[label] > 1 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// elideCommonPrefix removes the middle of the longest prefix that name shares with another of names.
func elideCommonPrefix(name string, names []string, limit int) string {
	runes, prefixLength := []rune(name), 0
	for _, other := range names {
		if other != name {
			prefixLength = max(prefixLength, getCommonPrefixLength(runes, []rune(other)))
		}
	}
	headLength := limit / 3
	tailStart := prefixLength - headLength
	if tailStart <= headLength {
		return name
	}
	// Resume at a word boundary where there is one.
	tailStart += slices.Index(runes[tailStart:prefixLength], ' ') + 1
	head := strings.TrimSpace(string(runes[:headLength]))
	return head + "…" + text.TruncateLine(string(runes[tailStart:]), limit-headLength-1)
}

func getCommonPrefixLength(a, b []rune) int {
	length := 0
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}
