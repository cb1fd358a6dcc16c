package gate

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// fileDiff compares a changed file with the versions that it derives from.
type fileDiff struct {
	content string
	parents []string
	// addedLines holds, in order, the lines that no parent has.
	addedLines []int
}

func newFileDiff(content string, parents []string) *fileDiff {
	diff := &fileDiff{content: content, parents: parents}
	for i, parent := range parents {
		added := findAddedLines(parent, content)
		if i > 0 {
			added = slices.DeleteFunc(added, func(line int) bool {
				_, isAdded := slices.BinarySearch(diff.addedLines, line)
				return !isAdded
			})
		}
		diff.addedLines = added
	}
	return diff
}

// listAddedLines returns addedLines, or every line of a new file.
func (d *fileDiff) listAddedLines() (lines []int) {
	if len(d.parents) > 0 {
		return d.addedLines
	}
	for range strings.Lines(d.content) {
		lines = append(lines, len(lines)+1)
	}
	return lines
}

// isEdited reports whether any line from first to last is new. Line 0 is the whole file.
func (d *fileDiff) isEdited(first, last int) bool {
	// A binary or oversized file cannot be compared, so it counts as edited.
	if len(d.parents) == 0 || d.content == "" {
		return true
	}
	if first == 0 {
		return !slices.Contains(d.parents, d.content)
	}
	index, _ := slices.BinarySearch(d.addedLines, first)
	return index < len(d.addedLines) && d.addedLines[index] <= last
}

// findAddedLines lists the lines of after that before does not have, in order.
func findAddedLines(before, after string) (added []int) {
	// A line that only gains a line break has not changed.
	before, after = strings.TrimSuffix(before, "\n")+"\n", strings.TrimSuffix(after, "\n")+"\n"
	line, offset := 1, 0
	for _, edit := range udiff.Lines(before, after) {
		line += strings.Count(before[offset:edit.Start], "\n")
		// Beyond about 100 edits, udiff returns the middle of the file as a single edit.
		replaced := map[string]int{}
		for oldLine := range strings.Lines(before[edit.Start:edit.End]) {
			replaced[oldLine]++
		}
		for newLine := range strings.Lines(edit.New) {
			replaced[newLine]--
			if replaced[newLine] < 0 {
				added = append(added, line)
			}
			line++
		}
		offset = edit.End
	}
	shiftAddedLinesDown(added, strings.Split(after, "\n"))
	return added
}

// shiftAddedLinesDown shifts each block of added lines past identical following lines, as git does, so that the later
// of two copies is reported as added.
func shiftAddedLinesDown(added []int, lines []string) {
	limit := len(lines)
	for end := len(added); end > 0; {
		start := end - 1
		for start > 0 && added[start-1] == added[start]-1 {
			start--
		}
		first, last, shift := added[start], added[end-1], 0
		for last+shift+1 < limit && lines[first+shift-1] == lines[last+shift] {
			shift++
		}
		for i := start; i < end; i++ {
			added[i] += shift
		}
		limit, end = added[start], start
	}
}
