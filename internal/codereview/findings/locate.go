package findings

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/snapshot"
	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// Reasons for discarding a candidate.
const (
	ReasonUnknownFile  = "the file is not in the project"
	ReasonMissingQuote = "the quote is not in the file"
)

// Bounds on what a finding repeats from a file or a reply.
const (
	excerptContextLines = 2
	maxExcerptLines     = 24
	maxExcerptLineBytes = 240
	maxTitleLength      = 120
)

// Located is a finding whose quote is in the code.
type Located struct {
	run.CodeFinding
	// Finders holds the ids of the seats that reported it.
	Finders []string
	// Segments holds the indexes of the segments that show it, or else of those that its finder read.
	Segments []int
	// anchor distinguishes the quoted lines from identical ones in the file, as computeAnchor returns it.
	anchor string
}

// Locate finds the quote of every candidate in groups. It returns the others as discarded, each once.
func (s *Source) Locate(
	ctx context.Context, groups []codereview.Group, segments []codereview.Segment,
) (located []Located, discarded []run.DiscardedFinding, err error) {
	discardedIndexes := map[[3]string]int{}
	for _, group := range groups {
		for _, candidate := range group.Candidates {
			finding := Located{CodeFinding: newFinding(candidate), Finders: []string{candidate.Finder}}
			isInGroup := func(line int) bool {
				return slices.ContainsFunc(group.Segments, func(i int) bool {
					return segments[i].Contains(finding.File, line)
				})
			}
			reason, err := s.locateQuote(ctx, &finding, isInGroup)
			if err == nil && reason == "" {
				finding.Suggestion, finding.Replacement, err = s.buildSuggestion(finding.CodeFinding,
					candidate.Suggestion)
			}
			if err != nil {
				return nil, nil, err
			}
			if reason == "" {
				finding.Segments = findSegments(segments, finding.CodeFinding, group.Segments)
				located = append(located, finding)
				continue
			}
			key := [3]string{finding.File, finding.Quote, finding.Title}
			if index, isRepeated := discardedIndexes[key]; isRepeated {
				discarded[index].FoundBy = appendDistinct(discarded[index].FoundBy, finding.FoundBy...)
			} else {
				discardedIndexes[key] = len(discarded)
				discarded = append(discarded, run.DiscardedFinding{CodeFinding: finding.CodeFinding, Reason: reason})
			}
		}
	}
	return located, discarded, nil
}

// LocateStatic converts a static finding, so that it can be verified like the others.
func (s *Source) LocateStatic(ctx context.Context, static run.Finding, segments []codereview.Segment) (Located, error) {
	content, err := s.snapshot.ReadFile(ctx, static.File)
	if err != nil {
		return Located{}, err
	}
	finding := newFinding(codereview.Candidate{
		File: static.File, Severity: static.Severity, Title: static.Rule, Description: static.Message,
		Model: "static/" + static.Rule,
	})
	finding.Fingerprint = static.Fingerprint
	if strings.HasPrefix(static.Rule, "secret/") || strings.HasSuffix(static.Rule, "-injection") {
		finding.Category = codereview.CategorySecurity
	}
	lines := strings.Split(content, "\n")
	finding.Line, finding.EndLine = min(static.Line, len(lines)), min(max(static.Line, static.EndLine), len(lines))
	finding.Excerpt = buildExcerpt(lines, 1, finding.Line, finding.EndLine)
	finding.Quote = text.TruncateLine(lines[finding.Line-1], maxExcerptLineBytes)
	return Located{CodeFinding: finding, Segments: findSegments(segments, finding, nil)}, nil
}

func newFinding(candidate codereview.Candidate) run.CodeFinding {
	return run.CodeFinding{
		File: candidate.File, Quote: candidate.Quote, Severity: candidate.Severity,
		Category:    cmp.Or(candidate.Category, codereview.CategoryBug),
		Title:       text.TruncateLine(cmp.Or(candidate.Title, candidate.Description, candidate.Quote), maxTitleLength),
		Description: candidate.Description, FoundBy: []string{candidate.Model},
		Verification: run.Verification{Verdict: run.FindingUnverified},
	}
}

func findSegments(segments []codereview.Segment, finding run.CodeFinding, fallback []int) []int {
	index := slices.IndexFunc(segments, func(segment codereview.Segment) bool {
		return segment.Contains(finding.File, finding.Line) || segment.Contains(finding.File, finding.EndLine) ||
			segment.Path == finding.File && finding.OldLine > 0 && segment.FirstLine == finding.Line+1
	})
	if index < 0 {
		return fallback
	}
	return []int{index}
}

