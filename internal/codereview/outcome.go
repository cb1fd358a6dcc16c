package codereview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/conclave/conclave/internal/text"
	"github.com/conclave/conclave/run"
)

// Counts holds the totals of a result.
type Counts struct {
	Confirmed, Uncertain, Unverified, Blocking int
	// SkippedFiles does not include UncheckedFiles. ReviewedFiles includes ReusedFiles.
	ReviewedFiles, ReusedFiles, SkippedFiles, UncheckedFiles int
}

// CountOutcomes totals the findings and files of result.
func CountOutcomes(result run.CodeReviewResult) (counts Counts) {
	increment := func(count *int, condition bool) {
		if condition {
			*count++
		}
	}
	for _, finding := range result.Findings {
		increment(&counts.Confirmed, finding.Verdict == run.FindingConfirmed)
		increment(&counts.Uncertain, finding.Verdict == run.FindingUncertain)
		increment(&counts.Unverified, finding.Verdict == run.FindingUnverified)
		increment(&counts.Blocking, finding.Blocking)
	}
	for _, file := range result.Files {
		increment(&counts.ReviewedFiles, file.Status == run.FileReviewed)
		increment(&counts.ReusedFiles, file.Reused)
		increment(&counts.SkippedFiles, file.Status == run.FileSkipped && !file.Unchecked)
		increment(&counts.UncheckedFiles, file.Unchecked)
	}
	return counts
}

// FormatSummary states the totals of result. It has no text from a model or from the repository.
func FormatSummary(result run.CodeReviewResult) string {
	if len(result.Files) == 0 {
		return "There are no changes to review."
	}
	counts := CountOutcomes(result)
	formatCount := func(count int, label string) string {
		if count == 0 {
			return ""
		}
		return fmt.Sprintf(", %d %s", count, label)
	}
	return text.Pluralize(counts.Confirmed, "confirmed finding") + formatCount(counts.Uncertain, "uncertain") +
		formatCount(counts.Unverified, "not verified") + formatCount(len(result.Discarded), "discarded") +
		formatCount(len(result.StaticFindings), "from static checks") +
		fmt.Sprintf(". Reviewed %d of %s", counts.ReviewedFiles, text.Pluralize(len(result.Files), "file")) +
		formatCount(counts.ReusedFiles, "unchanged since an earlier review") +
		formatCount(counts.SkippedFiles, "skipped") + formatCount(counts.UncheckedFiles, "not checked") + "."
}

// ApplyVerdicts discards the refuted findings, marks the confirmed ones that reach failOn as blocking, and sorts the
// rest with the confirmed and most severe first.
func ApplyVerdicts(result *run.CodeReviewResult, failOn run.Severity) {
	kept := []run.CodeFinding{}
	for _, finding := range result.Findings {
		if finding.Verdict == run.FindingRefuted {
			finding.Excerpt, finding.Suggestion, finding.Replacement = nil, "", ""
			reason := strings.TrimSuffix("refuted by the verifier: "+finding.Rationale, ": ")
			result.Discarded = append(result.Discarded, run.DiscardedFinding{CodeFinding: finding, Reason: reason})
			continue
		}
		finding.Blocking = failOn != "" && finding.Verdict == run.FindingConfirmed &&
			finding.Severity.Rank() >= failOn.Rank()
		kept = append(kept, finding)
	}
	verdictOrder := []run.FindingVerdict{run.FindingConfirmed, run.FindingUncertain, run.FindingUnverified}
	slices.SortStableFunc(kept, func(a, b run.CodeFinding) int {
		return cmp.Or(slices.Index(verdictOrder, a.Verdict)-slices.Index(verdictOrder, b.Verdict),
			b.Severity.Rank()-a.Severity.Rank(), strings.Compare(a.File, b.File), a.Line-b.Line)
	})
	result.Findings = kept
}

// TruncateRationale bounds a verifier's rationale, so that the result of MaxVerifications fits in one payload.
func TruncateRationale(rationale string) string {
	const maxRationaleBytes = 3000
	return text.TruncateBytes(rationale, maxRationaleBytes)
}

// LimitCandidates empties each group whose candidates would exceed MaxCandidates or MaxCandidateBytes, and zeroes its
// entry in replyCounts, so that its files are reported as unchecked. It returns an error if it emptied any.
func LimitCandidates(groups []Group, replyCounts []int) (err error) {
	candidateCount, candidateBytes := 0, 0
	for i, group := range groups {
		groupBytes := sumItems(group.Candidates, func(c Candidate) int {
			return len(c.File) + len(c.Quote) + len(c.Title) + len(c.Description) + len(c.Suggestion)
		})
		if candidateCount+len(group.Candidates) > MaxCandidates || candidateBytes+groupBytes > MaxCandidateBytes {
			groups[i].Candidates, groups[i].ReusedFrom, replyCounts[i] = nil, "", 0
			err = fmt.Errorf("the finders exceeded the limit of %d findings or 768 KiB; review fewer files",
				MaxCandidates)
			continue
		}
		candidateCount, candidateBytes = candidateCount+len(group.Candidates), candidateBytes+groupBytes
	}
	return err
}
