// Package codereview holds the deterministic parts of a code review: parsing, splitting and grouping a change, the
// prompts, and the outcome.
package codereview

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// The Marker of a DiffLine.
const (
	MarkerAdded   = '+'
	MarkerRemoved = '-'
)

// DiffLine is one line of a hunk. In the file that lacks the line, its number is that of the following line.
type DiffLine struct {
	Marker               byte
	Text                 string
	OldNumber, NewNumber int
}

// Hunk is a contiguous part of a file's diff.
type Hunk struct {
	// Heading is the declaration that precedes the hunk, if git found one.
	Heading string
	Lines   []DiffLine
}

// ParsePatch parses the hunks of one file, which have no file header.
func ParsePatch(patch string) ([]Hunk, error) {
	if patch == "" {
		return nil, nil
	}
	source := "diff --git a/f b/f\n--- a/f\n+++ b/f\n" + strings.TrimSuffix(patch, "\n") + "\n"
	files, _, err := gitdiff.Parse(strings.NewReader(source))
	if err == nil && (len(files) != 1 || len(files[0].TextFragments) == 0) {
		err = errors.New("expected the hunks of one file")
	}
	if err != nil {
		return nil, fmt.Errorf("parse the patch: %w", err)
	}
	var hunks []Hunk
	for _, fragment := range files[0].TextFragments {
		hunk := Hunk{Heading: fragment.Comment}
		oldNumber := getFirstLineNumber(fragment.OldPosition, fragment.OldLines)
		newNumber := getFirstLineNumber(fragment.NewPosition, fragment.NewLines)
		for _, line := range fragment.Lines {
			content := strings.TrimSuffix(line.Line, "\n")
			hunk.Lines = append(hunk.Lines, DiffLine{line.Op.String()[0], content, oldNumber, newNumber})
			if line.Old() {
				oldNumber++
			}
			if line.New() {
				newNumber++
			}
		}
		hunks = append(hunks, hunk)
	}
	return hunks, nil
}

// getFirstLineNumber converts a hunk header's position, which is the preceding line if lineCount is 0.
func getFirstLineNumber(position, lineCount int64) int {
	if lineCount == 0 {
		position++
	}
	return int(position)
}

// ListOldLines returns the hunk's lines that are in the old file.
func (h Hunk) ListOldLines() []DiffLine { return h.omitLines(MarkerAdded) }

// ListNewLines returns the hunk's lines that are in the new file.
func (h Hunk) ListNewLines() []DiffLine { return h.omitLines(MarkerRemoved) }

func (h Hunk) omitLines(marker byte) (lines []DiffLine) {
	for _, line := range h.Lines {
		if line.Marker != marker {
			lines = append(lines, line)
		}
	}
	return lines
}

// String formats the hunk as in a unified diff.
func (h Hunk) String() string {
	formatRange := func(firstNumber, lineCount int) string {
		if lineCount == 0 {
			firstNumber--
		}
		return fmt.Sprintf("%d,%d", firstNumber, lineCount)
	}
	var formatted strings.Builder
	header := fmt.Sprintf("@@ -%s +%s @@ %s", formatRange(h.Lines[0].OldNumber, len(h.ListOldLines())),
		formatRange(h.Lines[0].NewNumber, len(h.ListNewLines())), h.Heading)
	formatted.WriteString(strings.TrimSpace(header) + "\n")
	for _, line := range h.Lines {
		formatted.WriteByte(line.Marker)
		formatted.WriteString(line.Text + "\n")
	}
	return formatted.String()
}

// ListAddedLines returns the set of line numbers that hunks add to the new file.
func ListAddedLines(hunks []Hunk) map[int]bool {
	addedLines := map[int]bool{}
	for _, hunk := range hunks {
		for _, line := range hunk.Lines {
			if line.Marker == MarkerAdded {
				addedLines[line.NewNumber] = true
			}
		}
	}
	return addedLines
}
