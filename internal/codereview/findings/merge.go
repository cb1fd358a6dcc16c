package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/codereview"
	"github.com/conclave/conclave/internal/deliberation/scoring"
)

// Word similarities of two findings on overlapping lines.
const (
	duplicateSimilarity = 0.5
	// A merged duplicate's description is kept if its similarity is below sameTextSimilarity.
	sameTextSimilarity = 0.9
)

// Merge joins the findings that report one defect, keeps the highest severity, and fingerprints the result. Findings
// are duplicates if their lines overlap, and they are either worded alike or are different finders' reports in one
// category. The verifier reads every distinct description, so a wrong merge hides nothing from it.
func Merge(located []Located) []Located {
	located = slices.Clone(located)
	slices.SortStableFunc(located, func(a, b Located) int {
		return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), strings.Compare(a.File, b.File), a.Line-b.Line)
	})
	merged := mergeWhere(located, func(a, b Located) bool { return calculateSimilarity(a, b) >= duplicateSimilarity })
	merged = mergeWhere(merged, func(a, b Located) bool {
		sharesFinder := slices.ContainsFunc(a.Finders, func(id string) bool { return slices.Contains(b.Finders, id) })
		return !sharesFinder && a.Category == b.Category
	})
	setFingerprints(merged)
	return merged
}

func calculateSimilarity(a, b Located) float64 {
	wordingA, wordingB := a.Title+" "+a.Description, b.Title+" "+b.Description
	if wordingA == wordingB {
		return 1
	}
	return scoring.NewWordSet(wordingA).CalculateSimilarity(scoring.NewWordSet(wordingB))
}

func hasOverlap(a, b Located) bool {
	if a.OldLine > 0 || b.OldLine > 0 {
		return a.File == b.File && a.OldLine <= b.OldEndLine && b.OldLine <= a.OldEndLine
	}
	return a.File == b.File && a.Line <= b.EndLine && b.Line <= a.EndLine
}

func mergeWhere(located []Located, isDuplicate func(kept, other Located) bool) (merged []Located) {
	for _, finding := range located {
		index := slices.IndexFunc(merged, func(kept Located) bool {
			return hasOverlap(kept, finding) && isDuplicate(kept, finding)
		})
		if index < 0 {
			merged = append(merged, finding)
			continue
		}
		kept := &merged[index]
		kept.FoundBy = appendDistinct(kept.FoundBy, finding.FoundBy...)
		kept.Finders = appendDistinct(kept.Finders, finding.Finders...)
		similarity := calculateSimilarity(*kept, finding)
		if similarity < sameTextSimilarity {
			kept.OtherDescriptions = appendDistinct(kept.OtherDescriptions, finding.FormatMessage())
		}
		kept.OtherDescriptions = appendDistinct(kept.OtherDescriptions, finding.OtherDescriptions...)
		hasSameLines := kept.Line == finding.Line && kept.EndLine == finding.EndLine
		if kept.Suggestion == "" && hasSameLines && similarity >= duplicateSimilarity {
			kept.Suggestion, kept.Replacement = finding.Suggestion, finding.Replacement
		}
	}
	return merged
}

// setFingerprints hashes the file, the quoted lines, their anchor, and the count of earlier findings that have the
// same three. It omits the wording, which differs between runs.
func setFingerprints(located []Located) {
	inLineOrder := make([]*Located, len(located))
	for i := range located {
		inLineOrder[i] = &located[i]
	}
	slices.SortStableFunc(inLineOrder, func(a, b *Located) int { return a.Line - b.Line })
	counts := map[string]int{}
	for _, finding := range inLineOrder {
		identity := finding.File + "\x00" + finding.anchor + "\x00"
		for _, line := range finding.Excerpt {
			if line.Quoted {
				identity += strings.Join(strings.Fields(line.Text), "")
			}
		}
		counts[identity]++
		finding.Fingerprint = cmp.Or(finding.Fingerprint,
			codereview.ComputeDigest(identity, fmt.Sprint(counts[identity])))
	}
}
