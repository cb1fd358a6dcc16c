package codereview

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/llm"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// Segment is a file's diff, or one part of a diff that is too large for a prompt.
type Segment struct {
	Path string `json:"path"`
	// Diff is what a model reads.
	Diff   string `json:"diff"`
	Tokens int    `json:"tokens"`
	// FirstLine and LastLine bound the segment in the new file.
	FirstLine int `json:"firstLine"`
	LastLine  int `json:"lastLine"`
}

// Contains reports whether the segment covers a line of the new version of the file at path.
func (s Segment) Contains(path string, line int) bool {
	return path == s.Path && line >= s.FirstLine && line <= s.LastLine
}

// ComputeDigest returns a short hash of a sequence of strings.
func ComputeDigest(values ...string) string {
	hash := sha256.New()
	for _, value := range values {
		hash.Write(fmt.Appendf(nil, "%d:%s", len(value), value))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// hunkHeaderTokens bounds a hunk's header, whose heading git truncates to 80 bytes.
const hunkHeaderTokens = 60

// SplitFiles returns the segments of the files that are not skipped. Every line of a patch is in exactly one segment,
// and a segment's lines have at most maxTokens.
func SplitFiles(files []run.ChangedFile, maxTokens int) (segments []Segment, err error) {
	for _, file := range files {
		hunks, err := ParsePatch(file.Patch)
		if err != nil {
			return nil, run.Invalid("%s: %v", file.Path, err)
		}
		parts := splitHunks(hunks, maxTokens)
		for i, part := range parts {
			var diff strings.Builder
			diff.WriteString(formatFileHeader(file.ReviewedFile))
			if len(parts) > 1 {
				fmt.Fprintf(&diff, "(part %d of %d of this file's diff)\n", i+1, len(parts))
			}
			for _, hunk := range part {
				diff.WriteString(hunk.String())
			}
			lastLines := part[len(part)-1].Lines
			segments = append(segments, Segment{
				Path: file.Path, Diff: diff.String(), Tokens: llm.EstimateTokens(diff.String()),
				FirstLine: part[0].Lines[0].NewNumber, LastLine: lastLines[len(lastLines)-1].NewNumber,
			})
		}
	}
	return segments, nil
}

func formatFileHeader(file run.ReviewedFile) string {
	oldPath, newPath := text.QuotePath("a/"+cmp.Or(file.OldPath, file.Path)), text.QuotePath("b/"+file.Path)
	switch file.Change {
	case run.FileAdded:
		oldPath = "/dev/null"
	case run.FileDeleted:
		newPath = "/dev/null"
	}
	return "--- " + oldPath + "\n+++ " + newPath + "\n"
}

// splitHunks packs hunks into parts of at most maxTokens. It splits a hunk only if that exceeds a part of its own.
func splitHunks(hunks []Hunk, maxTokens int) [][]Hunk {
	countTokens := func(line DiffLine) int { return llm.EstimateTokens(line.Text) + 2 }
	maxLineTokens := maxTokens - hunkHeaderTokens
	var subhunks []Hunk
	for _, hunk := range hunks {
		var lines []DiffLine
		for _, line := range hunk.Lines {
			lines = append(lines, splitLine(line, maxLineTokens, countTokens)...)
		}
		for _, subhunkLines := range packItems(lines, len(lines), maxLineTokens, countTokens) {
			subhunks = append(subhunks, Hunk{Heading: hunk.Heading, Lines: subhunkLines})
		}
	}
	return packItems(subhunks, len(subhunks), maxTokens, func(hunk Hunk) int {
		return hunkHeaderTokens + sumItems(hunk.Lines, countTokens)
	})
}

// splitLine halves a line until each piece has at most maxTokens.
func splitLine(line DiffLine, maxTokens int, countTokens func(DiffLine) int) []DiffLine {
	if countTokens(line) <= maxTokens {
		return []DiffLine{line}
	}
	runes := []rune(line.Text)
	if len(runes) < 2 {
		return []DiffLine{line}
	}
	first, second := line, line
	first.Text, second.Text = string(runes[:len(runes)/2]), string(runes[len(runes)/2:])
	return slices.Concat(splitLine(first, maxTokens, countTokens), splitLine(second, maxTokens, countTokens))
}

// packItems divides items, in order, into lists of at most maxCount items and maxSize. A larger item is alone.
func packItems[T any](items []T, maxCount, maxSize int, getSize func(T) int) (lists [][]T) {
	listSize := 0
	for _, item := range items {
		itemSize := getSize(item)
		if len(lists) == 0 || len(lists[len(lists)-1]) >= maxCount || listSize+itemSize > maxSize {
			lists, listSize = append(lists, nil), 0
		}
		lists[len(lists)-1] = append(lists[len(lists)-1], item)
		listSize += itemSize
	}
	return lists
}

func sumItems[T any](items []T, getSize func(T) int) (sum int) {
	for _, item := range items {
		sum += getSize(item)
	}
	return sum
}
