package generate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/internal/tools/toolkit"
)

const byteOrderMark = "\ufeff"

// Edit replaces RemoveCount lines, starting at the 1-based StartLine, with Insert.
type Edit struct {
	StartLine, RemoveCount int
	Insert                 []string
}

// Patch is the result of applying edits to a file.
type Patch struct {
	// Content preserves the byte order mark and the line endings of unchanged lines.
	Content string `json:"content"`
	// Diff is a unified diff for git apply. It is empty if nothing changed.
	Diff string `json:"diff"`
	// Written is the path of the file that WriteDiff created.
	Written string `json:"written,omitempty"`
}

// WriteDiff writes the diff to a new file, unless path is empty. It adds a warning if secret masking
// will alter Content or Diff in the tool result.
func (p *Patch) WriteDiff(env toolkit.Env, path string, report *Report) (err error) {
	switch hidden := findSecretLines(p.Content); {
	case path == "" && text.ContainsAny(p.Diff, hidden...):
		report.AddWarning("a secret is masked in diff and content, so neither matches the file; " +
			"set outputPath to get a diff that applies")
	case len(hidden) > 0:
		report.AddWarning("a secret is masked in content, so apply the diff rather than save content over the file")
	}
	if path != "" {
		p.Written, err = env.WriteNewFile(path, p.Diff)
	}
	return err
}

// findSecretLines lists the lines that masking changes.
func findSecretLines(content string) (secretLines []string) {
	masked, count := secrets.Mask(content)
	if count == 0 {
		return nil
	}
	maskedLines := map[string]bool{}
	for _, line := range SplitLines(masked) {
		maskedLines[line] = true
	}
	return slices.DeleteFunc(SplitLines(content), func(line string) bool { return maskedLines[line] })
}

// SplitLines splits decoded text into its lines.
func SplitLines(content string) []string {
	return strings.Split(strings.TrimSuffix(content, "\n"), "\n")
}

// GetIndent returns the leading spaces and tabs of line.
func GetIndent(line string) string {
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// ApplyEdits applies edits, which must not overlap, to the raw content of a file.
func ApplyEdits(path, rawContent string, edits []Edit) (Patch, error) {
	newline := "\n"
	if 2*strings.Count(rawContent, "\r\n") > strings.Count(rawContent, "\n") {
		newline = "\r\n"
	}
	lineOffsets := []int{len(rawContent) - len(strings.TrimPrefix(rawContent, byteOrderMark))}
	for line := range strings.Lines(rawContent[lineOffsets[0]:]) {
		lineOffsets = append(lineOffsets, lineOffsets[len(lineOffsets)-1]+len(line))
	}
	changes := make([]udiff.Edit, len(edits))
	for i, edit := range edits {
		if edit.StartLine < 1 || edit.StartLine+edit.RemoveCount > len(lineOffsets) {
			return Patch{}, fmt.Errorf("edit at line %d is out of range for %s", edit.StartLine, path)
		}
		change := udiff.Edit{Start: lineOffsets[edit.StartLine-1], End: lineOffsets[edit.StartLine-1+edit.RemoveCount]}
		if change.Start == len(rawContent) && len(lineOffsets) > 1 && !strings.HasSuffix(rawContent, "\n") {
			change.New = newline
		}
		for _, line := range edit.Insert {
			change.New += line + newline
		}
		changes[i] = change
	}
	content, err := udiff.Apply(rawContent, changes)
	if err != nil {
		return Patch{}, err
	}
	// A diff with a masked line would not apply, so reduce the context to exclude secrets where possible.
	hidden := findSecretLines(content)
	for context := udiff.DefaultContextLines; ; context-- {
		diff, err := udiff.ToUnified(formatDiffPath("a/"+path), formatDiffPath("b/"+path), rawContent, changes, context)
		if err != nil || context == 1 || !text.ContainsAny(diff, hidden...) {
			return Patch{Content: content, Diff: diff}, err
		}
	}
}

// formatDiffPath quotes or terminates a path that git would otherwise misparse in a diff header.
func formatDiffPath(path string) string {
	if strings.ContainsAny(path, "\"\\\t\r\n") {
		return strconv.Quote(path)
	}
	if strings.Contains(path, " ") {
		return path + "\t"
	}
	return path
}