// locateQuote sets the file, lines and excerpt of finding, or returns why it cannot. Among several occurrences, it
// prefers added lines, then removed ones, then those that the finder was shown.
func (s *Source) locateQuote(
	ctx context.Context, finding *Located, isInGroup func(line int) bool,
) (discardReason string, err error) {
	path, exists := s.resolvePath(finding.File)
	if !exists {
		return ReasonUnknownFile, nil
	}
	finding.File = path
	content := ""
	// FindFile ignores case, so it could return another file for a deleted one.
	if file, _ := s.snapshot.FindFile(path); file.Path == path {
		if content, err = s.snapshot.ReadFile(ctx, path); err != nil && !snapshot.IsFileError(err) {
			return "", err
		}
	}
	lines := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
	addedLines := codereview.ListAddedLines(s.hunksByPath[path])
	getPriority := func(occurrence snapshot.LineRange) (priority int) {
		if hasLineIn(addedLines, occurrence.Start, occurrence.End) {
			priority += 2
		}
		if isInGroup(occurrence.Start) {
			priority++
		}
		return priority
	}
	var best snapshot.LineRange
	if occurrences := snapshot.FindQuote(content, finding.Quote); len(occurrences) > 0 {
		best = slices.MaxFunc(occurrences, func(a, b snapshot.LineRange) int { return getPriority(a) - getPriority(b) })
	}
	switch {
	case getPriority(best) < 2 && s.locateRemovedQuote(finding):
		finding.Line = min(finding.Line, len(lines))
		finding.EndLine = finding.Line
	case best.Start > 0:
		finding.Line, finding.EndLine = best.Start, best.End
		finding.Excerpt = buildExcerpt(lines, 1, best.Start, best.End)
		finding.anchor = computeAnchor(lines[:best.Start], "")
	default:
		return ReasonMissingQuote, nil
	}
	return "", nil
}

// locateRemovedQuote looks for an occurrence that includes a line which the change removed.
func (s *Source) locateRemovedQuote(finding *Located) bool {
	// FindQuote drops the lines that start with a minus sign, so the markers of removed lines are stripped here.
	unmarkedQuote := strings.ReplaceAll("\n"+finding.Quote, "\n-", "\n")
	isRemoved := func(line codereview.DiffLine) bool { return line.Marker == codereview.MarkerRemoved }
	for _, hunk := range s.hunksByPath[finding.File] {
		oldLines := hunk.ListOldLines()
		texts := make([]string, len(oldLines))
		for i, line := range oldLines {
			texts[i] = line.Text
		}
		content := strings.Join(texts, "\n")
		for _, occurrence := range slices.Concat(snapshot.FindQuote(content, finding.Quote),
			snapshot.FindQuote(content, unmarkedQuote)) {
			if quoted := oldLines[occurrence.Start-1 : occurrence.End]; slices.ContainsFunc(quoted, isRemoved) {
				finding.Line, finding.OldLine = quoted[0].NewNumber, quoted[0].OldNumber
				finding.OldEndLine = quoted[len(quoted)-1].OldNumber
				finding.Excerpt = buildExcerpt(texts, oldLines[0].OldNumber, finding.OldLine, finding.OldEndLine)
				finding.anchor = "removed " + computeAnchor(texts[:occurrence.Start], hunk.Heading)
				return true
			}
		}
	}
	return false
}

// computeAnchor identifies the last of lines by its declaration, and by the count of equal lines since then. As in
// git's hunk headings, a declaration is a line that starts with a letter. heading applies if lines has none.
func computeAnchor(lines []string, heading string) string {
	lastLine, equalCount := strings.TrimSpace(lines[len(lines)-1]), 0
	for _, line := range slices.Backward(lines) {
		if firstRune, _ := utf8.DecodeRuneInString(line); unicode.IsLetter(firstRune) && equalCount > 0 {
			heading = line
			break
		}
		if strings.TrimSpace(line) == lastLine {
			equalCount++
		}
	}
	return fmt.Sprint(equalCount, " ", heading)
}

// buildExcerpt returns startLine to endLine with their context. firstNumber is the line number of lines[0].
func buildExcerpt(lines []string, firstNumber, startLine, endLine int) (excerpt []run.ExcerptLine) {
	lastNumber := min(endLine+excerptContextLines, firstNumber+len(lines)-1)
	for number := max(startLine-excerptContextLines, firstNumber); number <= lastNumber; number++ {
		line := lines[number-firstNumber]
		if len(line) > maxExcerptLineBytes {
			line = strings.ToValidUTF8(line[:maxExcerptLineBytes], "") + "…"
		}
		excerpt = append(excerpt,
			run.ExcerptLine{Number: number, Text: line, Quoted: number >= startLine && number <= endLine})
		if len(excerpt) == maxExcerptLines {
			break
		}
	}
	return excerpt
}

func appendDistinct(values []string, additions ...string) []string {
	for _, addition := range additions {
		if !slices.Contains(values, addition) {
			values = append(slices.Clip(values), addition)
		}
	}
	return values
}
