package snapshot

import (
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/conclave/conclave/internal/secrets"
	"github.com/conclave/conclave/internal/text"
)

// LineRange is an inclusive range of 1-based lines.
type LineRange struct{ Start, End int }

const (
	maxQuoteBytes   = 16 << 10
	maxQuoteMatches = 100
	// maxQuoteCandidates bounds the occurrences of a quote's first segment that are examined.
	maxQuoteCandidates = 10_000
	// maxGapBytes bounds the text that a mask or an ellipsis line in a quote stands for.
	maxGapBytes = 2000
	// gapMarker separates a quote's segments. Text files have no NUL.
	gapMarker = "\x00"
)

var (
	// lineNumberPrefix matches "12| ", "12: ", "12\t", "L12: " and "dir/file.go:12| ".
	lineNumberPrefix = text.NewLazyRegexp(`(?m)^[ \t]*(?:[^\s:|]+:)?L?\d+(?:[ ]*[|:│→]|\t|$)`)
	codeFence        = text.NewLazyRegexp("(?m)^[ \t]*```\\w*[ \t]*$|\\A\\s*`+|`+\\s*\\z")
	removedDiffLine  = text.NewLazyRegexp(`(?m)^(?:-.*|@@ .*|\+)`)
	ellipsisLine     = text.NewLazyRegexp(`(?m)^[ \t]*(?://|#)?[ \t]*(?:\.\.\.|…)[ \t]*$`)
)

// LocateQuote returns the file's path in the snapshot, and the ranges that FindQuote finds in it. There is no range
// if the quote, or the file, is missing. An error is an I/O failure.
func (s *Snapshot) LocateQuote(ctx context.Context, name, quote string) (path string, ranges []LineRange, err error) {
	content, err := s.ReadFile(ctx, name)
	if IsFileError(err) {
		return name, nil, nil
	}
	if err != nil {
		return name, nil, err
	}
	file, err := s.FindFile(name)
	return file.Path, FindQuote(content, quote), err
}

// FindQuote returns the lines of each occurrence of quote in content, in order. It ignores whitespace and line
// endings. If the quote does not occur as written, it also ignores code fences, line-number prefixes and diff markers,
// and lets a mask or a line of "..." stand for other text. A match never starts or ends inside a word, and a quote
// with no letter or digit has none.
func FindQuote(content, quote string) []LineRange {
	if len(quote) > maxQuoteBytes {
		return nil
	}
	document := newCompactText(content)
	quote = text.NormalizeLineEndings(strings.ReplaceAll(quote, gapMarker, ""))
	unfenced := codeFence().ReplaceAllString(quote, "")
	unnumbered := lineNumberPrefix().ReplaceAllString(unfenced, "")
	variants := []string{quote, unfenced, unnumbered, removedDiffLine().ReplaceAllString(unfenced, ""),
		removedDiffLine().ReplaceAllString(trimLineStarts(unnumbered), "")}
	for _, variant := range slices.Clone(variants) {
		variants = append(variants, markGaps(variant))
	}
	for i, variant := range variants {
		if slices.Index(variants, variant) < i {
			continue
		}
		if ranges := document.findSegments(splitSegments(variant)); len(ranges) > 0 {
			return ranges
		}
	}
	return nil
}

// trimLineStarts removes the one space that follows a line number.
func trimLineStarts(quote string) string {
	return strings.TrimPrefix(strings.ReplaceAll(quote, "\n ", "\n"), " ")
}

// markGaps replaces secrets, masks and ellipsis lines by gapMarker. A secret can be masked in only one of the quote
// and the file, since detection depends on context.
func markGaps(quote string) string {
	quote, _ = secrets.Mask(quote)
	for _, mask := range slices.Backward(secrets.FindMasks(quote)) {
		quote = quote[:mask.Start] + gapMarker + quote[mask.End:]
	}
	return ellipsisLine().ReplaceAllString(quote, gapMarker)
}

func splitSegments(quote string) []string {
	if !strings.ContainsFunc(quote, isWordRune) {
		return nil
	}
	return strings.FieldsFunc(newCompactText(quote).compact, isNUL)
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// compactText is a text without its whitespace.
type compactText struct {
	source, compact string
	// sourceOffsets maps each byte of compact to its offset in source.
	sourceOffsets []int32
}

func newCompactText(source string) compactText {
	var compact strings.Builder
	sourceOffsets := make([]int32, 0, len(source))
	for offset := 0; offset < len(source); {
		r, size := utf8.DecodeRuneInString(source[offset:])
		if !unicode.IsSpace(r) && r != '\uFEFF' {
			compact.WriteString(source[offset : offset+size])
			for i := range size {
				sourceOffsets = append(sourceOffsets, int32(offset+i))
			}
		}
		offset += size
	}
	return compactText{source: source, compact: compact.String(), sourceOffsets: sourceOffsets}
}

// findSegments finds segments in order, each at most maxGapBytes after the one before.
func (t compactText) findSegments(segments []string) (ranges []LineRange) {
	line, countedBytes := 1, 0
	for offset, candidateCount := 0, 0; len(segments) > 0 && candidateCount < maxQuoteCandidates; candidateCount++ {
		index := strings.Index(t.compact[offset:], segments[0])
		if index < 0 || len(ranges) == maxQuoteMatches {
			break
		}
		start := offset + index
		offset = start + 1
		end, isMatch := t.matchRemainingSegments(start+len(segments[0]), segments[1:])
		if !isMatch {
			continue
		}
		sourceStart, sourceEnd := int(t.sourceOffsets[start]), int(t.sourceOffsets[end-1])+1
		if t.isInsideWord(sourceStart) || t.isInsideWord(sourceEnd) {
			continue
		}
		line, countedBytes = line+strings.Count(t.source[countedBytes:sourceStart], "\n"), sourceStart
		found := LineRange{Start: line, End: line + strings.Count(t.source[sourceStart:sourceEnd], "\n")}
		if !slices.Contains(ranges, found) {
			ranges = append(ranges, found)
		}
		offset = end
	}
	return ranges
}

func (t compactText) matchRemainingSegments(offset int, segments []string) (end int, isMatch bool) {
	for _, segment := range segments {
		index := strings.Index(t.compact[offset:min(len(t.compact), offset+maxGapBytes+len(segment))], segment)
		if index < 0 {
			return 0, false
		}
		offset += index + len(segment)
	}
	return offset, true
}

// isInsideWord reports whether offset splits an identifier or a number. Scripts without spaces have no such boundary.
func (t compactText) isInsideWord(offset int) bool {
	before, _ := utf8.DecodeLastRuneInString(t.source[:offset])
	after, _ := utf8.DecodeRuneInString(t.source[offset:])
	return isWordRune(before) && isWordRune(after) && max(before, after) < 0x0E00
}
